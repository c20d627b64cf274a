"""What an image looks like, in a few numbers: where it is bright, rough or coloured.

The set is closed under turns, channel orders and negatives: each of those acts on the features as
a linear map. So every such fault can be tried on an image without looking at it again.
"""

from functools import cache

import numpy as np

from ungarble._compiled import compiled, inner
from ungarble._core import Array
from ungarble.diagnosis.evidence.levels import to_bytes
from ungarble.transforms import EXIF_TURNS, Symmetry

SIDE = 32  # larger images are shrunk to this
FINE, COARSE, COLOURS, HUES = 16 * 5, 4 * 9, 64, 19
FEATURES = FINE + COARSE + COLOURS + HUES


def describe(images: Array, exif_orientation: int = 1) -> Array:
    """(n, FEATURES), of the images as they are displayed."""
    features = _describe(to_bytes(images))
    if exif_orientation == 1:
        return features
    return features @ undoing(EXIF_TURNS[exif_orientation].inverse)


@cache
def undoing(fault: Symmetry) -> Array:
    """The matrix that takes the features of damaged images to those of their repair."""
    probes, inverse = _probes()
    return (inverse @ describe(fault.undo(probes))).astype(np.float32)


@cache
def _probes() -> tuple[Array, Array]:
    rng = np.random.default_rng(0)
    blocks = rng.uniform(size=(3 * FEATURES, 4, 4, 3)).repeat(3, axis=1).repeat(3, axis=2)
    grain = rng.uniform(size=blocks.shape) * rng.uniform(size=(len(blocks), 1, 1, 3))
    probes = (256 * ((blocks + grain) % 1)).astype(np.uint8)
    return probes, np.linalg.pinv(describe(probes).astype(np.float64), rcond=1e-5)


@compiled("u1[nhwc]")
def _describe(images: Array) -> Array:
    """The loops below run over rows of one fixed length, so that they become vector code."""
    features = np.zeros((len(images), FEATURES), np.float32)
    height, width = min(images.shape[1], SIDE), min(images.shape[2], SIDE)
    small = np.zeros((4, height, SIDE + 2), np.float32)
    for i in range(len(images)):
        _shrink(images[i], small, width)
        _add_places(small, width, features[i, :FINE], features[i, FINE : FINE + COARSE])
        _add_colours(small, width, features[i, -COLOURS - HUES : -HUES])
        _add_hues(small, width, features[i, -HUES:])
    return features


@inner
def _shrink(image: Array, small: Array, columns: int) -> None:
    """Fill in planes of red, green, blue and grey, from -1 to 1."""
    height, width, channels = image.shape
    rows, step = small.shape[1], np.uint32(channels >= 3)
    edges = [_edge(column, columns, width) for column in range(columns + 1)]
    sums = np.empty(width * channels, np.int32)
    for row in range(rows):
        top, bottom = _edge(row, rows, height), _edge(row + 1, rows, height)
        sums[:] = 0
        for y in range(top, bottom):
            line = image[y].ravel()
            for i in range(len(sums)):
                sums[i] += line[i]
        left = 0
        for column in range(columns):
            red = green = blue = 0
            right = edges[column + 1]
            for x in range(left, right):
                at = np.uint32(x * channels)
                red, green, blue = (
                    red + sums[at],
                    green + sums[at + step],
                    blue + sums[at + step + step],
                )
            scale = np.float32(1 / 127.5) / np.float32((bottom - top) * (right - left))
            small[0, row, column] = red * scale - 1
            small[1, row, column] = green * scale - 1
            small[2, row, column] = blue * scale - 1
            small[3, row, column] = (red + green + blue) / 3 * scale - 1
            left = right


@inner
def _edge(part: int, parts: int, length: int) -> int:
    return part if parts == length else int(part * length / parts + 0.5)


@inner
def _root(value: np.float32) -> np.float32:
    return (
        np.copysign(np.sqrt(abs(value)), value) if abs(value) > np.float32(1e-5) else np.float32(0)
    )


@inner
def _add_places(small: Array, width: int, fine: Array, coarse: Array) -> None:
    """Colour and roughness on a 4x4 grid, and the shape of edges in each quadrant."""
    height, grey = small.shape[1], small[3]
    bands = np.zeros((4, 14 * SIDE), np.float32)  # each term's sum down each column
    for y in range(1, height - 1):
        sums, above, row, below = bands[(4 * y + 2) // height], grey[y - 1], grey[y], grey[y + 1]
        for plane in range(3):
            colour, total = small[plane, y], sums[plane * SIDE :]
            for x in range(SIDE):
                total[x] += colour[x + 1]
        for x in range(SIDE):
            here = row[x + 1]
            right, down = row[x + 2] - row[x], below[x + 1] - above[x + 1]
            bend_x, bend_y = (
                row[x + 2] + row[x] - here - here,
                below[x + 1] + above[x + 1] - here - here,
            )
            sums[3 * SIDE + x] += _root(abs(right))
            sums[4 * SIDE + x] += _root(abs(down))
            sums[5 * SIDE + x] += _root(abs(below[x + 2] - above[x]))
            sums[6 * SIDE + x] += _root(abs(below[x] - above[x + 2]))
            sums[7 * SIDE + x] += _root(right)
            sums[8 * SIDE + x] += _root(down)
            sums[9 * SIDE + x] += _root(right * bend_x)
            sums[10 * SIDE + x] += _root(down * bend_y)
            sums[11 * SIDE + x] += _root(bend_x)
            sums[12 * SIDE + x] += _root(bend_y)
            sums[13 * SIDE + x] += here * _root(abs(right) + abs(down))
    for band, column, term in np.ndindex(4, 4, 14):
        left, right = max(_edge(column, 4, width), 1), min(_edge(column + 1, 4, width), width - 1)
        mean = np.float32(0)
        for x in range(left - 1, right - 1):
            mean += bands[band, term * SIDE + x] * np.float32(16 / (height * width))
        if term < 5:
            fine[(band * 4 + column) * 5 + term] = mean
        else:
            coarse[(band // 2 * 2 + column // 2) * 9 + term - 5] += mean


@inner
def _add_colours(small: Array, width: int, histogram: Array) -> None:
    """A 4x4x4 histogram."""
    height = small.shape[1]
    bins, counts = np.empty(SIDE, np.uint8), np.zeros(COLOURS, np.int32)
    for y in range(height):
        red, green, blue = small[0, y], small[1, y], small[2, y]
        for x in range(SIDE):
            bins[x] = 16 * _quarter(red[x]) + 4 * _quarter(green[x]) + _quarter(blue[x])
        for x in range(width):
            counts[bins[x]] += 1
    for k in range(COLOURS):
        histogram[k] = np.sqrt(counts[k] / (height * width))


@inner
def _add_hues(small: Array, width: int, hues: Array) -> None:
    """Four harmonics of the hue, and each channel's share of the detail."""
    height, one = small.shape[1], np.float32(1)
    sums = np.zeros(HUES * SIDE, np.float32)
    rows = np.empty((4, SIDE), np.float32)
    cosines, sines, real, imaginary = rows[0], rows[1], rows[2], rows[3]
    for y in range(height):
        red, green, blue, grey = small[0, y], small[1, y], small[2, y], small[3, y]
        for x in range(SIDE):
            across = red[x] - np.float32(0.5) * (green[x] + blue[x])
            up = np.float32(0.8660254) * (green[x] - blue[x])
            strength = np.sqrt(across * across + up * up)
            scale = one / strength if strength > np.float32(1e-4) else np.float32(0)
            cosines[x], sines[x] = across * scale, up * scale
            real[x], imaginary[x] = np.sqrt(strength), 0
        for harmonic in range(4):
            part = sums[4 * harmonic * SIDE :]
            for x in range(SIDE):
                a = real[x] * cosines[x] - imaginary[x] * sines[x]
                b = real[x] * sines[x] + imaginary[x] * cosines[x]
                real[x], imaginary[x] = a, b
                part[x] += a
                part[SIDE + x] += b
                part[2 * SIDE + x] += a * grey[x]
                part[3 * SIDE + x] += b * grey[x]
        for plane in range(3):
            part, row, above = (
                sums[(16 + plane) * SIDE :],
                small[plane, y],
                small[plane, max(y - 1, 0)],
            )
            for x in range(SIDE):
                part[x] += abs(row[x] - above[x]) + abs(row[x + 1] - row[x]) * np.float32(
                    x + 1 < width
                )
    for k in range(HUES):
        hues[k] = sums[k * SIDE : (k + 1) * SIDE].sum() / (height * width)
    hues[16:] = 3 * hues[16:] / (hues[16:].sum() + 1e-9) - 1


@inner
def _quarter(value: np.float32) -> int:
    return int(value >= np.float32(-0.5)) + int(value >= 0) + int(value >= np.float32(0.5))
