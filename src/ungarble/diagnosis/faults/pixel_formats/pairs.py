"""Search the table for the format that some bytes were written in, given how they were decoded.

Bytes resemble those one row on, which quickly rules out most formats. The others are tried on a
few rows, the best of those are coded, and the best of those are asked if their samples suit them.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple, get_args

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.buffers import strides
from ungarble.diagnosis.buffers.columns import Extent
from ungarble.diagnosis.buffers.trials import ROWS, rate_of
from ungarble.diagnosis.faults.pixel_formats.weighing import WrittenBack
from ungarble.transforms import Decoding, Mismatch
from ungarble.transforms.decoding import Kept
from ungarble.transforms.pixel_formats import FORMATS, PixelFormat, twin
from ungarble.transforms.pixel_formats.table import TEXTURES
from ungarble.transforms.pixel_formats.widening import is_shallow

FEWEST_BYTES = 64
STRETCHES, STRETCH = 6, 512  # of bytes that are glanced at
UNLIKE = 1.2  # times the least step from a row to the next, for a stride to be tried
NO_ROWS = 0.9  # of the step between strangers: then no stride makes a picture of the bytes
SUITED = 0.3  # the misfit of a colour picture that needs no search, if no stride beats its own
CODED, BEHIND = 6, 1.25  # ways to pack a row that are coded in full, and how far behind the best
HEARD, COSTLIER = 6, 1.15  # layouts whose formats are asked, likewise


class _Rows(NamedTuple):
    layout: object
    mosaic: bool
    stride: int


def _written_formats() -> Iterator[PixelFormat]:
    """One for each way to get other samples, but for what is left open or is another family's."""
    seen = set[object]()
    for form in FORMATS.values():
        other = twin(form)
        unusual = form.inverted or form.name in (*TEXTURES, "int8", "vuyx", "ayuv")
        wide = form.dtype.itemsize > 2 or len(form.planes) > 1 or form.dtype.kind == "f"
        foreign = wide and form.planes[0].word[0] == ">"
        planar_rgb = form.model == "rgb" and len(form.planes) > 1
        depth = form.depth if form.model == "yuv" else 0
        key = (form.planes, form.mosaic[:1] == "g", bool(form.mosaic), depth, form.high)
        if not (unusual or foreign or planar_rgb or key in seen or (other and other.name in seen)):
            seen |= {key, form.name}
            yield form


WRITTEN = tuple(_written_formats())


def is_mistake(decoding: Decoding) -> bool:
    """Whether it is a fault of this family. Byte order, sign and red for blue are others'."""
    written, read = decoding.true_form, decoding.read_form
    if decoding.late or decoding.folded:
        return bool(decoding.late) or (decoding.kept == "rows" and written.dtype.itemsize > 1)
    first, own = written.planes[0], read.planes[0]
    plain = first.is_plain and own.is_plain and "yuv" not in (written.model, read.model)
    if plain and _roles(written) == _roles(read):
        return False
    if read in (written, twin(written)) or (written.dtype.kind == "f" and decoding.kept == "size"):
        return False
    if decoding.kept == "size":
        return True
    dense, wide = _density(written), _density(read)
    if decoding.kept == "width":
        return dense < wide or (len(written.planes) > 1 and len(read.planes) == 1 and dense > wide)
    # Grey whose neighbours are taken for one pixel's channels is just a narrower picture.
    narrowed = first.block == 1 and (is_shallow(written) or not is_shallow(read))
    return dense != wide and len(written.planes) == 1 and read.model != "yuv" and not narrowed


def _roles(form: PixelFormat) -> object:
    """The size of a sample, and which words of a pixel are no colour."""
    packing = form.planes[0]
    spare = [packing.components[c][0][0].word for c in "AX" if c in packing.components]
    return packing.block, packing.words, spare


def _density(form: PixelFormat) -> float:
    """Bytes a pixel."""
    return sum(p.block / (p.pixels * p.across * p.stride_rows) for p in form.planes)


@cache
def _mistakes(decoder: Decoding) -> list[Decoding]:
    every = (replace(decoder, written=f.name, kept=k) for f in WRITTEN for k in get_args(Kept))
    return [*filter(is_mistake, every)]


@lru_cache(64)
def _by_rows(decoder: Decoding, size: tuple[int, int]) -> dict[_Rows, list[Decoding]]:
    """The mistakes by what they make of the rows of the first plane."""
    found, own = defaultdict(list), decoder.framings(*size)[0].planes[0].stride
    for each in _mistakes(decoder):
        form, width = each.true_form, size[1] * (each.folded or 1)
        stride = own if each.kept == "rows" else form.planes[0].row_bytes(width)
        found[_Rows(form.planes[0].layout, bool(form.mosaic), stride)].append(each)
    return found


def likely_decodings(back: WrittenBack) -> Iterator[Decoding]:
    """Those that are worth weighing, for the bytes of one decoder."""
    alike: dict[object, list[Decoding]] = defaultdict(list)
    for each in _with_likely_rows(back):
        alike[each.true_form.layout, bool(each.true_form.mosaic), each.kept].append(each)
    bits = {}
    for key, decodings in alike.items():
        with suppress(Mismatch):
            bits[key] = back.bits(decodings[0])
    least = min(bits.values(), default=0)
    hopeful = sorted(
        (key for key in bits if bits[key] <= COSTLIER * least < np.inf), key=bits.__getitem__
    )
    for planar in (False, True):  # blank chroma costs nothing, so planes would crowd the others out
        own = [key for key in hopeful if (len(alike[key][0].true_form.planes) > 1) == planar]
        yield from (each for key in own[: HEARD - 2 * planar] for each in alike[key])


def _with_likely_rows(back: WrittenBack) -> Iterator[Decoding]:
    data, form, own = back.data, back.read.form, back.read.planes[0].stride
    if len(data) < FEWEST_BYTES:
        return
    options, step = _by_rows(back.decoder, back.size), _Steps(data)
    steps = {rows: step(rows.stride * (1 + rows.mosaic)) for rows in options}
    # A short stride is a few pixels along a true row, which may be as smooth as the way down.
    least = min(
        step(own), *(steps[rows] for rows in options if rows.stride >= back.size[1]), np.inf
    )
    if least > NO_ROWS * step(len(data) // 5 // 12 * 12) and not is_shallow(form):
        return
    # Nothing but a colour picture has channels that suit each other and rows that do.
    whole_pixels = form.channels > 2 and form.planes[0].block == form.channels * form.dtype.itemsize
    if whole_pixels and step(own) <= least and back.own_misfit < SUITED:
        return
    tops = strides.busiest(data[: len(data) * 2 // 3], own, min(ROWS * own, len(data) // 8))[::2]
    rates = {}
    for rows in options:
        packing = options[rows][0].true_form.planes[0]
        used = rows.stride // packing.block * packing.block
        alike = steps[rows] <= UNLIKE * least or is_shallow(form)  # bits are no numbers
        if alike and 2 * packing.block <= used and rows.stride <= len(data) // 4:
            rates[rows] = rate_of(data, packing, Extent(rows.stride, 0, used), tops, rows.mosaic)
    for rows in sorted(rates, key=rates.__getitem__)[:CODED]:
        yield from options[rows] if rates[rows] <= BEHIND * min(rates.values()) else ()


class _Steps:
    """The mean step between bytes that lie so far apart, in the first part of a buffer."""

    def __init__(self, data: Array) -> None:
        self._data, self._known = data, dict[int, float]()
        length = min(STRETCH, len(data) // 8)
        starts = np.linspace(0, len(data) // 3 - length, 3 * STRETCHES).astype(int)
        places = starts[:, None] + np.arange(length)
        busy = np.count_nonzero(data[places] != data[places + 12], axis=1)
        self._places = places[np.argsort(-busy, kind="stable")[:STRETCHES]].ravel()
        self._bytes = data[self._places].astype(np.float32)

    def __call__(self, lag: int) -> float:
        if lag > len(self._data) // 4:
            return np.inf
        if lag not in self._known:
            self._known[lag] = np.sqrt(np.abs(self._data[self._places + lag] - self._bytes)).mean()
        return self._known[lag]
