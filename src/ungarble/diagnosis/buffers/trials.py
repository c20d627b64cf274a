"""Try each way to pack a row on a few rows, at each likely stride, and keep the best."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.buffers import penalties, strides
from ungarble.diagnosis.buffers.clues import Clues
from ungarble.diagnosis.buffers.code_length import CONTEXT_ROWS, plane_bits, rows_at
from ungarble.diagnosis.buffers.columns import Columns, Extent
from ungarble.transforms.pixel_formats import FORMATS, Packing

ROWS, BYTES = 8, 630  # of each stretch that a packing is tried on
FINALISTS, OTHER_KINDS = 10, 6
BEHIND = 0.25  # the best trial, by which a finalist may be
PLANAR_BEHIND = 1.0  # likewise for a first plane, since a trial may fall on chroma
TURN = 0.015  # by which each further extent of one packing falls behind
KIN = 20
OTHER_END = str.maketrans("<>", "><")
WORST_RATE = 12.0


@dataclass(frozen=True)
class Trial:
    packing: Packing
    extent: Extent
    mosaic: bool
    rate: float  # bits a byte, with the penalties of its extent
    first_plane: bool  # of some format that has several


def tried(data: Array, clues: Clues, likely: Sequence[int]) -> list[Trial]:
    """The trials at these strides and those that the clues suggest. The best is first."""
    return sorted(_trials(data, clues, likely), key=lambda trial: trial.rate)


def finalists(trials: Sequence[Trial]) -> list[Trial]:
    """Those that are worth framing."""
    if not trials:
        return []
    best, scale = trials[0].rate, penalties.scale(trials[0].rate)
    turns, places = Counter[object](), {}
    for each in trials:
        turns[key := (each.packing, each.mosaic, each.extent.stride)] += 1
        if each.rate <= best + BEHIND * max(scale, best / 2):
            places[each] = each.rate + turns[key] * TURN * scale
    chosen = sorted(places, key=places.__getitem__)[:FINALISTS]
    # A few rows favour one stride or packing by chance, so the best of each other kind is heard.
    near = [each for each in trials if each.rate <= best + 2 * BEHIND * max(scale, best / 2)]
    chosen += _best_of_each(near, lambda each: (each.extent.stride, each.mosaic))[:OTHER_KINDS]
    chosen += _best_of_each(near, lambda each: each.packing.block)[:OTHER_KINDS]
    planar = [t for t in trials if t.first_plane and t.rate <= best * (1 + PLANAR_BEHIND)]
    chosen += planar[:2] + _best_of_each(planar, lambda each: each.packing)[:3]
    return list(dict.fromkeys(chosen + _best_of_each(planar, lambda each: each.extent.stride)))


def select_plain(trials: Sequence[Trial], likely: Sequence[int], size: int) -> list[Trial]:
    """Select the formats of screens with no header or padding, at the likeliest strides."""
    usual = {x.planes[0].layout for x in FORMATS.values() if penalties.OF_SCREENS.fullmatch(x.name)}
    wanted = {*likely[:1], *[each for each in likely if size % each == 0][:3]}
    plain = (x for x in trials if x.extent.stride in wanted and x.extent.used == x.extent.stride)
    return [x for x in plain if x.packing.layout in usual and not (x.mosaic or x.extent.start)]


def _best_of_each(trials: Sequence[Trial], kind: Callable[[Trial], object]) -> list[Trial]:
    return sorted({kind(each): each for each in reversed(trials)}.values(), key=lambda t: t.rate)


def kin(trials: Sequence[Trial], packing: Packing, stride: int) -> list[Trial]:
    """Those that a few rows cannot rank: one packing at every start and in either byte order, and
    the others whose blocks are as long, or twice as long."""
    layouts = replace(packing, word=packing.word.translate(OTHER_END)).layout, packing.layout
    alike = [each for each in trials if each.extent.stride == stride]
    blocks = [each for each in alike if each.packing.block in (packing.block, 2 * packing.block)]
    others = _best_of_each(blocks, lambda each: (each.packing, each.mosaic))[: KIN // 2]
    return [each for each in alike if each.packing.layout in layouts][:KIN] + others


def _trials(data: Array, clues: Clues, likely: Sequence[int]) -> Iterator[Trial]:
    kinds = {(form.planes[0].layout, bool(form.mosaic)): form.planes[0] for form in clues.formats}
    planar = {(form.planes[0].layout, False) for form in clues.formats if len(form.planes) > 1}
    first, height = likely[0] if likely else 1, (clues.hints.shape or [1])[0]
    tops, columns = strides.busiest(data, first, ROWS * first), dict[int, Columns]()
    for kind, packing in kinds.items():
        own = [*likely, *_suggested(packing, clues, likely)]
        if clues.hints.stride:
            own = [clues.hints.stride]
        elif kind in planar and likely:
            own.append(strides.first_plane_stride(data, first, packing.block))
        for stride in (each for each in dict.fromkeys(own) if each <= len(data) // 4):
            if stride not in columns:
                columns[stride] = Columns(data, stride)
            rates: dict[int, float] = {}
            for extent in _extents(columns[stride], packing, kind[1], clues):
                if extent.start + (packing.rows(height) - 1) * stride + extent.used > len(data):
                    continue
                if (phase := extent.start % packing.block) not in rates:
                    rates[phase] = min(rate_of(data, packing, extent, tops, kind[1]), WORST_RATE)
                narrow = extent.used // packing.block * packing.pixels < penalties.NARROWEST
                share = penalties.of_extent(extent, len(data))._replace(elongated=narrow).penalty
                rate = rates[phase] + share * penalties.scale(rates[phase])
                yield Trial(packing, extent, kind[1], rate, kind in planar)


def _suggested(packing: Packing, clues: Clues, likely: Sequence[int]) -> Iterator[int]:
    """The stride of the width that the user gives, or that a name gives and the bytes nearly do."""
    if clues.hints.shape:
        yield packing.row_bytes(clues.hints.shape[1])
    elif clues.named_size:
        stride = packing.row_bytes(clues.named_size[1])
        near = (abs(stride * parts - each) <= 8 for each in likely for parts in (0.5, 1, 2, 3, 4))
        yield from [stride] * any(near)


def _extents(columns: Columns, packing: Packing, mosaic: bool, clues: Clues) -> list[Extent]:
    block, found = packing.block, dict[tuple[int, int], Extent]()
    for extent in columns.extents(block, 1 + (mosaic and packing.pixels == 1)):
        if extent.start and clues.hints.offset is not None:
            continue
        used = min(-(-extent.used // block), extent.stride // block) * block
        if clues.hints.shape:
            told = packing.row_bytes(clues.hints.shape[1])
            extent, used = replace(extent, padded=extent.padded and used <= told), told
        if used <= extent.stride:
            found.setdefault((extent.start, used), replace(extent, used=used))
    return list(found.values())


def rate_of(data: Array, packing: Packing, extent: Extent, tops: Array, mosaic: bool) -> float:
    """Bits a byte, from some rows at each of the offsets `tops`."""
    block, stride = packing.block, extent.stride
    length, rows = min(extent.used, BYTES) // block * block, (len(data) - extent.start) // stride
    count = max(min(max(ROWS, ROWS * BYTES // 2 // length), rows) // 2 * 2, 4)
    lefts = np.minimum((tops - extent.start) % stride, extent.used - length) // block * block
    firsts = np.minimum(tops // stride, max(rows - count, 0)) // 2 * 2
    offsets = extent.start + lefts[:, None] + (firsts[:, None] + np.arange(count)) * stride
    weights = np.tile(np.arange(count) >= CONTEXT_ROWS, len(tops))
    sample = rows_at(data, offsets.ravel(), length)
    # Blank bytes are not counted, or a reading that takes in the padding would look cheap.
    same = np.diff(sample[weights].ravel()) == 0
    busy = len(same) - int(np.count_nonzero(same[2:] & same[1:-1] & same[:-2]))
    return (plane_bits(packing, sample, weights, mosaic) + 8) / (busy + 1)
