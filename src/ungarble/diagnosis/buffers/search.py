"""From the bytes of one buffer to its likeliest readings.

The stride comes first, since it needs no format. Then each way to pack a row is tried on a few
rows. The best are framed, and compared by the bits that they need for every byte of the buffer.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ungarble._core import Array
from ungarble.datasets import Hints
from ungarble.diagnosis.buffers import penalties, strides
from ungarble.diagnosis.buffers.accounts import Sample
from ungarble.diagnosis.buffers.clues import Clues
from ungarble.diagnosis.buffers.columns import Extent
from ungarble.diagnosis.buffers.frames import Framing, framings
from ungarble.diagnosis.buffers.meanings import Meanings
from ungarble.diagnosis.buffers.penalties import Traits
from ungarble.diagnosis.buffers.seams import Profile, Rows
from ungarble.diagnosis.buffers.trials import Trial, finalists, kin, select_plain, tried
from ungarble.transforms import Raw
from ungarble.transforms.pixel_formats import PixelFormat

SHORTEST = 64  # bytes
FAINT_SEAMS = 0.3  # the support under which planes are penalised
WORST_MISFIT = 5.0
FLAT = 0.2  # from which a buffer may hold graphics
HOPELESS = 0.45  # behind the best, for a framing whose formats are not worth a look


@dataclass(frozen=True)
class Reading:
    raw: Raw
    bits: float  # of all of the buffer
    traits: Traits
    extent: Extent
    doubt: str = ""
    score: float = 0.0  # the bits with the penalty, as a multiple of those that tell readings apart


@dataclass(frozen=True)
class _Framed:
    framing: Framing
    forms: list[PixelFormat]  # that lie alike in the bytes
    bits: float
    extent: Extent
    traits: Traits  # as far as the rows have shown them


def hinted_readings(data: Array, clues: Clues) -> list[Reading]:
    """The best first. Hints that bear out what the bytes say alone do not change the answer."""
    free = Clues(Hints(), clues.name)
    hints = clues.hints
    places_rows = hints.offset is not None or hints.stride or hints.frames
    if places_rows or not set(clues.formats) <= set(free.formats):  # some must be named
        return readings(data, clues)
    found = readings(data, free)
    if not (hints.shape or hints.dtype or hints.pixel_format or hints.axes):
        return found
    borne_out = [_as_hinted(each, clues) for each in found]
    return [*filter(None, borne_out)] if found and borne_out[0] else readings(data, clues)


def _as_hinted(reading: Reading, clues: Clues) -> Reading | None:
    """The reading in a format that the hints allow, if they only name its samples otherwise."""
    raw, told = reading.raw, clues.hints.shape
    if told and tuple(told[:2]) != raw.shape[:2]:
        return None
    if raw.form in clues.formats:
        return reading
    if not (form := clues.told_format) or form.layout != raw.form.layout:
        return None
    shape = (*raw.shape[:2], form.channels)
    named = replace(raw, shape=shape, dtype=form.dtype.str, pixel_format=form.name)
    return replace(reading, raw=named)


def readings(data: Array, clues: Clues) -> list[Reading]:
    """The best first. There are none if no stride shows."""
    if len(data) < SHORTEST:
        return []
    likely = [clues.hints.stride] if clues.hints.stride else strides.likely_strides(data)
    trials = tried(data, clues, likely)
    chosen = finalists(trials)
    if strides.measure_flatness(data) > FLAT:  # a few rows of graphics say little
        chosen = list(dict.fromkeys(chosen + select_plain(trials, likely, len(data))))
    sample = Sample(data, max((each.extent.stride for each in chosen), default=1))
    framed: dict[Trial, list[_Framed]] = {}
    meant: dict[int, list[Reading]] = {}

    def ranked(more: Sequence[Trial]) -> list[Reading]:
        framed.update({t: [*_framed(t, clues, sample)] for t in more if t not in framed})
        return _ranked(data, clues, [*itertools.chain(*framed.values())], meant)

    found = ranked(chosen)
    if found and _is_odd(found[0]) and not clues.hints.stride:
        # The rows may be several side by side, or parts of one.
        stride = found[0].extent.stride
        parts = [stride // n for n in range(2, 17) if stride % n == 0]
        tall = found[0].raw.shape[0] * found[0].raw.frames > 2 * found[0].raw.shape[1]
        multiples = [n * stride for n in (2, 3, 4)[: 1 + 2 * tall]]
        related = [n for n in (*parts[:4], *multiples) if n >= strides.SHORTEST]
        trials += tried(data, clues, [n for n in related if n not in likely])
        trials.sort(key=lambda each: each.rate)
        found = ranked(finalists([each for each in trials if each.extent.stride in related]))
    if found:
        found = ranked(kin(trials, found[0].raw.planes[0].packing, found[0].extent.stride))
    return found


def _is_odd(reading: Reading) -> bool:
    return reading.traits.misfit >= 0.5 or bool(reading.traits.unusual or reading.traits.small)


def _ranked(
    data: Array, clues: Clues, framed: Sequence[_Framed], meant: dict[int, list[Reading]]
) -> list[Reading]:
    """`meant` keeps the readings of each framing from one call to the next."""
    least = min((each.bits for each in framed), default=0)
    scale = penalties.scale(least / len(data)) * len(data)
    hopeful = [each for each in framed if each.bits < least + HOPELESS * max(scale, least)]
    meant.update({id(f): [*_meant(data, f, clues)] for f in hopeful if id(f) not in meant})
    found = (reading for each in hopeful for reading in meant[id(each)])
    scored = (replace(each, score=_stated(each) / scale + each.traits.penalty) for each in found)
    return sorted(scored, key=lambda reading: reading.score)


def _stated(reading: Reading) -> float:
    """A few blank rows cost less as a header than in a code that has yet to learn of them."""
    return reading.bits + penalties.HEADER_BITS * bool(reading.raw.header)


def _framed(trial: Trial, clues: Clues, sample: Sample) -> Iterator[_Framed]:
    data, extent, packing = sample.data, trial.extent, trial.packing
    if len(data) - extent.start < 4 * extent.stride:
        return
    rows = Rows(data, packing, extent.stride, extent.used).as_they_alternate(extent.start)
    junk, sure = (whole := Profile(rows, extent.start)).junk(last=False)
    junk, profiles = junk * (clues.hints.offset is None), [whole]
    profiles += [Profile(rows, extent.start + junk * extent.stride)] if junk else []
    told, named = clues.hints.shape, clues.named_size
    width = told[1] if told else extent.used // packing.block * packing.pixels
    height = named[0] if named and packing.row_bytes(named[1]) == extent.used else None
    alike: dict[object, list[PixelFormat]] = {}
    for form in clues.formats:
        if form.planes[0].layout == packing.layout and (form.mosaic or not trial.mosaic):
            alike.setdefault(form.layout, []).append(form)
    for forms, profile in itertools.product(alike.values(), profiles):
        for found in _frame_as_hinted(forms[0], profile, width, height, clues.hints):
            if (bits := sample.bits(found.coded or found.raw, trial.mosaic)) < np.inf:
                inner = profile.seams[2 : found.raw.planes[0].rows - 2].max(initial=0)
                traits = penalties.of_extent(extent, len(data))._replace(
                    seamed=np.clip(inner - 1, 0, 1) * (len(found.raw.planes) > 1),
                    junk=profile is whole and sure and junk > 0,
                )
                yield _Framed(found, forms, bits, extent, traits)


def _frame_as_hinted(
    form: PixelFormat, profile: Profile, width: int, named: int | None, hints: Hints
) -> Iterator[Framing]:
    """Yield the framings that have the hinted height, number of frames and offset."""
    height = hints.shape[0] if hints.shape else None
    if hints.frames and not height:
        rows = Raw.of(form, 16, width)  # whose bytes are in proportion to those of a frame
        share = rows.planes[0].stop / rows.frame_bytes * form.planes[0].stride_rows
        height = max(int(profile.count / hints.frames * share), 1)
    for found in framings(form, profile, width, height, named):
        if found.raw.frames >= (hints.frames or 1) and (
            hints.offset is None or not found.raw.header
        ):
            raw = replace(found.raw, frames=hints.frames) if hints.frames else found.raw
            yield replace(found, raw=raw, coded=None) if hints.frames else found


def _meant(data: Array, framed: _Framed, clues: Clues) -> Iterator[Reading]:
    """A reading for each of the formats that share a framing."""
    raw, told = framed.framing.raw, clues.hints.shape
    meanings, planar, (height, width, _) = Meanings(data, raw), len(raw.planes) > 1, raw.shape
    usual = penalties.NARROWEST <= width <= penalties.WIDEST * height <= penalties.WIDEST**3 * width
    flatness = strides.measure_flatness(data)
    shared = framed.traits._replace(
        header=bool(raw.header),
        odd_header=bool(raw.header % 4),
        trailer=len(data) > raw.header + raw.frames * raw.frame_bytes,
        odd_stride=bool(raw.padding and raw.planes[0].stride % 16),
        frames=raw.frames > 1,
        planes=planar,
        unsupported=np.clip(FAINT_SEAMS - framed.framing.support, 0, 1) * planar,
        small=min(height, width) < 48 and not told,
        trimmed_graphics=flatness * bool(raw.padding >= raw.planes[0].packing.block or raw.header),
        unusual=not 0.45 < height / width < 2.2 and not told,
        elongated=not usual and not told,
        usual=len(data) == raw.frames * raw.frame_bytes and height % 16 == width % 16 == 0,
    )
    for rank, form in enumerate(framed.forms):
        if (misfit := meanings.misfit(form)) == np.inf and not clues.told_format:
            continue
        shape = (height, width if told else meanings.width(form), form.channels)
        own = replace(raw, shape=shape, dtype=form.dtype.str, pixel_format=form.name)
        unnamed = int(bool(clues.named_size and clues.named_size != shape[:2]))
        unnamed += bool(clues.named_formats and form not in clues.named_formats)
        misfit = min(misfit, WORST_MISFIT) + 1e-5 * rank
        is_odd = not penalties.OF_SCREENS.fullmatch(form.name)
        is_odd |= form.planes[0].upright and height > penalties.TALLEST_PAGES
        traits = shared._replace(misfit=misfit, unnamed=unnamed, odd_graphics=flatness * is_odd)
        yield Reading(own, framed.bits, traits, framed.extent, framed.framing.doubt)
