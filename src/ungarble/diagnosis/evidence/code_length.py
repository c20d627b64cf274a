"""The length of an image in bits, when each sample is coded from those before it.

A sample is predicted from its left and upper neighbours, and its error is coded under a Student's t
whose scale adapts to the errors nearby. A row or column may instead start afresh and ignore the
one before it. So a seam costs no more than a border does, and moving an edge out of sight gains
nothing: bits are saved only where samples that belong together come together.
"""

import math

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels
from ungarble.diagnosis.evidence.levels import compact_levels, levels, some_rows

_kernels = load_kernels("ungarble.diagnosis.evidence._code_length_kernels")

SAMPLED, SPACING = 4_000_000, 17  # above so many samples, the variation is that of every 17th row


def coding_cost(images: Array) -> Array:
    """The bits of each image."""
    planes = compact_levels(images)
    return (_kernels.code_bytes if planes.dtype == np.uint8 else _kernels.code_floats)(planes)


def measure_unranked_cost(images: Array) -> Array:
    """Count the bits of each image's own values, which must be whole numbers of up to 24 bits."""
    return _kernels.code_floats(np.ascontiguousarray(np.moveaxis(images, 3, 1), np.float32))


def joint_cost(images: Array) -> float:
    """The bits of all images on one scale of levels, which is fair between ways to cut them."""
    count, height, width, channels = images.shape
    planes = levels(images.reshape(1, count * height, width, channels))[0]
    cut = planes.reshape(channels, count, height, width).swapaxes(0, 1)
    return float(_kernels.code_floats(np.ascontiguousarray(cut)).sum())


def variation(images: Array) -> Array:
    """The mean step between the levels of neighbours, in each image: a crude cost."""
    if math.prod(images.shape[1:]) <= SAMPLED or images.shape[1] < 50 * SPACING:
        return _kernels.measure_variation(levels(images), 1)
    pairs = np.arange(0, images.shape[1] - 1, SPACING)[:, None] + [0, 1]
    return 2 * _kernels.measure_variation(levels(images[:, pairs.ravel()]), 2)


def part_variations(images: Array) -> Array:
    """The variation of each of six bands of rows, and then of each channel. It is never zero."""
    return _kernels.measure_part_variations(levels(some_rows(images, 2 * SAMPLED)), 6) + 0.5
