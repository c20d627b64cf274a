"""Join the groups of a scan and of the tensor checks, and tell which of them fail a `check`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ungarble._core import Array, silent
from ungarble._scipy import special
from ungarble.datasets import BufferSource, Skipped, Source
from ungarble.datasets.items import is_data_set
from ungarble.datasets.samples import Sample, Split
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.candidate import MOSTLY_LOST
from ungarble.diagnosis.decision import MAY_BE_CLEAN, MAY_BE_WRONG, decide
from ungarble.diagnosis.findings.group import Group, list_members
from ungarble.diagnosis.findings.results import ODD, Findings
from ungarble.diagnosis.loaders.examination import Examination, examine_tensors
from ungarble.diagnosis.loaders.scales import IN_BGR
from ungarble.diagnosis.steps.summarise import name_groups
from ungarble.execution.workers import Workers

UNREADABLE = "unreadable"  # the name by which `ignore` takes the images that could not be read
UNEXPLAINED = ("unknown", "unsolved", "noise", "filled-tail")  # padding looks like the last
MOST = 0.8  # of a split. Augmentation turns or recolours three samples in four at the most


@dataclass(frozen=True)
class Outcome:
    """The result of a `check`.

    Attributes:
        findings: In these an image lies in one group at the most.
        groups: Every cause with all of its images, which several causes may share.
        failing, unread: The groups and the unreadable images that make the check fail.
    """

    findings: Findings
    examination: Examination
    groups: Sequence[Group]
    failing: Sequence[Group] = ()
    unread: Sequence[Skipped] = ()

    @property
    def passed(self) -> bool:
        return bool(self.findings.examined) and not (self.failing or self.unread)

    @cached_property
    def _samples(self) -> dict[int, Sample]:
        samples = (sample for split in self.examination.splits for sample in split.samples)
        return {k: each for each in samples for own in each.images.values() for k in own}

    @cached_property
    def sample_count(self) -> int:
        """Count the samples. An image that the tensor checks left out is one by itself."""
        listed = sum(len(split.samples) for split in self.examination.splits)
        return listed + len(self.findings.names) - len(self._samples)

    def name_image(self, index: int) -> str:
        """Name the sample that an image belongs to."""
        return self._samples[index].name if index in self._samples else self.findings.names[index]

    def select_by_sample(self, groups: Iterable[Group]) -> list[int]:
        """Return one image for each sample that lies in any of these groups."""
        firsts: dict[object, int] = {}
        for index in np.unique(list_members(groups)).tolist():
            firsts.setdefault((id(own),) if (own := self._samples.get(index)) else index, index)
        return list(firsts.values())

    def find_split(self, group: Group) -> Split | None:
        """Return the split in which a group starts."""
        first = self._samples.get(int(group.indices[0]))
        splits = self.examination.splits
        return next((each for each in splits if any(x is first for x in each.samples)), None)

    def fills_split(self, group: Group) -> bool:
        """Test whether a group holds so much of its split that the whole loader is at fault."""
        split = self.find_split(group)
        return bool(split and len(self.select_by_sample([group])) >= MOST * len(split.samples))


@dataclass(frozen=True)
class _Examined:
    source: Source
    examined: Array


def judge_findings(
    scanned: Findings, reference: Source | None, ignored: Collection[str], tolerated: float
) -> Outcome:
    """Run the tensor checks on the source of a scan, and decide whether it passes."""
    assert scanned.source
    source = scanned.source
    examination = (
        Examination([]) if isinstance(source, BufferSource) else examine_tensors(source, reference)
    )
    everything = _Examined(source, np.ones(len(scanned.names), bool))
    found = decide(examination.candidates, everything, Workers(silent))
    explained = list_members(found)
    excused = np.union1d(explained, examination.auxiliary)
    own = [each if _has_cause(each) else _remove(each, excused) for each in scanned.groups]
    groups = name_groups([*own, *found])
    outcome = Outcome(_join_findings(scanned, groups, examination), examination, groups)

    counted = [each for each in groups if not _is_ignored(each, ignored)]
    doubtful = [each for each in counted if _may_be_false_alarm(each)]
    chance = special.bdtrc(
        len(outcome.select_by_sample(doubtful)) - 1, outcome.sample_count, thresholds.LOADER_ALARMS
    )
    is_excess = chance < thresholds.LOADER_CHANCE
    failing = [
        each
        for each in counted
        if _has_cause(each) or (is_excess and each in doubtful) or _is_throughout(each, outcome)
    ]
    named = {scanned.names[index] for index in explained.tolist()}
    unread = [each for each in scanned.unread if each.name not in named] + _list_empty(outcome)
    unread *= UNREADABLE not in ignored
    if len(outcome.select_by_sample(failing)) + len(unread) <= tolerated * outcome.sample_count:
        return outcome
    return replace(outcome, failing=failing, unread=unread)


def _list_empty(outcome: Outcome) -> list[Skipped]:
    """List the splits of a dict that gave nothing, as a loader that drops its only batch does."""
    given, found = outcome.findings.arguments.images, outcome.examination.splits
    if not (isinstance(given, Mapping) and all(map(is_data_set, given.values()))):
        return []
    empty = {*map(str, given)} - {each.name for each in found}
    return [Skipped(name, "it gave no samples", True) for name in sorted(empty)]


def _has_cause(group: Group) -> bool:
    """Test whether a group is surely damaged, in a way that has a name."""
    if group.hypothesis:
        return group.caveat in ("", MOSTLY_LOST) or group.scope == "file"
    return group.oddity not in (*ODD, *UNEXPLAINED)


def _may_be_false_alarm(group: Group) -> bool:
    """Test whether a group is of a kind that a few healthy samples fall into, and many do not.

    Turns and false colours are not, since augmentation gives them to many.
    """
    if group.hypothesis:
        return group.caveat in (MAY_BE_CLEAN, MAY_BE_WRONG) and group.scope != "run"
    return group.oddity in UNEXPLAINED


def _is_throughout(group: Group, outcome: Outcome) -> bool:
    """Test whether a whole split is turned or in false colours, and not normalised for that."""
    is_meant = group.fault == "channel-order" and IN_BGR.name in " ".join(outcome.examination.forms)
    is_run = group.hypothesis and group.scope == "run"
    return bool(is_run and outcome.fills_split(group) and not is_meant)


def _is_ignored(group: Group, ignored: Collection[str]) -> bool:
    is_named = group.fault in ignored or group.name in ignored
    return is_named or all(part in ignored for part in group.fault.split("+"))


def _remove(group: Group, indices: Array) -> Group:
    """Take images out of a group, with their rows in each of its tables."""
    kept = ~np.isin(group.indices, indices)
    tables = {name: getattr(group, name) for name in ("indices", "digests", "lossy", "damage")}
    return replace(group, **{name: own[kept] if len(own) else own for name, own in tables.items()})


def _join_findings(scanned: Findings, groups: Sequence[Group], found: Examination) -> Findings:
    """Leave each image in the first of its groups, which is the one with a repair if any is."""
    apart: list[Group] = []
    for group in groups:
        if (rest := _remove(group, list_members(apart))).count:
            apart.append(rest)
    scores, members = np.array(scanned.scores), list_members(apart)
    scores[members] = np.maximum(scores[members], 1.001)
    unchecked = [f"Not checked: {'; '.join(found.unchecked)}."] * bool(found.unchecked)
    return replace(
        scanned,
        groups=tuple(apart),
        scores=scores,
        notes=(*found.forms, *found.notes) or scanned.notes,
        unchecked=(*unchecked, *scanned.unchecked),
    )
