"""The third step of a scan: try each cause on every suspect, and give each image to its best."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ungarble._core import Array
from ungarble.datasets import UNTOUCHED, Source, chunked, readable
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.evidence.decision import NO_GAIN, image_odds, membership
from ungarble.diagnosis.evidence.judge import Judge
from ungarble.diagnosis.evidence.record import FIELDS
from ungarble.diagnosis.search import Cause, clearly_more
from ungarble.diagnosis.steps.score import Scores
from ungarble.execution.workers import Chunk, Workers

ROUGHNESS = FIELDS.index("roughness_after")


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


def fit(cause: Cause, judge: Judge) -> tuple[Array, Array]:
    """For each of a judge's images: the bits that a cause saves, and the log ratio for having it.

    An image that a near rival fits clearly better has its own fault, and so gets no odds.
    """
    gains = judge.gains(cause.hypothesis)
    odds = np.full(len(gains), NO_GAIN, np.float32)
    odds[gains > 0] = membership(evidence := judge.evidence(cause.hypothesis))
    # The bytes of one wrong format code shorter in many others, and noise gains bits by chance.
    # So then the repair must suit the image itself too.
    rereads = cause.hypothesis.faults[0].rereads
    wary = (evidence[:, ROUGHNESS] > thresholds.STILL_NOISE) | rereads
    unsuited = image_odds(evidence[wary]) < (0 if rereads else thresholds.UNSUITED)
    odds[np.flatnonzero(gains)[wary][unsuited]] = NO_GAIN
    if len(rows := np.flatnonzero(odds > 0)) and cause.rivals:
        members = judge if len(rows) == len(gains) else Judge(judge.images[rows], judge.lossy)
        rival = np.max([members.gains(each) for each in cause.rivals], axis=0)
        odds[rows[clearly_more(rival, gains[rows])]] = NO_GAIN
    return gains, odds


def assign(
    scores: Scores, earlier: Assignment, new: Sequence[Found], workers: Workers
) -> Assignment:
    """Add new causes. One takes an image from another only if it saves clearly more bits."""
    labels, best = earlier.labels.copy(), earlier.gains.copy()
    least = thresholds.TRIED if any(each.cause.is_firm for each in new) else thresholds.GROUPED
    tried = np.union1d(np.flatnonzero(scores.odds > least), np.hstack([f.founders for f in new]))
    chunks = chunked(scores.source, tried)
    step = partial(_fits, [each.cause for each in new])
    fits = [*workers.map(step, scores.source, chunks, "Assigning")]
    for k, found in enumerate(new):
        indices, gains, odds = np.hstack([each[k] for each in fits])
        indices = indices.astype(np.int64)
        members = max((odds > thresholds.FITS).sum(), len(found.founders))
        outnumbered = max(scores.examined.sum() / members - 1, 0.01)
        joining = odds > thresholds.MEMBER + thresholds.RARITY * np.log(outnumbered)
        joining |= np.isin(indices, found.founders)
        joining &= (labels[indices] == UNTOUCHED) | clearly_more(gains, best[indices])
        labels[indices[joining]], best[indices[joining]] = len(earlier.causes) + k, gains[joining]
    return Assignment((*earlier.causes, *(each.cause for each in new)), labels, best)


def _fits(causes: Sequence[Cause], source: Source, chunk: Chunk) -> list[Array]:
    """For each cause, three rows: the images that it saves bits on, those bits, and the odds."""
    parts = [[np.zeros((3, 0))] for _ in causes]
    for batch in readable(source, chunk):
        judge = Judge(batch.images, batch.lossy)
        for cause, own in zip(causes, parts, strict=True):
            gains, odds = fit(cause, judge)
            own.append(np.stack([batch.indices, gains, odds])[:, gains > 0])
    return [np.hstack(own) for own in parts]
