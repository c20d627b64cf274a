"""Kernels for `scaling.py` and `values.py`."""

import cython
import numpy as np
from cython import double
from cython.cimports.ungarble._arithmetic import Index, i32, i64, u8

# The signatures that zeros can give, which `scaling.py` explains.
NONE = cython.declare(cython.const[u8], 0)
TRUE_ZEROS = cython.declare(cython.const[u8], 1)
FAINT = cython.declare(cython.const[u8], 2)
RESCALED = cython.declare(cython.const[u8], 3)
AT_BOTH_ENDS = cython.declare(cython.const[u8], 4)
SIGNATURES = NONE, TRUE_ZEROS, FAINT, RESCALED, AT_BOTH_ENDS

# The log-odds against the values of a clean picture all lying in a standard's table.
UNLIKELY = cython.declare(cython.const[double], 30.0)
# This share of its samples repeat in a drawing, which may have black beside any colour.
DRAWN = cython.declare(cython.const[double], 0.4)
NEAR = cython.declare(cython.const[Index], 48)  # levels from either end of the range
# Different steps across the cut, beyond which more say nothing new.
VARIETIES = cython.declare(cython.const[Index], 16)


def find_signatures(
    images: cython.const[u8][:, :, ::1],
    channels: Index,
    tables: cython.const[u8][:, :, ::1],
    rarity: cython.const[double][::1],
    numbers: cython.const[i64][::1],
):
    """Find the scaling signature of each (height, width * channels) image.

    `tables` marks the (tables, channels, 256) values that standardising can give. Each table has
    the negative log of the share of such values in `rarity`, and its signature in `numbers`.
    """
    result = np.zeros(images.shape[0], np.uint8)
    found: u8[::1] = result
    counts: i32[:, ::1] = np.empty((channels, 256), np.int32)
    totals: i64[::1] = np.empty(256, np.int64)
    beside: i64[::1] = np.empty(256, np.int64)
    width = images.shape[2] // channels
    with cython.nogil:
        for i in range(images.shape[0]):
            darkest: u8 = 255
            for y in range(images.shape[1]):
                for x in range(images.shape[2]):
                    darkest = min(darkest, images[i, y, x])
            if darkest:
                continue
            for value in range(256):
                totals[value] = beside[value] = 0
            for channel in range(channels):
                for value in range(256):
                    counts[channel, value] = 0
                for y in range(images.shape[1]):
                    for x in range(width):
                        counts[channel, images[i, y, x * channels + channel]] += 1
                for value in range(256):
                    totals[value] += counts[channel, value]
            _count_beside_zeros(images[i], channels, beside)
            found[i] = _classify_zeros(images[i], channels, totals, beside)
            for k in range(tables.shape[0]):
                if _count_values_within(counts, tables, k) * rarity[k] > UNLIKELY:
                    found[i] = numbers[k]
    return result


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _count_values_within(
    counts: cython.const[i32][:, ::1], tables: cython.const[u8][:, :, ::1], k: Index
) -> Index:
    """Count the distinct values of each channel, or return 0 if any is missing from table `k`."""
    used: Index = 0
    for channel in range(counts.shape[0]):
        for value in range(256):
            if counts[channel, value]:
                if not tables[k, channel, value]:
                    return 0
                used += 1
    return used


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _count_beside_zeros(
    image: cython.const[u8][:, ::1], channels: Index, beside: i64[::1]
) -> cython.void:
    """Count the values of the four neighbours of each zero. A row runs on into the next."""
    row = image.shape[1]
    for y in range(1, image.shape[0] - 1):
        for x in range(row):
            if image[y, x] == 0:
                left, right = x - channels, x + channels
                beside[image[y - 1, x]] += 1
                beside[image[y + 1, x]] += 1
                beside[image[y, left] if left >= 0 else image[y - 1, left + row]] += 1
                beside[image[y, right] if right < row else image[y + 1, right - row]] += 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sum_range(counts: cython.const[i64][::1], start: Index, stop: Index) -> i64:
    """Sum `counts[start:stop]`."""
    total: i64 = 0
    for value in range(start, stop):
        total += counts[value]
    return total


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _classify_zeros(
    image: cython.const[u8][:, ::1],
    channels: Index,
    totals: cython.const[i64][::1],
    beside: cython.const[i64][::1],
) -> u8:
    """Detect uint8 images that were multiplied by 255 twice.

    They are negatives whose whitest samples are 0. So zeros lie among values that crowd towards
    255, and yet do not pile up there, as those of paper under black ink do.
    """
    low, high = _sum_range(beside, 1, NEAR), _sum_range(beside, 256 - NEAR, 256)
    if low > high:
        return TRUE_ZEROS
    if high <= 0.5 * _sum_range(beside, 1, 256) or high <= 4 * low:
        return NONE
    overlap: i64 = 0
    for value in range(257 - NEAR, 256):
        overlap += min(totals[value], totals[value - 1])
    combed: cython.bint = overlap < 0.3 * _sum_range(
        totals, 256 - NEAR, 256
    )  # as doubling leaves a histogram
    if combed or totals[255] > _sum_range(totals, 252, 255) + 6:
        return NONE
    shaded: i64 = 0
    repeated: i64 = 0
    for y in range(image.shape[0]):
        for x in range(channels, image.shape[1]):
            shaded += image[y, x] > 1
            repeated += (image[y, x] > 1) & (image[y, x] == image[y, x - channels])
    if repeated > DRAWN * shaded:
        return NONE
    kinds: Index = 0
    for value in range(256 - NEAR, 256):
        kinds += beside[value] > 0
    if _sum_range(beside, 248, 256) < 0.15 * high or kinds < 4:
        return FAINT
    return AT_BOTH_ENDS if totals[1] > 1.5 * totals[2] + 4 * beside[1] + 12 else RESCALED


def measure_crossings(images: cython.const[i32][:, :, :, ::1], turn: i64, near: i64):
    """Measure how each image runs across the cut from `turn - 1` to zero, within `near`: (2, n).

    Ink on paper also steps from end to end. But it piles up at the very ends, where it was clipped,
    which lowers the first row from 1. And its steps across the cut are larger or rarer than those
    beside the cut, which makes the second row 0.
    """
    result = np.zeros((2, images.shape[0]))
    marks: double[:, ::1] = result
    seen: i64[::1] = np.empty(VARIETIES, np.int64)
    third = near // 3
    with cython.nogil:
        for i in range(images.shape[0]):
            varieties: Index = 0
            nearby: double = 0
            at_ends: double = 0
            across: double = 0
            across_size: double = 0
            beside: double = 0
            beside_size: double = 0
            for y in range(images.shape[1]):
                for x in range(images.shape[2]):
                    for c in range(images.shape[3]):
                        value = _centre(images[i, y, x, c], turn, near)
                        if value >= near:
                            continue
                        nearby += 1
                        at_ends += -1 <= value <= 0
                        for up in range(2):
                            sample = images[i, max(y - up, 0), max(x - 1 + up, 0), c]
                            other = _centre(sample, turn, near)
                            low, high = min(value, other), max(value, other)
                            if high - low > near:
                                continue
                            if low < 0 <= high:
                                across += 1
                                across_size += high - low
                                if low < -1 and high > 0 and varieties < VARIETIES:
                                    varieties = _remember(low * turn + high, seen, varieties)
                            elif low < third <= high or low < -third <= high:
                                beside += 1
                                beside_size += high - low
            marks[0, i] = (1 - at_ends / (nearby + 1)) * varieties / VARIETIES
            even: cython.bint = (
                across_size * beside <= 1.6 * beside_size * across and beside < 8 * across
            )
            marks[1, i] = even and at_ends < 0.3 * nearby
    return result


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _centre(value: i64, turn: i64, near: i64) -> i64:
    """Make the `near` highest values negative. `turn` is a power of two."""
    return ((value + near) & (turn - 1)) - near


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _remember(key: i64, seen: i64[::1], count: Index) -> Index:
    """Add a key to the first `count` of `seen` unless it is among them, and return their number."""
    for k in range(count):
        if seen[k] == key:
            return count
    seen[count] = key
    return count + 1
