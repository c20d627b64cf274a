"""Measure which of several symmetries makes images most like the clean ones, and how surely.

Features are taken as Gaussian, with one covariance that no symmetry changes. The evidence between
two symmetries is then a linear score. Its mean is tested against the sampling error of the group
and of the clean images together.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ungarble._core import Array
from ungarble._scipy import special
from ungarble.diagnosis.evidence.reference.features import FEATURES, undoing
from ungarble.diagnosis.thresholds import DILUTED, FALSE_ALARM, TAIL_FREEDOM
from ungarble.transforms import Symmetry

FEWEST_COMPARED = 20  # images on either side of a comparison
MOST_COMPARED = 6000  # clean images that are worth using
NOISE = 2e-5  # the variance of a feature that the clean images never vary


def thin(rows: Array) -> Array:
    """Return evenly spaced rows, at most MOST_COMPARED of them."""
    return rows[:: max(-(-len(rows) // MOST_COMPARED), 1)]


@dataclass(frozen=True)
class Ranking:
    """Pairwise tests between symmetries.

    Attributes:
        leads: `leads[a, b]` is by how many standard errors symmetry a beats symmetry b.
        threshold: The lead that is significant.
    """

    leads: Array
    threshold: float

    def restrict(self, places: Sequence[int]) -> "Ranking":
        """Return the ranking of these symmetries alone."""
        return Ranking(self.leads[np.ix_(places, places)], self.threshold)

    @property
    def best(self) -> int:
        """Return the place of the symmetry whose worst lead is greatest."""
        return int(self.leads.min(axis=1).argmax())

    @property
    def unbeaten(self) -> list[int]:
        """List the symmetries that the best one does not surely beat, itself among them."""
        return np.flatnonzero(self.leads[self.best] < self.threshold).tolist()


class GaussianModel:
    """The features of clean images, under a closed set of symmetries whose first is none."""

    def __init__(self, clean: Array, symmetries: Sequence[Symmetry]) -> None:
        self.symmetries = symmetries
        self._clean = thin(clean).astype(np.float64)
        self._maps = np.stack([undoing(each) for each in symmetries]).astype(np.float64)
        self._mean = self._clean.mean(axis=0)
        self._scatter = np.cov(self._clean, rowvar=False)
        shrinkage = 0.02 + 0.5 * FEATURES / (FEATURES + len(self._clean))
        shrunk = self._scatter + shrinkage * np.diag(np.diag(self._scatter))
        shared = (self._maps.mT @ shrunk @ self._maps).mean(axis=0)
        self._precision = np.linalg.inv(shared + NOISE * np.eye(FEATURES))
        weights = (self._maps @ (self._precision @ self._mean)).T
        self._weights = (weights - weights[:, :1]).astype(np.float32)

    def choose(self, features: Array) -> Symmetry:
        """Return the symmetry that suits the features of one image best."""
        return self.symmetries[int((features @ self._weights).argmax())]

    def measure_each(self, features: Array) -> Array:
        """Return each image's squared Mahalanobis distance from the clean mean."""
        gaps = features - self._mean
        return ((gaps @ self._precision) * gaps).sum(axis=-1)

    def weigh_images(self, features: Array) -> Array:
        """Return the (images, symmetries) log-likelihood ratios of each fault against none.

        A score is taken to follow Student's t, around its usual value if the image has the fault
        and around the opposite if not. So an image that is like neither says little.
        """
        scores, (usual, spread) = features @ self._weights, self._calibration
        ratios = (spread + (scores + usual) ** 2) / (spread + (scores - usual) ** 2)
        return (TAIL_FREEDOM + 1) / 2 * np.log(ratios)

    def is_diluted(self, features: Array, fault: Symmetry) -> bool:
        """Test whether a group's scores are surely lower than if all its images had this fault."""
        place = self.symmetries.index(fault)
        scores, usual = features @ self._weights[:, place], self._calibration[0, place]
        return bool(scores.mean() < DILUTED * usual - 3 * scores.std() / np.sqrt(len(scores)))

    @cached_property
    def _calibration(self) -> Array:
        """Return the mean and the scaled variance of the clean images' scores, given each fault.

        Each image's own part in the mean is taken out, or it would vouch for itself.
        """
        clean, count = self._clean.astype(np.float32), len(self._clean)
        moments = [(0.0, 1.0)]
        for matrix in self._maps[1:]:
            change = self._precision - self._precision @ matrix.T
            own = np.einsum("nf,nf->n", clean @ change.astype(np.float32), clean)
            scores = (self._clean @ (change @ self._mean) * count - own) / (count - 1)
            mean = max(scores.mean(), 0)
            # Gaussian features would give a variance of twice the mean. Less is chance.
            moments.append((mean, TAIL_FREEDOM * max(scores.var(), 2 * mean, 1e-6)))
        return np.array(moments, np.float32).T

    def rank(self, features: Array) -> Ranking:
        """Test each symmetry against each other one, for a group that shares one."""
        group = thin(features).astype(np.float64)
        scores = group @ self._weights
        echoes = self._clean @ self._precision @ (group.mean(axis=0) @ self._maps).T
        variance = sum(
            (each[:, :, None] - each[:, None]).var(axis=0, ddof=1) / len(each)
            for each in (scores, echoes)
        )
        means = scores.mean(axis=0)
        leads = (means[:, None] - means) / np.sqrt(variance + 1e-6)
        freedom = min(len(group), len(self._clean)) - 1
        return Ranking(leads, -float(special.stdtrit(freedom, FALSE_ALARM)))

    def measure_distance(self, features: Array) -> tuple[float, float]:
        """Return a group's squared Mahalanobis distance from the clean mean, and its error.

        The part that sampling alone would add is left out. The error is that of a clean group.
        """
        group = thin(features).astype(np.float64)
        gap = group.mean(axis=0) - self._mean
        chance = self._precision @ self._scatter / len(self._clean)
        own = self._precision @ np.cov(group, rowvar=False) / len(group)
        error = np.sqrt(2 * np.sum(chance * chance.T)) * (1 + len(self._clean) / len(group))
        return float(gap @ self._precision @ gap - np.trace(chance + own)), float(error)
