"""Fit the odds that an image has a fault which other images have already shown.

Such a repair was not chosen to suit the image, so far less evidence will do than for one that the
search found. The examples are planted faults, each tried on its own images and on many others.
"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from training import decision, planting
from training.made import KINDS
from training.parallel import on_all_cores
from training.sampling import Rng, Sampler
from training.tiny import scaled
from ungarble._core import Array
from ungarble.diagnosis.evidence.assessment import assess_images
from ungarble.diagnosis.evidence.extractor import Extractor
from ungarble.diagnosis.evidence.record import FIELDS
from ungarble.diagnosis.faults import permutation
from ungarble.diagnosis.hypothesis import Hypothesis

DRAWS_IN_JOB = 50
SECTIONS = ("photographs",) * 4 + ("packages",) * 3 + ("made",) * 4 + ("arrays",)
OWN, CLEAN, OTHER = range(3)  # what the images of a trial have: its fault, none, or another


@dataclass(frozen=True)
class Trial:
    """One repair on some images. Only those that it saves bits on have a row of evidence."""

    source: str
    state: int
    count: int
    evidence: Array


def make_trials(sampler: Sampler, count: int, seed: int) -> list[Trial]:
    """The trials of `count` planted faults."""
    seeds = [(seed, k) for k in range(count // scaled(DRAWS_IN_JOB, 3))]
    jobs = on_all_cores(partial(_job, sampler), seeds)
    return [trial for job in jobs for trial in job]


def _job(sampler: Sampler, seed: tuple[int, int]) -> list[Trial]:
    rng = np.random.default_rng(seed)
    return [trial for _ in range(scaled(DRAWS_IN_JOB, 3)) for trial in _trials(sampler, rng)]


def _trials(sampler: Sampler, rng: Rng) -> list[Trial]:
    source, small = sampler.source(rng, rng.choice(SECTIONS)), rng.random() < 0.75
    drawn = sampler.draw(source, rng, (48 if small else 6) // (1 + 2 * (source in KINDS)), small)
    if min(drawn.images.shape[1:3]) < 8 or drawn.images[0].size > 150_000 or not drawn.pictures:
        return []
    trials, few = [], drawn.images[: 4 if small else 2]
    for _ in range(4):
        fault = planting.random_fault(rng)
        done = planting.damage(few, rng, "one", [fault])
        if not done or not done.transform:
            continue
        hypothesis = Hypothesis(done.transform, faults=(fault,))
        tried = [(OWN, Extractor(done.images, done.lossy)), (CLEAN, Extractor(drawn.images))]
        # A repair gains bits on its family's other faults, and by chance on noise and on the rest.
        for family in (fault, planting.random_fault(rng), permutation.FAULT):
            other = planting.damage(few, rng, "one", [family])
            if other and other.transform and not _alike(hypothesis, other):
                tried.append((OTHER, Extractor(other.images, other.lossy)))
        trials += [Trial(source, k, len(j.images), j.extract(hypothesis)) for k, j in tried]
    return trials


def _alike(hypothesis: Hypothesis, other: planting.Damage) -> bool:
    """Whether a repair does for another fault nearly what that fault's own repair does."""
    if not Extractor(other.images[:1]).gains(hypothesis)[0]:
        return False
    ours, theirs = (each.undo(other.images[:1]) for each in (hypothesis.transform, other.transform))
    return ours.shape == theirs.shape and bool((ours == theirs).mean() > 0.9)


def fit(trials: list[Trial], folder: Path) -> None:
    """Write `member.onnx`, and print how it holds up on sources that it has not seen.

    It gives two log likelihood ratios: against a clean image, and against one with another fault.
    """
    lengths = [len(trial.evidence) for trial in trials]
    states = np.repeat([trial.state for trial in trials], lengths)
    evidence = np.concatenate([trial.evidence for trial in trials])
    rows = decision.Rows(
        values=np.column_stack([evidence, assess_images(evidence)]),
        targets=np.column_stack([states == OWN] * 2),
        weights=1.0 * np.column_stack([states != OTHER, states != CLEAN]),
        cases=np.repeat(range(len(trials)), lengths),
    )
    counts = np.bincount([trial.state for trial in trials], [trial.count for trial in trials])
    sources = np.unique([trial.source for trial in trials], return_inverse=True)[1]
    offsets = np.log(counts[1:] / counts[OWN])
    ratios = decision.fit_stage(
        rows,
        (*FIELDS, "suits"),
        sources % decision.FOLDS,
        folder / "member.onnx",
        decision.Growth(),
        offsets,
    )
    _, clean_count, other_count = counts.astype(int)
    print(f"| Log ratio | Own | Of {clean_count} clean | Own | Of {other_count} others |")
    for least in range(-1, 12):
        own, clean, other = (ratios[states == state] > least for state in (OWN, CLEAN, OTHER))
        shares = [f"{share:.1%}" for share in own.mean(axis=0)]
        print("", least, shares[0], clean[:, 0].sum(), shares[1], other[:, 1].sum(), "", sep=" | ")
