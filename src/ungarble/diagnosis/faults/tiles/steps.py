"""Quick tests on the plain steps between edges, which spare most pictures the solving."""

from collections.abc import Sequence

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels

_kernels = load_kernels("ungarble.diagnosis.faults.tiles._placement_kernels")

WELL_FITTING = 0.15  # the share of all tiles that may fit better than a true neighbour


def measure_steps(ours: Array, theirs: Array) -> Array:
    """Return the log of the mean step from each of some (length, channels) lines to each other."""

    def flatten(lines: Array) -> Array:
        lines = lines.astype(np.float32)
        lines[..., 1:] = 2 * np.diff(lines, axis=2)  # colour is smoother than brightness
        return np.ascontiguousarray(lines.reshape(len(lines), -1))

    return np.log(_kernels.average_distances(flatten(ours), flatten(theirs)) + 0.5)


def is_in_order(misfits: Sequence[Array], asked: Array, places: Array) -> bool:
    """Test whether most tiles lie near ones that fit them, as in any picture, even a striped one.

    Args:
        misfits: For each axis that has several tiles, those from each tile `asked` to every tile.
        places: The numbers of the tiles, from 0, in their rows and columns.
    """
    axes = [axis for axis in (0, 1) if places.shape[axis] > 1]
    for lag in range(1, 5):
        rivals = []
        for axis, own in zip(axes, misfits, strict=True):
            has = np.divmod(asked, places.shape[1])[axis] + lag < places.shape[axis]
            stored = own[has, asked[has] + lag * (1 if axis else places.shape[1])]
            rivals += ((own[has] <= stored[:, None]).sum(axis=1) - 1).tolist()
        if (lag == 1 or len(rivals) >= 10) and np.median(rivals) <= WELL_FITTING * places.size:
            return True
    return False


def share_order(ours: Sequence[Array], theirs: Sequence[Array]) -> bool:
    """Test whether the joins that one image likes best are better than chance in another."""
    own, other = np.concatenate(ours), np.concatenate(theirs)
    ranks = (other < np.take_along_axis(other, own.argmin(axis=1)[:, None], 1)).mean(axis=1)
    return bool(ranks.mean() < 0.5 - 1.2 / np.sqrt(ranks.size))
