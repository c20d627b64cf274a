"""Measures of a whole image, for what a small crop cannot show: seams, shears and repeats.

They are inputs of the detector. A change to them needs a new training.
"""

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels

_kernels = load_kernels("ungarble.diagnosis.evidence._measure_kernels")


# Where each kind of measure starts. The first two count from the start of an axis's measures.
_LAGS, _REPEATS, AXIS, _VALUES, MEASURES = _kernels.LAYOUT


def measure(images: Array) -> tuple[Array, Array]:
    """Measure uint8 images: (n, MEASURES), and the row and column of each one's strongest seam."""
    count, height, width, channels = images.shape
    rows = np.ascontiguousarray(images, np.uint8).reshape(count, height, width * channels)
    return _kernels.measure_images(rows, channels)


def _both_axes(measures: Array, start: int, stop: int) -> Array:
    return np.stack([measures[:, at + start : at + stop] for at in (0, AXIS)], axis=1)


def repetition(measures: Array) -> Array:
    """The correlation of an image's detail with that a half, a third or a quarter further on."""
    return _both_axes(measures, _REPEATS, AXIS - 1).max(axis=(1, 2))


def roughness(measures: Array) -> Array:
    """The step between neighbours as a share of that between strangers, on the rougher axis."""
    return _both_axes(measures, _LAGS, _LAGS + 1).max(axis=(1, 2))


def disorder(measures: Array) -> Array:
    """The same on the smoother axis, for neighbours or next neighbours: about 1 for noise."""
    return _both_axes(measures, _LAGS, _LAGS + 2).min(axis=(1, 2))


def weave(measures: Array) -> Array:
    """By how much a farther pixel is more alike than a nearer one, as under a dither or mosaic."""
    return -np.diff(_both_axes(measures, _LAGS, _LAGS + 4)).min(axis=(1, 2))


def flatness(measures: Array) -> Array:
    """The share of samples that equal their neighbour."""
    return measures[:, _VALUES + 5]
