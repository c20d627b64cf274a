"""Sparse linear maps between images, with their adjoints."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ungarble._core import Array, InputError
from ungarble._scipy import sparse

Size = tuple[int, int]
NEGLIGIBLE = 2e-5  # a weight that cannot move a sample by a hundredth of a grey level


@dataclass(frozen=True)
class Pass:
    """A matrix that acts down the columns (axis 0), along the rows (1), or on all pixels (None)."""

    matrix: sparse.sparray
    axis: int | None
    source: Size
    target: Size

    def __call__(self, planes: Array) -> Array:
        """Planes are (height, width, n)."""
        if self.axis == 1:
            across = self.matrix @ planes.swapaxes(0, 1).reshape(self.source[1], -1)
            return across.reshape(*self.target[::-1], -1).swapaxes(0, 1)
        return (self.matrix @ planes.reshape(self.matrix.shape[1], -1)).reshape(*self.target, -1)

    @property
    def on_pixels(self) -> sparse.sparray:
        if self.axis is None:
            return self.matrix
        factors = (self.matrix, sparse.eye_array(self.source[1 - self.axis]))
        return sparse.kron(*factors[:: 1 - 2 * self.axis], format="csr")


def separable(down: sparse.sparray, across: sparse.sparray) -> tuple[Pass, Pass]:
    """Rows first, as the libraries do it."""
    source, target = (down.shape[1], across.shape[1]), (down.shape[0], across.shape[0])
    between = (source[0], target[1])
    return Pass(across, 1, source, between), Pass(down, 0, between, target)


def to_planes(images: Array) -> Array:
    """(n, height, width, channels) as (height, width, n * channels) floats."""
    return images.transpose(1, 2, 0, 3).reshape(*images.shape[1:3], -1).astype(np.float64)


def to_images(planes: Array, count: int) -> Array:
    return planes.reshape(*planes.shape[:2], count, -1).transpose(2, 0, 1, 3)


@dataclass(frozen=True)
class Operator:
    """A sparse linear map. Call it on (n, height, width, channels) images, and it gives floats.

    Attributes:
        passes: The matrices that it applies, one after another.

    Example:
        >>> crop = probe_operator(lambda x: x[:, :1], (1, 3))
        >>> crop.adjoint(np.ones((1, 1, 1, 1))).ravel().tolist()
        [1.0, 0.0, 0.0]
    """

    passes: tuple[Pass, ...]

    def __call__(self, images: Array) -> Array:
        planes = to_planes(images)
        for each in self.passes:
            planes = each(planes)
        return to_images(planes, len(images))

    @property
    def adjoint(self) -> Operator:
        """The transpose, which is not the inverse."""
        back = (Pass(p.matrix.T, p.axis, p.target, p.source) for p in reversed(self.passes))
        return Operator(tuple(back))

    def then(self, other: Operator) -> Operator:
        return Operator(self.passes + other.passes)

    @cached_property
    def matrix(self) -> sparse.csc_array:
        """The whole map on flattened pixels, less its negligible weights."""
        whole = self.passes[-1].on_pixels
        for each in self.passes[-2::-1]:
            whole = whole @ each.on_pixels
            whole.data[np.abs(whole.data) < NEGLIGIBLE] = 0
            whole.eliminate_zeros()
        whole = sparse.csc_array(whole, copy=True)
        whole.sum_duplicates()
        whole.eliminate_zeros()
        return whole


def probe_operator(function: Callable[[Array], Array], size: Size) -> Operator:
    """Find the matrix of any linear function of grey images, from its impulse responses.

    Args:
        function: Takes and gives a (height, width) image of floats. It is called once for each
            pixel.
        size: Height and width of what it takes.

    Returns:
        The operator, which also has an `adjoint`.

    Example:
        >>> probe_operator(lambda x: 2 * x[:, ::-1], (1, 2)).matrix.toarray().tolist()
        [[0.0, 2.0], [2.0, 0.0]]
    """

    def respond(image: Array) -> Array:
        return np.asarray(function(image.astype(np.float32)), np.float64)

    pixels = np.arange(math.prod(size)).reshape(size)
    responses = (respond(pixels == pixel).reshape(1, -1) for pixel in pixels.flat)
    matrix = sparse.vstack([sparse.csr_array(each) for each in responses]).T
    trial = np.random.default_rng(0).uniform(-1, 1, size)
    result = respond(trial)
    if result.ndim != 2 or not np.allclose(matrix @ trial.ravel(), result.ravel(), atol=1e-3):
        raise InputError("the function is not a linear map of grey images: does it clip or round?")
    return Operator((Pass(matrix, None, size, (result.shape[0], result.shape[1])),))
