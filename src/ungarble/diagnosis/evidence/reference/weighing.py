"""Which of several symmetries makes a group most like the clean images, and how surely?

Features are taken as Gaussian, with one covariance that no symmetry changes. The evidence between
two symmetries is then a linear score. Its mean is tested against the sampling error of the group
and of the clean images together.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ungarble._core import Array
from ungarble._scipy import special
from ungarble.diagnosis.evidence.reference.features import FEATURES, undoing
from ungarble.diagnosis.thresholds import FALSE_ALARM
from ungarble.transforms import Symmetry

FEWEST_COMPARED = 20  # images on either side of a comparison
MOST_COMPARED = 6000  # clean images that are worth using
NOISE = 2e-5  # the variance of a feature that the clean images never vary


def thinned(rows: Array) -> Array:
    return rows[:: max(-(-len(rows) // MOST_COMPARED), 1)]


@dataclass(frozen=True)
class Weighing:
    """`leads[a, b]` is by how many standard errors symmetry a beats symmetry b."""

    leads: Array
    threshold: float

    def among(self, symmetries: Sequence[int]) -> "Weighing":
        return Weighing(self.leads[np.ix_(symmetries, symmetries)], self.threshold)

    @property
    def best(self) -> int:
        return int(self.leads.min(axis=1).argmax())

    @property
    def standing(self) -> list[int]:
        """The symmetries that the best one does not surely beat, itself among them."""
        return np.flatnonzero(self.leads[self.best] < self.threshold).tolist()


class Standard:
    """Clean images, as a standard to hold groups against under a closed set of symmetries."""

    def __init__(self, clean: Array, symmetries: Sequence[Symmetry]) -> None:
        self.clean = thinned(clean).astype(np.float64)
        self._narrow = self.clean.astype(np.float32)
        self.maps = np.stack([undoing(each) for each in symmetries]).astype(np.float64)
        self.mean = self.clean.mean(axis=0)
        self._scatter = np.cov(self.clean, rowvar=False)
        shrinkage = 0.02 + 0.5 * FEATURES / (FEATURES + len(self.clean))
        shrunk = self._scatter + shrinkage * np.diag(np.diag(self._scatter))
        shared = (self.maps.mT @ shrunk @ self.maps).mean(axis=0)
        self._precision = np.linalg.inv(shared + NOISE * np.eye(FEATURES))
        self._weights = (self.maps @ (self._precision @ self.mean)).T.astype(np.float32)

    def scores(self, features: Array) -> Array:
        """(n, symmetries): each image's log likelihood, up to a constant, with each one undone."""
        return features @ self._weights

    def expected(self, fault: int) -> Array:
        """The evidence for a fault that clean images would give, if they had it.

        Each image's own part in the standard is taken out, or it would vouch for itself.
        """
        change = self._precision - self._precision @ self.maps[fault].T
        clean, count = self._narrow, len(self.clean)
        own = np.einsum("nf,nf->n", clean @ change.astype(np.float32), clean)
        return (self.clean @ (change @ self.mean) * count - own) / (count - 1)

    def weigh(self, features: Array) -> Weighing:
        group = thinned(features).astype(np.float64)
        scores = self.scores(group)
        echoes = self.clean @ self._precision @ (group.mean(axis=0) @ self.maps).T
        variance = sum(
            (each[:, :, None] - each[:, None]).var(axis=0, ddof=1) / len(each)
            for each in (scores, echoes)
        )
        means = scores.mean(axis=0)
        leads = (means[:, None] - means) / np.sqrt(variance + 1e-6)
        freedom = min(len(group), len(self.clean)) - 1
        return Weighing(leads, -float(special.stdtrit(freedom, FALSE_ALARM)))

    def distance(self, features: Array) -> tuple[float, float]:
        """The squared Mahalanobis distance from the clean mean, without the part that sampling
        alone would add, and the standard error of that for a group that is clean."""
        group = thinned(features).astype(np.float64)
        gap = group.mean(axis=0) - self.mean
        chance = self._precision @ self._scatter / len(self.clean)
        own = self._precision @ np.cov(group, rowvar=False) / len(group)
        error = np.sqrt(2 * np.sum(chance * chance.T)) * (1 + len(self.clean) / len(group))
        return float(gap @ self._precision @ gap - np.trace(chance + own)), float(error)
