"""What the linear stages share: quantising on the way out, and least squares on the way back."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels
from ungarble._scipy import sparse
from ungarble.transforms.protocol import Transform, require
from ungarble.transforms.resampling.operators import Operator, Size, to_images, to_planes

_kernels = load_kernels("ungarble.transforms._sampling_kernels")


def value_range(dtype: np.dtype) -> tuple[float, float]:
    if dtype.kind == "f":
        return -1e30, 1e30
    return float(np.iinfo(dtype).min), float(np.iinfo(dtype).max)


def quantise(values: Array, dtype: np.dtype, truncated: bool = False) -> Array:
    if dtype.kind != "f":  # the small extra keeps a sum of weights that is one from falling short
        values = np.floor(values + (1e-7 if truncated else 0.5 + 1e-9)).clip(*value_range(dtype))
    return values.astype(dtype)


def bounds(stored: Array, truncated: bool, slack: float) -> tuple[Array, Array]:
    """Where the values lay before they were stored, give or take `slack` of a whole step."""
    planes, (low, high) = to_planes(stored), value_range(stored.dtype)
    middle = planes + 0.5 * (truncated and stored.dtype.kind != "f")
    half = 0.5 * slack * (stored.dtype.kind != "f")
    # A clipped sample says only on which side of the end its value lay.
    lower = np.where(planes <= low, -1e30, np.where(planes >= high, middle - 0.5, middle - half))
    upper = np.where(planes >= high, 1e30, np.where(planes <= low, middle + 0.5, middle + half))
    both = np.array([lower, upper], np.float32).reshape(2, -1, planes.shape[2])
    return both[0], both[1]


def unpack_columns(matrix: "sparse.csc_array") -> tuple[Array, Array, Array]:
    """Return the column starts, rows and weights of a matrix, in the types that kernels take."""
    starts, rows = (each.astype(np.int32, copy=False) for each in (matrix.indptr, matrix.indices))
    return starts, rows, matrix.data.astype(np.float32)


def invert(operator: Operator, stored: Array, truncated: bool, where: Array | None = None) -> Array:
    """The float images that best explain `stored`. Only the pixels `where` are refined."""
    matrix, (height, width) = operator.matrix, operator.passes[0].source
    lower, upper = bounds(stored, truncated, 0)
    weights = abs(matrix).T
    first = (
        weights @ to_planes(stored).reshape(len(lower), -1) / (weights.sum(axis=1)[:, None] + 1e-9)
    )
    pixels = np.arange(len(first)) if where is None else np.flatnonzero(where)
    arrays = first, matrix @ first, lower, upper
    guess, outputs, lower, upper = (np.ascontiguousarray(each, np.float32) for each in arrays)
    columns, limits = unpack_columns(matrix), value_range(stored.dtype)
    _kernels.relax_inputs(guess, outputs, *columns, lower, upper, pixels.astype(np.int64), *limits)
    return to_images(guess.reshape(height, width, -1), len(stored))


class Linear(Transform):
    """A stage that is a sparse operator, followed by a return to the images' type."""

    source: Size
    target: Size
    truncated: bool = False  # towards zero, where most libraries round

    @abstractmethod
    def build(self) -> Operator: ...

    @cached_property
    def operator(self) -> Operator:
        return self.build()

    def _check(self, images: Array, size: Size) -> None:
        require(images.shape[1:3] == size, self, f"images of {size[0]}x{size[1]}", images)

    def apply(self, images: Array) -> Array:
        self._check(images, self.source)
        return quantise(self.operator(images), images.dtype, self.truncated)

    def undo(self, images: Array) -> Array:
        self._check(images, self.target)
        return quantise(invert(self.operator, images, self.truncated), images.dtype)

    def lost(self, images: Array) -> Array:
        unseen = abs(self.operator.matrix).sum(axis=0).reshape(1, *self.source, 1) < 0.5 * min(
            1, np.prod(self.target) / np.prod(self.source)
        )
        return np.broadcast_to(unseen, (len(images), *self.source, images.shape[3]))

    def code(self) -> str | None:
        return None

    @property
    def bits(self) -> float:
        return 32.0
