"""The decision's examples: what the search proposes for clean and for damaged images.

The false repairs that it finds for clean images are the valuable ones, so clean suspects are
chosen as a scan would choose them: by the detector's odds.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from training import planting
from training.made import KINDS
from training.parallel import on_all_cores
from training.planting import Damage
from training.sampling import Rng, Sampler
from training.tiny import scaled
from ungarble._core import Array
from ungarble.diagnosis import search, thresholds
from ungarble.diagnosis.evidence.code_length import coding_cost
from ungarble.diagnosis.evidence.detector import detect
from ungarble.diagnosis.evidence.judge import Judge
from ungarble.diagnosis.faults.registry import registered
from ungarble.diagnosis.hypothesis import Hypothesis, Suspects
from ungarble.diagnosis.steps.discover.groups import FEWEST_IN_GROUP
from ungarble.diagnosis.steps.discover.seeds import PEERS
from ungarble.transforms import SYMMETRIES, Mismatch

CASES_IN_JOB = 50
PLANS = {"clean": 0.47, "one image": 0.395, "a group": 0.082, "a scrambled group": 0.053}
MOST_SAMPLES = 330_000  # of a damaged image: larger ones are slower, and no harder
NEAR = 0.7  # the share of the samples that a repair must put right, to count as mending
LEVELS = 0.05  # of their range, by which samples that were converted may be off
NEAR_SHIFT = 2  # pixels by which it may leave the whole picture off


class _Suspect(NamedTuple):
    image: Array
    damaged: bool = False
    truth: Array | None = None  # the best that can come back, if any transform gives it


@dataclass(frozen=True)
class Case:
    """The finalists of one search, and the truth about them."""

    source: str
    family: str  # "clean" where nothing was planted
    evidence: Array  # (hypotheses, images, FIELDS)
    right: Array  # (hypotheses, images): the repair is the best that can come back
    near: Array  # it mends the image, if perhaps not exactly
    damaged: Array  # (images,)
    names: list[str]  # of the hypotheses, for looking into a mistake
    truth: str = ""


def make_cases(sampler: Sampler, count: int, seed: int) -> list[Case]:
    """The outcomes of `count` searches, less those in which nothing saved any bits."""
    _job(sampler, (seed, 1 << 30))  # compiles before the processes are forked
    seeds = [(seed, k) for k in range(count // scaled(CASES_IN_JOB, 5))]
    jobs = on_all_cores(partial(_job, sampler), seeds)
    return [case for job in jobs for case in job]


def _job(sampler: Sampler, seed: tuple[int, int]) -> list[Case]:
    rng, cases = np.random.default_rng(seed), []
    for plan in rng.choice(list(PLANS), scaled(CASES_IN_JOB, 5), p=list(PLANS.values())):
        if plan == "clean":
            cases += _clean_cases(sampler, rng)
        else:
            cases += _damaged_cases(sampler, rng, plan)
    return cases


def _source(sampler: Sampler, rng: Rng, **shares: int) -> str:
    return sampler.source(rng, rng.choice(np.repeat(list(shares), list(shares.values()))))


def _most_suspicious_first(images: Array) -> tuple[Array, Array]:
    odds = detect(images).odds
    return images[np.argsort(-odds)], -np.sort(-odds)


def _clean_cases(sampler: Sampler, rng: Rng) -> list[Case]:
    """The most suspicious of some clean images: alone or with its peers, and all as a group."""
    source = _source(sampler, rng, packages=6, made=4, photographs=1, arrays=1)
    small = rng.random() < 0.65
    count = int(rng.choice([12, 32, 80] if small else [3, 6, 12])) // (1 + 2 * (source in KINDS))
    images = sampler.draw(source, rng, count, small).images
    images = images[(images != images[:, :1, :1]).any(axis=(1, 2, 3))]
    if not len(images) or min(images.shape[1:3]) < 8:
        return []
    images, odds = _most_suspicious_first(images)
    if odds[0] < thresholds.SEARCHED:
        return []
    heard = 1 if rng.random() < 0.4 else np.clip((odds > thresholds.TRIED).sum(), 1, PEERS)
    cases = _searched(source, "clean", [_Suspect(x) for x in images[:heard]])
    if (odds > thresholds.GROUPED - 1).sum() >= FEWEST_IN_GROUP and small:
        cases += _searched(
            source,
            "clean",
            [_Suspect(x) for x in images[odds > thresholds.GROUPED - 1]],
            together=True,
        )
    return cases


def _damaged_cases(sampler: Sampler, rng: Rng, plan: str) -> list[Case]:
    source = _source(sampler, rng, photographs=14, packages=6, arrays=3, made=1)
    scrambled, alone = plan == "a scrambled group", plan == "one image"
    small = scrambled or rng.random() < (0.4 if alone else 0.85)
    counts = [12, 20, 32, 50, 100] if scrambled else [4, 12, 32, 64] if small else [2, 4, 6]
    drawn = sampler.draw(source, rng, 1 if alone else int(rng.choice(counts)), small)
    faults = registered("group" if scrambled and rng.random() < 0.85 else "image")
    how = "one" if scrambled else rng.choice(list(planting.SHARES), p=[0.72, 0.06, 0.07, 0.15])
    count = len(drawn.images) * (drawn.images[0].size <= MOST_SAMPLES)
    if not count:
        return []
    if plan == "a group" and rng.random() < 0.75:
        count = int(rng.integers(1, min(count, PEERS) + 1))
    if not drawn.pictures or not (done := planting.damage(drawn.images[:count], rng, how, faults)):
        return []
    suspects, rest = _struck(done), drawn.images[count:]
    if len(rest) and not done.lossy:  # their peers are clean, or have another fault of the family
        family = [each for each in faults if each.name == done.family]
        other = planting.damage(rest, rng, "one", family) if family and rng.random() < 0.3 else None
        peers = _struck(other) if other else [*map(_Suspect, _most_suspicious_first(rest)[0])]
        kind = (done.images.shape[1:], done.images.dtype)
        suspects += [peer for peer in peers if (peer.image.shape, peer.image.dtype) == kind]
    cases = _searched(source, done.family, suspects, lossy=done.lossy, together=scrambled)
    return [
        replace(case, truth=done.transform.describe() if done.transform else "") for case in cases
    ]


def _struck(done: Damage) -> list[_Suspect]:
    truths = done.transform.undo(done.images) if done.transform else [None] * len(done.images)
    return [_Suspect(x, True, truth) for x, truth in zip(done.images, truths, strict=True)]


def _searched(
    source: str, family: str, suspects: list[_Suspect], lossy: bool = False, together: bool = False
) -> list[Case]:
    """The search of the first suspect, or of all `together`."""
    heard = np.array([each.image for each in suspects[:PEERS]])
    if together:
        judges = [Judge(heard, lossy)]
        asked = Suspects([each.image for each in suspects])
        hypotheses = search.proposed(registered("group"), asked, judges[0])
    else:
        judges = [Judge(each, lossy) for each in np.split(heard, [1]) if len(each)]
        hypotheses = search.finalists(
            registered("image"), Suspects([*heard]), judges[0], judges[1:]
        )
    return _case(source, family, hypotheses, judges, suspects[:PEERS])


def _case(
    source: str,
    family: str,
    hypotheses: list[Hypothesis],
    judges: Sequence[Judge],
    suspects: list[_Suspect],
) -> list[Case]:
    if not hypotheses:
        return []
    right, near = np.zeros((2, len(hypotheses), len(suspects)), bool)
    for k, hypothesis in enumerate(hypotheses):
        for row in np.flatnonzero(search.gains(hypothesis, judges)):
            image, _, truth = suspects[row]
            if truth is not None:
                right[k, row], near[k, row] = _grade(hypothesis, image[None], truth)
    evidence = search.evidence_of(hypotheses, judges)
    damaged = np.array([each.damaged for each in suspects])
    names = [each.transform.describe() for each in hypotheses]
    return [Case(source, family, evidence, right, near, damaged, names)]


def _grade(hypothesis: Hypothesis, damaged: Array, truth: Array) -> tuple[bool, bool]:
    """Whether a repair is right, and whether it is near. Which way round is judged elsewhere,
    and a repair that loses samples may lose a few more than the best one."""
    repaired, shares = hypothesis.transform.undo(damaged), [0.0]
    if hypothesis.faults[0].rereads:
        return _grade_reading(hypothesis, repaired[0], truth)
    before = (damaged[0] == truth).mean() if damaged[0].shape == truth.shape else 0
    for name in dict.fromkeys(["as-is", "transpose", *hypothesis.open]):
        with suppress(Mismatch):
            turned = SYMMETRIES[name].apply(repaired)[0]
            if np.array_equal(turned, truth):
                return True, True
            if turned.shape[2] == truth.shape[2]:
                shares.append(_agreement(turned, truth, NEAR_SHIFT * (name == "as-is")))
    near = bool(max(shares) > NEAR + (1 - NEAR) * before)
    if hypothesis.faults[0].works_on == "group":  # a table may bend a picture that is plain to see
        given, found, true = (coding_cost(each)[0] for each in (damaged, repaired, truth[None]))
        near |= bool(given - found > NEAR * (given - true))
    return near and bool(hypothesis.transform.loss) and max(shares) > 0.9, near


def _grade_reading(hypothesis: Hypothesis, repaired: Array, truth: Array) -> tuple[bool, bool]:
    """The same for other samples than were given. A conversion may leave them some levels off."""
    if repaired.shape[1] != truth.shape[1] or repaired.dtype.itemsize != truth.dtype.itemsize:
        return False, False
    rows, colours = min(len(repaired), len(truth)), 1 if truth.shape[2] < 3 else 3
    ours, true = (1.0 * np.nan_to_num(each[:rows, :, :colours]) for each in (repaired, truth))
    if ours.shape != true.shape or not (shown := true.any(axis=2) | ours.any(axis=2)).any():
        return False, False
    orders = [ours, ours[..., ::-1]]
    share = max((np.abs(each - true)[shown] <= LEVELS * np.ptp(true)).mean() for each in orders)
    same = [np.array_equal(each, true) for each in orders][: 1 + bool(hypothesis.open)]
    hedged = bool(hypothesis.transform.loss or hypothesis.doubt)
    return bool(
        len(repaired) == len(truth) and (any(same) or (hedged and share > 0.9))
    ), share > NEAR


def _agreement(image: Array, truth: Array, reach: int) -> float:
    """The share of equal samples where two images overlap, at the best of small shifts."""
    height, width = np.minimum(image.shape[:2], truth.shape[:2])
    if height * width < NEAR * truth[..., 0].size:
        return 0.0
    step = max(height // 40, 1)
    rows, columns = np.ogrid[:height:step, :width:step]
    shifts = range(-reach, reach + 1)
    return max(
        float((image[(rows + i) % height, (columns + j) % width] == truth[rows, columns]).mean())
        for i in shifts
        for j in shifts
    )
