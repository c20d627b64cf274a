"""What the user's own program calls an object, so that Python on a page runs there as it is."""

import inspect
import os
import sys
import sysconfig
from pathlib import Path
from types import FrameType

_OURS = f"{Path(__file__).parents[1]}{os.sep}"
_BUILT_IN = (_OURS, sysconfig.get_path("stdlib"), "<frozen", "<decorator")
_INSTALLED = {"site-packages", "dist-packages"}


def variable_of(value: object) -> str | None:
    """A variable that holds this very object: in the code that called us, or in the notebook."""
    frame = inspect.currentframe()
    while frame and _is_library(frame):
        frame = frame.f_back
    scopes = [frame.f_locals, frame.f_globals] if frame else []
    variables = (
        each for scope in (*scopes, vars(sys.modules["__main__"])) for each in scope.items()
    )
    return next((name for name, held in variables if held is value and name[0].isalpha()), None)


def _is_library(frame: FrameType) -> bool:
    """Such as the notebook's own code, which has names for the result that it displays."""
    file = frame.f_code.co_filename
    return file.startswith(_BUILT_IN) or bool(_INSTALLED.intersection(Path(file).parts))
