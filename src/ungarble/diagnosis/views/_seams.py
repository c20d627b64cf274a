"""Straight seams, which show where a region ends or where blocks meet."""

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence.levels import levels

COLUMNS = 256  # that are enough to measure the step between two rows
SEAM = 0.35  # log ratio of a step between rows to the steps beside it, which few pictures reach


def measure_steps(image: Array) -> Array:
    """Return the logarithm of the typical step from each row to the next."""
    planes = levels(image[None, :, :: image.shape[1] // COLUMNS + 1])[0]
    return np.log(np.sqrt(np.abs(np.diff(planes, axis=1))).mean(axis=(0, 2)) + 0.3)


def measure_seams(steps: Array) -> Array:
    """Return by how much each step exceeds both of its neighbours."""
    padded = np.pad(steps, 1, mode="edge")
    return steps - np.maximum(padded[:-2], padded[2:])
