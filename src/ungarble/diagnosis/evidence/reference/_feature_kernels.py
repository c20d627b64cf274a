"""Kernels for `features.py`. Most loops have the fixed length SIDE, to be vectorised."""

import cython
import numpy as np
from cython import double
from cython.cimports.libc.math import sqrtf
from cython.cimports.ungarble._arithmetic import (
    Index,
    f32,
    i32,
    i64,
    signed_root,
    single,
    sum_floats,
    u8,
)

SIDE = cython.declare(cython.const[Index], 32)  # larger images are shrunk to this
# That are summed at each place: 5 on a fine grid, and 9 on a coarse one.
TERMS = cython.declare(cython.const[Index], 14)

# Where each kind of feature starts. The fine grid comes first.
COARSE = cython.declare(cython.const[Index], 80)
COLOURS = cython.declare(cython.const[Index], 116)
HUES = cython.declare(cython.const[Index], 180)
END = cython.declare(cython.const[Index], 199)
FEATURES = END


def describe_images(rows: cython.const[u8][:, :, ::1], channels: Index):
    """Compute the (n, FEATURES) features of (n, height, width * channels) images."""
    height, width = min(rows.shape[1], SIDE), min(rows.shape[2] // channels, SIDE)
    result = np.zeros((rows.shape[0], END), np.float32)
    features: f32[:, ::1] = result
    small: f32[:, :, ::1] = np.zeros((4, height, SIDE + 2), np.float32)
    columns: i32[::1] = np.empty(rows.shape[2], np.int32)
    sums: f32[:, ::1] = np.empty((4, (END - HUES) * SIDE), np.float32)
    with cython.nogil:
        for i in range(rows.shape[0]):
            out = features[i]
            _shrink(rows[i], channels, width, columns, small)
            _describe_places(small, width, sums, out)
            _describe_colours(small, width, out)
            _describe_hues(small, width, sums, out)
    return result


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find_edge(part: Index, parts: Index, length: Index) -> Index:
    """Return where one of so many equal parts of a length starts, rounded to the nearest."""
    return part if parts == length else (2 * part * length + parts) // (2 * parts)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _shrink(
    image: cython.const[u8][:, ::1],
    channels: Index,
    width: Index,
    columns: i32[::1],
    small: f32[:, :, ::1],
) -> cython.void:
    """Average the image into planes of red, green, blue and grey, from -1 to 1."""
    height, length = small.shape[1], image.shape[1]
    step: Index = channels >= 3
    edges = cython.declare(Index[33])
    for column in range(width + 1):
        edges[column] = _find_edge(column, width, length // channels)
    for row in range(height):
        top = _find_edge(row, height, image.shape[0])
        bottom = _find_edge(row + 1, height, image.shape[0])
        for k in range(length):
            columns[k] = image[top, k]
        for y in range(top + 1, bottom):
            for k in range(length):
                columns[k] += image[y, k]
        for column in range(width):
            left, right = edges[column], edges[column + 1]
            red: i64 = 0
            green: i64 = 0
            blue: i64 = 0
            for x in range(left, right):
                red += columns[x * channels]
                green += columns[x * channels + step]
                blue += columns[x * channels + 2 * step]
            scale: double = single(1 / 127.5) / single((bottom - top) * (right - left))
            small[0, row, column] = red * scale - 1
            small[1, row, column] = green * scale - 1
            small[2, row, column] = blue * scale - 1
            small[3, row, column] = (red + green + blue) * (1 / 3.0) * scale - 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compress(value: f32) -> f32:
    """Take the signed square root. Values that are mere roundoff give zero."""
    root: f32 = signed_root(value)
    return root if abs(value) > single(1e-5) else single(0)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _describe_places(
    small: cython.const[f32][:, :, ::1], width: Index, sums: f32[:, ::1], out: f32[::1]
) -> cython.void:
    """Describe colour and roughness on a 4x4 grid, and the shape of edges in each quadrant."""
    height = small.shape[1]
    for band in range(4):  # `sums` holds each term's sum down each column of each band
        for x in range(TERMS * SIDE):
            sums[band, x] = 0
    for y in range(1, height - 1):
        band = (4 * y + 2) // height
        for plane in range(3):
            for x in range(SIDE):
                sums[band, plane * SIDE + x] += small[plane, y, x + 1]
        for x in range(SIDE):
            left, here, right = small[3, y, x], small[3, y, x + 1], small[3, y, x + 2]
            above, below = small[3, y - 1, x + 1], small[3, y + 1, x + 1]
            falling: f32 = small[3, y + 1, x + 2] - small[3, y - 1, x]
            rising: f32 = small[3, y + 1, x] - small[3, y - 1, x + 2]
            across: f32 = right - left
            down: f32 = below - above
            bend_x: f32 = right + left - (here + here)
            bend_y: f32 = below + above - (here + here)
            root_x, root_y = _compress(across), _compress(down)
            sums[band, 3 * SIDE + x] += abs(root_x)
            sums[band, 4 * SIDE + x] += abs(root_y)
            sums[band, 5 * SIDE + x] += _compress(abs(falling))
            sums[band, 6 * SIDE + x] += _compress(abs(rising))
            sums[band, 7 * SIDE + x] += root_x
            sums[band, 8 * SIDE + x] += root_y
            sums[band, 9 * SIDE + x] += _compress(across * bend_x)
            sums[band, 10 * SIDE + x] += _compress(down * bend_y)
            sums[band, 11 * SIDE + x] += _compress(bend_x)
            sums[band, 12 * SIDE + x] += _compress(bend_y)
            sums[band, 13 * SIDE + x] += here * _compress(abs(across) + abs(down))
    scale = single(16.0 / (height * width))
    for column in range(4):
        start = max(_find_edge(column, 4, width), 1)
        stop = min(_find_edge(column + 1, 4, width), width - 1)
        for band in range(4):
            for term in range(TERMS):
                total: f32 = 0
                for x in range(start - 1, stop - 1):
                    total += sums[band, term * SIDE + x]
                if term < 5:
                    out[(band * 4 + column) * 5 + term] = total * scale
                else:
                    out[COARSE + (band // 2 * 2 + column // 2) * 9 + term - 5] += total * scale


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _describe_colours(
    small: cython.const[f32][:, :, ::1], width: Index, out: f32[::1]
) -> cython.void:
    """Describe the colours by the square root of a 4x4x4 histogram."""
    height = small.shape[1]
    bins = cython.declare(i32[32])
    counts = cython.declare(i32[64])
    for k in range(64):
        counts[k] = 0
    for y in range(height):
        for x in range(SIDE):
            red, green = _find_quarter(small[0, y, x]), _find_quarter(small[1, y, x])
            bins[x] = 16 * red + 4 * green + _find_quarter(small[2, y, x])
        for x in range(width):
            counts[bins[x]] += 1
    for k in range(64):
        out[COLOURS + k] = sqrtf(counts[k] / single(height * width))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find_quarter(value: f32) -> i32:
    """Return the quarter of the range from -1 to 1 in which a value lies."""
    return (
        cython.cast(i32, value >= single(-0.5))
        + cython.cast(i32, value >= single(0))
        + cython.cast(i32, value >= single(0.5))
    )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _describe_hues(
    small: cython.const[f32][:, :, ::1], width: Index, sums: f32[:, ::1], out: f32[::1]
) -> cython.void:
    """Describe four harmonics of the hue, and each channel's share of the detail."""
    height = small.shape[1]
    for x in range((END - HUES) * SIDE):
        sums[0, x] = 0
    cosines = cython.declare(f32[32])
    sines = cython.declare(f32[32])
    real = cython.declare(f32[32])
    imaginary = cython.declare(f32[32])
    for y in range(height):
        for x in range(SIDE):
            across: f32 = small[0, y, x] - single(0.5) * (small[1, y, x] + small[2, y, x])
            up: f32 = single(0.8660254) * (small[1, y, x] - small[2, y, x])
            strength: f32 = sqrtf(across * across + up * up)
            scale: f32 = single(strength > single(1e-4)) / max(strength, single(1e-4))
            cosines[x], sines[x] = across * scale, up * scale
            real[x], imaginary[x] = sqrtf(strength), 0
        for harmonic in range(4):
            at = 4 * harmonic * SIDE
            for x in range(SIDE):
                a: f32 = real[x] * cosines[x] - imaginary[x] * sines[x]
                b: f32 = real[x] * sines[x] + imaginary[x] * cosines[x]
                grey = small[3, y, x]
                real[x], imaginary[x] = a, b
                sums[0, at + x] += a
                sums[0, at + SIDE + x] += b
                sums[0, at + 2 * SIDE + x] += a * grey
                sums[0, at + 3 * SIDE + x] += b * grey
        above = max(y - 1, 0)
        for plane in range(3):
            at = (16 + plane) * SIDE
            for x in range(SIDE):
                sums[0, at + x] += abs(small[plane, y, x] - small[plane, above, x])
            for x in range(width - 1):
                sums[0, at + x] += abs(small[plane, y, x + 1] - small[plane, y, x])
    for k in range(END - HUES):
        out[HUES + k] = sum_floats(cython.address(sums[0, k * SIDE]), SIDE) / (height * width)
    detail = out[END - 3] + out[END - 2] + out[END - 1] + 1e-9
    for k in range(END - 3, END):
        out[k] = 3 * out[k] / detail - 1
