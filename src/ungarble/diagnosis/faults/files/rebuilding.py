"""Write a valid JPEG from the intact runs of a damaged one, without requantising any block."""

import numpy as np

from ungarble._core import Array
from ungarble._scipy import ndimage
from ungarble.datasets.codecs.jpeg import splice_samples
from ungarble.datasets.codecs.jpeg.coefficients import Coding
from ungarble.datasets.codecs.jpeg.segments import read_header

SMOOTHINGS = 40


def rebuild(data: bytes, runs: Array, end: int) -> bytes:
    """Place some runs of a file's scan, which ends at byte `end`, and fill in the rest.

    Each row of `runs` has the bit at which a run starts, its count of units, its place in the
    picture, and each component's DC value before it.
    """
    coding = Coding.read(read_header(data))
    units = np.zeros((coding.count, len(coding.blocks), 64), np.int16)
    for start, count, place, *predictors in runs.tolist():
        units[place : place + count] = coding.decode(data, start, count, predictors).coefficients
    _fill_holes(units, mark_lost(coding, runs), coding)
    return splice_samples(data, coding.encode(units), end)


def mark_lost(coding: Coding, runs: Array) -> Array:
    """Mark the units that no run covers, in rows and columns."""
    lost = np.ones(coding.count, bool)
    for _, count, place, *_ in runs.tolist():
        lost[place : place + count] = False
    return lost.reshape(coding.grid)


def _fill_holes(units: Array, lost: Array, coding: Coding) -> None:
    """Give each lost block a plain colour that blends with its neighbours."""
    if lost.all() or not lost.any():
        return
    for component, (down, across) in enumerate(coding.sampling):
        own = coding.components == component
        levels = units[:, own, 0].reshape(*lost.shape, down, across).swapaxes(1, 2)
        holes = lost.repeat(down, axis=0).repeat(across, axis=1)
        nearest = ndimage.distance_transform_edt(holes, return_distances=False, return_indices=True)
        plane = levels.reshape(holes.shape)[tuple(nearest)].astype(np.float32)
        for _ in range(SMOOTHINGS):
            np.copyto(plane, ndimage.uniform_filter(plane, 3, mode="nearest"), where=holes)
        units[:, own, 0] = (
            plane.round().reshape(levels.shape).swapaxes(1, 2).reshape(len(units), -1)
        )
