"""Buffers that hold a picture as BGR. That matters if a fault starts rows within a pixel."""

import numpy as np

from ungarble._core import Array
from ungarble.transforms import BlueFirst

LINES = 64  # rows or columns that are enough to measure a step along the other axis
PERIODIC = 0.7  # of the change of colour from one pixel to the next, that is left three pixels on


def find_views(image: Array) -> list[BlueFirst]:
    """Return both ways up, if the colours repeat in threes down the columns and not along the rows.

    A planar picture that was read as interleaved, or the reverse, repeats along the rows too.
    """
    if image.dtype.kind != "u" or image.shape[2] != 3 or min(image.shape[:2]) < 9:
        return []
    if _repeats_in_threes(image) and not _repeats_in_threes(image.swapaxes(0, 1)):
        return [BlueFirst(), BlueFirst(bottom_up=True)]
    return []


def _repeats_in_threes(image: Array) -> bool:
    """Test whether a pixel is nearer in colour to the third below it than to the first."""
    colours = np.diff(image[:, :: image.shape[1] // LINES + 1].astype(np.float32), axis=2)
    near, far = (np.abs(colours[lag:] - colours[:-lag]).mean() for lag in (1, 3))
    return bool(far < PERIODIC * near)
