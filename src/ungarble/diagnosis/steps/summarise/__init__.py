"""The last step of a scan: turn causes and scores into groups, each with its verdict."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ungarble._core import Array, expit
from ungarble.datasets import UNTOUCHED
from ungarble.diagnosis.evidence.reference.stretches import Examiner
from ungarble.diagnosis.evidence.reference.weighing import FEWEST_COMPARED
from ungarble.diagnosis.findings.results import Findings, Group
from ungarble.diagnosis.steps.assign import Assignment
from ungarble.diagnosis.steps.score import Scores
from ungarble.diagnosis.steps.summarise.comparisons import compared_groups
from ungarble.diagnosis.steps.summarise.leftovers import (
    excused,
    garbled_groups,
    indexed_group,
    mistagged,
    overlaid_groups,
)
from ungarble.diagnosis.steps.summarise.repairs import repaired_groups
from ungarble.diagnosis.steps.summarise.witnesses import comparable, independent
from ungarble.execution.workers import Workers


@dataclass(frozen=True)
class Summary:
    groups: Sequence[Group]  # as yet without names
    gains: Array  # the bits that its repair saves on each image
    compared: bool  # there were clean images enough to hold others against
    unchecked: tuple[str, ...] = ()


def summarise(
    scores: Scores,
    assignment: Assignment,
    related: Sequence[Array],
    reference: Scores | None,
    workers: Workers,
    seen: Sequence[Group] | None,
) -> Summary:
    """`related` are sets of images that seem to share a fault that was not found.

    `seen` are the groups that the backbone found. With None, nothing is sought that leaves a good
    picture.
    """
    free, apart = (assignment.labels == UNTOUCHED) & (seen is not None), independent(scores)
    pictures = np.flatnonzero(free & comparable(scores, bool(reference)))
    pictures = _without(pictures, seen or ())
    standard = Examiner(reference.features[reference.examined].sample()) if reference else None
    groups = list(compared_groups(scores, pictures, standard, workers))
    pictures = _without(pictures, groups)
    groups += seen or ()
    clean = standard or Examiner(scores.features[pictures].sample())
    groups += repaired_groups(scores, assignment, clean, reference is not None, workers)
    groups += overlaid_groups(scores, pictures[apart[pictures]], workers)
    unexplained = scores.examined.copy()
    for group in groups:
        unexplained[group.indices] = False
    groups += mistagged(scores, unexplained)
    unexplained[list(scores.contradictions)] = False
    groups.append(indexed_group(scores, unexplained, workers))
    unexplained[groups[-1].indices] = False
    unexplained[excused(scores, unexplained, workers)] = False
    groups += garbled_groups(scores, unexplained, related)
    compared = len(clean.clean) >= FEWEST_COMPARED * (1 if reference else 3)
    return Summary(groups, assignment.gains, compared)


def _without(pictures: Array, groups: Iterable[Group]) -> Array:
    return pictures[~np.isin(pictures, np.concatenate([[-1], *(each.indices for each in groups)]))]


def as_findings(scores: Scores, summary: Summary) -> Findings:
    """Without names. A blank image counts as examined if it shares the fault of its volume."""
    names, examined = scores.source.names, scores.examined.copy()
    ranking = expit(scores.odds).round(3)
    for group in summary.groups:
        samples = scores.shapes(group.indices).prod(axis=1)
        ranking[group.indices] = 1.001 + summary.gains[group.indices] / samples
        examined[group.indices] = True
    blank = {names[index] for index in np.flatnonzero(examined & ~scores.examined).tolist()}
    skipped = tuple(each for each in scores.skipped if each.name not in blank)
    groups = tuple(group for group in summary.groups if group.count)
    return Findings(groups, (), ranking, int(examined.sum()), skipped, summary.unchecked)


def named(groups: Iterable[Group]) -> tuple[Group, ...]:
    """Repairs first, then suspected ones, then the rest, each by size. Names count by fault."""

    def place(group: Group) -> tuple[bool, bool, int, int]:
        return group.hypothesis is None, bool(group.caveat), -group.count, int(group.indices[0])

    counts: Counter[str] = Counter()
    result = []
    for group in sorted((group for group in groups if group.count), key=place):
        stem = group.fault.replace("+", "-")
        counts[stem] += 1
        result.append(replace(group, name=f"{stem}-{counts[stem]}"))
    return tuple(result)
