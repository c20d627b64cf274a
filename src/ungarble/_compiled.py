"""Hot loops are compiled on first use and cached on disk."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile a loop over finite numbers, keeping its signature for the type checker."""
    loop: Any = numba.njit(fastmath=True, nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # there may be nowhere to write: then each run compiles anew
        loop.enable_caching()
    return cast(Function, loop)


@compiled
def quick_log2(value: np.float32) -> np.float32:
    """The bits of a float32, read as an integer, are its base-2 logarithm to within 0.09."""
    return np.float32(np.float32(value).view(np.int32)) * np.float32(2**-23) - np.float32(127)
