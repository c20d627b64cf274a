"""Samples that slid along: a header taken for pixels, a roll, or rows of the wrong length."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ungarble._core import Array, counted
from ungarble.transforms.protocol import Transform, require


def _flat(images: Array, size: int) -> Array:
    """Each image as a buffer of `size` samples, cut short or filled up with zeros."""
    flat = images.reshape(len(images), -1)[:, :size]
    return np.pad(flat, ((0, 0), (0, size - flat.shape[1])))


@dataclass(frozen=True)
class Offset(Transform):
    """The buffer was read from the wrong start.

    Attributes:
        samples: By how many it was moved towards its end.
        wrapped: If not, what was pushed out is gone, and something else came in.

    Example:
        >>> Offset(1).apply(np.arange(6).reshape(1, 2, 3, 1)).squeeze().tolist()
        [[5, 0, 1], [2, 3, 4]]
    """

    kind: ClassVar[str] = "offset"
    samples: int
    wrapped: bool = True

    def apply(self, images: Array) -> Array:
        return self._roll(images, self.samples)

    def undo(self, images: Array) -> Array:
        return self._roll(images, -self.samples)

    def _roll(self, images: Array, samples: int) -> Array:
        return np.roll(images.reshape(len(images), -1), samples, axis=1).reshape(images.shape)

    def describe(self) -> str:
        if self.samples > 0:
            return f"the picture starts {self.samples} samples in, as behind a header"
        return f"the buffer was read from {-self.samples} samples too far in"

    def code(self) -> str:
        return f"np.roll(x, {-self.samples})"

    @property
    def bits(self) -> float:
        return 6 + 2 * float(np.log2(abs(self.samples) + 1))

    @property
    def loss(self) -> str:
        return "" if self.wrapped else f"{abs(self.samples)} samples were pushed out of each image"

    def lost(self, images: Array) -> Array:
        lost = np.zeros((len(images), images[0].size), bool)
        lost[:, : abs(self.samples)] = not self.wrapped
        return (lost[:, ::-1] if self.samples > 0 else lost).reshape(images.shape)


@dataclass(frozen=True)
class Roll(Transform):
    """The image was rolled, and wrapped round.

    Attributes:
        down, right: In pixels.

    Example:
        >>> Roll(0, 1).apply(np.arange(6).reshape(1, 2, 3, 1)).squeeze().tolist()
        [[2, 0, 1], [5, 3, 4]]
    """

    kind: ClassVar[str] = "roll"
    down: int
    right: int

    def apply(self, images: Array) -> Array:
        return np.roll(images, (self.down, self.right), axis=(1, 2))

    def undo(self, images: Array) -> Array:
        return np.roll(images, (-self.down, -self.right), axis=(1, 2))

    def describe(self) -> str:
        return f"the image was rolled round by {self.down} rows and {self.right} columns"

    def code(self) -> str:
        return f"np.roll(x, ({-self.down}, {-self.right}), (0, 1))"

    @property
    def bits(self) -> float:
        return 8 + 2 * float(np.log2((abs(self.down) + 1) * (abs(self.right) + 1)))


@dataclass(frozen=True)
class FftShift(Transform):
    """The image was rolled by half of its sides.

    Attributes:
        inverse: As by `ifftshift`, which rolls an odd side by one less.

    Example:
        >>> FftShift().apply(np.arange(8).reshape(1, 2, 4, 1)).squeeze().tolist()
        [[6, 7, 4, 5], [2, 3, 0, 1]]
    """

    kind: ClassVar[str] = "fftshift"
    inverse: bool = False

    def apply(self, images: Array) -> Array:
        return (np.fft.ifftshift if self.inverse else np.fft.fftshift)(images, (1, 2))

    def undo(self, images: Array) -> Array:
        return FftShift(not self.inverse).apply(images)

    def describe(self) -> str:
        return f"the quadrants were exchanged by an {'i' * self.inverse}fftshift"

    def code(self) -> str:
        return f"np.fft.{'i' * (not self.inverse)}fftshift(x, (0, 1))"

    @property
    def bits(self) -> float:
        return 6.0 + self.inverse


@dataclass(frozen=True)
class Stride(Transform):
    """Padded rows were read as packed, or the reverse.

    Attributes:
        padding: The bytes after each row. It is negative if packed rows were read as padded.
        aligned: The rows were instead padded to a multiple of that many bytes.

    Example:
        >>> Stride(1).apply(np.uint8([[1, 2, 3], [4, 5, 6]])[None, ..., None]).squeeze().tolist()
        [[1, 2, 3], [0, 4, 5]]
    """

    kind: ClassVar[str] = "stride"
    padding: int
    aligned: bool = False

    def apply(self, images: Array) -> Array:
        return self._restride(images, self._padding(images))

    def undo(self, images: Array) -> Array:
        return self._restride(images, -self._padding(images))

    def lost(self, images: Array) -> Array:
        full = np.full((1, *images.shape[1:], images.itemsize), 255, np.uint8)
        kept = self.undo(full.view(f"u{images.itemsize}")[..., 0]).view(np.uint8)
        return np.broadcast_to((kept.reshape(full.shape) == 0).any(axis=-1), images.shape)

    def _padding(self, images: Array) -> int:
        return -images[0, 0].nbytes % self.padding if self.aligned else self.padding

    def _restride(self, images: Array, extra: int) -> Array:
        """Put `extra` zero bytes after each row of the buffer, or take that many out."""
        rows = np.ascontiguousarray(images).reshape(*images.shape[:2], -1).view(np.uint8)
        count, height, length = rows.shape
        if extra >= 0:
            buffer = _flat(np.pad(rows, ((0, 0), (0, 0), (0, extra))), height * length)
        else:
            buffer = _flat(rows, height * (length - extra)).reshape(count, height, -1)[..., :length]
        return np.ascontiguousarray(buffer).view(images.dtype).reshape(images.shape)

    def describe(self) -> str:
        if self.aligned:
            return f"rows padded to a multiple of {self.padding} bytes were read as packed"
        if self.padding > 0:
            return f"rows with {counted(self.padding, 'byte')} of padding were read as packed"
        return f"packed rows were read as if each had {counted(-self.padding, 'byte')} of padding"

    def code(self) -> str:
        if self.padding > 0:
            padding = f"(-x[0].nbytes % {self.padding})" if self.aligned else self.padding
            rows = f"np.pad(x.ravel().view('u1'), (0, len(x) * {padding})).reshape(len(x), -1)"
            kept = f"{rows}[:, : x[0].nbytes]"
        else:
            rows = "x.ravel().view('u1').reshape(len(x), -1)"
            kept = f"np.pad({rows}, ((0, 0), (0, {-self.padding}))).ravel()[: x.nbytes]"
        return f"{kept}.view(x.dtype).reshape(x.shape)"

    @property
    def bits(self) -> float:
        return 9 + self.aligned * 16 + 2 * float(np.log2(abs(self.padding) + 1))

    @property
    def loss(self) -> str:
        return "the last rows were never read" if self.padding > 0 else "the padding hid samples"


@dataclass(frozen=True)
class Width(Transform):
    """Rows were read at a wrong width, at which they do not come out even.

    Attributes:
        given, true: The wrong width and the right one, in pixels.

    Example:
        >>> Width(given=3, true=4).apply(np.arange(8).reshape(1, 2, 4, 1))[0, :2, :, 0].tolist()
        [[0, 1, 2], [3, 4, 5]]
    """

    kind: ClassVar[str] = "width"
    given: int
    true: int

    def apply(self, images: Array) -> Array:
        return self._rewrap(images, self.true, self.given)

    def undo(self, images: Array) -> Array:
        return self._rewrap(images, self.given, self.true)

    def _rewrap(self, images: Array, old: int, new: int) -> Array:
        count, height, width, channels = images.shape
        require(width == old and height * old >= new, self, f"a width of {old}", images)
        return _flat(images, height * old // new * new * channels).reshape(count, -1, new, channels)

    def describe(self) -> str:
        return f"the rows are {self.true} pixels wide, not {self.given}"

    def code(self) -> str:
        return f"np.resize(x, (len(x) * {self.given} // {self.true}, {self.true}, *x.shape[2:]))"

    @property
    def bits(self) -> float:
        return 24.0

    @property
    def loss(self) -> str:
        return "the end of the picture is missing"
