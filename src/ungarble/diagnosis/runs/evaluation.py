"""Test a run against clean images, and weigh the result together with the run's own evidence."""

from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.decision import is_worth_reporting
from ungarble.diagnosis.evidence.reference.appearance import preference
from ungarble.diagnosis.evidence.reference.comparison import FEWEST_TESTED, Comparison
from ungarble.diagnosis.evidence.reference.table import Features
from ungarble.diagnosis.runs.run import Cause, Run, join_indices
from ungarble.transforms import Symmetry

NOT_ALL = "some of these images may be right as they are"
MAJORITY = "only the other images say so, and they may be the wrong ones: pass --reference"
OUTVOTED = "most of the set is like this, so it may be meant: pass --reference"
CLEAN = 0.05  # the probability of the fault under which an image in a run is not reported


def evaluate_run(run: Run, features: Features, comparable: Array, clean: Comparison) -> list[Run]:
    """Split a run into the images that surely have its fault, and those that may have it.

    A run that fails the test is kept as it is if the backbone has named its fault, else dropped.

    Args:
        run: As either source has found it.
        features: Those of all images of the source.
        comparable: Marks the images that may be compared.
        clean: What they are compared with.
    """
    named, eligible = _get_symmetries(run.cause), run.indices[comparable[run.indices]]
    parts = [np.intersect1d(part, eligible) for part in run.core]
    core = join_indices(parts)
    is_testable = len(named) == len(run.cause.faults)
    if not is_testable or not (found := clean.test(features[core].sample(), named)):
        return [run] if run.cause.faults else []
    # The backbone has seen few images of each subfolder, so each must pass the test too.
    large = [part for part in parts if FEWEST_TESTED <= len(part) < len(core)]
    failed = join_indices(x for x in large if not clean.test(features[x].sample(), named))
    whole, membership = join_indices(run.core), run.estimate_members(found.faults)
    is_sure = (membership > thresholds.IN_RUN) & (not found.diluted)
    sure = np.intersect1d(np.setdiff1d(core, failed), whole[is_sure])
    cause = replace(run.cause, faults=found.faults, open=found.open, caveat="")
    if named:
        unsure = [
            Run(np.setdiff1d(run.indices, sure), run.log_odds, replace(cause, caveat=NOT_ALL))
        ]
    else:
        unsure = [
            Run(whole[~is_sure & (membership > CLEAN)], 0, Cause(found.faults, oddity="mixed")),
            Run(np.setdiff1d(run.indices, core), 0, Cause(oddity="undecided")),
        ]
    return [Run(sure, run.log_odds + found.log_ratio, cause), *unsure]


def choose_side(run: Run, rest: Array, features: Features, alone: bool) -> Run:
    """Weigh whether a run is damaged or the rest are, when only their difference is known.

    The majority is no proof, so what pictures in general look like has to agree.

    Args:
        run: It has passed the test against the rest.
        rest: The images in no run.
        features: Those of all images of the source.
        alone: No images differ from the rest in another way.
    """
    faults, count = _get_symmetries(run.cause), len(run.indices)
    leaning = preference(features[run.indices].sample(), faults)
    independent = count / (1 + thresholds.SHARED_APPEARANCE * (count - 1))
    side = independent * leaning + np.log(max(len(rest), 1) / count)
    # Damage takes both: that the difference is real, and that it is on this side.
    own, opposite = (-float(np.logaddexp(-run.log_odds, -each)) for each in (side, -side))
    if leaning < -thresholds.PREFERRED:
        if alone and is_worth_reporting(opposite, np.inf, True):
            inverses = tuple(each.inverse for each in faults)
            return Run(rest, opposite, replace(run.cause, faults=inverses, caveat=OUTVOTED))
    elif 2 * count <= len(rest) and is_worth_reporting(own, np.inf, True):
        caveat = MAJORITY if leaning < thresholds.PREFERRED else ""
        return Run(run.indices, own, replace(run.cause, caveat=caveat))
    return Run(run.indices, own, Cause(run.cause.faults, oddity="disagreement"))


def _get_symmetries(cause: Cause) -> list[Symmetry]:
    return [fault for fault in cause.faults if isinstance(fault, Symmetry)]
