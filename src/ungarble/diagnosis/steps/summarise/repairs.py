"""A group for each cause that the search found."""

from collections.abc import Iterator
from dataclasses import replace

from ungarble._core import expit
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.evidence.decision import rarity
from ungarble.diagnosis.evidence.reference.appearance import preference
from ungarble.diagnosis.evidence.reference.orientation import orient
from ungarble.diagnosis.evidence.reference.stretches import Examiner
from ungarble.diagnosis.faults import symmetries
from ungarble.diagnosis.findings.results import Group
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.diagnosis.steps.assign import Assignment
from ungarble.diagnosis.steps.score import Scores
from ungarble.diagnosis.steps.summarise.review import Review, review
from ungarble.execution.workers import Workers

TAGGED = "a medical file is not changed on a guess, nor against the pixel format that it states"
MAY_BE_CLEAN = "clean images can look like this too"


def repaired_groups(
    scores: Scores, assignment: Assignment, clean: Examiner, referenced: bool, workers: Workers
) -> Iterator[Group]:
    """Each is turned and coloured like the clean images, which `referenced` says the user gave."""
    for label, cause in enumerate(assignment.causes):
        if not len(members := assignment.members(label)):
            continue
        odds = cause.decision.damaged + rarity(len(members) / scores.examined.sum())
        lossy = cause.hypothesis.transform.loss
        needed = thresholds.APPLIED_WITH_LOSS if lossy else thresholds.APPLIED
        if odds < cause.hypothesis.least_odds:
            continue
        seen = review(workers, scores.source, members, cause.hypothesis.transform)
        bold = cause.hypothesis.faults[0].rereads or cause.hypothesis.doubt
        stated = TAGGED * bool(seen.tags and bold)
        caveat = cause.hypothesis.caveat or stated or MAY_BE_CLEAN * (odds < needed)
        group = seen.group(members, _oriented(cause.hypothesis, seen, clean, referenced), caveat)
        yield replace(group, confidence=float(expit(odds)), evidence=cause.decision.evidence)


def _oriented(
    hypothesis: Hypothesis, seen: Review, clean: Examiner, referenced: bool
) -> Hypothesis:
    hypothesis, features = orient(hypothesis, seen.features, clean.clean)
    if not (contrast := clean.examine(features)) or contrast.mixed:
        return hypothesis
    if not referenced and preference(features, contrast.faults) < thresholds.PREFERRED:
        return hypothesis
    for fault in contrast.faults:
        hypothesis = hypothesis.turned(symmetries.fitted(fault, seen.extremes).inverse)
    return replace(hypothesis, open=tuple(dict.fromkeys(contrast.open + hypothesis.open)))
