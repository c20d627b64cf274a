"""Hot loops are compiled on first use and cached on disk."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile a loop over finite numbers, keeping its signature for the type checker."""
    options = numba.njit(cache=True, fastmath=True, nogil=True, error_model="numpy")
    return cast(Function, options(function))
