"""Readings of a buffer as a GPU texture: compressed blocks, or pixels in tiles."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.buffers.clues import Clues
from ungarble.diagnosis.buffers.code_length import rows_at
from ungarble.diagnosis.buffers.codecs import decode_blocks, get_packing, rank_codecs
from ungarble.diagnosis.buffers.grids import (
    LONGEST_HEADER,
    Elements,
    Grid,
    find_grids,
    find_widths,
    list_starts,
)
from ungarble.transforms import Raw
from ungarble.transforms.pixel_formats import FORMATS, Compressed, PixelFormat
from ungarble.transforms.tilings import list_named_tilings, parse_tiling

SMALLEST, LARGEST = 512, 1 << 27  # bytes of a texture
ALIKE = 1.3  # times the least step between bytes; the next pixel may lie below, or beside
GAIN_OF_CODEC = 0.005  # for each unit of its log-odds
STAND_INS = {1: "gray", 2: "ya8", 3: "rgb24", 4: "rgba", 8: "rgba64le"}  # by their bytes


class Texture(NamedTuple):
    """A reading, and the gain of its grid."""

    raw: Raw
    gain: float
    lead: float = 0.0  # of that gain, over that of plain rows


def find_compressed(data: Array, clues: Clues) -> list[Texture]:
    """Rank the readings as compressed blocks. There are none if no codec gives a picture."""
    if not SMALLEST <= len(data) <= LARGEST or not (codecs := rank_codecs(data, clues)):
        return []
    (form, phase, log_odds), *others = codecs
    elements = _decode_edges(data[phase:], get_packing(form))
    grids = _search(elements, clues, form)
    textures = [Texture(_make_raw(form, each, phase, len(data)), each.gain) for each in grids]
    for grid, other in itertools.product(grids[:1], others):  # it may give nearly the same picture
        if (other.phase, get_packing(other.form).size) == (phase, elements.size):
            gain = grid.gain - (log_odds - other.log_odds) * GAIN_OF_CODEC
            textures.append(Texture(_make_raw(other.form, grid, phase, len(data)), gain))
    return sorted(textures, key=lambda each: -each.gain)


def find_tiled(data: Array, clues: Clues) -> Iterator[list[Texture]]:
    """Rank the readings as tiles, for each likely size of a pixel at which plain rows fit worse.

    They have a stand-in format of that size.
    """
    for form in _choose_stand_ins(data, clues) if SMALLEST <= len(data) <= LARGEST else ():
        size, found = form.planes[0].block, []
        for phase in {0, len(data) % size} if clues.hints.offset is None else {0}:
            pixels = data[phase : len(data) - (len(data) - phase) % size].reshape(-1, size)
            elements = Elements(
                pixels, pixels, pixels, pixels, size, np.equal(pixels.max(axis=1), 0)
            )
            grids = _search(elements, clues, form)
            found += [Texture(_make_raw(form, x, phase, len(data)), x.gain) for x in grids]
        found.sort(key=lambda each: -each.gain)
        if found and found[0].raw.tiling:
            plain = next((each.gain for each in found if not each.raw.tiling), 0)
            yield [each._replace(lead=each.gain - plain) for each in found if each.raw.tiling]


def _choose_stand_ins(data: Array, clues: Clues) -> list[PixelFormat]:
    """Choose the least distance at which bytes are nearly most alike, and any that stands out."""
    if form := clues.told_format:
        return [form] * (len(form.planes) == 1)
    some = rows_at(data, np.linspace(0, len(data), 256).astype(int), 128).astype(np.float32)
    steps = {n: np.sqrt(np.abs(some[:, n:] - some[:, :-n])).mean() for n in range(1, 9)}
    least = min(steps[n] for n in STAND_INS)
    sizes = [next(n for n in STAND_INS if steps[n] <= ALIKE * least)]
    sizes += [
        n for n in (3, 4) if sizes[0] == 1 and steps[n] < 0.97 * min(steps[n - 1], steps[n + 1])
    ]
    return [FORMATS[STAND_INS[n]] for n in sizes]


def _search(elements: Elements, clues: Clues, form: PixelFormat) -> list[Grid]:
    """Search the grids that the hints allow."""
    hints, packing = clues.hints, form.planes[0]
    starts = [0]
    if hints.offset is None:  # most buffers end with a tile, and that gives the header's length
        spare = (len(elements) % (1 << k) for k in (4, 6, 8, 10))
        starts = list(dict.fromkeys([0, *spare, *list_starts(elements)]))
        starts = [k for k in starts if k < min(len(elements) // 8, LONGEST_HEADER // elements.size)]
    side = 1 << (len(elements).bit_length() - 1) // 2
    if hints.tiling:
        patterns = {parse_tiling(hints.tiling, packing.block, n, n) for n in (side, side // 2)}
        if hints.tiling.lower() == "switch":
            patterns = {parse_tiling(f"switch-{1 << k}", packing.block, 1, 1) for k in range(5)}
        grids = find_widths(elements, starts, sorted(patterns))
    else:
        named = [x for _, x in list_named_tilings(packing.block, side, side) if not x.isalpha()]
        grids = find_grids(elements, starts, named)
    return grids


def _make_raw(form: PixelFormat, grid: Grid, phase: int, size: int) -> Raw:
    """Make the reading that has as many rows of tiles as a buffer of `size` bytes holds."""
    packing = form.planes[0]
    header, width = (
        phase + grid.start * packing.block,
        grid.columns * packing.across * packing.pixels,
    )
    row = Raw.of(form, 1, width).tiled(grid.pattern or "linear")
    height = (size - header) // row.frame_bytes * row.frame_bytes // row.planes[0].stride
    raw = Raw.of(form, height * packing.stride_rows, width)
    return replace(raw, header=header, tiling=grid.pattern)


def _decode_edges(data: Array, packing: Compressed) -> Elements:
    """Keep the sum of the channels along the sides of each block."""
    blocks = data[: len(data) // packing.size * packing.size].reshape(-1, packing.size)
    parts = []
    for start in range(0, len(blocks), 1 << 14):
        pixels = decode_blocks(packing, blocks[start : start + (1 << 14)])
        sums = np.einsum("bijk->bij", pixels, dtype=np.int16)
        parts.append([sums[:, :, 0], sums[:, :, -1], sums[:, 0], sums[:, -1]])
    left, right, top, bottom = map(np.concatenate, zip(*parts, strict=True))
    return Elements(left, right, top, bottom, packing.size, np.equal(blocks.max(axis=1), 0))
