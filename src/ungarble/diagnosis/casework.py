"""The state of a scan: the causes found so far, and which of them best explains each image."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ungarble._core import Array, Progress
from ungarble.datasets import UNTOUCHED, Batch, Source, batches
from ungarble.diagnosis.cause import Cause
from ungarble.diagnosis.judge import Judge, merit
from ungarble.diagnosis.signs import measure_signs
from ungarble.diagnosis.survey import Survey
from ungarble.diagnosis.workers import map_chunks
from ungarble.transforms import Transform

CLEARLY_BETTER = 8.0  # bits by which a later cause must beat an earlier one


@dataclass(frozen=True)
class Claim:
    """The images that one transform repairs, what it saves on each, and their signs afterwards."""

    indices: Array
    gains: Array
    signs: Array


def claim(transform: Transform, judge: Judge, indices: Array) -> Claim | None:
    gains = judge.gains(transform)
    if not (mine := gains > 0).any():
        return None
    return Claim(indices[mine], gains[mine], measure_signs(transform.undo(judge.images[mine])))


class Casework:
    def __init__(self, source: Source, survey: Survey) -> None:
        self.source, self.survey = source, survey
        self.causes: list[Cause] = []
        self.labels = np.full(len(source.names), UNTOUCHED, np.int32)
        self.merits = np.zeros(len(source.names), np.float32)
        self.signs = survey.signs.copy()  # of each image as best repaired so far
        self._heard = np.zeros(len(source.names), np.int32)  # how many causes each was tried on
        self._assigned = 0

    @property
    def unexplained(self) -> Array:
        return self.survey.examined & (self.labels == UNTOUCHED)

    def members(self, label: int) -> Array:
        return np.flatnonzero(self.labels == label)

    def read(self, indices: Array) -> Iterator[Batch]:
        return batches(self.source, indices)

    def hear(self, indices: Array, judge: Judge) -> None:
        """Try on a batch of images the causes that are new to them."""
        for label in range(self._heard[indices].min(), len(self.causes)):
            self._settle(label, claim(self.causes[label].transform, judge, indices))
        self._heard[indices] = len(self.causes)

    def assign(self, progress: Progress) -> bool:
        """The last step of a scan: try the new causes on every image. False if there were none."""
        first, self._assigned = self._assigned, len(self.causes)
        if first == len(self.causes):
            return False
        work = partial(_claims, [cause.transform for cause in self.causes[first:]])
        waiting = self.survey.examined & (self._heard < len(self.causes))
        chunks = [np.flatnonzero(waiting[c.start : c.stop]) + c.start for c in self.source.chunks()]
        self._heard[:] = len(self.causes)
        for claims in map_chunks(
            work, self.source, [c.tolist() for c in chunks if len(c)], progress, "Assigning"
        ):
            for number, each in claims:
                self._settle(first + number, each)
        return True

    def _settle(self, label: int, claim: Claim | None) -> None:
        if claim is not None:
            merits = merit(self.causes[label].transform, claim.gains)
            better = merits > self.merits[claim.indices] + CLEARLY_BETTER
            won = claim.indices[better]
            self.labels[won], self.merits[won] = label, merits[better]
            self.signs[won] = claim.signs[better]


def _claims(
    transforms: Sequence[Transform], source: Source, indices: Sequence[int]
) -> list[tuple[int, Claim | None]]:
    claims = []
    for batch in (item for item in source.read(indices) if isinstance(item, Batch)):
        judge = Judge(batch.images, batch.lossy)
        claims += [(n, claim(each, judge, batch.indices)) for n, each in enumerate(transforms)]
    return claims
