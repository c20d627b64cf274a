"""Decide again on a cause that was found from a stray image or two, and proved to have many more.

The first decision heard too few to be sure, and would leave a plain fault merely `suspected`.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from ungarble._core import Array
from ungarble.datasets import UNTOUCHED
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.hypothesis import Suspects
from ungarble.diagnosis.steps.assign import Assignment
from ungarble.diagnosis.steps.discover.seeds import PEER_SAMPLES, PEERS, search_seed
from ungarble.diagnosis.steps.score import Scores
from ungarble.execution.workers import Workers

STRAYS = 3  # images
OUTGROWN = 8  # members for each of those


def reheard(
    scores: Scores, assignment: Assignment, new: int, options: Suspects, workers: Workers
) -> Assignment:
    """For the last `new` causes. The decision stands if the search gives the same repair again."""
    causes, hearings = list(assignment.causes), {}
    free = np.flatnonzero((assignment.labels == UNTOUCHED) & (scores.odds > thresholds.GROUPED))
    for label, cause in [*enumerate(causes)][-new:]:
        heard = len(cause.decision.members)
        few = heard <= STRAYS and cause.hypothesis.faults[0].works_on == "image"
        if few and len(members := assignment.members(label)) >= OUTGROWN * heard:
            hearings[label] = _hearing(scores, members, free)
    step = partial(search_seed, (), (), options)
    results = workers.map_here(step, scores.source, [*hearings.values()])
    for label, (found, _) in zip(hearings, results, strict=True):
        if found and found.cause.hypothesis.transform == causes[label].hypothesis.transform:
            causes[label] = found.cause
    return replace(assignment, causes=tuple(causes))


def _hearing(scores: Scores, members: Array, others: Array) -> Array:
    """Some of the members, and then as many suspects that are none, as a seed's peers would be."""
    members, others = (x[np.argsort(-scores.odds[x], kind="stable")] for x in (members, others))
    some = members[:: -(-2 * len(members) // PEERS)]
    heard = np.concatenate([some, others[: len(some)]])
    return heard[: np.searchsorted(scores.shapes(heard).prod(axis=1).cumsum(), PEER_SAMPLES) + 1]
