"""Hot loops: written in Python, compiled by Numba as the package is built, and run without it.

Importing Numba and compiling would take longer than most scans. So each loop that Python calls
states its types, `compiler.py` makes machine code for it ahead of time, and `calling.py` runs that.

In a loop, take the rows of an array by index. Numba does not know that those of `for row in array`
are contiguous, so it copies them for `ravel` and makes no vector code for them.
"""

import hashlib
import threading
from collections.abc import Callable, Iterator
from functools import update_wrapper
from types import CodeType, ModuleType
from typing import Any, TypeVar, cast

import numpy as np

from ungarble._compiled.calling import Parameter, link
from ungarble._compiled.store import machine_code

Function = TypeVar("Function", bound=Callable[..., Any])


class Loop:
    """A function over finite numbers that runs as machine code, and releases the interpreter."""

    def __init__(self, function: Callable[..., Any], parameters: list[Parameter] | None) -> None:
        self.function, self.parameters = function, parameters
        self.name = f"{function.__module__}:{function.__name__}"
        self._linked: Callable[..., Any] | None = None
        self._lock = threading.Lock()
        update_wrapper(self, function)

    def __call__(self, *arguments: Any) -> Any:
        return (self._linked or self._link())(*arguments)

    def _link(self) -> Callable[..., Any]:
        if self.parameters is None:
            raise TypeError(f"{self.name} states no types, so only other loops can call it")
        with self._lock:
            if self._linked is None:
                self._linked = link(machine_code(self.name, self.digest), self.parameters)
            return self._linked

    @property
    def digest(self) -> str:
        """Of all that its machine code follows from: its types, its code, and what that names."""
        return hashlib.sha256(repr([self.parameters, *_parts(self, {})]).encode()).hexdigest()[:24]


def compiled(types: str) -> Callable[[Function], Function]:
    """Mark a loop that Python calls. It may return numbers, new arrays, or a tuple of those.

    `types` has NumPy's code for each parameter, and for an array a letter for each axis, as in
    "u1[nhwc], changed f4[n], i8". Arguments are converted to these types and made contiguous. An
    array that is `changed` gets its new values in any case, and the others are read-only.
    """
    parameters = [Parameter.parse(each) for each in types.split(", ")]

    def mark(function: Function) -> Function:
        return cast(Function, Loop(function, parameters))

    return mark


def inner(function: Function) -> Function:
    """Mark a function that only compiled loops call."""
    return cast(Function, Loop(function, None))


def _parts(value: object, names: dict[str, Any]) -> Iterator[object]:
    if isinstance(value, Loop):
        yield from _parts(value.function.__code__, value.function.__globals__)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names
        for each in (*value.co_consts, *(names[name] for name in value.co_names if name in names)):
            yield from _parts(each, names)
    elif not isinstance(value, ModuleType | str) and not callable(value):
        yield value.tobytes() if isinstance(value, np.ndarray) else value


@inner
def quick_log2(value: np.float32) -> np.float32:
    """The bits of a float32, read as an integer, are its base-2 logarithm to within 0.09."""
    return np.float32(np.float32(value).view(np.int32)) * np.float32(2**-23) - np.float32(127)
