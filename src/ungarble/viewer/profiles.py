"""The code length of a buffer at each width and offset, from a few of its rows.

It is that of coding each sample from its left or upper neighbour, so that a seam costs bits.
"""

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.buffers.code_length import floats, rows_at
from ungarble.transforms import Raw

MOST_WIDTHS, WIDEST = 2400, 8192  # values, and pixels
BANDS, BLOCKS = 64, 24  # pairs of rows that are compared for a width, and their length
ROWS, LONGEST_HEADER = 96, 4096  # that are compared for an offset; bytes


def measure_widths(data: Array, raw: Raw) -> tuple[Array, Array]:
    """Return widths up to a few times a reading's, and the bits of a sample given the one above."""
    first, (tall, wide) = raw.planes[0], _get_tile(raw)
    pixels, size = (
        wide * first.packing.pixels * first.packing.across,
        tall * wide * first.packing.block,
    )
    room = first.rows * first.stride // size  # tiles, or blocks
    most = min(max(3 * raw.shape[1], 1024), WIDEST) // pixels
    counts = np.arange(max(8 // pixels, 1), max(min(most, room // 3), 2) + 1)
    counts = np.sort(counts[np.argsort(np.abs(counts * pixels - raw.shape[1]))[:MOST_WIDTHS]])
    length = int(np.clip(BLOCKS // wide, 1, room))
    tops = np.linspace(0, max(room - counts.max() - length, 0), BANDS + 2).astype(int)[1:-1]
    above = _decode(data, raw, tops, length)[..., -1, :]
    bits = [
        _count_bits(above - _decode(data, raw, tops + part[:, None], length)[..., 0, :]).mean(
            axis=(1, 2, 3)
        )
        for part in np.array_split(counts, 1 + len(counts) * size // 1024)
    ]
    return counts * pixels, np.concatenate(bits)


def measure_offsets(data: Array, raw: Raw) -> tuple[Array, Array]:
    """Return offsets round a reading's, and the bits of a sample given the one to its left.

    The column in which an offset makes the rows begin costs nothing.
    """
    first, (tall, wide) = raw.planes[0], _get_tile(raw)
    size, row = tall * wide * first.packing.block, first.stride * tall
    low = max(raw.header - LONGEST_HEADER // 4, 0)
    offsets = np.arange(low, low + min(max(row, 256), LONGEST_HEADER))
    offsets = offsets[:: 1 + 3 * (size > 64)]
    length, bits = max(row // size, 2), np.zeros(len(offsets))
    rows = np.unique(np.linspace(0, max(first.rows // tall - 2, 0), ROWS // tall + 1).astype(int))
    for phase in np.unique(offsets % size).tolist():
        starts = low // row * row + phase + rows * row
        strips = _unpack(
            raw, rows_at(data, starts, min((length + 1) * size, len(data) // size * size))
        )
        columns = _count_bits(np.diff(strips, axis=-1)).mean(axis=(0, 1, 2))
        each = strips.shape[-1] // min(length + 1, len(data) // size)  # samples of a tile
        own = offsets % size == phase
        places = ((offsets[own] - phase - low // row * row) // size % length * each - 1) % (
            length * each
        )
        bits[own] = (columns.sum() - columns.take(places, mode="clip")) / len(columns)
    parts = np.array_split(np.arange(len(offsets)), max(len(np.unique(offsets // size)), 1))
    best = [part[bits[part].argmin()] for part in parts]  # of the offsets within one tile or pixel
    return offsets[best], bits[best]


def _get_tile(raw: Raw) -> tuple[int, int]:
    return raw.tiles.shape if raw.tiling else (1, 1)


def _count_bits(steps: Array) -> Array:
    return np.log2(1 + np.abs(steps))


def _decode(data: Array, raw: Raw, tiles: Array, length: int) -> Array:
    """Return the samples of the strips of `length` tiles that begin at some tiles."""
    size = raw.planes[0].packing.block * int(np.prod(_get_tile(raw)))
    strips = _unpack(raw, rows_at(data, raw.header + tiles.ravel() * size, length * size))
    return strips.reshape(*tiles.shape, *strips.shape[1:])


def _unpack(raw: Raw, strips: Array) -> Array:
    """Turn (strips, bytes) of whole tiles into (strips, components, rows, samples)."""
    packing, (tall, _) = raw.planes[0].packing, _get_tile(raw)
    if raw.tiling:
        elements = strips.reshape(len(strips), -1, packing.block)
        strips = raw.tiles.untile(elements, tall, elements.shape[1] // tall)
    planes = packing.unpack(strips.reshape(len(strips), tall, -1))
    widest = max(each.shape[-1] for each in planes.values())
    return np.stack([floats(x) for x in planes.values() if x.shape[-1] == widest], axis=1)
