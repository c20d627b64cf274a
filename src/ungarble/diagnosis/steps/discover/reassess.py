"""Assess again a cause that was found from an image or two, and proved to have many more.

The first assessment saw too few to be sure, and would leave a plain fault merely `suspected`.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from ungarble._core import Array
from ungarble.datasets import UNTOUCHED
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.steps.assign import Assignment
from ungarble.diagnosis.steps.discover.queries import PEER_SAMPLES, PEERS, search_query
from ungarble.diagnosis.steps.score import Scores
from ungarble.execution.workers import Workers

FEW = 3  # images that a cause was assessed on
OUTGROWN = 8  # members for each of those


def reassess_causes(
    scores: Scores, assignment: Assignment, new: int, workers: Workers
) -> Assignment:
    """Search the members of the last `new` causes, and keep a result that has the same repair."""
    causes, samples = list(assignment.causes), {}
    free = np.flatnonzero((assignment.labels == UNTOUCHED) & (scores.log_odds > thresholds.GROUPED))
    for label, cause in [*enumerate(causes)][-new:]:
        assessed = len(cause.assessment.members)
        few = assessed <= FEW and cause.hypothesis.faults[0].works_on == "image"
        if few and len(members := assignment.members(label)) >= OUTGROWN * assessed:
            samples[label] = _draw_sample(scores, members, free)
    step = partial(search_query, (), ())
    results = workers.map_here(step, scores.source, [*samples.values()])
    for label, (found, _) in zip(samples, results, strict=True):
        if found and found.cause.hypothesis.transform == causes[label].hypothesis.transform:
            causes[label] = found.cause
    return replace(assignment, causes=tuple(causes))


def _draw_sample(scores: Scores, members: Array, others: Array) -> Array:
    """Draw some members, and then as many suspects that are none, as a query's peers would be."""
    members, others = (x[np.argsort(-scores.log_odds[x], kind="stable")] for x in (members, others))
    some = members[:: -(-2 * len(members) // PEERS)]
    sample = np.concatenate([some, others[: len(some)]])
    return sample[: np.searchsorted(scores.shapes(sample).prod(axis=1).cumsum(), PEER_SAMPLES) + 1]
