"""Kernels for `map_inputs.py`. A change to their results needs a new training of the map."""

import cython
import numpy as np
from cython import ushort
from cython.cimports.libc.math import logf, sqrtf
from cython.cimports.libc.string import memset
from cython.cimports.ungarble._arithmetic import Index, f32, i32, single, u8

CELLS = cython.declare(cython.const[Index], 48)  # along each side of the grid
PLANES = cython.declare(cython.const[Index], 16)  # statistics of each cell
LONGEST = cython.declare(cython.const[Index], 512)  # pixels of a row or a column that are taken
LAYOUT = CELLS, PLANES, LONGEST

MEANS = cython.declare(cython.const[Index], 4)  # the first planes, which are kept linear
MARGIN = cython.declare(cython.const[Index], 2)  # pixels that are repeated round the picture
STEEP = cython.declare(cython.const[u8], 64)  # levels
COUNTED = cython.declare(cython.const[Index], 8192)  # samples whose bits are described

# The planes of the scratch picture: brightness, two colour differences, alpha, and the total steps.
LUMA = cython.declare(cython.const[Index], 0)
RED = cython.declare(cython.const[Index], 1)
BLUE = cython.declare(cython.const[Index], 2)
ALPHA = cython.declare(cython.const[Index], 3)
ACROSS = cython.declare(cython.const[Index], 4)
DOWN = cython.declare(cython.const[Index], 5)


def summarise_cells(images: cython.const[u8][:, :, :, ::1], down: Index, across: Index):
    """Compute (n, PLANES, CELLS, CELLS) statistics of every so many rows and columns."""
    height, width = (images.shape[1] - 1) // down + 1, (images.shape[2] - 1) // across + 1
    if max(height, width) > LONGEST:
        raise ValueError("the spacing leaves too many rows or columns")
    result = np.empty((images.shape[0], PLANES, CELLS, CELLS), np.uint8)
    grids: u8[:, :, :, ::1] = result
    picture: u8[:, :, ::1] = np.zeros((6, height + 2 * MARGIN, width + 2 * MARGIN), np.uint8)
    sums: ushort[:, ::1] = np.empty((PLANES, width), np.uint16)
    with cython.nogil:
        for i in range(images.shape[0]):
            for y in range(height):
                _split_row(images[i, y * down], across, picture, y + MARGIN)
            _repeat_margins(picture)
            _add_up_steps(picture)
            for cell in range(CELLS):
                top = cell * height // CELLS
                bottom = max((cell + 1) * height // CELLS, top + 1)
                memset(cython.address(sums[0, 0]), 0, 2 * PLANES * width)
                for y in range(top, bottom):
                    _accumulate_row(picture, y + MARGIN, sums)
                _average_cells(sums, bottom - top, grids[i], cell)
    return result


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _distance(one: u8, other: u8) -> u8:
    return max(one, other) - min(one, other)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _split_colours(
    pixels: cython.pointer[cython.const[u8]], spacing: Index, picture: u8[:, :, ::1], y: Index
) -> cython.void:
    """Convert pixels that are `spacing` bytes apart to brightness and two colour differences."""
    luma, red = cython.address(picture[LUMA, y, MARGIN]), cython.address(picture[RED, y, MARGIN])
    blue = cython.address(picture[BLUE, y, MARGIN])
    for x in range(picture.shape[2] - 2 * MARGIN):
        r: ushort = pixels[x * spacing]
        g: ushort = pixels[x * spacing + 1]
        b: ushort = pixels[x * spacing + 2]
        luma[x], red[x], blue[x] = (r + 2 * g + b) >> 2, (256 + r - g) >> 1, (256 + b - g) >> 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _split_row(
    row: cython.const[u8][:, ::1], across: Index, picture: u8[:, :, ::1], y: Index
) -> cython.void:
    """Fill one row of the first four planes. The last of two or four channels is alpha."""
    channels, width = row.shape[1], picture.shape[2] - 2 * MARGIN
    if channels * across == 3 and channels == 3:  # a constant spacing lets the loop be vectorised
        _split_colours(cython.address(row[0, 0]), 3, picture, y)
    elif channels >= 3:
        _split_colours(cython.address(row[0, 0]), channels * across, picture, y)
    else:
        for x in range(width):
            picture[LUMA, y, MARGIN + x] = row[x * across, 0]
        for plane in range(RED, BLUE + 1):
            memset(cython.address(picture[plane, y, 0]), 128, picture.shape[2])
    if channels == 2 or channels == 4:
        for x in range(width):
            picture[ALPHA, y, MARGIN + x] = 255 - row[x * across, channels - 1]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _repeat_margins(picture: u8[:, :, ::1]) -> cython.void:
    bottom, right = picture.shape[1] - MARGIN - 1, picture.shape[2] - MARGIN - 1
    for plane in range(ACROSS):
        for k in range(MARGIN):
            for y in range(MARGIN, bottom + 1):
                picture[plane, y, k] = picture[plane, y, MARGIN]
                picture[plane, y, right + 1 + k] = picture[plane, y, right]
        for k in range(MARGIN):
            for x in range(picture.shape[2]):
                picture[plane, k, x] = picture[plane, MARGIN, x]
                picture[plane, bottom + 1 + k, x] = picture[plane, bottom, x]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _add_up_steps(picture: u8[:, :, ::1]) -> cython.void:
    """Store the step to the next pixel on each axis, summed over the four planes, up to 255."""
    width, area = picture.shape[2], picture.shape[1] * picture.shape[2]
    for axis in range(2):
        lag = width if axis else 1
        steps = cython.address(picture[ACROSS + axis, 0, 0])
        memset(steps, 0, area)
        for plane in range(ACROSS):
            samples = cython.address(picture[plane, 0, 0])
            for k in range(area - width):
                room: u8 = 255 - steps[k]
                steps[k] += min(_distance(samples[k], samples[k + lag]), room)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_distances(
    samples: cython.pointer[u8], lag: Index, sums: ushort[:, ::1], plane: Index
) -> cython.void:
    totals = cython.address(sums[plane, 0])
    for x in range(sums.shape[1]):
        totals[x] += _distance(samples[x], samples[x + lag])


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _accumulate_row(picture: u8[:, :, ::1], y: Index, sums: ushort[:, ::1]) -> cython.void:
    """Add one row to the sums of each column, in the order that `map_inputs.py` lists."""
    width, row = sums.shape[1], picture.shape[2]
    for plane in range(MEANS):
        samples, totals = cython.address(picture[plane, y, MARGIN]), cython.address(sums[plane, 0])
        for x in range(width):
            totals[x] += samples[x]
    luma = cython.address(picture[LUMA, y, MARGIN])
    for axis in range(2):
        lag = row if axis else 1
        _add_distances(luma, lag, sums, 4 + axis)
        _add_distances(luma - lag, 2 * lag, sums, 6 + axis)
        _add_distances(cython.address(picture[RED, y, MARGIN]), lag, sums, 10 + axis)
        _add_distances(cython.address(picture[BLUE, y, MARGIN]), lag, sums, 10 + axis)
        _add_distances(luma, row + 1 - 2 * axis, sums, 12 + axis)
        steps = cython.address(picture[ACROSS + axis, y, MARGIN])
        totals = cython.address(sums[8 + axis, 0])
        for x in range(width):
            beside: u8 = max(steps[x - lag], steps[x + lag])
            excess: u8 = max(steps[x], beside) - beside
            totals[x] += excess
    across = cython.address(picture[ACROSS, y, MARGIN])
    down = cython.address(picture[DOWN, y, MARGIN])
    flat, steep = cython.address(sums[14, 0]), cython.address(sums[15, 0])
    one: u8 = 1
    for x in range(width):
        larger: u8 = max(across[x], down[x])
        is_flat: u8 = min(larger, one) - one  # 255 or 0, without a branch
        above: u8 = max(larger, STEEP) - STEEP
        is_steep: u8 = 0 - min(above, one)
        flat[x] += is_flat
        steep[x] += is_steep


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _average_cells(sums: ushort[:, ::1], rows: Index, grid: u8[:, :, ::1], y: Index) -> cython.void:
    """Average the columns of each cell. Steps are stored as fourth roots, which fill a byte."""
    width = sums.shape[1]
    edges = cython.declare(Index[49])
    shares, means = cython.declare(f32[48]), cython.declare(f32[48])
    running = cython.declare(i32[513])
    for cell in range(CELLS + 1):
        edges[cell] = cell * width // CELLS
    for cell in range(CELLS):
        shares[cell] = single(1.0 / (rows * max(edges[cell + 1] - edges[cell], 1)))
    running[0] = 0
    for plane in range(PLANES):
        total: i32 = 0
        for x in range(width):
            total += sums[plane, x]
            running[x + 1] = total
        for cell in range(CELLS):
            means[cell] = running[max(edges[cell + 1], edges[cell] + 1)] - running[edges[cell]]
        for cell in range(CELLS):
            mean: f32 = min(means[cell] * shares[cell], single(255))
            means[cell] = mean if plane < MEANS else single(63.8) * sqrtf(sqrtf(mean))
        cells = cython.address(grid[plane, y, 0])
        for cell in range(CELLS):
            cells[cell] = cython.cast(i32, means[cell] + single(0.5))


def describe_bits(images: cython.const[u8][:, :, ::1], channels: Index):
    """Compute (n, 16) statistics of the bits of (n, height, width * channels) samples.

    For each bit: how often a step of one level carries into it, as a log ratio to chance, and the
    share of the samples in which it is set.
    """
    height, row = images.shape[1], images.shape[2]
    result = np.zeros((images.shape[0], 16), np.float32)
    out: f32[:, ::1] = result
    counts, crossings = cython.declare(i32[256]), cython.declare(i32[256])
    with cython.nogil:
        for i in range(images.shape[0]):
            for value in range(256):
                counts[value], crossings[value] = 0, 0
            spacing = height * row // COUNTED + 1
            for number in range((height - 1) // spacing + 1):
                samples = cython.address(images[i, number * spacing, 0])
                for x in range(row - channels):
                    here, there = samples[x], samples[x + channels]
                    counts[here] += 1
                    crossings[max(here, there)] += _distance(here, there) == 1
            taken: f32 = 1
            crossed: f32 = 0
            for value in range(256):
                taken += counts[value]
                crossed += crossings[value]
            for bit in range(8):
                for value in range(256):
                    if value >> bit & 1:
                        out[i, 8 + bit] += counts[value] / taken
                        out[i, bit] += crossings[value] * (value % (1 << bit) == 0)
                out[i, bit] = logf((out[i, bit] + single(1)) / (crossed / (2 << bit) + single(1)))
    return result
