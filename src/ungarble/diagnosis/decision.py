"""The decision: the only code that turns evidence into a verdict and a confidence.

Searches and comparisons hand in a `Candidate` with log-odds. The decision drops it, reports it as
`suspected`, or lets its repair be applied, by the same thresholds whoever proposed it. It records
this as the group's `caveat` and its hypothesis's `doubt`, and `Group.verdict` gives those a name.
"""

import json
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Protocol

import numpy as np

from ungarble._core import Array, expit
from ungarble.datasets import Source
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.candidate import Candidate, Scope
from ungarble.diagnosis.faults.tags import contradicted
from ungarble.diagnosis.findings.group import Group
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.diagnosis.inspection import Inspection, inspect_images
from ungarble.execution.workers import Workers
from ungarble.transforms.raw import raw_step

MAY_BE_CLEAN = "clean images can look like this too"
MAY_BE_WRONG = "the images are damaged, but this repair may well be wrong"
TAGGED = "a medical file is not changed on a guess, nor against the pixel format that it states"
OTHER_FORM = "the array may hold its images otherwise: pass {} if it does, or --shape if not"
TOO_SLIGHT = "the evidence is too slight to be sure of every sample"


class Searched(Protocol):
    """The set in which candidates were looked for: a scan's `Scores`, or raw buffers."""

    @property
    def source(self) -> Source: ...

    @property
    def examined(self) -> Array:
        """Mark the images that could be judged."""


def decide(candidates: Iterable[Candidate], scores: Searched, workers: Workers) -> list[Group]:
    """Return a group, as yet without a name, for each candidate that is worth reporting.

    Args:
        candidates: Explanations of different images.
        scores: The set in which the candidates were looked for.
        workers: They read the members of each repair once more.
    """
    groups = []
    for candidate in (each for each in candidates if len(each.indices)):
        log_odds = candidate.damaged
        if candidate.scope == "repair":
            log_odds += estimate_prior(len(candidate.indices) / scores.examined.sum())
        confidence = calibrate(candidate.scope, log_odds)
        group = Group("", candidate.indices, None, candidate.oddity, candidate.remark, confidence)
        group = replace(group, scope=candidate.scope, log_odds=log_odds)
        if (hypothesis := candidate.hypothesis) is None:
            damage = group.damage if candidate.damage is None else candidate.damage
            groups.append(replace(group, damage=damage, fix=candidate.fix))
        elif candidate.scope == "file":  # its patches know their files, which may not decode
            caveat = candidate.caveat or (MAY_BE_CLEAN if log_odds < thresholds.APPLIED else "")
            digests, lossy = (np.zeros(group.count, kind) for kind in (np.uint64, bool))
            group = replace(group, digests=digests, lossy=lossy)
            groups.append(replace(group, hypothesis=hypothesis, caveat=caveat))
        elif is_worth_reporting(log_odds, candidate.repairs, bool(candidate.caveat)):
            inspection = inspect_images(scores.source, candidate.indices, workers)
            groups.append(_add_repair(group, candidate, hypothesis, log_odds, inspection))
    return groups


def is_worth_reporting(damaged: float, repairs: float, has_caveat: bool) -> bool:
    """Test whether a repair with these log-odds is offered to the user at all."""
    least = thresholds.LOOK_ALIKE if has_caveat else thresholds.SUSPECTED
    return damaged >= least and repairs >= thresholds.REPAIRS


def is_worth_applying(damaged: float, repairs: float) -> bool:
    """Test whether a repair that loses nothing would be applied, with these log-odds."""
    return damaged >= thresholds.APPLIED and repairs >= thresholds.SURELY_REPAIRS


def estimate_prior(share: float) -> float:
    """Return the prior log-odds of damage for images that are this share of their set."""
    return thresholds.RARITY * float(np.log(max(share, thresholds.RAREST)))


def calibrate(scope: Scope | None, log_odds: float) -> float | None:
    """Return the share of such groups that were damaged in calibration, if any were measured."""
    if scope not in (lines := load_calibration()):
        return None
    return float(expit(lines[scope]["slope"] * log_odds + lines[scope]["intercept"]))


@cache
def load_calibration() -> dict[Scope | None, dict[str, float]]:
    """Read the line that `python -m training calibration` fitted to the log-odds of each scope."""
    return json.loads(files("ungarble.models").joinpath("calibration.json").read_bytes())["scopes"]


def _add_repair(
    group: Group, candidate: Candidate, hypothesis: Hypothesis, log_odds: float, found: Inspection
) -> Group:
    """Give a group its repair, with the doubt and the caveat from which its verdict follows."""
    if candidate.exact < thresholds.EXACT and not hypothesis.doubt:
        hypothesis = replace(hypothesis, doubt=_word_doubt(hypothesis, candidate.rivals))
    whole_array = candidate.scope == "axes"  # its code takes the array, and not one stored image
    false_tag = contradicted(hypothesis.transform, found.tags) if found.tags else ""
    return replace(
        group,
        hypothesis=hypothesis,
        rivals=candidate.rivals,
        caveat=_find_caveat(candidate, hypothesis, log_odds, found),
        remark=candidate.remark or false_tag,
        evidence=candidate.evidence,
        form=None if whole_array else found.form,
        digests=found.digests,
        lossy=found.lossy,
        channels=0 if whole_array else found.channels,
    )


def _word_doubt(hypothesis: Hypothesis, rivals: tuple[Hypothesis, ...]) -> str:
    if not rivals:
        return TOO_SLIGHT
    if (words := rivals[0].transform.describe()) == hypothesis.transform.describe():
        return "another order fits nearly as well"
    return f"it fits nearly as well that {words}"


def _find_caveat(
    candidate: Candidate, hypothesis: Hypothesis, log_odds: float, found: Inspection
) -> str:
    """Return the reason why a repair must wait for the user, or "" if it is applied."""
    if found.form.rival:
        return OTHER_FORM.format(found.form.rival)
    if candidate.caveat:
        return candidate.caveat
    rereads = any(fault.rereads for fault in hypothesis.faults)
    guess = rereads or hypothesis.doubt or hypothesis.open
    if found.tags and candidate.scope == "repair" and guess:
        return TAGGED
    needed = thresholds.APPLIED_WITH_LOSS if hypothesis.transform.loss else thresholds.APPLIED
    if log_odds < needed:
        return MAY_BE_CLEAN
    needed = (
        thresholds.SURELY_READS if raw_step(hypothesis.transform) else thresholds.SURELY_REPAIRS
    )
    return MAY_BE_WRONG if candidate.repairs < needed else ""
