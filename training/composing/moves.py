"""Operations that move samples: rows that slide, blocks that change places, and scrambles."""

import numpy as np

from training.sampling import Rng
from ungarble._core import Array


def draw_length(rng: Rng, low: float, high: float) -> int:
    """Draw a whole number whose logarithm is uniform."""
    return int(np.exp(rng.uniform(np.log(low), np.log(max(high, low) + 1))))


def _gather(x: Array, rows: Array, columns: Array) -> Array:
    height, width, channels = x.shape
    return x.reshape(-1, channels).take(rows % height * width + columns % width, axis=0)


def _cut_at_random(length: int, pieces: int, rng: Rng) -> list[Array]:
    cuts = np.unique(rng.integers(1, length, pieces - 1))
    return np.split(np.arange(length), cuts)


def wrong_row_length(x: Array, rng: Rng) -> Array:
    unit = int(rng.choice([1, x.shape[2], x.shape[2]]))
    extra = draw_length(rng, 1, x.shape[1] / 2) * unit
    rows = x.reshape(len(x), -1)
    if rng.random() < 0.4:
        return np.resize(rows[:, : -min(extra, rows.shape[1] // 2)], x.shape)
    return np.resize(np.pad(rows, ((0, 0), (0, extra)), rng.choice(["constant", "wrap"])), x.shape)


def rows_slide(x: Array, rng: Rng) -> Array:
    """Shift rows or bands by amounts that jitter, drift or jump."""
    height, width, _ = x.shape
    band, reach = draw_length(rng, 1, height / 8), draw_length(rng, 4 + width / 50, width)
    shifts = rng.uniform(-reach, reach, height // band + 1)
    match rng.integers(4):
        case 0:
            shifts = shifts.cumsum() / 2
        case 1:
            shifts *= rng.random(len(shifts)) < rng.uniform(0.2, 0.6)
        case 2:
            shifts = reach * (np.arange(len(shifts)) % rng.choice([2, 3, 5, 999]))
    columns = np.arange(width) + shifts.astype(int).repeat(band)[:height, None]
    if rng.random() < 0.25:
        columns = columns.clip(0, width - 1)
    return _gather(x, np.arange(height)[:, None], columns)


def bytes_slip(x: Array, rng: Rng) -> Array:
    """Lose or repeat runs of bytes, so that all that follows each is displaced."""
    unit = int(rng.choice([1, x.shape[2]]))
    starts = np.sort(rng.integers(x.size // unit, size=draw_length(rng, 2, 60))) * unit
    longest, sign = draw_length(rng, 8, 4 * x.shape[1]), rng.choice([-1, 1])
    flat, slipped, shift = x.ravel(), x.flatten(), 0
    for start, stop in zip(starts, [*starts[1:], x.size], strict=True):
        shift += sign * unit * rng.integers(1, longest)
        slipped[start:stop] = flat.take(np.arange(start + shift, stop + shift), mode="wrap")
    return slipped.reshape(x.shape)


def tears(x: Array, rng: Rng) -> Array:
    """Take bands from later frames of a pan."""
    height, width, _ = x.shape
    step = rng.choice([-1, 1], 2) * rng.uniform([0, 0.03], [0.06, 0.15]) * (height, width)
    rows, columns = np.indices((height, width), sparse=True)
    lines = height * rng.uniform(0.15, 0.85, rng.choice([1, 1, 2, 3]))
    frame = (rows[..., None] >= lines).sum(axis=2)
    moved = (rows + (frame * step[0]).astype(int), columns + (frame * step[1]).astype(int))
    mirrored = (n - 1 - np.abs(n - 1 - np.abs(k)) for k, n in zip(moved, x.shape, strict=False))
    return _gather(x, *mirrored)


def tiles_shuffled(x: Array, rng: Rng) -> Array:
    """Shuffle, turn or repeat some or all tiles. A margin may stay where it is."""
    tall = draw_length(rng, 3, min(x.shape[:2]) / 3)
    wide = tall if rng.random() < 0.7 else draw_length(rng, 3, x.shape[1] / 3)
    rows, columns = max(len(x) // tall, 1), max(x.shape[1] // wide, 1)
    result = x.copy()
    grid = result[: rows * tall, : columns * wide].reshape(rows, tall, columns, wide, -1)
    tiles = grid.swapaxes(1, 2).reshape(rows * columns, tall, wide, -1)
    order, way = np.arange(len(tiles)), rng.integers(6)
    some = np.flatnonzero(rng.random(len(tiles)) < rng.choice([1, 1, rng.uniform(0.3, 1)]))
    if way:
        order[some] = rng.choice(some, len(some), replace=way == 1)
    tiles = tiles[order]
    if way in (0, 2):
        for axis in (1, 2):
            chosen = rng.random(len(tiles)) < 0.5
            tiles[chosen] = np.flip(tiles[chosen], axis)
    tiled = tiles.reshape(rows, columns, tall, wide, -1).swapaxes(1, 2)
    result[: rows * tall, : columns * wide] = tiled.reshape(rows * tall, columns * wide, -1)
    return result


def strips_reordered(x: Array, rng: Rng) -> Array:
    """Shuffle or reverse strips of equal or unequal size, along one axis or both."""
    for axis in range(rng.choice([1, 1, 2])):
        count = draw_length(rng, 4, x.shape[axis])
        strips = _cut_at_random(x.shape[axis], count, rng)
        if rng.random() < 0.5:
            strips = np.array_split(np.arange(x.shape[axis]), count)
        order = rng.permutation(len(strips)) if rng.random() < 0.55 else range(len(strips))[::-1]
        x = x.take(np.concatenate([strips[k] for k in order]), axis)
    return x


def axes_mixed(x: Array, rng: Rng) -> Array:
    """Split the axes into factors, and read those in another order."""
    tall, wide = (int(rng.choice([1, 2, 4, 8, 16, 32])) for _ in range(2))
    padded = np.pad(x, ((0, -len(x) % tall), (0, -x.shape[1] % wide), (0, 0)), "edge")
    split = padded.reshape(len(padded) // tall, tall, -1, wide, x.shape[2])
    order = rng.permutation(5) if rng.random() < 0.35 else [*rng.permutation(4), 4]
    if rng.random() < 0.5:
        mixed = split.transpose(order)
    else:
        mixed = split.reshape([split.shape[k] for k in order]).transpose(np.argsort(order))
    return mixed.reshape(padded.shape)[: len(x), : x.shape[1]]


def linear_map(x: Array, rng: Rng) -> Array:
    """Map the coordinates by a matrix of whole numbers, and wrap them round."""
    a, b = rng.integers(1, rng.choice([2, 4, 9]), 2) * rng.choice([1, 1, -1], 2)
    matrix = np.linalg.matrix_power([[1, a], [b, a * b + 1]], rng.choice([1, 1, 2, 3]))
    rows, columns = np.indices(x.shape[:2], sparse=True)
    return _gather(x, *(down * rows + across * columns for down, across in matrix))


def pixels_shuffled(x: Array, rng: Rng) -> Array:
    """Shuffle the pixels of the whole picture, of each row, or of each block."""
    height, width, _ = x.shape
    rows, columns = np.indices((height, width), sparse=True)
    tall, wide = [(height, width), (1, width), (draw_length(rng, 6, 40),) * 2][rng.integers(3)]
    if tall == height and rng.random() < 0.3:
        return rng.permutation(x.ravel()).reshape(x.shape)
    down, across = (rng.integers(side, size=(height, width), dtype="i4") for side in (tall, wide))
    rows = np.minimum(rows - rows % tall + down, height - 1)
    return _gather(x, rows, np.minimum(columns - columns % wide + across, width - 1))


def wrong_pixel_size(x: Array, rng: Rng) -> Array:
    """Read a buffer that has other bytes for each pixel, or another type, as these pixels."""
    match rng.integers(4):
        case 0:
            held = np.dstack([x, np.full_like(x[..., 0], rng.choice([0, 255]))])
        case 1:
            held = x[..., : rng.choice([1, 2])]
        case 2:
            held = (x[: len(x) // 2 + 1] / np.float32(255)).astype(rng.choice(["f2", "f4"]))
        case _:
            held = x * np.uint16(rng.choice([1, 4, 16, 200]))
    return np.resize(np.ascontiguousarray(held).view(np.uint8), x.shape)


OPERATIONS = (
    *((wrong_row_length, "sheared rows", 5), (rows_slide, "sheared rows", 7)),
    *((bytes_slip, "sheared rows", 3), (tears, "sheared rows", 2), (linear_map, "sheared rows", 3)),
    *((tiles_shuffled, "misplaced blocks", 11), (strips_reordered, "misplaced blocks", 7)),
    *((axes_mixed, "misplaced blocks", 6), (pixels_shuffled, "scrambled pixels", 4)),
    (wrong_pixel_size, "scrambled pixels", 3),
)
REARRANGING = (wrong_row_length, rows_slide, tiles_shuffled, strips_reordered, axes_mixed)
"""These leave some textures as good as they were, so their results are checked."""
