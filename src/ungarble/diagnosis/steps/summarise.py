"""The last step of a scan: rank the images, and put the groups in order and name them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ungarble._core import Array, counted, expit
from ungarble.diagnosis.findings.group import Group
from ungarble.diagnosis.findings.results import Findings
from ungarble.diagnosis.steps.score import Scores


@dataclass(frozen=True)
class Summary:
    """The searches of one source hand over their groups and gains in this form."""

    groups: Sequence[Group]  # as yet without names
    gains: Array  # the bits that its repair saves on each image
    unchecked: tuple[str, ...] = ()


def summarise(scores: Scores, summary: Summary) -> Findings:
    """Make the findings, as yet without names.

    A blank image counts as examined if it shares the fault of its volume.
    """
    names, examined = scores.source.names, scores.examined.copy()
    ranking = expit(scores.log_odds).round(3)
    for group in summary.groups:
        samples = scores.shapes(group.indices).prod(axis=1)
        ranking[group.indices] = 1.001 + summary.gains[group.indices] / samples
        examined[group.indices] = True
    blank = {names[index] for index in np.flatnonzero(examined & ~scores.examined).tolist()}
    skipped = tuple(each for each in scores.skipped if each.name not in blank)
    groups = tuple(group for group in summary.groups if group.count)
    findings = Findings(groups, (), ranking, int(examined.sum()), skipped, summary.unchecked)
    return replace(findings, notes=tuple(_note_duplicates(scores)))


def _note_duplicates(scores: Scores) -> Iterator[str]:
    """Mention the pictures that have the very features of another. Masks often do, by chance."""
    indices = np.flatnonzero(scores.examined & ~scores.rows["flat"])
    fingerprints = scores.rows["fingerprint"][indices] + scores.kind[indices].astype(np.uint64)
    _, firsts, places = np.unique(fingerprints, return_index=True, return_inverse=True)
    originals = indices[firsts[places]]
    if len(copies := np.flatnonzero(originals != indices)):
        first, copy = (scores.source.names[each[copies[0]]] for each in (originals, indices))
        count = counted(len(copies), "image")
        yield f"{count} seemed to duplicate another, as {copy} does {first}."


def name_groups(groups: Iterable[Group]) -> tuple[Group, ...]:
    """Sort applied repairs before suspected ones and the rest, each by size, and number them."""

    def rank(group: Group) -> tuple[bool, bool, int, int]:
        return group.hypothesis is None, bool(group.caveat), -group.count, int(group.indices[0])

    counts: Counter[str] = Counter()
    result = []
    for group in sorted((group for group in groups if group.count), key=rank):
        stem = group.fault.replace("+", "-")
        counts[stem] += 1
        result.append(replace(group, name=f"{stem}-{counts[stem]}"))
    return tuple(result)
