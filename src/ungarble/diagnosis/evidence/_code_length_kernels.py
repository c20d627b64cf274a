"""Kernels for `code_length.py`, which explains the code, and for `levels.py`."""

import cython
import numpy as np
from cython import double
from cython.cimports.libc.math import log2
from cython.cimports.ungarble._arithmetic import Index, f32, quick_log2, single, sum_floats, u8

# The scale at which a perfect prediction costs nothing.
SHARPEST = cython.declare(cython.const[f32], 0.37)
# A t with three degrees of freedom has a mean error of 1.1 times its scale.
ADAPTATION = cython.declare(cython.const[f32], 0.8)

# The rows of the scratch array for coding a plane. Errors are kept for three predictions: from
# both neighbours (the last three rows), from above (four rows), and from the left.
BOTH = cython.declare(cython.const[Index], 0)
DOWN = cython.declare(cython.const[Index], 3)
ACROSS = cython.declare(cython.const[Index], 7)
BITS = cython.declare(cython.const[Index], 8)
ROW_SAVINGS = cython.declare(cython.const[Index], 9)
COLUMN_SAVINGS = cython.declare(cython.const[Index], 10)

Sample = cython.fused_type(u8, f32)


def rank_bytes(images: cython.const[u8][:, :, ::1]):
    """Rank each sample among its image's distinct values, from (n, pixels, c) to (n, c, pixels)."""
    count, pixels, channels = images.shape[0], images.shape[1], images.shape[2]
    result = np.empty((count, channels, pixels), np.uint8)
    planes: u8[:, :, ::1] = result
    ranks = cython.declare(u8[256])
    with cython.nogil:
        for i in range(count):
            for value in range(256):
                ranks[value] = 0
            for channel in range(channels):
                for pixel in range(pixels):
                    sample = images[i, pixel, channel]
                    planes[i, channel, pixel], ranks[sample] = sample, 1
            used = 0
            for value in range(256):
                ranks[value], used = used, used + ranks[value]
            for channel in range(channels if used < 256 else 0):  # or each value is its own rank
                for pixel in range(pixels):
                    planes[i, channel, pixel] = ranks[planes[i, channel, pixel]]
    return result


def split_haar(planes: cython.const[f32][:, :, ::1]):
    """Transform every 2x2 square of each plane.

    Returns the means of the squares that start in even rows and columns, and for every square the
    product of 1 + d^2 over its three details d.
    """
    count, height, width = planes.shape[0], planes.shape[1] - 1, planes.shape[2] - 1
    halved = np.empty((count, (height + 1) // 2, (width + 1) // 2), np.float32)
    energies = np.empty((count, height, width), np.float32)
    means: f32[:, :, ::1] = halved
    products: f32[:, :, ::1] = energies
    with cython.nogil:
        for i in range(count):
            for y in range(height):
                upper, lower = cython.address(planes[i, y, 0]), cython.address(planes[i, y + 1, 0])
                for x in range(width):
                    left, right = lower[x] - upper[x], lower[x + 1] - upper[x + 1]
                    down, diagonal = (left + right) * single(0.5), (right - left) * single(0.5)
                    across = (upper[x + 1] + lower[x + 1] - upper[x] - lower[x]) * single(0.5)
                    products[i, y, x] = (
                        (single(1) + across * across)
                        * (single(1) + diagonal * diagonal)
                        * (single(1) + down * down)
                    )
                for x in range(0, 0 if y % 2 else width, 2):
                    total = upper[x] + lower[x] + upper[x + 1] + lower[x + 1]
                    means[i, y // 2, x // 2] = total * single(0.5)
    return halved, energies


def measure_variation(images: cython.const[f32][:, :, :, ::1], every: Index):
    """Sum the steps in every so many rows of each (c, h, w) image, and divide by its size."""
    count, channels = images.shape[0], images.shape[1]
    size = channels * images.shape[2] * images.shape[3]
    result = np.zeros(count)
    totals: double[::1] = result
    sums: f32[::1] = np.empty(images.shape[3], np.float32)
    with cython.nogil:
        for i in range(count):
            for channel in range(channels):
                totals[i] += _sum_steps(images[i, channel], every, sums) / size
    return result


def measure_part_variations(images: cython.const[f32][:, :, :, ::1], bands: Index):
    """Measure the mean step in each band of rows and then in each channel: (n, bands + c)."""
    count, channels = images.shape[0], images.shape[1]
    height, width = images.shape[2], images.shape[3]
    result = np.zeros((count, bands + channels))
    parts: double[:, ::1] = result
    sums: f32[::1] = np.empty(width, np.float32)
    with cython.nogil:
        for i in range(count):
            for channel in range(channels):
                for band in range(bands):
                    top = band * height // bands
                    bottom = min((band + 1) * height // bands + 1, height)
                    total = _sum_steps(images[i, channel, top:bottom], 1, sums)
                    mean = total / (max(bottom - top - 1, 1) * width)
                    parts[i, band] += mean / channels
                    parts[i, bands + channel] += mean / bands
    return result


def code_bytes(images: cython.const[u8][:, :, :, ::1]):
    """Count the bits of each (c, h, w) image of uint8 levels."""
    return _code_images(images)


def code_floats(images: cython.const[f32][:, :, :, ::1]):
    """Count the bits of each (c, h, w) image of float32 levels."""
    return _code_images(images)


@cython.cfunc
def _code_images(images: cython.const[Sample][:, :, :, ::1]):
    """Code each channel alone, or as its difference from the last one if that is smoother."""
    height, width = images.shape[2], images.shape[3]
    result = np.zeros(images.shape[0])
    bits: double[::1] = result
    plane: f32[:, ::1] = np.empty((height, width), np.float32)
    sums: f32[::1] = np.empty(width, np.float32)
    scratch: f32[:, ::1] = np.empty((COLUMN_SAVINGS + 1, width + 3), np.float32)
    with cython.nogil:
        for i in range(images.shape[0]):
            for channel in range(images.shape[1]):
                subtract: cython.bint = channel > 0 and _prefer_difference(images, i, channel, sums)
                _copy_channel(images, i, channel, subtract, plane)
                bits[i] += _code_plane(plane, scratch)
    return result


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _prefer_difference(
    images: cython.const[Sample][:, :, :, ::1], i: Index, channel: Index, sums: f32[::1]
) -> cython.bint:
    """Tell whether subtracting the channel before it makes the steps of a channel smaller."""
    width, last = images.shape[3], channel - 1
    for x in range(width):
        sums[x] = 0
    for y in range(1, images.shape[2]):
        for x in range(width - 1):
            right: f32 = images[i, channel, y, x + 1] - images[i, channel, y, x]
            up: f32 = images[i, channel, y - 1, x] - images[i, channel, y, x]
            last_right: f32 = images[i, last, y, x + 1] - images[i, last, y, x]
            last_up: f32 = images[i, last, y - 1, x] - images[i, last, y, x]
            sums[x] += (abs(right - last_right) - abs(right)) + (abs(up - last_up) - abs(up))
    change: double = 0
    for x in range(width):
        change += sums[x]
    return change < 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _copy_channel(
    images: cython.const[Sample][:, :, :, ::1],
    i: Index,
    channel: Index,
    share: f32,
    plane: f32[:, ::1],
) -> cython.void:
    """Copy a channel to `plane`, less a `share` of the channel before it."""
    last = max(channel - 1, 0)
    for y in range(plane.shape[0]):
        for x in range(plane.shape[1]):
            plane[y, x] = images[i, channel, y, x] - share * images[i, last, y, x]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _sum_steps(plane: cython.const[f32][:, ::1], every: Index, sums: f32[::1]) -> double:
    """Sum the absolute steps to the right and upwards, in every so many rows after the first."""
    width = plane.shape[1]
    for x in range(width):
        sums[x] = 0
    y: Index = 1
    while y < plane.shape[0]:
        for x in range(width - 1):
            sums[x] += abs(plane[y, x + 1] - plane[y, x]) + abs(plane[y, x] - plane[y - 1, x])
        y += every
    total: double = 0
    for x in range(width):
        total += sums[x]
    return total


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _code_plane(plane: cython.const[f32][:, ::1], rows: f32[:, ::1]) -> double:
    """Count the bits of a plane, less what the rows and columns save that start afresh."""
    height, width = plane.shape[0], plane.shape[1]
    for k in range(rows.shape[0]):
        for x in range(width + 3):
            rows[k, x] = 0
    row_price, column_price = log2(height), single(log2(width))
    total: double = 0
    row_savings: double = 0
    fresh_rows: Index = 0
    for y in range(height):
        above = max(y - 1, 0)
        now, last, older = BOTH + y % 3, BOTH + (y + 2) % 3, BOTH + (y + 1) % 3
        step, up1 = DOWN + y % 4, DOWN + (y + 3) % 4
        up2, up3 = DOWN + (y + 2) % 4, DOWN + (y + 1) % 4
        # In the BOTH and ACROSS rows, the error of column x is at x + 3.
        for x in range(width - 1):
            left, sample = plane[y, x], plane[y, x + 1]
            guess = single(0.75) * (left + plane[above, x + 1]) - single(0.5) * plane[above, x]
            rows[ACROSS, x + 4], rows[now, x + 4] = abs(sample - left), abs(sample - guess)
        for x in range(width):
            rows[step, x] = abs(plane[y, x] - plane[above, x])
            typical = _weigh_recent(rows[ACROSS, x + 2], rows[ACROSS, x + 1], rows[ACROSS, x])
            rows[ROW_SAVINGS, x] = -_code_error(rows[ACROSS, x + 3], typical)
        if y == 0:
            for x in range(width + 3):
                rows[now, x] = rows[ACROSS, x]
            total -= sum_floats(cython.address(rows[ROW_SAVINGS, 0]), width)
            continue
        rows[now, 1] = rows[now, 2] = rows[now, 3] = rows[step, 0]
        for x in range(width):
            near = single(0.29) * (rows[now, x + 2] + rows[last, x + 3])
            far = single(0.14) * (rows[last, x + 2] + rows[now, x + 1] + rows[older, x + 3])
            bits = _code_error(rows[now, x + 3], near + far)
            rows[BITS, x] = bits
            rows[ROW_SAVINGS, x] += bits
        # The first column has no left neighbour, so it is always coded from above.
        typical = _weigh_recent(rows[up1, 0], rows[up2, 0], rows[up3, 0])
        rows[BITS, 0], rows[ROW_SAVINGS, 0] = _code_error(rows[step, 0], typical), 0
        for x in range(width):
            typical = _weigh_recent(rows[up1, x], rows[up2, x], rows[up3, x])
            rows[COLUMN_SAVINGS, x] += rows[BITS, x] - _code_error(rows[step, x], typical)
        total += sum_floats(cython.address(rows[BITS, 0]), width)
        saving = sum_floats(cython.address(rows[ROW_SAVINGS, 0]), width) - row_price
        if saving > 0:
            row_savings += saving
            fresh_rows += 1
    column_savings: double = 0
    fresh_columns: Index = 0
    for x in range(width):
        if rows[COLUMN_SAVINGS, x] > column_price:
            column_savings += rows[COLUMN_SAVINGS, x] - column_price
            fresh_columns += 1
    # Where a fresh row crosses a fresh column, only one of them can save.
    overlap = min(row_savings * fresh_columns / width, column_savings * fresh_rows / height)
    return total - row_savings - column_savings + overlap


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _weigh_recent(nearest: f32, second: f32, third: f32) -> f32:
    """Average the last three errors, with most weight on the nearest."""
    return single(0.45) * nearest + single(0.3) * second + single(0.25) * third


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _code_error(error: f32, typical: f32) -> f32:
    """Count the bits of an error under a Student's t whose scale follows the typical error."""
    scale: f32 = SHARPEST + ADAPTATION * typical
    surprise: f32 = single(1) + error * error / (single(3) * scale * scale)
    return quick_log2(single(1.0 / SHARPEST) * scale * surprise * surprise)
