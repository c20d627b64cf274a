"""The third step of a scan: try each cause on every suspect, and give each image to its best."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ungarble._core import Array
from ungarble.datasets import UNTOUCHED, Source, chunked, readable
from ungarble.diagnosis import search, thresholds
from ungarble.diagnosis.evidence.decision import NO_GAIN, image_odds, membership
from ungarble.diagnosis.evidence.judge import WITH_EVIDENCE, Judge
from ungarble.diagnosis.evidence.record import FIELDS
from ungarble.diagnosis.search import STILL_DAMAGED, Cause, clearly_more
from ungarble.diagnosis.steps.score import Scores
from ungarble.execution.workers import Chunk, Workers

ROUGHNESS, AFTER = FIELDS.index("roughness_after"), FIELDS.index("odds_after")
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


class Fits(NamedTuple):
    """Some images, and how a cause fits each."""

    indices: Array
    gains: Array  # the bits that its repair saves
    odds: Array  # the log ratio for having it, given that others do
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
    def among(cls, cause: Cause, indices: Array, judges: Sequence[Judge]) -> "Found":
        """`indices` are those of the images that the decision heard."""
        gains = search.gains(cause.hypothesis, judges)
        heard = Fits(indices, gains, np.full(len(indices), np.inf), cause.decision.suits)
        return cls(cause, heard.where(cause.decision.founders))


def fit(cause: Cause, judge: Judge, least: Array | float = 0) -> Fits:
    """How a cause fits each of a judge's images, by their rows.

    An image that a near rival fits clearly better has its own fault, and so gets no odds. Nor
    does one on which it saves no more than `least`.
    """
    gains = judge.gains(cause.hypothesis)
    (odds, suits), heard = np.full((2, len(gains)), NO_GAIN, np.float32), gains > least
    evidence = judge.evidence(cause.hypothesis, heard)
    odds[heard], suits[heard] = membership(evidence), image_odds(evidence)
    # The bytes of one wrong format code shorter in many others, and noise gains bits by chance.
    # So then the repair must suit the image itself too.
    rereads = cause.hypothesis.faults[0].rereads
    wary, mended = np.zeros((2, len(gains)), bool)
    wary[heard] = (evidence[:, ROUGHNESS] > thresholds.STILL_NOISE) | rereads
    odds[wary & (suits < (0 if rereads else thresholds.UNSUITED))] = NO_GAIN
    mended[heard] = evidence[:, AFTER] < STILL_DAMAGED  # so well that no slow rival is tried
    for slow, rivals in itertools.groupby(cause.rivals, lambda each: each.is_slow):
        if len(rows := np.flatnonzero((odds > 0) & ~(mended & slow))):
            members = judge if len(rows) == len(gains) else Judge(judge.images[rows], judge.lossy)
            rival = np.max([members.gains(each) for each in rivals], axis=0)
            odds[rows[clearly_more(rival, gains[rows])]] = NO_GAIN
    return Fits(np.arange(len(gains)), gains, odds, suits)


def assign(
    scores: Scores, earlier: Assignment, new: Sequence[Found], workers: Workers
) -> Assignment:
    """Add new causes. One takes an image from another only if it saves clearly more bits."""
    labels, best = earlier.labels.copy(), earlier.gains.copy()
    for k, fits in enumerate(_tried(scores, new, workers)):
        indices, gains, _, _ = fits.where(_joining(fits, int(scores.examined.sum())))
        better = (labels[indices] == UNTOUCHED) | clearly_more(gains, best[indices])
        labels[indices[better]], best[indices[better]] = len(earlier.causes) + k, gains[better]
    return Assignment((*earlier.causes, *(each.cause for each in new)), labels, best)


def _joining(fits: Fits, examined: int) -> Array:
    """The rarer a cause, the more an image needs; and more again if it is unlike the others.

    Look-alikes would make it seem commoner and fainter, so both are judged anew from who is left.
    """
    joining, before = fits.odds > thresholds.FITS, np.inf
    while joining.sum() < before:
        outnumbered = np.log(max(examined / (before := joining.sum()) - 1, 0.01))
        shortfall = np.quantile(fits.suits[joining], 0.75) - thresholds.ATYPICAL - fits.suits
        doubt = shortfall.clip(0, max((1 - thresholds.RARITY) * outnumbered, 0))
        joining = fits.odds > thresholds.MEMBER + thresholds.RARITY * outnumbered + doubt
    return joining


def _tried(scores: Scores, new: Sequence[Found], workers: Workers) -> list[Fits]:
    """Try each cause on the plain suspects, and then on fainter ones, as far as it may reach."""
    founded: dict[int, float] = {}
    for found in new:
        for index, gain in zip(*(each.tolist() for each in found.founders[:2]), strict=True):
            founded[index] = max(gain, founded.get(index, 0))
    fits = [each.founders for each in new]

    def try_between(low: float, high: float, which: list[int]) -> None:
        chunks = chunked(scores.source, np.flatnonzero((scores.odds > low) & (scores.odds <= high)))
        step = partial(_fits, [new[k] for k in which], founded)
        if not chunks:
            return
        held = WITH_EVIDENCE * max(math.prod(shape) for shape, _ in scores.kinds)
        parts = [*workers.map(step, scores.source, chunks, "Assigning", held)]
        for place, k in enumerate(which):
            fits[k] = Fits.joined([fits[k], *(each[place] for each in parts)])

    try_between(high := thresholds.GROUPED, np.inf, [*range(len(new))])
    firm = any(each.cause.is_firm for each in new)
    reaches = [_reach(scores.odds[each.indices[each.odds > thresholds.FITS]]) for each in fits]
    for low in sorted({each for each in reaches if each < high and firm}, reverse=True):
        try_between(low, high, [k for k, reach in enumerate(reaches) if reach <= low])
        high = low
    return fits


def _reach(odds: Array) -> float:
    """The detector's odds down to which a cause is tried, given those of its members so far."""
    if len(odds) < TELLING:
        return thresholds.TRIED
    return max(float(np.floor(odds.min() - thresholds.FAINTER)), thresholds.TRIED)


def _fits(
    new: Sequence[Found], founded: Mapping[int, float], source: Source, chunk: Chunk
) -> list[Fits]:
    """For each cause, the images that it may fit, but for its founders and those of a better."""
    parts: list[list[Fits]] = [[] for _ in new]
    for batch in readable(source, chunk):
        judge = Judge(batch.images, batch.lossy)
        least = np.array([founded.get(index, 0) for index in batch.indices.tolist()])
        for found, own in zip(new, parts, strict=True):
            if not (known := np.isin(batch.indices, found.founders.indices)).all():
                fits = fit(found.cause, judge, np.where(known, np.inf, least))
                own.append(fits._replace(indices=batch.indices).where(fits.odds > 0))
    return [Fits.joined(own) for own in parts]
