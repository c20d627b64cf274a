"""Groups that need no search: images whose values give their fault away."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ungarble._core import Array, expit
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.evidence.decision import rarity
from ungarble.diagnosis.evidence.reference.appearance import preference
from ungarble.diagnosis.evidence.reference.weighing import FEWEST_COMPARED
from ungarble.diagnosis.faults import scaling
from ungarble.diagnosis.findings.results import Group
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.diagnosis.steps.score import Scores
from ungarble.diagnosis.steps.summarise.review import review
from ungarble.execution.workers import Workers
from ungarble.transforms import Negative, Rescaled, Transform

MARKS = (scaling.RESCALED, scaling.AT_BOTH_ENDS)
BOTH_ENDS = 3.0  # added to the odds, since a white that overflowed leaves black at 0
SURE = 0.999  # of a signature that chance does not give
WITNESSES = 6  # on each side, of an image that has no zeros to tell by
PLAINLY = 0.75  # the odds of a negative, which few clean photographs exceed
LOOKS = 2.4  # from those odds to a likelihood ratio: they lie near 2 or -2, and spread by 1.3
FAINTLY = 3.0  # the same ratio, for a few zeros among whites
ALL_ALIKE = 10  # how much likelier it is that a fault struck all of a set than a part
NO_ZEROS = "they lie among such images, but have no zeros that would show it"
SHOWN_SO = "tensors are also saved like this on purpose, to be looked at"
OR_OVERFLOWED = "they may instead be pictures whose white overflowed to 0"


def by_signature(scores: Scores, workers: Workers, referenced: bool) -> list[Group]:
    """A whole set that may be rescaled is better compared with a reference, if there is one."""

    def group(members: Array, transform: Transform, caveat: str, confidence: float) -> Group:
        seen = review(workers, scores.source, members, None)
        return replace(seen.group(members, Hypothesis(transform), caveat), confidence=confidence)

    def bearing(*signatures: int) -> Array:
        return np.flatnonzero(scores.examined & np.isin(scores.rows["signature"], signatures))

    rounded = bearing(scaling.ROUNDED)
    groups = [Group("", rounded, None, "rounded", scaling.ROUNDED_REMARK, confidence=SURE)]
    for number, standard in enumerate(scaling.STANDARDS):
        if len(members := bearing(scaling.STANDARDISED + number)):
            groups.append(group(members, standard, SHOWN_SO, SURE))
    whole = not len(bearing(scaling.TRUE_ZEROS)) and scores.examined.sum() >= FEWEST_COMPARED
    marked = bearing(*MARKS)[: 0 if referenced and whole else None]
    # Those marks lie in the neighbours of zeros, which a shuffled picture has by chance.
    marked = marked[scores.rows["disorder"][marked] < thresholds.NOISE]
    for members, caveat, confidence in _rescaled(scores, marked):
        groups.append(group(members, Rescaled(), caveat, confidence))
    return groups


def _looks(scores: Scores, indices: Array) -> Array:
    """The odds that each is a negative."""
    rows = (row for block in scores.features[indices].blocks() for row in block)
    return np.array([preference(row[None], [Negative()]) for row in rows])


def _rescaled(scores: Scores, marked: Array) -> Iterator[tuple[Array, str, float]]:
    """Their zeros show that something wrapped round, and their looks that they are negatives."""
    if not len(marked):
        return
    looks = _looks(scores, marked[:: len(marked) // 200 + 1]).mean()
    looks += BOTH_ENDS * np.mean(scores.rows["signature"][marked] == scaling.AT_BOTH_ENDS)
    odds = looks * np.sqrt(min(len(marked), 16)) + rarity(len(marked) / scores.examined.sum())
    if odds > 2 * PLAINLY:
        sure, unsure = _fellows(scores, len(marked))
        yield np.union1d(marked, sure), "", float(expit(thresholds.APPLIED + odds))
        yield from [(unsure, NO_ZEROS, 0.5)] * bool(len(unsure))
    elif looks > PLAINLY or odds > thresholds.PREFERRED:
        yield marked, OR_OVERFLOWED, float(expit(looks))


def _fellows(scores: Scores, marked: int) -> tuple[Array, Array]:
    """Of the images with too few zeros to tell by, those that are rescaled too, and that may be.

    One without any must lie among rescaled ones, with no clean image near.
    """
    of_bytes = np.array([dtype == "uint8" and shape[2] in (1, 3) for shape, dtype in scores.kinds])
    signature = np.where(scores.examined & of_bytes[scores.kind], scores.rows["signature"], -1.0)
    told = np.flatnonzero(np.isin(signature, (*MARKS, scaling.TRUE_ZEROS)))
    untold = np.flatnonzero(np.isin(signature, (scaling.NONE, scaling.FAINT)))
    clean = np.cumsum([0, *(signature[told] == scaling.TRUE_ZEROS)])
    places = np.searchsorted(told, untold)
    first, last = (places - WITNESSES).clip(0), (places + WITNESSES).clip(max=len(told))
    among = (clean[first] == clean[last]) & (len(untold) <= 4 * len(told))
    untold, among = (each[among | (signature[untold] == scaling.FAINT)] for each in (untold, among))
    # Most clean photographs have true zeros, so a set without any is likely to be all alike.
    prior = np.where(among, np.log(WITNESSES if clean[-1] else ALL_ALIKE * (marked + 2)), -PLAINLY)
    odds = prior + FAINTLY * (signature[untold] == scaling.FAINT) + LOOKS * _looks(scores, untold)
    sure = odds > thresholds.APPLIED
    return untold[sure], untold[~sure & among & (odds > 0)]
