"""A device's own marks on each sample: a fixed pattern, a sensor's noise, or a curve of values."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ungarble._core import Array, InputError, dimensions
from ungarble._scipy import ndimage
from ungarble.transforms.protocol import Transform, require
from ungarble.transforms.resampling.linear import quantise, value_range


@dataclass(frozen=True, eq=False)
class Pattern(Transform):
    """A fixed pattern was added, and the sum was clipped.

    Attributes:
        offsets: (height, width, channels).
        unknown: A mask of the offsets that are guesses, because no pair revealed them.
        limits: Where floats are clipped. Whole numbers have their type's.

    Example:
        >>> pattern = Pattern(np.full((1, 1, 2), 10), unknown=np.zeros((1, 1, 2), bool))
        >>> pattern.apply(np.uint8([[[[100, 250]]]])).ravel().tolist()
        [110, 255]
    """

    kind: ClassVar[str] = "pattern"
    moves: ClassVar[bool] = False
    offsets: Array
    unknown: Array
    limits: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        shaped = self.offsets.ndim == 3 and self.offsets.shape == self.unknown.shape
        if not (shaped and np.isfinite(self.offsets).all() and self.unknown.dtype == bool):
            raise InputError("a pattern needs an offset, known or not, for each sample")

    @property
    def zone(self) -> tuple[slice, slice]:
        """The smallest box outside of which the pattern is zero."""
        boxes = ndimage.find_objects((self.offsets != 0).any(axis=2).astype(np.uint8))
        return boxes[0] if boxes else np.s_[0:0, 0:0]

    @property
    def whole(self) -> bool:
        return bool((self.offsets == np.rint(self.offsets)).all())

    def _range(self, images: Array) -> tuple[float, float]:
        size = dimensions(self.offsets.shape)
        require(images.shape[1:] == self.offsets.shape, self, f"images of {size}", images)
        return self.limits or value_range(images.dtype)

    def apply(self, images: Array) -> Array:
        limits = self._range(images)
        return quantise((images + self.offsets).clip(*limits), images.dtype)

    def undo(self, images: Array) -> Array:
        """A clipped sample is taken to have been at the end of the range already."""
        limits = self._range(images)
        restored = np.where(self.lost(images), images, images - self.offsets)
        return quantise(restored.clip(*limits), images.dtype)

    def lost(self, images: Array) -> Array:
        low, high = self._range(images)
        return ((images <= low) & (self.offsets < 0)) | ((images >= high) & (self.offsets > 0))

    def describe(self) -> str:
        rows, columns = self.zone
        seen = self.offsets[self.zone][~self.unknown[self.zone]]
        values = (
            f" of {'whole ' * self.whole}numbers from {seen.min():.4g} to {seen.max():.4g}"
            if seen.size
            else ""
        )
        zone = f"rows {rows.start}-{rows.stop - 1} and columns {columns.start}-{columns.stop - 1}"
        return f"a fixed pattern{values} was added in {zone}, and clipped"

    def code(self) -> None:
        return None

    @property
    def bits(self) -> float:
        return 6.0 * np.count_nonzero(self.offsets) + 1

    @property
    def loss(self) -> str:
        return "samples that the pattern pushed out of range were clipped"


@dataclass(frozen=True, eq=False)
class Sensitivity(Transform):
    """The pixels of a sensor respond unevenly: its PRNU.

    Attributes:
        gains: (height, width). Each pixel gives 1 + its gain times its due.

    Example:
        >>> Sensitivity(np.array([[0.02]])).apply(np.uint8([[[[100]]]])).item()
        102
    """

    kind: ClassVar[str] = "sensor"
    moves: ClassVar[bool] = False
    gains: Array

    def __post_init__(self) -> None:
        if self.gains.ndim != 2 or not (np.abs(self.gains) < 1).all():
            raise InputError("a sensor needs a small gain for each pixel")

    def _scaled(self, images: Array, power: int) -> Array:
        size = dimensions(self.gains.shape)
        require(images.shape[1:3] == self.gains.shape, self, f"images of {size}", images)
        return quantise(images * (1.0 + self.gains[..., None]) ** power, images.dtype)

    def apply(self, images: Array) -> Array:
        return self._scaled(images, 1)

    def undo(self, images: Array) -> Array:
        return self._scaled(images, -1)

    def describe(self) -> str:
        return f"the sensor's pixels differ in sensitivity by about {self.gains.std():.2%}"

    def code(self) -> None:
        return None

    @property
    def bits(self) -> float:
        return 8.0 * self.gains.size

    @property
    def loss(self) -> str:
        return "the scaled samples were rounded"


@dataclass(frozen=True, eq=False)
class Curve(Transform):
    """Each value became another, by a table. Values between its entries are interpolated.

    Attributes:
        inputs: Values as they were, in rising order.
        outputs: What each became, in the type of the result.

    Example:
        >>> Curve(np.uint8([0, 100]), np.uint8([0, 200])).apply(np.uint8([[[[30]]]])).item()
        60
    """

    kind: ClassVar[str] = "curve"
    moves: ClassVar[bool] = False
    inputs: Array
    outputs: Array

    def __post_init__(self) -> None:
        if self.inputs.ndim != 1 or self.inputs.shape != self.outputs.shape or not len(self.inputs):
            raise InputError("a curve needs one output for each input")

    def apply(self, images: Array) -> Array:
        return quantise(np.interp(images, self.inputs, self.outputs), self.outputs.dtype)

    def undo(self, images: Array) -> Array:
        outputs, first = np.unique(self.outputs, return_index=True)
        return quantise(np.interp(images, outputs, self.inputs[first]), self.inputs.dtype)

    def lost(self, images: Array) -> Array:
        outputs, counts = np.unique(self.outputs, return_counts=True)
        return ~np.isin(images, outputs[counts == 1])

    def describe(self) -> str:
        return f"every value went through one curve, seen at {len(self.inputs)} points"

    def code(self) -> None:
        return None

    @property
    def bits(self) -> float:
        return 8.0 * len(self.inputs)

    @property
    def loss(self) -> str:
        return "some values became the same" * (len(np.unique(self.outputs)) < len(self.outputs))
