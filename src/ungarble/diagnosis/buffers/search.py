"""From the bytes of one buffer to its likeliest readings.

The stride comes first, since it needs no format. Then each way to pack a row is tried on a few
rows. The best are framed, and compared by the bits that they need for every byte of the buffer.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.buffers import penalties, strides
from ungarble.diagnosis.buffers.accounts import Sample
from ungarble.diagnosis.buffers.clues import Clues
from ungarble.diagnosis.buffers.columns import Extent
from ungarble.diagnosis.buffers.frames import Framing, framings
from ungarble.diagnosis.buffers.meanings import Meanings
from ungarble.diagnosis.buffers.seams import Profile, Rows
from ungarble.diagnosis.buffers.trials import Trial, finalists
from ungarble.transforms import Raw
from ungarble.transforms.pixel_formats import PixelFormat

SHORTEST = 64  # bytes
FAINT_SEAMS = 0.3  # the support under which planes are penalised
HOPELESS = 0.45  # behind the best, for a framing whose formats are not worth a look


@dataclass(frozen=True)
class Reading:
    raw: Raw
    bits: float  # of all of the buffer
    penalty: float
    misfit: float
    extent: Extent
    doubt: str = ""
    score: float = 0.0  # the bits with the penalty, as a multiple of those that tell readings apart


@dataclass(frozen=True)
class _Framed:
    framing: Framing
    forms: list[PixelFormat]  # that lie alike in the bytes
    bits: float
    extent: Extent


def readings(data: Array, clues: Clues) -> list[Reading]:
    """The best first. There are none if no stride shows."""
    if len(data) < SHORTEST:
        return []
    likely = strides.likely_strides(data)
    chosen = finalists(data, clues, likely)
    sample = Sample(data, max((each.extent.stride for each in chosen), default=1))
    found = _ranked(data, clues, [f for trial in chosen for f in _framed(trial, clues, sample)])
    if found and found[0].misfit + (found[0].penalty > penalties.ELONGATED / 2) >= 0.5:
        # The rows may be several side by side, or parts of one.
        stride = found[0].extent.stride
        parts = [stride // n for n in range(2, 17) if stride % n == 0]
        related = [*parts[:4], 2 * stride]
        more = finalists(
            data, clues, [n for n in related if n not in likely and n >= strides.SHORTEST]
        )
        framed = [f for trial in [*chosen, *more] for f in _framed(trial, clues, sample)]
        found = _ranked(data, clues, framed)
    return found


def _ranked(data: Array, clues: Clues, framed: Sequence[_Framed]) -> list[Reading]:
    least = min((each.bits for each in framed), default=0)
    scale = penalties.scale(least / len(data)) * len(data)
    hopeful = (each for each in framed if each.bits < least + HOPELESS * max(scale, least))
    found = (reading for each in hopeful for reading in _meant(data, each, clues))
    scored = (replace(each, score=each.bits / scale + each.penalty) for each in found)
    return sorted(scored, key=lambda reading: reading.score)


def _framed(trial: Trial, clues: Clues, sample: Sample) -> Iterator[_Framed]:
    data, extent, packing = sample.data, trial.extent, trial.packing
    if len(data) - extent.start < 4 * extent.stride:
        return
    rows = Rows(data, packing, extent.stride, extent.used).as_they_alternate(extent.start)
    junk, sure = (whole := Profile(rows, extent.start)).junk(last=False)
    profiles = [whole] * (not junk or not sure)
    profiles += [Profile(rows, extent.start + junk * extent.stride)] if junk else []
    told, named = clues.hints.shape, clues.named_size
    width = told[1] if told else extent.used // packing.block * packing.pixels
    height = named[0] if named and packing.row_bytes(named[1]) == extent.used else None
    alike: dict[object, list[PixelFormat]] = {}
    for form in clues.formats:
        if form.planes[0].layout == packing.layout and (form.mosaic or not trial.mosaic):
            key = tuple((plane.layout, plane.across, plane.down) for plane in form.planes)
            alike.setdefault(key, []).append(form)
    for forms, profile in itertools.product(alike.values(), profiles):
        for found in framings(forms[0], profile, width, told[0] if told else None, height):
            if (bits := sample.bits(found.coded or found.raw, trial.mosaic)) < np.inf:
                yield _Framed(found, forms, bits, extent)


def _meant(data: Array, framed: _Framed, clues: Clues) -> Iterator[Reading]:
    """A reading for each of the formats that share a framing."""
    raw, told = framed.framing.raw, clues.hints.shape
    meanings, planar = Meanings(data, raw), len(raw.planes) > 1
    shared = penalties.of_extent(framed.extent, len(data)) + penalties.HEADER * bool(raw.header)
    shared += penalties.TRAILER * (len(data) > raw.header + raw.frames * raw.frame_bytes)
    shared += penalties.FRAMED * (raw.frames > 1 or planar)
    faint = float(np.clip(FAINT_SEAMS - framed.framing.support, 0, 1))
    shared += penalties.UNSUPPORTED * faint * planar
    usual = penalties.NARROWEST <= raw.shape[1] <= penalties.WIDEST * raw.shape[0]
    shared += penalties.ELONGATED * (not usual and not told)
    for rank, form in enumerate(framed.forms):
        if (misfit := meanings.misfit(form)) == np.inf and not clues.told_format:
            continue
        shape = (raw.shape[0], raw.shape[1] if told else meanings.width(form), form.channels)
        own = replace(raw, shape=shape, dtype=form.dtype.str, pixel_format=form.name)
        unnamed = int(bool(clues.named_size and clues.named_size != shape[:2]))
        unnamed += bool(clues.named_formats and form not in clues.named_formats)
        penalty = shared + penalties.MISFIT * min(misfit, 5) + penalties.UNNAMED * unnamed
        doubt = framed.framing.doubt
        yield Reading(own, framed.bits, penalty + 1e-6 * rank, misfit, framed.extent, doubt)
