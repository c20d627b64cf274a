"""Operations that leave samples in place and change their values."""

import numpy as np

from training.composing.moves import bytes_slip, draw_length, rows_slide, tiles_shuffled
from training.sampling import Rng
from ungarble._core import Array


def table_with_jumps(x: Array, rng: Rng) -> Array:
    """Map the values by a table that wraps round or jumps, as no tone curve does."""
    ramp = np.arange(256)
    match rng.integers(5):
        case 0:
            table = ramp * rng.uniform(1.5, rng.choice([3, 8, 60])) + rng.integers(256)
        case 1:
            table = ramp + rng.integers(50, 206)
        case 2:
            table = ramp ^ rng.integers(16, 240)
        case 3:
            table = ((ramp[:, None] >> rng.permutation(8)) & 1) @ (1 << np.arange(8))
        case _:
            run = draw_length(rng, 1, 48)
            table = rng.permutation(256)[ramp // run] + ramp % run
    table = table.astype(int).astype(np.uint8)
    if np.abs(np.diff(table.astype(int))).max() < 24:
        return x
    changed = table[x]
    if rng.random() < 0.2:
        changed[..., 1:] = x[..., 1:]
    return changed


def false_palette(x: Array, rng: Rng) -> Array:
    indices = (x >> 3).astype(np.uint16) @ np.uint16([1, 32, 1024])[: x.shape[2]]
    return rng.integers(256, size=(1 << 15, rng.choice([1, x.shape[2]])), dtype=np.uint8)[indices]


def differences(x: Array, rng: Rng) -> Array:
    """Combine each sample with an earlier one, in arithmetic that wraps round."""
    lag = rng.choice([1, x.shape[2], 2 * x.shape[2], x[0].size, x[0].size + x.shape[2]])
    return x - np.roll(x, lag) if rng.random() < 0.7 else x ^ np.roll(x, lag)


def blocks_tinted(x: Array, rng: Rng) -> Array:
    """Give each block, or each run of blocks, an offset or an order of channels of its own."""
    tall = draw_length(rng, 1, len(x) / 6)
    wide = int(rng.choice([tall, tall, draw_length(rng, 4, x.shape[1])]))
    rows, columns = len(x) // tall + 1, x.shape[1] // wide + 1
    starts = rng.random(rows * columns) < max(rng.choice([1, 0.3, 0.03]), 6 / (rows * columns))
    runs = starts.cumsum().reshape(rows, columns).repeat(tall, 0).repeat(wide, 1)
    runs, count = runs[: len(x), : x.shape[1]], starts.sum() + 1
    struck = rng.random((count, 1)) < rng.choice([1, 0.6, 0.3])
    offsets = rng.normal(0, rng.uniform(30, 130), (count, rng.choice([1, x.shape[2]]))) * struck
    tinted = x + offsets.astype(np.int16)[runs]
    return (tinted.clip(0, 255) if rng.random() < 0.6 else tinted).astype(np.uint8)


def plane_garbled(x: Array, rng: Rng) -> Array:
    """Displace or rearrange some colour planes, and leave the others."""
    result = x.copy()
    for channel in rng.permutation(x.shape[2])[: rng.choice([1, 2])]:
        plane = np.ascontiguousarray(x[..., [channel]])
        if x.shape[2] > 1 and rng.random() < 0.5:
            shift = [draw_length(rng, 1, len(x) / 2) - 1, draw_length(rng, 5, x.shape[1] / 2)]
            result[..., [channel]] = np.roll(plane, shift * rng.choice([-1, 1], 2), (0, 1))
        else:
            result[..., [channel]] = rng.choice([rows_slide, bytes_slip, tiles_shuffled])(
                plane, rng
            )
    return result


def noise(x: Array, rng: Rng) -> Array:
    """Show bytes that are no picture: all at random, or in runs and from a few values."""
    alphabet = rng.integers(256, size=draw_length(rng, 4, 4000), dtype=np.uint8)
    count = x.size // (run := int(rng.choice([1, 1, 1, 2, 3, 12]))) + 1
    junk = alphabet[rng.integers(len(alphabet), size=count, dtype=np.uint16)].repeat(run)
    if rng.random() < 0.3:
        junk = np.resize(junk[: draw_length(rng, 50, 5000)], x.size)
    return junk[: x.size].reshape(x.shape)


def blocks_overwritten(x: Array, rng: Rng) -> Array:
    """Put junk into many short runs of pixels, or into small blocks."""
    tall, wide = draw_length(rng, 1, 16), draw_length(rng, 4, 100)
    marks = rng.random((len(x) // tall + 1, x.shape[1] // wide + 1)) < rng.uniform(0.1, 0.6)
    mask = marks.repeat(tall, 0).repeat(wide, 1)[: len(x), : x.shape[1], None]
    return np.where(mask, rng.choice([noise, table_with_jumps, differences])(x, rng), x)


OPERATIONS = (
    *((table_with_jumps, "wrong values", 8), (false_palette, "wrong values", 1.5)),
    *((differences, "wrong values", 2), (blocks_tinted, "wrong values", 5)),
    *((plane_garbled, "wrong values", 4), (noise, "scrambled pixels", 3)),
    (blocks_overwritten, "wrong values", 3),
)
MAPPING = (table_with_jumps, false_palette)
"""These only recolour a flat drawing, so their results are checked."""
