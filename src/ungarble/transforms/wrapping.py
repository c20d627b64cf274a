"""Values that left their type's range and wrapped round. Continuity tells which ones did."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ungarble._core import Array
from ungarble.transforms.alpha import keep_alpha
from ungarble.transforms.protocol import Transform, require

STRIP = 1_000_000  # pixels that are unwrapped at once; each takes over 100 bytes


def unwrap(images: Array, low: int, high: int) -> Array:
    """Add whole turns to make each channel continuous, and as near to `low..high` as can be."""
    turn = 1 << 8 * images.itemsize
    unwrapped = images.astype(np.int32 if images.itemsize < 4 else np.int64)
    for plane in (plane for image in unwrapped for plane in np.moveaxis(image, 2, 0)):
        turns = _turns(plane, turn)
        plane += turn * (turns - int(np.median(turns)))
        shifts = (turn * np.arange(-2, 3)).tolist()
        outside = [np.abs(plane + s - (plane + s).clip(low, high)).sum() for s in shifts]
        plane += shifts[np.argmin(outside)]
    return unwrapped


def _turns(plane: Array, turn: int) -> Array:
    """Those that make a plane continuous. Each strip shares its first row with the one before."""
    from skimage.restoration import unwrap_phase  # slow to import, and seldom needed

    turns, rows = np.zeros_like(plane), max(STRIP // plane.shape[1], 1)
    for top in range(0, max(len(plane) - 1, 1), rows):
        # The unwrapper ranks the border at random, so it is given one that does not matter.
        angles = np.pad(plane[top : top + rows + 1] * (2 * np.pi / turn) - np.pi, 1, mode="edge")
        own = np.rint((unwrap_phase(angles, rng=0) - angles) / (2 * np.pi))[1:-1, 1:-1]
        turns[top : top + rows + 1] = own + np.rint(np.median(turns[top] - own[0]))
    return turns


@dataclass(frozen=True)
class Overflow(Transform):
    """Values beyond the type's range wrapped round, where they should have been clipped.

    `apply` takes the values as they were before the cast, in any type.

    Attributes:
        depth: The bits of the type that they were cast to.
        alpha: The last channel is alpha, and is left alone.

    Example:
        >>> Overflow().apply(np.int16([[[[250, 260, -3]]]])).ravel().tolist()
        [250, 4, 253]
    """

    kind: ClassVar[str] = "overflow"
    moves: ClassVar[bool] = False
    infers: ClassVar[bool] = True
    depth: int = 8
    alpha: bool = False

    def apply(self, images: Array) -> Array:
        return (images.astype(np.int64) % (1 << self.depth)).astype(f"uint{self.depth}")

    def unwrapped(self, images: Array) -> Array:
        require(images.dtype == f"uint{self.depth}", self, f"uint{self.depth}", images)
        return unwrap(images, 0, (1 << self.depth) - 1)

    def undo(self, images: Array) -> Array:
        clipped = self.unwrapped(images).clip(0, (1 << self.depth) - 1).astype(images.dtype)
        return keep_alpha(clipped, images, self.alpha)

    def describe(self) -> str:
        return f"values left the range of uint{self.depth} and wrapped round for want of a clip"

    def code(self) -> None:
        return None

    @property
    def bits(self) -> float:
        return 12.0

    @property
    def loss(self) -> str:
        return "the wrapped samples are inferred from their neighbours, and clipped"

    def lost(self, images: Array) -> Array:
        return self.undo(images) != images


@dataclass(frozen=True)
class Doubled(Transform):
    """Samples in [-1, 1] were saved as if in [0, 1]: 2v - 255, wrapped round to a byte.

    Attributes:
        alpha: The last channel is alpha, and is left alone.

    Example:
        >>> Doubled().apply(np.uint8([[[[100, 200]]]])).ravel().tolist()
        [201, 145]
    """

    kind: ClassVar[str] = "normalisation"
    moves: ClassVar[bool] = False
    infers: ClassVar[bool] = True
    alpha: bool = False

    def apply(self, images: Array) -> Array:
        require(images.dtype == np.uint8, self, "uint8", images)
        return keep_alpha((2 * images.astype(np.int16) - 255).astype(np.uint8), images, self.alpha)

    def unwrapped(self, images: Array) -> Array:
        require(images.dtype == np.uint8, self, "uint8", images)
        return unwrap(images, -255, 255)

    def undo(self, images: Array) -> Array:
        values = self.unwrapped(images)
        values = np.where(values < -255, values % 256 - 256, values)
        values = np.where(values > 255, values % 256, values)
        # An even value was cut towards zero when its float fell a hair short.
        values += (values % 2 == 0) * np.where(values < 0, -1, 1)
        return keep_alpha(((values + 255) // 2).clip(0, 255).astype(np.uint8), images, self.alpha)

    def describe(self) -> str:
        return "samples scaled to [-1, 1] were saved as if they were in [0, 1], and wrapped round"

    def code(self) -> None:
        return None

    @property
    def bits(self) -> float:
        return 6.0

    @property
    def loss(self) -> str:
        return "each sample lost its top bit, which is inferred from its neighbours"
