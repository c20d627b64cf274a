"""A buffer of bytes that holds a picture, without saying how."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ungarble._core import Array, InputError, dimensions
from ungarble.transforms.protocol import Transform, require


@dataclass(frozen=True)
class Raw(Transform):
    """The damaged image is one row of bytes: a header, then the rows of the picture."""

    kind: ClassVar[str] = "raw"
    shape: tuple[int, int, int]
    dtype: str
    planar: bool = False
    header: int = 0
    padding: int = 0  # bytes after each row

    def __post_init__(self) -> None:
        if np.dtype(self.dtype).kind not in "uif" or min(self.header, self.padding) < 0:
            raise InputError(f"{self} does not describe a buffer of numbers")

    @property
    def _rows(self) -> tuple[int, int]:
        """The number of rows in the buffer, and the bytes of picture in each."""
        rows = self.shape[0] * (self.shape[2] if self.planar else 1)
        return rows, math.prod(self.shape) // rows * np.dtype(self.dtype).itemsize

    @property
    def end(self) -> int:
        """The number of bytes up to the end of the last row."""
        return self.header + self._rows[0] * (self._rows[1] + self.padding)

    def apply(self, images: Array) -> Array:
        require(images.shape[1:] == self.shape, self, f"the shape {self.shape}", images)
        samples = np.moveaxis(images, 3, 1) if self.planar else images
        rows = np.ascontiguousarray(samples, self.dtype).view(np.uint8)
        rows = np.pad(rows.reshape(len(images), *self._rows), ((0, 0), (0, 0), (0, self.padding)))
        return np.pad(rows.reshape(len(images), -1), ((0, 0), (self.header, 0)))[:, None, :, None]

    def undo(self, images: Array) -> Array:
        fits = images.dtype == np.uint8 and images[0].size >= self.end
        require(fits, self, f"{self.end} bytes", images)
        count, (height, width, channels) = len(images), self.shape
        rows = images.reshape(count, -1)[:, self.header : self.end]
        rows = rows.reshape(count, self._rows[0], -1)[..., : self._rows[1]]
        samples = np.ascontiguousarray(rows).view(self.dtype)
        samples = samples.astype(samples.dtype.newbyteorder("="))
        if self.planar:
            return np.moveaxis(samples.reshape(count, channels, height, width), 1, 3)
        return samples.reshape(count, *self.shape)

    def describe(self) -> str:
        dtype = np.dtype(self.dtype)
        words = [f"the bytes hold a {dimensions(self.shape)} picture of {dtype.name}"]
        words += ["big-endian"] * (dtype.byteorder == ">") + ["plane by plane"] * self.planar
        words += [f"after a header of {self.header} bytes"] * bool(self.header)
        words += [f"with {self.padding} bytes of padding in each row"] * bool(self.padding)
        return ", ".join(words)

    def code(self) -> str:
        height, width, channels = self.shape
        code = f"x.ravel()[{self.header or ''}:{self.end}]"
        if self.padding:
            code += f".reshape({self._rows[0]}, -1)[:, :{self._rows[1]}].ravel()"
        code += f".view('{self.dtype}')" * (np.dtype(self.dtype) != np.uint8)
        if self.planar:
            return f"{code}.reshape({channels}, {height}, {width}).transpose(1, 2, 0)"
        return f"{code}.reshape{self.shape if channels > 1 else self.shape[:2]}"

    @property
    def bits(self) -> float:
        return 24.0 + 12 * (bool(self.header) + bool(self.padding)) + 4 * self.planar
