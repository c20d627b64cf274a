"""Kernels for `seams.py`."""

import cython
import numpy as np
from cython import double
from cython.cimports.libc.math import sqrt, sqrtf
from cython.cimports.ungarble._arithmetic import Index, f32, i32, signed_root, u32

# Pairs are grouped by their displacement, modulo this prime.
CLASSES = cython.declare(cython.const[u32], 509)


def invert_origins(origins: cython.const[i32][::1], size: Index):
    """Return the place to which each of `size` samples went, or -1 for those that were lost."""
    result = np.full(size, -1, np.int32)
    places: i32[::1] = result
    with cython.nogil:
        for place in range(origins.shape[0]):
            if 0 <= origins[place] < size:
                places[origins[place]] = place
    return result


def measure_moved_pairs(
    images: cython.const[f32][:, :, :, ::1],
    changes: cython.const[f32][:, :, :, ::1],
    sources: cython.const[i32][:, :, ::1],
    pixel_step: i32,
    row_step: i32,
    every: Index,
    shortest: Index,
):
    """Measure the horizontal neighbours whose sources were not neighbours.

    `images` are the (n, c, h, w) levels of `every` so many rows, `changes` is the vertical change
    through each sample, and `sources` is its origin, or negative if it was lost. A seam has
    `shortest` pixels or more. The result is (5, n), with a row for each field of `Edges`.
    """
    channels, height, width = sources.shape[0], sources.shape[1], sources.shape[2]
    result = np.zeros((5, images.shape[0]))
    results: double[:, ::1] = result
    detail: f32[::1] = np.empty(width + 2, np.float32)  # column x is at x + 1
    roots: f32[::1] = np.zeros(width + 1, np.float32)  # of the step into each column
    classes: double[:, ::1] = np.empty(
        (CLASSES, 3)
    )  # the steps at and beside its pairs, and their number
    with cython.nogil:
        for i in range(images.shape[0]):
            for k in range(CLASSES):
                classes[k, 0] = classes[k, 1] = classes[k, 2] = 0
            pairs: double = 0
            copied: double = 0
            shared: double = 0
            squares: double = 0
            energy: double = 0
            outer: double = 0
            outer_energy: double = 0
            for channel in range(channels):
                for y in range(height):
                    moved: i32 = 0
                    for x in range(width - 1):
                        apart: i32 = sources[channel, y, x + 1] - sources[channel, y, x]
                        moved |= _is_far(apart, pixel_step, row_step)
                    if not moved:
                        continue
                    row = images[i, channel, y]
                    for x in range(width):
                        detail[x + 1] = signed_root(changes[i, channel, y, x])
                    detail[0], detail[width + 1] = detail[2], detail[width - 1]
                    for x in range(width - 1):
                        roots[x + 1] = sqrtf(abs(row[x + 1] - row[x]))
                    previous: Index = -1  # samples that were lost are passed over
                    for x in range(width):
                        if sources[channel, y, x] < 0:
                            continue
                        left, previous = previous, x
                        if left < 0:
                            continue
                        apart = sources[channel, y, x] - sources[channel, y, left]
                        if x - left == 1 and not _is_far(apart, pixel_step, row_step):
                            continue
                        _add_to_class(
                            row, roots, left, x, cython.cast(u32, apart) % CLASSES, classes
                        )
                        one, other = detail[left + 1], detail[x + 1]
                        before, beyond = detail[left], detail[x + 2]
                        product: f32 = one * other
                        own: f32 = one * one + other * other
                        pairs += 1
                        shared += product
                        squares += product * product
                        if (row[x] == row[left]) & (one == other):
                            copied += product
                        energy += own
                        outer += before * one + other * beyond
                        outer_energy += before * before + own + beyond * beyond
            if copied > 0.9 * shared > 0:  # stripes and symmetric drawings show no continuity
                shared -= copied
            results[0, i] = pairs * every / channels
            results[1, i] = 2 * shared / (energy + pairs + 1e-9)
            results[2, i] = shared / sqrt(channels * (squares + pairs) + 1e-9)
            results[3, i] = 2 * outer / (outer_energy + 2 * pairs + 1e-9)
            results[4, i] = _find_worst_contrast(classes, shortest * channels)
    return result


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_far(apart: i32, pixel_step: i32, row_step: i32) -> cython.bint:
    """Tell whether two sources that lie so far apart were no neighbours."""
    distance: i32 = max(apart, -apart)
    return (distance != pixel_step) & (distance != row_step)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_to_class(
    row: cython.const[f32][::1],
    roots: cython.const[f32][::1],
    left: Index,
    right: Index,
    kind: Index,
    classes: double[:, ::1],
) -> cython.void:
    """Add the step between a pair, and the mean of the steps on either side, to its class."""
    gap, last = right - left, row.shape[0] - 1
    before: f32 = roots[left]
    step: f32 = roots[right]
    beyond: f32 = roots[right + 1]
    if gap > 1:
        before = sqrtf(abs(row[left] - row[max(left - gap, 0)]))
        step = sqrtf(abs(row[right] - row[left]))
        beyond = sqrtf(abs(row[right] - row[min(right + gap, last)]))
    classes[kind, 0] += step
    classes[kind, 1] += (before + beyond) * (0.5 if left > 0 and right < last else 1.0)
    classes[kind, 2] += 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find_worst_contrast(classes: cython.const[double][:, ::1], fewest: Index) -> double:
    """Find the highest contrast of any class. Those with too few pairs are pooled into one."""
    worst: double = 0
    at: double = 0
    beside: double = 0
    count: double = 0
    for k in range(classes.shape[0]):
        if classes[k, 2] >= fewest:
            worst = max(worst, _contrast(classes[k, 0], classes[k, 1], classes[k, 2]))
        else:
            at, beside, count = at + classes[k, 0], beside + classes[k, 1], count + classes[k, 2]
    return max(worst, _contrast(at, beside, count)) if count >= fewest else worst


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _contrast(at: double, beside: double, count: double) -> double:
    """Compare the steps at some pairs with those beside them, from -1 to 1."""
    return (at - beside) / (at + beside + 0.2 * count + 1e-9)
