"""What the stages that move pixels share: saying where each pixel comes from, and sampling there.

A place is (x, y, 1), counted from the image's top left corner, so a pixel's centre is at a half.
"""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels
from ungarble.transforms.pipelines.numbers import stored
from ungarble.transforms.pipelines.stage import Stage
from ungarble.transforms.resampling import kernels
from ungarble.transforms.resampling.operators import Size

_kernels = load_kernels("ungarble.transforms._sampling_kernels")

BORDERS = ("fill", "repeat", "mirror")
CUBIC = kernels.cubic(-0.5)
FINENESS = 4096  # rows in a table of weights, between two pixels
CORRECTIONS = 6


class Placing(Stage):
    @abstractmethod
    def place(self, size: Size) -> tuple[Size, Array]:
        """The size of the result, and the 3x3 matrix from a place in it to that place's origin."""

    def undo(self, y: Array, x: Array) -> Array:
        """Sample backwards, and then correct by what the guess fails to give."""
        forwards = np.linalg.inv(self.place(size_of(x))[1])
        places = origins(forwards, size_of(x))
        seen = ((places > -0.5) & (places < np.reshape(y.shape[1::-1], (2, 1, 1)) - 0.5)).all(0)
        guess, missing = np.zeros(x.shape), y.astype(np.float64)
        for _ in range(CORRECTIONS if self.computes else 1):
            guess += sample(missing, places, CUBIC, "repeat") * seen[..., None]
            missing = y * 1.0 - self.run(stored(guess, x.dtype))
        return stored(guess, x.dtype)


def size_of(x: Array) -> Size:
    return x.shape[0], x.shape[1]


def place_through(stages: Iterable[Stage], size: Size) -> tuple[Size, Array]:
    """`Placing.place` for a chain of any stages."""
    whole = np.eye(3)
    for stage in stages:
        if isinstance(stage, Placing):
            size, matrix = _place(stage, size)
            whole = whole @ matrix
    return size, whole


@lru_cache(8192)
def _place(stage: Placing, size: Size) -> tuple[Size, Array]:
    return stage.place(size)


def moving(x: float, y: float) -> Array:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1.0]])


def scaling(x: float, y: float) -> Array:
    return np.diag([x, y, 1.0])


def mapped(matrix: Array, points: Array) -> Array:
    """Where a 3x3 matrix takes (n, 2) points."""
    moved = points @ matrix[:, :2].T + matrix[:, 2]
    return moved[:, :2] / moved[:, 2:]


def homography(points: Array, images: Array, perspective: bool = True) -> Array:
    """The matrix, ending in 1, that best takes (n, 2) points to their images."""
    whole = np.column_stack([points, np.ones(len(points))])
    rows = [
        np.hstack([whole * (axis == 0), whole * (axis == 1), -points * images[:, axis, None]])
        for axis in (0, 1)
    ]
    count = 8 if perspective else 6
    values = np.linalg.lstsq(np.vstack(rows)[:, :count], images.T.ravel())[0]
    return np.array([*values, *[0] * (8 - count), 1]).reshape(3, 3)


def by_index(matrix: Array) -> Array:
    """The same map, for places that are counted from the first pixel's centre."""
    return moving(-0.5, -0.5) @ matrix @ moving(0.5, 0.5)


def origins(matrix: Array, size: Size) -> Array:
    """The column and the row from which each pixel of a result comes: (2, height, width)."""
    rows, columns = np.ogrid[: size[0], : size[1]]
    x, y, weight = (a * columns + (b * rows + c) for a, b, c in by_index(matrix))
    return np.stack([x, y]) / np.where(weight == 0, 1e-9, weight)


def sample(
    x: Array, places: Array, kernel: kernels.Kernel, border: str, fill: Sequence[float] = (0,)
) -> Array:
    """The values of an image at (2, height, width) columns and rows, as floats."""
    places = (np.rint(places) if kernel.taps == 1 else places).clip(-1e6, 1e6)
    image, outside = np.array(x, np.float32, order="C"), np.resize(np.array(fill, "f4"), x.shape[2])
    places = np.ascontiguousarray(places, np.float64)
    return _kernels.interpolate(image, places, _weights(kernel), BORDERS.index(border), outside)


@cache
def _weights(kernel: kernels.Kernel) -> Array:
    shares = (np.arange(FINENESS + 1) / FINENESS).clip(max=1 - 1e-12)
    return np.ascontiguousarray(kernel.around(shares)[1], np.float32)
