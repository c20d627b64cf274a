"""Interpolation kernels: a weight for each distance, and how far they reach."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from ungarble._core import Array
from ungarble._scipy import interpolate, ndimage, sparse


class Kernel(NamedTuple):
    weight: Callable[[Array], Array]
    taps: int
    spline: int = 0  # the order of a B-spline, whose coefficients must be solved for first

    def around(self, places: Array) -> tuple[Array, Array]:
        """The indices of the samples round each place and their weights: (places, taps) each."""
        indices = np.floor(places + 1 - self.taps / 2)[:, None] + np.arange(self.taps)
        weights = self.weight(places[:, None] - indices)
        return indices.astype(np.int32), weights / weights.sum(axis=1, keepdims=True)


def cubic(a: float) -> Kernel:
    """Keys's cubic convolution, whose slope at a distance of one is `a`."""

    def weight(distance: Array) -> Array:
        d = np.minimum(np.abs(distance), 2)
        return np.where(d < 1, ((a + 2) * d - (a + 3)) * d * d + 1, a * (d - 1) * (d - 2) ** 2)

    return Kernel(weight, 4)


def lanczos(lobes: int) -> Kernel:
    return Kernel(lambda d: np.sinc(d) * np.sinc(d / lobes) * (np.abs(d) < lobes), 2 * lobes)


def spline(order: int) -> Kernel:
    knots = np.arange(order + 2) - (order + 1) / 2

    def weight(distances: Array) -> Array:
        return interpolate.BSpline.basis_element(knots)(distances.clip(knots[0], knots[-1]))

    return Kernel(weight, order + 1, order)


NEAREST = Kernel(np.ones_like, 1)
LINEAR = Kernel(lambda d: np.maximum(1 - np.abs(d), 0), 2)


def mirrored(indices: Array, length: int) -> Array:
    """Indices beyond either end, reflected about the end sample."""
    return np.abs((indices + length - 1) % max(2 * length - 2, 1) - length + 1)


@cache
def prefilter(order: int, length: int) -> sparse.csr_array:
    """The matrix that takes samples to the coefficients of their spline."""
    dense = ndimage.spline_filter1d(np.eye(length), order, axis=0, mode="mirror")
    return sparse.csr_array(dense * (np.abs(dense) > 1e-10))


def rows_of(indices: Array, weights: Array, columns: int) -> sparse.csr_array:
    """A matrix with a row for each row of `indices`."""
    starts = np.arange(0, indices.size + 1, indices.shape[1], dtype=np.int32)
    return sparse.csr_array((weights.ravel(), indices.ravel(), starts), (len(indices), columns))
