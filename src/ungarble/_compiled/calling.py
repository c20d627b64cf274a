"""Call a loop's machine code by Numba's calling convention.

A call passes the place for the result, the place for an error, and then each argument as 64-bit
words. An array is its owner, its parent, its size, its item size, its address, its shape and its
strides. A test holds each kind of value to it.
"""

import ctypes
import json
import pickle
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ungarble._compiled.loading import load
from ungarble._compiled.store import EXTENSIONS, extension

OURS = "ungarble_"  # before the names of Numba's functions, since a process may have its own Numba
RETURNED = (0, -2)  # the statuses for a value, and for None
LONGEST_RESULT = 64  # words
_LINKING = threading.Lock()


class Parameter(NamedTuple):
    dtype: np.dtype[Any]
    axes: int  # 0 for a number
    changed: bool = False

    @classmethod
    def parse(cls, text: str) -> "Parameter":
        if not (found := re.fullmatch(r"(?:(changed) )?(\w+)(?:\[(\w+)\])?", text)):
            raise ValueError(f"{text!r} is no type of a parameter")
        return cls(np.dtype(found[2]), len(found[3] or ""), bool(found[1]))

    @property
    def c_types(self) -> list[Any]:
        if self.axes:
            return [ctypes.c_int64] * (5 + 2 * self.axes)
        return [np.ctypeslib.as_ctypes_type(self.dtype)]

    def conformed(self, value: Any) -> Any:
        array = np.asarray(value, self.dtype, "C")
        if array.ndim != self.axes:
            raise TypeError(f"a loop was given {array.ndim} axes where it takes {self.axes}")
        if self.changed and not (isinstance(value, np.ndarray) and value.flags.writeable):
            raise TypeError("a loop changes only writable arrays")
        return array


class _Error(ctypes.Structure):
    _fields_ = (
        *(("pickled", ctypes.c_void_p), ("length", ctypes.c_int32), ("digest", ctypes.c_void_p)),
        *(("unwrap", ctypes.c_void_p), ("has_values", ctypes.c_int32)),
    )


def link(code: bytes, parameters: Sequence[Parameter]) -> Callable[..., Any]:
    """A callable for what the compiler wrote: a line of JSON, and then an object file."""
    line, _, object_file = code.partition(b"\n")
    header = json.loads(line)
    with _LINKING:
        helpers, owner_type = _runtime()
        address = load(object_file, header["symbol"], helpers)
    words = [each for parameter in parameters for each in parameter.c_types]
    prototype = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, *words)
    function = prototype(address)
    results = [Parameter(np.dtype(dtype), axes) for dtype, axes in header["results"]]
    changed = [place for place, each in enumerate(parameters) if each.changed]

    def call(*arguments: Any) -> Any:
        given = [each.conformed(value) for each, value in zip(parameters, arguments, strict=True)]
        result, error = (ctypes.c_int64 * LONGEST_RESULT)(), ctypes.POINTER(_Error)()
        if function(result, ctypes.byref(error), *_words(given)) not in RETURNED:
            raise _raised(error.contents)
        for place in changed:
            if given[place] is not arguments[place]:
                arguments[place][...] = given[place]
        values = tuple(_values(result, results, owner_type))
        return values if len(values) > 1 else values[0] if values else None

    return call


def _words(arguments: list[Any]) -> list[Any]:
    words: list[Any] = []
    for each in arguments:
        if each.ndim:
            words += (0, 0, each.size, each.itemsize, each.ctypes.data, *each.shape, *each.strides)
        else:
            words.append(each.item())
    return words


def _values(words: Any, results: list[Parameter], owner_type: Any) -> Iterator[Any]:
    at = 0
    for dtype, axes, _ in results:
        if axes:
            owner, _, _, _, address, *layout = words[at : at + 5 + 2 * axes]
            if not owner:
                raise TypeError("a loop returned an array that it was given")
            memory = owner_type(owner)  # which frees it
            yield np.ndarray(layout[:axes], dtype, memory, address - memory.data, layout[axes:])
        else:
            yield np.frombuffer(words, dtype, 1, 8 * at).item()
        at += 5 + 2 * axes if axes else 1


def _raised(error: _Error) -> Exception:
    if error.has_values:  # its message would have to be put together by Numba
        return ValueError("a compiled loop cannot work on these arrays")
    kind, arguments, _ = pickle.loads(ctypes.string_at(error.pickled, error.length))
    return kind(*arguments or ())


@cache
def _runtime() -> tuple[dict[str, int], Any]:
    """The C functions that Numba's code calls, and the type that owns its arrays."""
    modules = {prefix: extension(name) for prefix, name in EXTENSIONS.items()}
    helpers = {
        OURS + prefix + name: address
        for prefix, module in modules.items()
        for name, address in module.c_helpers.items()
    }
    return helpers, modules["NRT_"]._MemInfo
