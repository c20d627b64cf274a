"""What an image looks like, in a few numbers: where it is bright, rough or coloured.

The set is closed under turns, channel orders and negatives: each of those acts on the features as
a linear map. So every such fault can be tried on an image without looking at it again.
"""

from functools import cache

import numpy as np

from ungarble._compiled import compiled
from ungarble._core import Array
from ungarble.diagnosis.cause import Symmetry
from ungarble.transforms import Turn

SIDE = 32  # larger images are shrunk to this
FINE, COARSE, COLOURS, HUES = 16 * 5, 4 * 9, 64, 19
FEATURES = FINE + COARSE + COLOURS + HUES
_DISPLAY = {
    **{2: "mirror", 3: "half-turn", 4: "flip", 5: "transpose"},
    **{6: "turn-right", 7: "anti-transpose", 8: "turn-left"},
}


def describe(images: Array, exif_orientation: int = 1) -> Array:
    """(n, FEATURES), of the images as they are displayed."""
    if images.dtype != np.uint8:
        with np.errstate(all="ignore"):
            samples = images.astype(np.float64)
            samples -= samples.min(axis=(1, 2, 3), keepdims=True)
            samples *= 255 / samples.max(axis=(1, 2, 3), keepdims=True)
            images = np.nan_to_num(samples).round().clip(0, 255).astype(np.uint8)
    features = _describe(np.ascontiguousarray(images))
    if exif_orientation == 1:
        return features
    return features @ undoing(Turn(_DISPLAY[exif_orientation]).inverse)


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


@compiled
def _describe(images: Array) -> Array:
    features = np.zeros((len(images), FEATURES), np.float32)
    for i in range(len(images)):
        small = _shrink(images[i])
        grey = (small[0] + small[1] + small[2]) / np.float32(3)
        _add_places(small, grey, features[i, :FINE], features[i, FINE : FINE + COARSE])
        _add_colours(small, grey, features[i, -COLOURS - HUES : -HUES], features[i, -HUES:])
    return features


@compiled
def _shrink(image: Array) -> Array:
    """Three planes of at most SIDE x SIDE, from -1 to 1."""
    height, width, channels = image.shape
    rows, columns = min(height, SIDE), min(width, SIDE)
    small = np.empty((3, rows, columns), np.float32)
    sums = np.empty(width * channels, np.int32)
    for row in range(rows):
        top, bottom = _edge(row, rows, height), _edge(row + 1, rows, height)
        sums[:] = 0
        for y in range(top, bottom):
            line = image[y].ravel()
            for i in range(len(sums)):
                sums[i] += line[i]
        for column in range(columns):
            left, right = _edge(column, columns, width), _edge(column + 1, columns, width)
            scale = np.float32(1 / (127.5 * (bottom - top) * (right - left)))
            for plane in range(3):
                total = 0
                for x in range(left, right):
                    total += sums[x * channels + (plane if channels >= 3 else 0)]
                small[plane, row, column] = total * scale - 1
    return small


@compiled
def _edge(part: int, parts: int, length: int) -> int:
    return part if parts == length else int(part * length / parts + 0.5)


@compiled
def _root(value: np.float32) -> np.float32:
    return np.copysign(np.sqrt(abs(value)), value) if abs(value) > 1e-5 else np.float32(0)


@compiled
def _add_places(small: Array, grey: Array, fine: Array, coarse: Array) -> None:
    """Colour and roughness on a 4x4 grid, and the shape of edges in each quadrant."""
    height, width = grey.shape
    share = np.float32(1 / grey.size)
    for y in range(1, height - 1):
        row = (4 * y + 2) // height
        for column in range(4):
            cell, quadrant = (
                fine[(row * 4 + column) * 5 :],
                coarse[(row // 2 * 2 + column // 2) * 9 :],
            )
            for x in range(
                max(_edge(column, 4, width), 1), min(_edge(column + 1, 4, width), width - 1)
            ):
                here = grey[y, x]
                right, down = grey[y, x + 1] - grey[y, x - 1], grey[y + 1, x] - grey[y - 1, x]
                bend_x = grey[y, x + 1] + grey[y, x - 1] - 2 * here
                bend_y = grey[y + 1, x] + grey[y - 1, x] - 2 * here
                for plane in range(3):
                    cell[plane] += small[plane, y, x]
                cell[3] += _root(abs(right))
                cell[4] += _root(abs(down))
                quadrant[0] += _root(abs(grey[y + 1, x + 1] - grey[y - 1, x - 1]))
                quadrant[1] += _root(abs(grey[y + 1, x - 1] - grey[y - 1, x + 1]))
                quadrant[2] += _root(right)
                quadrant[3] += _root(down)
                quadrant[4] += _root(right * bend_x)
                quadrant[5] += _root(down * bend_y)
                quadrant[6] += _root(bend_x)
                quadrant[7] += _root(bend_y)
                quadrant[8] += here * _root(abs(right) + abs(down))
    fine *= 16 * share
    coarse *= 16 * share


@compiled
def _add_colours(small: Array, grey: Array, histogram: Array, hues: Array) -> None:
    """A 4x4x4 histogram, the harmonics of the hue, and each channel's share of the detail."""
    height, width = grey.shape
    for y in range(height):
        for x in range(width):
            red, green, blue = small[0, y, x], small[1, y, x], small[2, y, x]
            histogram[16 * _quarter(red) + 4 * _quarter(green) + _quarter(blue)] += 1
            chroma = complex(red - (green + blue) / 2, 0.8660254 * (green - blue))
            strength = np.sqrt(chroma.real**2 + chroma.imag**2)
            if strength > 1e-4:
                hue, harmonic = chroma * (1 / strength), complex(np.sqrt(strength))
                for k in range(0, 16, 4):
                    harmonic *= hue
                    hues[k] += harmonic.real
                    hues[k + 1] += harmonic.imag
                    hues[k + 2] += harmonic.real * grey[y, x]
                    hues[k + 3] += harmonic.imag * grey[y, x]
    for plane in range(3):
        for y in range(1, height):
            for x in range(width):
                hues[16 + plane] += abs(small[plane, y, x] - small[plane, y - 1, x])
        for y in range(height):
            for x in range(1, width):
                hues[16 + plane] += abs(small[plane, y, x] - small[plane, y, x - 1])
    histogram[:] = np.sqrt(histogram / grey.size)
    hues[:16] /= grey.size
    hues[16:] = 3 * hues[16:] / (hues[16:].sum() + 1e-6) - 1


@compiled
def _quarter(value: np.float32) -> int:
    return min(int(2 * (value + 1)), 3)
