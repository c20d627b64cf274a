"""The third step of a scan: try each cause on every suspect, and give each image to its best."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ungarble._core import Array
from ungarble.datasets import UNTOUCHED, Source, chunked, readable
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.candidate import Candidate
from ungarble.diagnosis.evidence.assessment import NO_GAIN, assess_images, assess_membership
from ungarble.diagnosis.evidence.extractor import WITH_EVIDENCE, Extractor
from ungarble.diagnosis.evidence.record import FIELDS
from ungarble.diagnosis.search.choice import Cause
from ungarble.diagnosis.search.gains import measure_gains, saves_clearly_more
from ungarble.diagnosis.steps.score import Scores
from ungarble.execution.workers import Chunk, Workers

AFTER = FIELDS.index("odds_after")
TELLING = 50  # members, from which their odds show how faint a cause can be


@dataclass(frozen=True)
class Assignment:
    """The causes found so far, and a row for each image of the source."""

    causes: tuple[Cause, ...]
    labels: Array  # an index into `causes`, or UNTOUCHED
    gains: Array  # the bits that its cause's repair saves

    @classmethod
    def empty(cls, count: int) -> "Assignment":
        return cls((), np.full(count, UNTOUCHED, np.int32), np.zeros(count, np.float32))

    def members(self, label: int) -> Array:
        return np.flatnonzero(self.labels == label)

    def propose(self) -> Iterator[Candidate]:
        """Yield a candidate for each cause."""
        for label, cause in enumerate(self.causes):
            yield Candidate(
                self.members(label),
                "repair",
                cause.assessment.damaged,
                cause.hypothesis,
                cause.assessment.repairs,
                cause.assessment.exact,
                () if cause.is_sure else cause.rivals,
                caveat=cause.hypothesis.caveat,
                evidence=cause.assessment.evidence,
            )


class Fits(NamedTuple):
    """Some images, and how a cause fits each."""

    indices: Array
    gains: Array  # the bits that its repair saves
    log_odds: Array  # the log ratio for having it, given that others do
    suits: Array  # the odds that the repair is right, from this image alone

    @classmethod
    def joined(cls, parts: Iterable["Fits"]) -> "Fits":
        empty = cls(np.zeros(0, np.int64), *np.zeros((3, 0)))
        return cls(*map(np.concatenate, zip(empty, *parts, strict=True)))

    def where(self, marks: Array) -> "Fits":
        return Fits(*(column[marks] for column in self))


@dataclass(frozen=True)
class Found:
    """A new cause, and the images from which it was found. They belong to it in any case."""

    cause: Cause
    founders: Fits

    @classmethod
    def among(cls, cause: Cause, indices: Array, extractors: Sequence[Extractor]) -> "Found":
        """Pick the founders of a cause among the images, of these `indices`, that were assessed."""
        gains = measure_gains(cause.hypothesis, extractors)
        assessed = Fits(indices, gains, np.full(len(indices), np.inf), cause.assessment.suits)
        return cls(cause, assessed.where(cause.assessment.founders))


def fit(cause: Cause, extractor: Extractor, least: Array | float = 0) -> Fits:
    """Measure how a cause fits each of an extractor's images, by their rows.

    An image that a near rival fits clearly better has its own fault, and so gets no log-odds. Nor
    does one on which the repair saves no more than `least` bits.
    """
    gains = extractor.gains(cause.hypothesis)
    log_odds, suits = np.full((2, len(gains)), NO_GAIN, np.float32)
    evidence = extractor.extract(cause.hypothesis, tried := gains > least)
    suits[tried] = assess_images(evidence)
    log_odds[tried] = assess_membership(evidence, suits[tried])
    restored = np.zeros(len(gains), bool)
    restored[tried] = evidence[:, AFTER] < thresholds.STILL_DAMAGED
    for slow, rivals in itertools.groupby(cause.rivals, lambda each: each.is_slow):
        # A slow rival is not tried on an image that the repair leaves without any damage.
        if len(rows := np.flatnonzero((log_odds > 0) & ~(restored & slow))):
            whole = len(rows) == len(gains)
            members = extractor if whole else Extractor(extractor.images[rows], extractor.lossy)
            rival = np.max([members.gains(each) for each in rivals], axis=0)
            log_odds[rows[saves_clearly_more(rival, gains[rows])]] = NO_GAIN
    return Fits(np.arange(len(gains)), gains, log_odds, suits)


def assign(
    scores: Scores, earlier: Assignment, new: Sequence[Found], workers: Workers
) -> Assignment:
    """Add new causes. One takes an image from another only if it saves clearly more bits."""
    labels, best = earlier.labels.copy(), earlier.gains.copy()
    for k, fits in enumerate(_try_causes(scores, new, workers)):
        indices, gains, _, _ = fits.where(_mark_joining(fits, int(scores.examined.sum())))
        better = (labels[indices] == UNTOUCHED) | saves_clearly_more(gains, best[indices])
        labels[indices[better]], best[indices[better]] = len(earlier.causes) + k, gains[better]
    return Assignment((*earlier.causes, *(each.cause for each in new)), labels, best)


def _mark_joining(fits: Fits, examined: int) -> Array:
    """Mark the images that join a cause.

    The rarer a cause, the more evidence an image needs, and more again if it is unlike the others.
    Look-alikes would make it seem commoner and fainter, so both are judged anew from who is left.
    """
    joining, before = fits.log_odds > thresholds.FITS, np.inf
    while joining.sum() < before:
        outnumbered = np.log(max(examined / (before := joining.sum()) - 1, 0.01))
        shortfall = np.quantile(fits.suits[joining], 0.75) - thresholds.ATYPICAL - fits.suits
        doubt = shortfall.clip(0, max((1 - thresholds.RARITY) * outnumbered, 0))
        joining = fits.log_odds > thresholds.MEMBER + thresholds.RARITY * outnumbered + doubt
    return joining


def _try_causes(scores: Scores, new: Sequence[Found], workers: Workers) -> list[Fits]:
    """Try each cause on the plain suspects, and then on fainter ones, as far as it may reach."""
    founded: dict[int, float] = {}
    for found in new:
        for index, gain in zip(*(each.tolist() for each in found.founders[:2]), strict=True):
            founded[index] = max(gain, founded.get(index, 0))
    fits = [each.founders for each in new]

    def try_between(low: float, high: float, which: list[int]) -> None:
        chunks = chunked(
            scores.source, np.flatnonzero((scores.log_odds > low) & (scores.log_odds <= high))
        )
        step = partial(_fit_chunk, [new[k] for k in which], founded)
        if not chunks:
            return
        held = WITH_EVIDENCE * max(math.prod(shape) for shape, _ in scores.kinds)
        parts = [*workers.map(step, scores.source, chunks, "Assigning", held)]
        for place, k in enumerate(which):
            fits[k] = Fits.joined([fits[k], *(each[place] for each in parts)])

    try_between(high := thresholds.GROUPED, np.inf, [*range(len(new))])
    firm = any(each.cause.is_firm for each in new)
    reaches = [
        _find_reach(scores.log_odds[each.indices[each.log_odds > thresholds.FITS]]) for each in fits
    ]
    for low in sorted({each for each in reaches if each < high and firm}, reverse=True):
        try_between(low, high, [k for k, reach in enumerate(reaches) if reach <= low])
        high = low
    return fits


def _find_reach(log_odds: Array) -> float:
    """Return the detector's log-odds down to which a cause is tried, given those of its members."""
    if len(log_odds) < TELLING:
        return thresholds.TRIED
    return max(float(np.floor(log_odds.min() - thresholds.FAINTER)), thresholds.TRIED)


def _fit_chunk(
    new: Sequence[Found], founded: Mapping[int, float], source: Source, chunk: Chunk
) -> list[Fits]:
    """Return the images that each cause may fit, but for its founders and those of a better."""
    parts: list[list[Fits]] = [[] for _ in new]
    for batch in readable(source, chunk):
        extractor = Extractor(batch.images, batch.lossy)
        least = np.array([founded.get(index, 0) for index in batch.indices.tolist()])
        for found, own in zip(new, parts, strict=True):
            if not (known := np.isin(batch.indices, found.founders.indices)).all():
                fits = fit(found.cause, extractor, np.where(known, np.inf, least))
                own.append(fits._replace(indices=batch.indices).where(fits.log_odds > 0))
    return [Fits.joined(own) for own in parts]
