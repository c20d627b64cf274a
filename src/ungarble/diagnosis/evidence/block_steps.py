"""A quick sign of an error in a JPEG's scan: a step in colour between two rows of blocks.

After such an error, all later blocks have a constant added to a component. The step runs along the
rest of one row of units, and goes on a row lower as far as the same column. An edge in the picture
seldom has that jog.
"""

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels

_kernels = load_kernels("ungarble.diagnosis.evidence._step_kernels")

COLUMNS, SMALLEST_SIDE = 48, 48  # that are sampled; pixels


def measure_block_steps(images: Array) -> Array:
    """Rate the most consistent such step of each image, from 0 to 1."""
    count, height, width, channels = images.shape
    if images.dtype != np.uint8 or channels not in (1, 3) or min(height, width) < SMALLEST_SIDE:
        return np.zeros(count, np.float32)
    return _kernels.rate_steps(np.ascontiguousarray(images), width // COLUMNS)
