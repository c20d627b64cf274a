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
from ungarble.diagnosis import thresholds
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


@dataclass(frozen=True)
class Found:
    """A new cause, and the images from which it was found. They belong to it in any case."""

    cause: Cause
    founders: Array
    gains: Array  # the bits that it saves on each of them

    @classmethod
    def among(cls, cause: Cause, indices: Array, judges: Sequence[Judge]) -> "Found":
        """`indices` are those of the images that the decision heard."""
        rows = cause.decision.founders
        return cls(
            cause, indices[rows], np.hstack([j.gains(cause.hypothesis) for j in judges])[rows]
        )


def fit(cause: Cause, judge: Judge, least: Array | float = 0) -> tuple[Array, Array]:
    """For each of a judge's images: the bits that a cause saves, and the log ratio for having it.

    An image that a near rival fits clearly better has its own fault, and so gets no odds. Nor
    does one on which it saves no more than `least`.
    """
    gains = judge.gains(cause.hypothesis)
    odds, heard = np.full(len(gains), NO_GAIN, np.float32), gains > least
    odds[heard] = membership(evidence := judge.evidence(cause.hypothesis, heard))
    # The bytes of one wrong format code shorter in many others, and noise gains bits by chance.
    # So then the repair must suit the image itself too.
    rereads = cause.hypothesis.faults[0].rereads
    wary = (evidence[:, ROUGHNESS] > thresholds.STILL_NOISE) | rereads
    unsuited = image_odds(evidence[wary]) < (0 if rereads else thresholds.UNSUITED)
    odds[np.flatnonzero(heard)[wary][unsuited]] = NO_GAIN
    mended = np.zeros(len(gains), bool)  # so well that a slow rival is not worth trying
    mended[heard] = evidence[:, AFTER] < STILL_DAMAGED
    for slow, rivals in itertools.groupby(cause.rivals, lambda each: each.is_slow):
        if len(rows := np.flatnonzero((odds > 0) & ~(mended & slow))):
            members = judge if len(rows) == len(gains) else Judge(judge.images[rows], judge.lossy)
            rival = np.max([members.gains(each) for each in rivals], axis=0)
            odds[rows[clearly_more(rival, gains[rows])]] = NO_GAIN
    return gains, odds


class _Fits(NamedTuple):
    """Images that a cause may have struck, the bits that it saves on each, and the odds."""

    indices: Array
    gains: Array
    odds: Array

    @classmethod
    def joined(cls, parts: Iterable["_Fits"]) -> "_Fits":
        empty = cls(np.zeros(0, np.int64), np.zeros(0), np.zeros(0))
        return cls(*map(np.concatenate, zip(empty, *parts, strict=True)))


def assign(
    scores: Scores, earlier: Assignment, new: Sequence[Found], workers: Workers
) -> Assignment:
    """Add new causes. One takes an image from another only if it saves clearly more bits."""
    labels, best = earlier.labels.copy(), earlier.gains.copy()
    for k, (indices, gains, odds) in enumerate(_tried(scores, new, workers)):
        members = (odds > thresholds.FITS).sum()
        outnumbered = max(scores.examined.sum() / members - 1, 0.01)
        joining = odds > thresholds.MEMBER + thresholds.RARITY * np.log(outnumbered)
        joining &= (labels[indices] == UNTOUCHED) | clearly_more(gains, best[indices])
        labels[indices[joining]], best[indices[joining]] = len(earlier.causes) + k, gains[joining]
    return Assignment((*earlier.causes, *(each.cause for each in new)), labels, best)


def _tried(scores: Scores, new: Sequence[Found], workers: Workers) -> list[_Fits]:
    """Try each cause on the plain suspects, and then on fainter ones, as far as it may reach."""
    founded: dict[int, float] = {}
    for found in new:
        for index, gain in zip(found.founders.tolist(), found.gains.tolist(), strict=True):
            founded[index] = max(gain, founded.get(index, 0))
    fits = [_Fits(each.founders, each.gains, np.full(len(each.gains), np.inf)) for each in new]

    def try_between(low: float, high: float, which: list[int]) -> None:
        chunks = chunked(scores.source, np.flatnonzero((scores.odds > low) & (scores.odds <= high)))
        step = partial(_fits, [new[k] for k in which], founded)
        if not chunks:
            return
        held = WITH_EVIDENCE * max(math.prod(shape) for shape, _ in scores.kinds)
        parts = [*workers.map(step, scores.source, chunks, "Assigning", held)]
        for place, k in enumerate(which):
            fits[k] = _Fits.joined([fits[k], *(each[place] for each in parts)])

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
) -> list[_Fits]:
    """For each cause, the images that it may fit, but for its founders and those of a better."""
    parts: list[list[_Fits]] = [[] for _ in new]
    for batch in readable(source, chunk):
        judge = Judge(batch.images, batch.lossy)
        least = np.array([founded.get(index, 0) for index in batch.indices.tolist()])
        for found, own in zip(new, parts, strict=True):
            if not (known := np.isin(batch.indices, found.founders)).all():
                gains, odds = fit(found.cause, judge, np.where(known, np.inf, least))
                own.append(_Fits(*(each[odds > 0] for each in (batch.indices, gains, odds))))
    return [_Fits.joined(own) for own in parts]
