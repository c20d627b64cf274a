"""Turn runs into candidates, each with a repair that suits its images."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.candidate import Candidate
from ungarble.diagnosis.faults import symmetries
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.diagnosis.runs.repaired import describe_repaired
from ungarble.diagnosis.runs.run import Cause, Run, join_indices
from ungarble.diagnosis.steps.score import Scores
from ungarble.execution.workers import Workers, gather
from ungarble.transforms import Turn, chain

CODED, CODED_SAMPLES = 200, 4_000_000  # of a group, to tell rival repairs apart by their code
REMARKS = {
    "undecided": "these lie at the ends of a run that differs, and may or may not belong to it",
    "mixed": (
        "it seems that {}, for many of these images but not for all, and one image cannot tell"
    ),
    "disagreement": (
        "either {}, or else the same is true of all the others: pass clean images as --reference"
    ),
    "exif": "as their EXIF tag displays them, it seems that {}: correct or remove that tag",
}


def merge_runs(runs: Iterable[Run]) -> list[Run]:
    """Join the runs that have one cause. Their log-odds are averaged over their images."""
    alike: dict[Cause, list[Run]] = {}
    for run in runs:
        if len(run.indices):
            alike.setdefault(run.cause, []).append(run)
    merged = []
    for cause, own in alike.items():
        log_odds = np.average([x.log_odds for x in own], weights=[len(x.indices) for x in own])
        merged.append(Run(join_indices(x.indices for x in own), float(log_odds), cause))
    return merged


def make_candidates(run: Run, scores: Scores, workers: Workers) -> Iterator[Candidate]:
    """Yield a candidate for each type of image in a run that needs a repair of its own."""
    if (cause := run.cause).oddity:
        remark = REMARKS[cause.oddity].format(cause.faults and chain(*cause.faults).describe())
        yield Candidate(run.indices, oddity=cause.oddity, remark=remark)
        return
    members, upright = run.indices, scores.rows["upright"][run.indices]
    for turn in (each for each in cause.faults if isinstance(each, Turn)):
        remark = REMARKS["exif"].format(turn.describe())
        yield Candidate(members[~upright], "run", run.log_odds, oddity="exif", remark=remark)
    members = members[symmetries.can_strike(cause.faults, scores.shapes(members)[:, 2], upright)]
    variants = np.array([symmetries.variant(cause.faults, *kind) for kind in scores.kinds])
    rivals = (Hypothesis(chain(*cause.rival), cause.open),) if cause.rival else ()
    for variant in np.unique(variants[scores.kind[members]]):
        own = members[variants[scores.kind[members]] == variant]
        hypothesis = _fit_repair(cause, own, scores, workers)
        yield Candidate(own, "run", run.log_odds, hypothesis, rivals=rivals, caveat=cause.caveat)


def _fit_repair(cause: Cause, members: Array, scores: Scores, workers: Workers) -> Hypothesis:
    some = members[:: len(members) // CODED + 1]
    some = some[: np.searchsorted(scores.shapes(some).prod(axis=1).cumsum(), CODED_SAMPLES) + 1]
    images = [batch.images for batch in gather(scores.source, some)]
    extremes = describe_repaired(workers, scores.source, members, None).extremes
    hypothesis = symmetries.explain(cause.faults, cause.open, extremes, images)
    return replace(hypothesis, doubt="; ".join(filter(None, [hypothesis.doubt, cause.doubt])))
