"""Discover any number of permutations, by peeling them off the suspects one at a time."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ungarble._core import Array
from ungarble.datasets import UNTOUCHED, Source
from ungarble.diagnosis.casework import Casework, Claim, claim
from ungarble.diagnosis.cause import Cause
from ungarble.diagnosis.judge import Judge
from ungarble.diagnosis.scramble.channels import channels_move_together, recover_samples
from ungarble.diagnosis.scramble.grouping import kin
from ungarble.diagnosis.scramble.naming import name_recovery
from ungarble.diagnosis.scramble.recovery import Method, recover
from ungarble.diagnosis.signs import Sign
from ungarble.diagnosis.survey import Survey
from ungarble.diagnosis.workers import gather

FEWEST = 8  # images from which a table has been seen to emerge
MOST_IMAGES, MOST_SAMPLES = 4000, 64_000_000  # in a sample
REPAID = 3  # times its own statement, since a table can be fitted to a little of any noise
NOISY = 0.5  # scrambled images show this sign near 1; all but the roughest photographs under 0.4
ROUGHEST = 100  # images that are tried together even if they are not noisy
PICTURE = 0.4  # below this sign, an image is fit for a template


def sample(source: Source, indices: Array, shape: Sequence[int]) -> tuple[Array, Array]:
    """As many of these images, all of one shape, as a sample may hold; and their indices."""
    read = gather(source, indices[: _capacity(shape)])
    return np.concatenate([b.indices for b in read]), np.concatenate([b.images for b in read])


def _capacity(shape: Sequence[int]) -> int:
    return max(min(MOST_IMAGES, MOST_SAMPLES // math.prod(shape)), FEWEST)


class ScrambleSearch:
    def __init__(self, case: Casework, reference: Survey | None, method: Method) -> None:
        self._case, self._reference = case, reference
        self._method, self._progress = method, case.workers.progress
        self._tried: set[bytes] = set()
        self.unsolved: dict[int, list[Array]] = {}  # for each kind, sets that share an order

    def run(self) -> None:
        """Add to the case every permutation that is found."""
        case = self._case
        noise = case.signs[:, Sign.NOISE]
        for kind, members in case.survey.by_kind(np.flatnonzero(case.survey.examined), 2):
            small = math.prod(case.survey.kinds[kind][0][:2]) <= 96 * 96
            # Known faults can look like noise too, so they claim their images first.
            roughest = members[np.argsort(-noise[members], kind="stable")]
            case.assign(roughest[: (noise[members] > NOISY).sum() + 3 * ROUGHEST * small])
            suspects = members[(case.labels[members] == UNTOUCHED) | (noise[members] > NOISY)]
            suspects = suspects[np.argsort(-noise[suspects], kind="stable")]
            noisy = int((noise[suspects] > NOISY).sum())
            self.unsolved[kind] = []
            if noisy > 1:
                # Spread over the source, in case the sample cannot hold them all.
                self._peel(kind, np.random.default_rng(0).permutation(suspects[:noisy]), True)
            suspects = suspects[(case.labels[suspects] == UNTOUCHED) & (noise[suspects] < 0.9)]
            if small and len(suspects) >= 3 * FEWEST:
                self._peel(kind, suspects[:ROUGHEST], False)

    def _peel(self, kind: int, suspects: Array, noisy: bool) -> None:
        case = self._case
        indices, images = sample(case.source, suspects, case.survey.kinds[kind][0])
        judge, left = Judge(images), np.ones(len(images), bool)
        sets = kin(images) if noisy else []
        for members in self._seeds(sets, left):
            self._progress("Recovering permutations", int((~left).sum()), len(left))
            if (key := indices[members].tobytes()) in self._tried:
                continue
            self._tried.add(key)
            if found := self._solve(kind, judge, members):
                cause, claimed = found
                left[claimed.indices] = False
                case.causes.append(cause)
                case.hear(indices, judge)
        self._progress("Recovering permutations", len(left), len(left))
        self.unsolved[kind] += [indices[each[left[each]]] for each in sets]

    @staticmethod
    def _seeds(sets: list[Array], left: Array) -> Iterator[Array]:
        """Each set of kin, and then all that are left, as far as they are still unclaimed."""
        for members in (*sets, np.arange(len(left))):
            if left[members].sum() >= FEWEST:
                yield members[left[members]]

    def _solve(self, kind: int, judge: Judge, members: Array) -> tuple[Cause, Claim] | None:
        """Recover a table, let it claim its images, and recover it again if those are others."""
        result = None
        for _ in range(3):
            images = _distinct(judge.images[members])
            if len(images) < FEWEST:
                break
            if channels_move_together(images):
                found = recover(images, partial(self._clean, kind), self._method)
            else:
                found = recover_samples(images)
            if found is None:
                break
            cause = name_recovery(found, images.shape[1:])
            claimed = claim(cause.transform, judge, np.arange(len(judge.images)))
            if claimed is None or len(claimed.indices) < FEWEST:
                break
            if claimed.gains.sum() < REPAID * cause.transform.bits:
                break
            result, same = (cause, claimed), len(np.intersect1d(members, claimed.indices))
            if not found.doubtful or same > 0.9 * max(len(members), len(claimed.indices)):
                break
            members = claimed.indices
        return result

    def _clean(self, kind: int) -> Array | None:
        """Clean images of this kind's shape, if there are enough for a template."""
        case, shape = self._case, self._case.survey.kinds[kind][0]
        survey = self._reference or case.survey
        fit = (survey.shapes() == shape).all(axis=1) & (survey.signs[:, Sign.NOISE] < PICTURE)
        if math.prod(shape[:2]) > 128 * 128:
            return None
        clean = np.random.default_rng(0).permutation(np.flatnonzero(fit))
        if not self._reference:
            case.assign(clean := clean[case.unexplained[clean]][: _capacity(shape)])
            clean = clean[case.unexplained[clean]]
        return sample(survey.source, clean, shape)[1] if len(clean) >= 4 * FEWEST else None


def _distinct(images: Array) -> Array:
    """Copies of an image add no evidence, and would only make a guess look surer."""
    return images[list({image.tobytes(): i for i, image in enumerate(images)}.values())]
