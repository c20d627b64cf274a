"""Scramblers as people write them, without the package's transforms, and scores of their repair."""

import io

import numpy as np
from PIL import Image


def cut(image, height, width=None):
    """Cut a picture into rows of tiles. Those at the bottom and right may be smaller."""
    bands = np.split(image, range(height, len(image), height))
    width = width or height
    return [np.split(band, range(width, image.shape[1], width), axis=1) for band in bands]


def shuffle_tiles(image, height, width=None, *, rng, ragged=False, pose=None):
    """Shuffle the whole tiles. The smaller ones stay, or are shuffled among their like."""
    rows = cut(image, height, width)
    tiles = [tile for row in rows for tile in row]
    for shape in sorted({tile.shape for tile in tiles}) if ragged else [tiles[0].shape]:
        places = [k for k, tile in enumerate(tiles) if tile.shape == shape]
        moved = [tiles[k] for k in rng.permutation(places)]
        for place, tile in zip(places, moved, strict=True):
            tiles[place] = pose(tile, rng) if pose else tile
    count = len(rows[0])
    return np.vstack([np.hstack(tiles[k : k + count]) for k in range(0, len(tiles), count)])


def rotate(tile, rng):
    return np.rot90(tile, rng.integers(4))


def encrypt(tile, rng):
    """Turn, mirror, negate and recolour a tile, as encryption-then-compression schemes do."""
    turned = rotate(tile, rng)[:, :: rng.choice([1, -1])]
    return turned[..., rng.permutation(3)] ^ np.uint8(rng.choice([0, 255]))


def shuffle_strips(image, count, rng):
    """Cut a picture into strips of unequal height, and shuffle those."""
    edges = np.cumsum(rng.uniform(0.3, 1, count))
    strips = np.split(image, (edges[:-1] / edges[-1] * len(image)).astype(int))
    return np.vstack([strips[k] for k in rng.permutation(count)])


def reverse_strips(image, count):
    """Reverse equal strips, of which the last takes the remainder, as comic sites do."""
    return np.vstack(np.split(image, len(image) // count * np.arange(1, count))[::-1])


def map_linearly(image, matrix, rounds=1, shift=(0, 0)):
    rows, columns = np.indices(image.shape[:2])
    places = [
        (a * rows + b * columns + k) % len(image) for (a, b), k in zip(matrix, shift, strict=True)
    ]
    for _ in range(rounds):
        moved = np.empty_like(image)
        moved[tuple(places)] = image
        image = moved
    return image


def roll_rows(image, reach, rng):
    return np.stack([np.roll(row, rng.integers(reach), 0) for row in image])


def save_as_jpeg(image, quality):
    Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=quality)
    return file.getvalue()


def number_pixels(image):
    """Make a picture of the same shape whose pixels hold their own place, in every channel."""
    places = np.arange(image.shape[0] * image.shape[1]).reshape(*image.shape[:2], 1)
    return places.repeat(image.shape[2], 2)


def score_tiles(repaired, original, height, width=None):
    """Return the share of the tiles that are as they were."""
    tiles = ([tile for row in cut(x, height, width) for tile in row] for x in (repaired, original))
    pairs = zip(*tiles, strict=True)
    return np.mean([np.array_equal(*pair) for pair in pairs])


def list_turns(image):
    turns = [np.rot90(side, k) for side in (image, image.swapaxes(0, 1)) for k in range(4)]
    return [each for each in turns if each.shape == image.shape]


def is_rolled(repaired, original):
    """Test whether a repair is the original, but for a shift of the whole picture."""
    one, other = (np.fft.rfft2(each.sum(axis=2)) for each in (repaired, original))
    shift = np.unravel_index(
        np.fft.irfft2(one.conj() * other, original.shape[:2]).argmax(), original.shape[:2]
    )
    return np.array_equal(np.roll(repaired, shift, (0, 1)), original)
