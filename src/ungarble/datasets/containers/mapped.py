"""An array whose samples lie one after another in a file."""

import math
from dataclasses import dataclass
from typing import IO, Any, Literal

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets.local import LocalFile
from ungarble.datasets.stacks import LazyArray, Stream


@dataclass(frozen=True)
class Mapped(LazyArray):
    """The file is mapped anew for each read, so that the pages already seen are let go."""

    file: LocalFile
    offset: int
    order: Literal["C", "F"] = "C"

    @property
    def end(self) -> int:
        return self.offset + math.prod(self.shape) * self.dtype.itemsize

    def within(self, size: int) -> "Mapped":
        """This array, if so many bytes hold all of it."""
        if self.end > size and not self.dtype.hasobject:
            raise InputError(f"it is cut short: its header needs {self.end:,} bytes, not {size:,}")
        return self

    def __getitem__(self, key: Any) -> Array:
        return np.memmap(self.file.path, self.dtype, "r", self.offset, self.shape, self.order)[key]


def write_samples(file: IO[bytes], stream: Stream, order: Literal["C", "F"] = "C") -> None:
    """Only in C's order can they be written as they arrive."""
    for part in [stream.collect()] if order == "F" else (part for _, part in stream.placed()):
        file.write(part.tobytes(order))
