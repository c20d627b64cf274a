"""Second thoughts about each cause, once all of its images are known."""

from dataclasses import replace
from functools import partial

import numpy as np

from ungarble._core import Array
from ungarble.datasets import Source, chunked, readable
from ungarble.diagnosis.casework import Casework
from ungarble.diagnosis.families import FAMILIES
from ungarble.diagnosis.judge import Judge, merit
from ungarble.diagnosis.leads import FINALISTS, find_leads
from ungarble.diagnosis.proof import Proof
from ungarble.diagnosis.workers import Chunk, gather
from ungarble.transforms import Transform

SAMPLE, SAMPLE_SAMPLES = 64, 500_000  # of a cause's images
FEWEST = 8  # in such a sample, or it knows no more than the cause's first image did
SEEDS = 3
CLEARLY = 1.05  # times the bits
DWARFED = 10  # times as many images
PART = 0.4  # of a cause's gain, that a near miss of it has
RARE = 500  # images of the set for each of a group's
FEEBLE = 0.15  # of what the typical image of such a group gains
STRAYS = "the repair of a rare group fits these too, but no better than chance could in so many"


def refit(case: Casework) -> None:
    """Replace each cause that is a near miss: a small image can put a seam one row off."""
    for label, cause in enumerate(case.causes.copy()):
        if cause.transform.kind == "permutation":
            continue
        judges = _sample(case, label)
        images = [Judge(image[None], each.lossy) for each in judges for image in each.images]
        if len(images) < FEWEST:
            continue
        leads = (find_leads(seed, FAMILIES)[:FINALISTS] for seed in images[:SEEDS])
        rivals = {each.transform: each for some in leads for _, each in some}
        gains = {transform: _gain(judges, transform, Proof.JOIN) for transform in rivals}
        best = max(gains, key=gains.__getitem__, default=None)
        if best and gains[best] > CLEARLY * _gain(judges, cause.transform, Proof.JOIN):
            case.release(case.members(label))
            case.causes.append(rivals[best])


def doubt_splinters(case: Casework) -> None:
    """A few images of a large group may favour a near miss of its cause. That is no certainty."""
    counts = np.bincount(case.labels + 1, minlength=len(case.causes) + 1)[1:]
    for label, cause in enumerate(case.causes):
        larger = np.flatnonzero(counts > DWARFED * counts[label])
        if counts[label] and len(larger) and not cause.doubt:
            judges = _sample(case, label)
            enough = PART * _gain(judges, cause.transform, Proof.LEAD)
            for rival in (case.causes[k].transform for k in larger):
                if _gain(judges, rival, Proof.LEAD) > enough:
                    doubt = f"it may also be that {rival.describe()}, as in a far larger group"
                    case.causes[label] = replace(cause, doubt=doubt)


def release_strays(case: Casework) -> Array:
    """Hold the images of rare causes to a stricter proof, and return those that fail it."""
    strays = [np.zeros(0, int)]
    for label, cause in enumerate(case.causes):
        if 0 < len(members := case.members(label)) * RARE < len(case.labels):
            step, chunks = partial(_strays, cause.transform), chunked(case.source, members)
            saved = case.savings(members)
            strays.append(members[saved < FEEBLE * np.median(saved)])
            strays += case.workers.map(step, case.source, chunks, "Reviewing")
    case.release(released := np.unique(np.concatenate(strays)))
    return released


def _strays(transform: Transform, source: Source, chunk: Chunk) -> Array:
    failed = [
        batch.indices[Judge(batch.images, batch.lossy).gains(transform, Proof.STRAY) == 0]
        for batch in readable(source, chunk)
    ]
    return np.concatenate([np.zeros(0, int), *failed])


def _sample(case: Casework, label: int) -> list[Judge]:
    members = np.random.default_rng(0).permutation(case.members(label))[:SAMPLE]
    fitting = np.searchsorted(case.survey.shapes(members).prod(axis=1).cumsum(), SAMPLE_SAMPLES)
    return [Judge(each.images, each.lossy) for each in gather(case.source, members[: fitting + 1])]


def _gain(judges: list[Judge], transform: Transform, proof: Proof) -> float:
    return float(sum(merit(transform, judge.gains(transform, proof)).sum() for judge in judges))
