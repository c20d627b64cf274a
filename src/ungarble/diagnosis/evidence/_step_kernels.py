"""The kernel of `block_steps.py`."""

import cython
import numpy as np
from cython.cimports.libc.math import fabsf
from cython.cimports.ungarble._arithmetic import Index, f32, single, u8

TO_YCBCR = np.float32([[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]])
# The two rows on each side of a border. Chroma may have been interpolated across it.
REACH = np.int64([[-2, -1, 0, 1], [-4, -2, 1, 3], [-4, -2, 1, 3]])


def rate_steps(images: cython.const[u8][:, :, :, ::1], spacing: Index):
    """Rate the best jog of each grey or RGB image, from every so many of its columns."""
    borders, columns = (images.shape[1] - 5) // 8, images.shape[2] // spacing
    result = np.zeros(images.shape[0], np.float32)
    best: f32[::1] = result
    sums: f32[:, ::1] = np.zeros((borders, columns + 1), np.float32)
    basis: f32[:, ::1] = TO_YCBCR if images.shape[3] == 3 else np.ones((1, 1), np.float32)
    reach: cython.longlong[:, ::1] = REACH
    levels = cython.declare(f32[4])
    with cython.nogil:
        for i in range(images.shape[0]):
            for component in range(basis.shape[0]):
                for border in range(borders):
                    for x in range(columns):
                        for k in range(4):
                            row, levels[k] = 8 * border + 8 + reach[component, k], 0
                            for c in range(basis.shape[0]):
                                levels[k] += basis[component, c] * images[i, row, x * spacing, c]
                        step = levels[2] - levels[1]
                        slopes = fabsf(levels[1] - levels[0]) + fabsf(levels[3] - levels[2])
                        share = step / (fabsf(step) + single(2) * slopes + single(3))
                        sums[border, x + 1] = sums[border, x] + share
                best[i] = max(best[i], _rate_jogs(sums))
    return result


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _rate_jogs(sums: f32[:, ::1]) -> f32:
    """Add the steps right of a column to those left of it a unit lower, less any that go on."""
    columns = sums.shape[1] - 1
    best: f32 = 0
    for lag in range(1, 3):
        for upper in range(sums.shape[0] - lag):
            lower = upper + lag
            for x in range(3, columns - 2):
                total = (sums[upper, columns] - sums[upper, x] + sums[lower, x]) / columns
                if fabsf(total) > best:
                    sign: f32 = 1 if total > 0 else -1
                    before = sign * sums[upper, x] / (x + 3)
                    after = sign * (sums[lower, columns] - sums[lower, x]) / (columns - x + 3)
                    best = max(best, fabsf(total) - single(0.7) * max(before, after, single(0)))
    return best
