"""The view of floats as the bytes that they were made from."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ungarble._core import Array
from ungarble.transforms.protocol import require, substitute
from ungarble.transforms.views import View

HALF_TOLERANCE = 0.15  # levels, for float16, whose rounding alone gives 0.06
TOLERANCE = 0.01  # of one level of a byte; the rounding of 32-bit floats stays far below it


@dataclass(frozen=True)
class Scaling(View):
    """Bytes were made floats, as `(x / white - mean) / deviation`.

    Attributes:
        white: What the bytes were divided by.
        mean, deviation: One number for all channels, or one for each.
        dtype: The type of the floats.
        arithmetic: The type in which they were computed.
        rounded: The floats differ from that formula's in their last bits.

    Example:
        >>> Scaling(255, (0.5,), (0.5,)).apply(np.uint8([[[[0, 255]]]])).ravel().tolist()
        [-1.0, 1.0]
    """

    kind: ClassVar[str] = "scaling"
    moves: ClassVar[bool] = False
    conclusive: ClassVar[bool] = True
    white: float = 255
    mean: tuple[float, ...] = (0.0,)
    deviation: tuple[float, ...] = (1.0,)
    dtype: str = "float32"
    arithmetic: str = "float32"
    rounded: bool = False

    def apply(self, images: Array) -> Array:
        fits = images.dtype == np.uint8 and len(self.mean) in (1, images.shape[3])
        require(fits, self, "uint8 with as many channels as it has means", images)
        mean, deviation = (np.array(x, self.arithmetic) for x in (self.mean, self.deviation))
        return ((images.astype(self.arithmetic) / self.white - mean) / deviation).astype(self.dtype)

    def undo(self, images: Array) -> Array:
        require(self.fits(images).all(), self, "floats that were made from bytes", images)
        return self.present(images)

    def present(self, images: Array) -> Array:
        """Return the nearest bytes, whether or not the floats were made from them."""
        levels = self._unscale(images)
        np.fmax(levels, 0, out=levels)  # which makes NaN zero as well
        return np.rint(levels.clip(0, 255, levels), out=levels).astype(np.uint8)

    def fits(self, images: Array) -> Array:
        """Mark the images in which every sample is the scaled value of a byte."""
        if images.dtype != self.dtype or len(self.mean) not in (1, images.shape[3]):
            return np.zeros(len(images), bool)
        with np.errstate(invalid="ignore"):
            errors = self._unscale(images)
            nearest = np.rint(errors)
            errors -= nearest.clip(0, 255, nearest)
            worst = np.abs(errors, out=errors).max(axis=(1, 2, 3), initial=0)
        return worst < (HALF_TOLERANCE if images.itemsize == 2 else TOLERANCE)

    def _unscale(self, images: Array) -> Array:
        """Return the floats in levels. NumPy is far faster with factors for a whole row."""
        gains, offsets = (np.broadcast_to(x, images.shape[2:]).copy() for x in self._factors)
        with np.errstate(over="ignore", invalid="ignore"):
            levels = images * gains
            levels += offsets
        return levels

    @cached_property
    def _factors(self) -> Array:
        factors = self.white * np.array([self.deviation, self.mean])
        return factors.astype(np.promote_types(self.dtype, np.float32))

    @property
    def normalises(self) -> bool:
        return (self.mean, self.deviation) != ((0.0,), (1.0,))

    def describe(self) -> str:
        if self.normalises:
            mean, deviation = (_spell(x) for x in (self.mean, self.deviation))
            return f"the samples were normalised with the mean {mean} and the deviation {deviation}"
        divided = f" and divided by {self.white:g}" if self.white != 1 else ""
        return f"the bytes were converted to floats{divided}"

    def code(self) -> str:
        scaled = f"(x * {_spell(self.deviation)} + {_spell(self.mean)})" if self.normalises else "x"
        return f"np.rint({scaled} * {self.white:g}).astype('u1')"

    def describe_around(self, fault: str) -> str:
        step = "Normalize" if self.normalises else "that conversion"
        return f"{fault}; then {self.describe()}, so the fix belongs before {step}"

    def code_around(self, repair: str) -> str:
        return substitute(self._write_apply(), substitute(repair, self.code()))

    def _write_apply(self) -> str:
        """Return `apply` as an expression in `x`."""
        code = f"x.astype('{self.arithmetic}') / {self.white:g}"
        if self.normalises:
            mean, deviation = (
                f"np.{self.arithmetic}({_spell(x)})" for x in (self.mean, self.deviation)
            )
            code = f"({code} - {mean}) / {deviation}"
        return code if self.arithmetic == self.dtype else f"({code}).astype('{self.dtype}')"

    @property
    def bits(self) -> float:
        return 1.0  # the samples themselves show which it is

    @property
    def loss(self) -> str:
        return "the last bits of the floats may differ" if self.rounded else ""


def _spell(numbers: tuple[float, ...]) -> str:
    return str(list(numbers) if len(numbers) > 1 else numbers[0])
