"""Search the suspects of one shape together, for the faults that only a group can reveal."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ungarble._core import Array, Progress
from ungarble.datasets import UNTOUCHED
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.evidence.extractor import Extractor
from ungarble.diagnosis.hypothesis import Fault, Method, Suspects
from ungarble.diagnosis.registry import registered
from ungarble.diagnosis.search.choice import Cause, choose
from ungarble.diagnosis.search.gains import collect_proposals
from ungarble.diagnosis.steps.assign import Assignment, Found, fit
from ungarble.diagnosis.steps.discover.queries import PEERS, is_new
from ungarble.diagnosis.steps.score import Scores
from ungarble.execution.workers import gather

FEWEST_IN_GROUP = 8
ENOUGH_IN_GROUP, MOST_IN_GROUP, GROUP_SAMPLES = 300, 4000, 64_000_000
SMALL_PIXELS = 96 * 96
TEMPLATE_PIXELS = 128 * 128  # of the largest clean images that are worth fetching for a group


@dataclass(frozen=True)
class GroupSearch:
    """What the search of groups found, and what it tried in vain."""

    found: tuple[Found, ...] = ()
    tried: frozenset[bytes] = frozenset()
    related: tuple[Array, ...] = ()  # sets of images that seem to share a fault that was not found


def search_groups(
    scores: Scores,
    assignment: Assignment,
    earlier: GroupSearch,
    reference: Scores | None,
    method: Method,
    progress: Progress,
) -> GroupSearch:
    """Peel causes off the suspects of each shape, but for those that are surely explained."""
    suspects, reserve = _mark_suspects(scores, assignment)
    clean = reference or scores
    sound = clean.log_odds < thresholds.GROUPED
    sound &= clean.examined & (reference is not None or assignment.labels == UNTOUCHED)
    found, tried, related = list[Found](), set(earlier.tried), list(earlier.related)
    for members in scores.by_kind(np.flatnonzero(suspects), 2):
        indices, images = _sample_with_reserve(scores, members, reserve)
        sampled = Suspects([*images], method, partial(_fetch_clean, clean, sound, images.shape[1:]))
        for fault in registered("group"):
            left = suspects[indices]
            subsets = fault.subsets(images[: left.sum()])
            for rows in _list_unclaimed([*subsets, np.arange(len(images))], left):
                progress("Recovering permutations", int((~left).sum()), len(left))
                if (key := indices[rows].tobytes()) in tried:
                    continue
                tried.add(key)
                if solved := _solve(fault, images, rows, sampled):
                    cause, assessed, claimed = solved
                    left[claimed] = False
                    if is_new(
                        cause, assignment.causes, extractors := [Extractor(images[assessed])]
                    ):
                        found.append(Found.among(cause, indices[assessed], extractors))
            related += [indices[rows[left[rows]]] for rows in subsets]
            progress("Recovering permutations", len(left), len(left))
    return GroupSearch(tuple(found), frozenset(tried), tuple(related))


def _mark_suspects(scores: Scores, assignment: Assignment) -> tuple[Array, Array]:
    """Mark the suspects, and a reserve of images that start no search but may help to finish one.

    A large image shows any other fault by itself, so only those like noise are worth the cost.
    """
    settled = [
        label
        for label, cause in enumerate(assignment.causes)
        if cause.is_sure or cause.hypothesis.faults[0].works_on == "group"
    ]
    small = scores.shaped(lambda shapes: shapes[:, :2].prod(axis=1) <= SMALL_PIXELS)
    suspects = (scores.log_odds > thresholds.GROUPED) & ~np.isin(assignment.labels, settled)
    suspects &= small | (scores.rows["disorder"] > thresholds.NOISE)
    faint = (scores.log_odds > thresholds.TRIED) & (assignment.labels == UNTOUCHED)
    return suspects, small & faint & ~suspects


def _sample_with_reserve(scores: Scores, members: Array, reserve: Array) -> tuple[Array, Array]:
    """Read a sample of the members. If they are few, some of the reserve follow them."""
    indices, images = sample(scores, members)
    alike = np.flatnonzero(reserve & (scores.kind == scores.kind[members[0]]))
    if not (FEWEST_IN_GROUP <= len(indices) < ENOUGH_IN_GROUP and len(alike)):
        return indices, images
    more_indices, more_images = sample(scores, alike, ENOUGH_IN_GROUP)
    return np.concatenate([indices, more_indices]), np.concatenate([images, more_images])


def _list_unclaimed(subsets: list[Array], left: Array) -> Iterator[Array]:
    """Yield what is left of each subset by the time that its turn comes, if that is enough."""
    return (rows[left[rows]] for rows in subsets if left[rows].sum() >= FEWEST_IN_GROUP)


def _solve(
    fault: Fault, images: Array, rows: Array, sampled: Suspects
) -> tuple[Cause, Array, Array] | None:
    """Fit a cause to some rows, and again to those that it claims, if they are others.

    Returns the cause, the rows that were assessed, and the rows that it claims.
    """
    solved = None
    for _ in range(3):
        extractor = Extractor(images[assessed := rows[:: -(-len(rows) // PEERS)]])
        proposals = collect_proposals(
            [fault], replace(sampled, images=list(images[rows])), extractor
        )
        if not (cause := choose(proposals, [extractor])):
            break
        claimed = np.flatnonzero(fit(cause, Extractor(images)).log_odds > thresholds.FITS)
        solved, same = (cause, assessed, claimed), len(np.intersect1d(rows, claimed))
        if not proposals[0].doubt or same > 0.9 * max(len(rows), len(claimed)):
            break
        if len(rows := claimed) < FEWEST_IN_GROUP:
            break
    return solved


def sample(scores: Scores, indices: Array, most: int = MOST_IN_GROUP) -> tuple[Array, Array]:
    """Read as many images of one shape as a sample may hold. Return indices and images."""
    fitting = max(GROUP_SAMPLES // int(scores.shapes(indices[0]).prod()), FEWEST_IN_GROUP)
    read = gather(
        scores.source, np.random.default_rng(0).permutation(indices)[: min(most, fitting)]
    )
    return np.concatenate([b.indices for b in read]), np.concatenate([b.images for b in read])


def _fetch_clean(clean: Scores, sound: Array, shape: tuple[int, ...]) -> Array | None:
    """Read clean images of this shape, if there are enough."""
    fitting = np.flatnonzero(sound & clean.shaped(lambda shapes: (shapes == shape).all(axis=1)))
    if len(fitting) < 4 * FEWEST_IN_GROUP or math.prod(shape[:2]) > TEMPLATE_PIXELS:
        return None
    return sample(clean, fitting)[1]
