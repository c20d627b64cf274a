"""Kernels for `measures.py`. A change to their results needs a new training of the detector."""

import cython
import numpy as np
from cython import double
from cython.cimports.libc.math import asinh, log, sqrt, sqrtf
from cython.cimports.ungarble._arithmetic import (
    Index,
    absolute,
    dot,
    f32,
    i32,
    i64,
    signed_root,
    single,
    sum_floats,
    u8,
    wrap,
)

LINE = cython.declare(cython.const[Index], 160)  # samples that are taken along each row or column
# Boundaries between lines that are described round each seam.
WINDOW = cython.declare(cython.const[Index], 5)

# Where each kind of measure starts, among those of one axis. The windows round 4 seams come first.
SEAM = cython.declare(cython.const[Index], 60)
PROFILE = cython.declare(cython.const[Index], 62)
LAGS = cython.declare(cython.const[Index], 71)
REPEATS = cython.declare(cython.const[Index], 76)
AXIS = cython.declare(cython.const[Index], 80)
# These follow the measures of both axes.
SHEARS = cython.declare(cython.const[Index], 160)
VALUES = cython.declare(cython.const[Index], 170)
MEASURES = cython.declare(cython.const[Index], 179)
LAYOUT = LAGS, REPEATS, AXIS, VALUES, MEASURES


def measure_images(rows: cython.const[u8][:, :, ::1], channels: Index):
    """Measure (n, height, width * channels) images, and locate the strongest seam on each axis."""
    count, height, width = rows.shape[0], rows.shape[1], rows.shape[2] // max(channels, 1)
    if min(height, width) < 2 or channels < 1:
        raise ValueError("an image needs two rows, two columns and a channel to be measured")
    result = np.zeros((count, MEASURES), np.float32), np.zeros((count, 2), np.int64)
    measures: f32[:, ::1] = result[0]
    seams: i64[:, ::1] = result[1]
    longest = max(height, width)
    lines: f32[:, ::1] = np.empty((longest, min(longest, LINE)), np.float32)
    detail: f32[:, ::1] = np.empty_like(lines)
    steps: f32[:, ::1] = np.empty_like(lines)
    profiles: f32[:, ::1] = np.empty((5, longest), np.float32)
    places: i64[::1] = np.empty(LINE, np.int64)
    roots: f32[::1] = np.empty(3 * LINE, np.float32)
    with cython.nogil:
        for i in range(count):
            image = rows[i]
            gain = _measure_values(image, channels, measures[i, VALUES:])
            for axis in range(2):
                number = width if axis else height
                length = min(height if axis else width, LINE)
                out = measures[i, axis * AXIS :]
                _take_lines(image, channels, axis, gain, places, lines)
                _profile_boundaries(lines, number, length, detail, steps, profiles)
                seams[i, axis] = _measure_seams(profiles, number, out)
                _measure_repeats(lines, detail, profiles, number, length, roots, out)
            _measure_shears(image, channels, gain, roots, measures[i, SHEARS:])
    return result


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _take_lines(
    image: cython.const[u8][:, ::1],
    channels: Index,
    axis: Index,
    gain: double,
    places: i64[::1],
    lines: f32[:, ::1],
) -> cython.void:
    """Copy every row (axis 0) or column of the mean of the channels, thinned to LINE samples."""
    height, width = image.shape[0], image.shape[1] // channels
    length = height if axis else width
    taken, scale = min(length, LINE), single(gain / channels)
    for k in range(taken):
        places[k] = k * length // taken
    if axis:
        for k in range(taken):
            for x in range(width):
                lines[x, k] = _sum_channels(image, places[k], x, channels) * scale
    else:
        for y in range(height):
            for k in range(taken):
                lines[y, k] = _sum_channels(image, y, places[k], channels) * scale


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sum_channels(image: cython.const[u8][:, ::1], y: Index, x: Index, channels: Index) -> i32:
    """Sum the samples of one pixel."""
    if channels == 3:  # the usual case, which is twice as fast without a loop
        return image[y, 3 * x] + image[y, 3 * x + 1] + image[y, 3 * x + 2]
    total: i32 = 0
    for channel in range(channels):
        total += image[y, x * channels + channel]
    return total


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _profile_boundaries(
    lines: cython.const[f32][:, ::1],
    count: Index,
    length: Index,
    detail: f32[:, ::1],
    steps: f32[:, ::1],
    profiles: f32[:, ::1],
) -> cython.void:
    """Describe the boundary before each line. The first line follows the last.

    The rows of `profiles` are the log step, the correlation of the detail, the share of the steps
    that stand out, the contrast that these three give together, and each line's energy of detail.
    """
    for y in range(count):
        last = y - 1 if y else count - 1
        for x in range(length - 2):
            detail[y, x] = signed_root(lines[y, x + 2] - lines[y, x])
        for x in range(length):
            steps[y, x] = sqrtf(abs(lines[y, x] - lines[last, x]))
        profiles[4, y] = dot(cython.address(detail[y, 0]), cython.address(detail[y, 0]), length - 2)
    for y in range(count):
        last, after = y - 1 if y else count - 1, y + 1 if y + 1 < count else 0
        peaks: i32 = 0
        for x in range(length):
            peaks += steps[y, x] > max(steps[last, x], steps[after, x]) + single(0.5)
        profiles[0, y] = log(sum_floats(cython.address(steps[y, 0]), length) / length + 0.3)
        profiles[1, y] = _correlate_lines(detail, profiles, y, last, length)
        profiles[2, y] = single(peaks) / length
    for y in range(count):
        last, after = y - 1 if y else count - 1, y + 1 if y + 1 < count else 0
        rise = profiles[0, y] - (profiles[0, last] + profiles[0, after]) / 2.0
        drop = (profiles[1, last] + profiles[1, after]) / 2.0 - profiles[1, y]
        profiles[3, y] = rise / 2 + drop + profiles[2, y]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _correlate_lines(
    detail: cython.const[f32][:, ::1],
    profiles: cython.const[f32][:, ::1],
    one: Index,
    other: Index,
    length: Index,
) -> f32:
    """Correlate the detail of two lines. Faint detail gives nearly zero."""
    shared = dot(cython.address(detail[one, 0]), cython.address(detail[other, 0]), length - 2)
    return 2 * shared / (single(0.1) * (length - 2) + (profiles[4, one] + profiles[4, other]))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _measure_seams(profiles: cython.const[f32][:, ::1], count: Index, out: f32[::1]) -> Index:
    """Describe the border, the two strongest seams and the middle. Return the strongest seam."""
    first: Index = 1
    second: Index = 1
    for y in range(1, count):
        if profiles[3, y] > profiles[3, first]:
            first = y
    for y in range(1, count):
        if absolute(y - first) > 1 and (
            profiles[3, y] > profiles[3, second] or absolute(second - first) < 2
        ):
            second = y
    seams: Index[4] = [0, first, second, count // 2]
    for k in range(4):
        for offset in range(WINDOW):
            place = wrap(seams[k] + offset - WINDOW // 2, count)
            for term in range(3):
                out[(k * 3 + term) * WINDOW + offset] = profiles[term, place]
    inside = min(first, count - first)
    out[SEAM], out[SEAM + 1] = single(inside) / count, log(inside) / 4
    for term in range(3):
        out[PROFILE + 2 * term] = _average(profiles, term, 1, count, 1)
        out[PROFILE + 2 * term + 1] = _measure_spread(profiles, term, count)
    out[PROFILE + 6] = _measure_spread(profiles, 3, count)
    out[PROFILE + 7] = _average(profiles, 3, 2, count, 2) - _average(profiles, 3, 1, count, 2)
    for bands in range(3, min(count // 4, 16) + 1):
        size = count // bands
        out[PROFILE + 8] = max(out[PROFILE + 8], _average(profiles, 3, size, size * bands, size))
    return first


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _average(
    profiles: cython.const[f32][:, ::1], term: Index, start: Index, stop: Index, step: Index
) -> double:
    """Average `profiles[term, start:stop:step]`."""
    total: double = 0
    count = (stop - start + step - 1) // step
    for k in range(count):
        total += profiles[term, start + k * step]
    return total / count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _measure_spread(profiles: cython.const[f32][:, ::1], term: Index, count: Index) -> double:
    """Return the standard deviation of `profiles[term, 1:count]`."""
    mean = _average(profiles, term, 1, count, 1)
    total: double = 0
    for y in range(1, count):
        total += (profiles[term, y] - mean) * (profiles[term, y] - mean)
    return sqrt(total / (count - 1))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _measure_repeats(
    lines: cython.const[f32][:, ::1],
    detail: cython.const[f32][:, ::1],
    profiles: cython.const[f32][:, ::1],
    count: Index,
    length: Index,
    roots: f32[::1],
    out: f32[::1],
) -> cython.void:
    """Compare some lines with those 1, 2, 3, 4 and 8 further on, with those a half, a third and a
    quarter of the image further on, and with their mirror images."""
    lags: Index[5] = [1, 2, 3, 4, 8]
    spacing = count // 24 * 2 + 1
    taken = (count + spacing - 1) // spacing
    far: double = 0.05
    for number in range(taken):
        y = number * spacing
        far += _average_root_step(lines, y, (y + count * 2 // 5) % count, length, roots)
        for k in range(5):
            other = y + lags[k] if y + lags[k] < count else max(y - lags[k], 0)
            out[LAGS + k] += _average_root_step(lines, y, other, length, roots)
        for k in range(4):
            other = (y + (count + 1) // (k + 2)) % count if k < 3 else count - 1 - y
            out[REPEATS + k] += _correlate_lines(detail, profiles, y, other, length) / taken
    for k in range(5):
        out[LAGS + k] = min(out[LAGS + k] / far, 2)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _average_root_step(
    lines: cython.const[f32][:, ::1], one: Index, other: Index, length: Index, roots: f32[::1]
) -> f32:
    """Average the square roots of the absolute differences between two lines."""
    for x in range(length):
        roots[x] = sqrtf(abs(lines[one, x] - lines[other, x]))
    return sum_floats(cython.address(roots[0]), length) / length


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _measure_shears(
    image: cython.const[u8][:, ::1], channels: Index, gain: double, roots: f32[::1], out: f32[::1]
) -> cython.void:
    """Measure how each row fits the next at small shifts, and whether its end runs on into it."""
    height, row = image.shape[0], image.shape[1]
    span, spacing = min(row - 6 * channels, 3 * LINE), height // 16 * 2 + 1
    start = (row - span) // 2
    for number in range((height - 2) // spacing + 1 if span > 0 else 0):
        y = number * spacing
        for shift in range(7):
            below = start + (shift - 3) * channels
            for x in range(span):
                step: f32 = image[y, start + x] - image[y + 1, below + x]
                roots[x] = sqrtf(abs(step))
            out[shift] += sum_floats(cython.address(roots[0]), span)
    unshifted = out[3] + 1.0
    for shift in range(7):
        out[shift] = log((out[shift] + 1) / unshifted)
    for k in range(3):
        total: double = 0
        for y in range(height - 2):
            for channel in range(channels):
                step = image[y + 1, row - channels + channel] - image[y + k, channel]
                total += sqrtf(abs(step))
        out[7 + k] = log(total * sqrt(gain) / (height * channels) + 0.3)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _measure_values(image: cython.const[u8][:, ::1], channels: Index, out: f32[::1]) -> double:
    """Describe the histogram and the jumps across it. Return the gain that would fill a byte."""
    height, row = image.shape[0], image.shape[1]
    spacing = height * (row // channels) // 16384 + 1
    taken = (height + spacing - 1) // spacing
    counts = cython.declare(i32[256])
    for value in range(256):
        counts[value] = 0
    for number in range(taken):
        for x in range(row):
            counts[image[number * spacing, x]] += 1
    low: i32 = 255
    high: i32 = 0
    used: Index = 0
    total = 1.0 * taken * row
    mean: double = 0
    for value in range(256):
        if counts[value]:
            low, high = min(low, value), value
            used += 1
            mean += 1.0 * counts[value] * value
    mean /= total
    leap: i32 = 3 * (high - low) // 4
    equal: i32 = 0
    jumps: i32 = 0
    clear: i32 = 0  # jumps that touch neither end of the range
    for number in range(taken):
        for x in range(row - channels):
            here: i32 = image[number * spacing, x]
            there: i32 = image[number * spacing, x + channels]
            top, bottom = max(here, there), min(here, there)
            equal += top == bottom
            jumps += top - bottom > leap
            clear += (top - bottom > leap) & (top < high) & (bottom > low)
    variance: double = 1e-3
    skew: double = 0
    tails: double = 0
    for value in range(low, high + 1):
        apart = value - mean
        term = counts[value] / total * apart * apart
        variance += term
        skew += term * apart
        tails += term * apart * apart
    span = max(high - low, 1)
    out[0], out[1] = log(span) / 3, log(used) / 3
    out[2] = sqrt((counts[low] + counts[high]) / total)
    out[3], out[4] = log(jumps / total + 1e-4) / 4, log(clear / total + 1e-4) / 4
    out[5], out[6] = equal / total, 3 * sqrt(variance) / span
    out[7] = asinh(skew / (variance * sqrt(variance)))
    out[8] = log(tails / (variance * variance) + 0.1)
    return 255.0 / max(span, 16)
