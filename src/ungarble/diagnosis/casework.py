"""The state of a scan: the causes found so far, and which of them best explains each image."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ungarble._core import Array
from ungarble.datasets import UNTOUCHED, Source, chunked, readable
from ungarble.diagnosis.cause import Cause
from ungarble.diagnosis.judge import Judge, merit
from ungarble.diagnosis.signs import measure_signs
from ungarble.diagnosis.survey import Survey
from ungarble.diagnosis.workers import Chunk, Workers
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
    def __init__(self, survey: Survey, workers: Workers) -> None:
        self.source, self.survey, self.workers = survey.source, survey, workers
        self.causes: list[Cause] = []
        self.labels = np.full(len(survey.kind), UNTOUCHED, np.int32)
        self.merits = np.zeros(len(survey.kind), np.float32)
        self.signs = survey.signs.copy()  # of each image as best repaired so far
        self._heard = np.zeros(len(survey.kind), np.int32)  # how many causes each was tried on

    @property
    def unexplained(self) -> Array:
        return self.survey.examined & (self.labels == UNTOUCHED)

    def members(self, label: int) -> Array:
        return np.flatnonzero(self.labels == label)

    def savings(self, indices: Array) -> Array:
        """The bits a sample that the best repair of each of these images saves."""
        return self.merits[indices] / self.survey.shapes(indices).prod(axis=1)

    def grows_by(self, *searches: Callable[[], None]) -> bool:
        """Run the searches, assign every image, and say whether they found a new cause."""
        before = len(self.causes)
        for search in searches:
            search()
        self.assign(np.flatnonzero(self.survey.examined))
        return len(self.causes) > before

    def hear(self, indices: Array, judge: Judge) -> None:
        """Try on a batch of images the causes that are new to them."""
        for label in range(self._heard[indices].min(), len(self.causes)):
            self._settle(label, claim(self.causes[label].transform, judge, indices))
        self._heard[indices] = len(self.causes)

    def assign(self, indices: Array) -> None:
        """The last step of a scan: try on these images the causes that are new to them."""
        waiting = indices[self._heard[indices] < len(self.causes)]
        if not len(waiting):
            return
        first = int(self._heard[waiting].min())
        step = partial(_claims, [cause.transform for cause in self.causes[first:]])
        for claims in self.workers.map(
            step, self.source, chunked(self.source, waiting), "Assigning"
        ):
            for number, each in claims:
                self._settle(first + number, each)
        self._heard[waiting] = len(self.causes)

    def release(self, indices: Array) -> None:
        """Take these images from their causes."""
        self.labels[indices], self.merits[indices] = UNTOUCHED, 0
        self.signs[indices] = self.survey.signs[indices]

    def _settle(self, label: int, claim: Claim | None) -> None:
        if claim is not None:
            merits = merit(self.causes[label].transform, claim.gains)
            better = merits > self.merits[claim.indices] + CLEARLY_BETTER
            won = claim.indices[better]
            self.labels[won], self.merits[won] = label, merits[better]
            self.signs[won] = claim.signs[better]


def _claims(
    transforms: Sequence[Transform], source: Source, chunk: Chunk
) -> list[tuple[int, Claim | None]]:
    claims = []
    for batch in readable(source, chunk):
        judge = Judge(batch.images, batch.lossy)
        claims += [(n, claim(each, judge, batch.indices)) for n, each in enumerate(transforms)]
    return claims
