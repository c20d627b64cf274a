"""Kernels for `code_length.py`, which explains the code."""

import cython
import numpy as np
from cython import double
from cython.cimports.libc.math import log2, rintf
from cython.cimports.ungarble._arithmetic import Index, clip, f32, float_bits, i32, single, u8, u32

CLASSES = cython.declare(cython.const[i32], 72)  # of an error's size, at two for each octave
CELL_BITS = cython.declare(cython.const[double], 3.0)  # to learn that a class occurs in a context


def predict_errors(plane: cython.const[f32][:, ::1]):
    """Return the errors of the median predictor of JPEG-LS. Those of the first row are zero."""
    height, width = plane.shape[0], plane.shape[1]
    result = np.zeros((height, width), np.float32)
    errors: f32[:, ::1] = result
    with cython.nogil:
        for y in range(1, height if width else 0):
            errors[y, 0] = plane[y, 0] - plane[y - 1, 0]
            for x in range(width - 1):
                left, up = plane[y, x], plane[y - 1, x + 1]
                guess = clip(left + up - plane[y - 1, x], min(left, up), max(left, up))
                errors[y, x + 1] = plane[y, x + 1] - guess
    return result


def code_errors(
    errors: cython.const[f32][:, ::1],
    related: cython.const[f32][:, ::1],
    weights: cython.const[f32][::1],
):
    """Count the bits of errors, each row times its weight, in the context of the errors nearby.

    A multiple of the `related` errors is subtracted first, if that makes them smaller.
    """
    height, width = errors.shape[0], errors.shape[1]
    counts: double[:, ::1] = np.zeros((CLASSES, CLASSES))
    sizes: f32[:, ::1] = np.zeros((2, width + 2), np.float32)  # of two rows, with a margin of one
    classes: i32[:, ::1] = np.empty((2, width), np.int32)
    sums: double[:, ::1] = np.zeros((4, width))
    bits: double = 0
    with cython.nogil:
        factor = _fit_factor(errors, related, weights, sums)
        for y in range(height):
            now, above = y % 2, 1 - y % 2
            for x in range(width):
                sizes[now, x + 1] = abs(errors[y, x] - rintf(factor * related[y, x]))
            weight: double = weights[y]
            if weight == 0:
                continue
            extra: i32 = 0  # the bits of the signs, and those that a class leaves open
            for x in range(width):
                corners: f32 = single(0.5) * (sizes[above, x] + sizes[above, x + 2])
                size = _classify(sizes[now, x + 1])
                classes[0, x] = _classify(sizes[now, x] + sizes[above, x + 1] + corners)
                classes[1, x] = size
                extra += max((size >> 1) - 1, 0) + (size > 0)
            for x in range(width):
                counts[classes[0, x], classes[1, x]] += weight
            bits += weight * extra
        bits += _code_counts(counts, weights)
    return bits


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _fit_factor(
    errors: cython.const[f32][:, ::1],
    related: cython.const[f32][:, ::1],
    weights: cython.const[f32][::1],
    sums: double[:, ::1],
) -> f32:
    """Fit the multiple of `related` that predicts the errors, or return 0 if it does not help."""
    height, width = errors.shape[0], errors.shape[1]
    for y in range(height):
        for x in range(width if weights[y] else 0):
            sign: f32 = single(related[y, x] > single(0)) - single(related[y, x] < single(0))
            sums[0, x] += errors[y, x] * sign
            sums[1, x] += abs(related[y, x])
    factor = single(_sum_row(sums, 0) / (_sum_row(sums, 1) + 1e-9))
    for y in range(height):
        for x in range(width if weights[y] else 0):
            sums[2, x] += abs(errors[y, x])
            sums[3, x] += abs(errors[y, x] - rintf(factor * related[y, x]))
    return factor if _sum_row(sums, 3) < _sum_row(sums, 2) else single(0)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sum_row(table: cython.const[double][:, ::1], row: Index) -> double:
    """Sum one row of a table."""
    total: double = 0
    for x in range(table.shape[1]):
        total += table[row, x]
    return total


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _classify(size: f32) -> i32:
    """Give 0, 1, 2 and 3 a class each. Above, the bits of a float give the octave and its half."""
    small: i32 = cython.cast(i32, min(size, single(4)))
    large: i32 = (float_bits(size) >> 22) - 254
    return small if small < 4 else min(large, CLASSES - 1)


def code_patterns(plane: cython.const[u8][:, ::1], weights: cython.const[f32][::1], bits: i32):
    """Count the bits of samples of one or two `bits`, with their neighbours as the context."""
    last = plane.shape[1] - 1
    counts: double[:, ::1] = np.zeros((256, 4))
    with cython.nogil:
        for y in range(1, plane.shape[0]):
            for x in range(last + 1 if weights[y] else 0):
                context: i32 = plane[y, x - 1] if x > 0 else 0
                context = context << bits | plane[y - 1, max(x - 1, 0)]
                context = context << bits | plane[y - 1, x]
                context = context << bits | plane[y - 1, min(x + 1, last)]
                if bits == 1:
                    context = context << 1 | (plane[y, x - 2] if x > 1 else 0)
                    context = context << 1 | plane[max(y - 2, 0), x]
                    context = context << 1 | plane[y - 1, max(x - 2, 0)]
                    context = context << 1 | plane[y - 1, min(x + 2, last)]
                counts[context, plane[y, x]] += weights[y]
        total = _code_counts(counts, weights)
    return total


def code_repeats(rows: cython.const[u8][:, ::1], weights: cython.const[f32][::1], size: Index):
    """Count the bits that say which neighbour each pixel of `size` bytes repeats, if any.

    The context is which of its neighbours equal each other. Also return the weight of the pixels
    that repeat none, summed for each of 4,096 hashes of their values.
    """
    width = rows.shape[1] // size
    counts: double[:, ::1] = np.zeros((64, 5))
    result = np.zeros(4096)
    novel: double[::1] = result
    hashes: u32[:, ::1] = np.zeros((3, width + 3), np.uint32)  # with margins
    with cython.nogil:
        for y in range(rows.shape[0]):
            now, above, earlier = y % 3, (y + 2) % 3, (y + 1) % 3
            for x in range(width):
                own: u32 = 0
                for k in range(size):
                    own = (own + rows[y, x * size + k]) * cython.cast(u32, 2654435761)
                hashes[now, x + 2] = own
                if not weights[y]:
                    continue
                west, north = hashes[now, x + 1], hashes[above, x + 2]
                before, after = hashes[above, x + 1], hashes[above, x + 3]
                context: i32 = (west == north) + 2 * (west == before) + 4 * (north == before)
                context += 8 * (north == after) + 16 * (west == hashes[now, x])
                context += 32 * (north == hashes[earlier, x + 2])
                choice: i32 = 0 if own == west else 1 if own == north else 2 if own == after else 3
                choice += choice == 3 and own != before
                counts[context, choice] += weights[y]
                novel[own >> 20] += weights[y] * (choice == 4)
        total = _code_counts(counts, weights)
    return total, result


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _code_counts(counts: cython.const[double][:, ::1], weights: cython.const[f32][::1]) -> double:
    """Sum the entropy of (contexts, classes) counts, and the price of learning which ones occur."""
    weight: double = 0
    weighted_rows: Index = 0
    for y in range(weights.shape[0]):
        weight += weights[y]
        weighted_rows += weights[y] != 0
    total: double = 0
    price = CELL_BITS * weight / weighted_rows
    for context in range(counts.shape[0]):
        seen = _sum_row(counts, context)
        for k in range(counts.shape[1] if seen else 0):
            count = counts[context, k]
            if 0 < count < seen:
                total += count * log2(seen / count) + price
    return total
