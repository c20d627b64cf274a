"""The decision's examples: what the search proposes for clean and for damaged images.

The false repairs that it finds for clean images are the valuable ones, so clean suspects are
chosen as a scan would choose them: by the detector's odds.
"""

import itertools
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
from training.sampling import Rng, Sampler, compress
from training.tiny import scaled
from ungarble._core import Array
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.evidence.code_length import coding_cost
from ungarble.diagnosis.evidence.detector import families
from ungarble.diagnosis.evidence.extractor import Extractor
from ungarble.diagnosis.faults import values
from ungarble.diagnosis.hypothesis import Hypothesis, Suspects
from ungarble.diagnosis.registry import registered
from ungarble.diagnosis.search import find_finalists
from ungarble.diagnosis.search.choice import gather_evidence
from ungarble.diagnosis.search.gains import collect_proposals, measure_gains
from ungarble.diagnosis.steps.discover.groups import FEWEST_IN_GROUP
from ungarble.diagnosis.steps.discover.queries import PEERS
from ungarble.diagnosis.suspicion import detect_in_views
from ungarble.transforms import SYMMETRIES, Doubled, Mismatch, Overflow, SignBit, steps_of

CASES_IN_JOB = 50
PLANS = {
    "clean": 0.41,
    "one image": 0.33,
    "a new family": 0.05,
    "wrapped values": 0.07,
    "a frame": 0.015,
    "a group": 0.08,
    "a scrambled group": 0.045,
}
DAMAGES = {
    "one": 0.52,
    "two": 0.1,
    "turned": 0.07,
    "on blocks": 0.04,
    "in a region": 0.13,
    "in some channels": 0.02,
    "garbled": 0.12,
}
WITH_PEERS = 0.6  # the share of the single images, clean or not, that are searched within a set
LOSSY_CLEAN = 0.2  # the share of the clean cases that go through a lossy format
MOST_SAMPLES = 330_000  # of a damaged image: larger ones are slower, and no harder
NEAR = 0.7  # the share of the misplaced samples that a repair must put right, to count as one
NEAR_VALUES = 0.92  # the share of all samples, for a repair that infers their values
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
    near: Array  # it restores most of the image, if perhaps not exactly
    damaged: Array  # (images,)
    names: list[str]  # of the hypotheses, for looking into a mistake
    truth: str = ""


def make_cases(sampler: Sampler, count: int, seed: int) -> list[Case]:
    """Return the outcomes of `count` searches, less those in which nothing saved any bits."""
    seeds = [(seed, k) for k in range(count // scaled(CASES_IN_JOB, 5))]
    jobs = on_all_cores(partial(_job, sampler), seeds)
    return [case for job in jobs for case in job]


def _job(sampler: Sampler, seed: tuple[int, int]) -> list[Case]:
    rng, cases = np.random.default_rng(seed), []
    for plan in rng.choice(list(PLANS), scaled(CASES_IN_JOB, 5), p=list(PLANS.values())):
        if plan == "clean":
            cases += _clean_cases(sampler, rng)
        elif plan == "a frame":
            cases += _frame_cases(sampler, rng)
        elif plan == "wrapped values":
            cases += _wrapped_cases(sampler, rng)
        else:
            cases += _damaged_cases(sampler, rng, plan)
    return cases


def _source(sampler: Sampler, rng: Rng, **shares: int) -> str:
    return sampler.source(rng, rng.choice(np.repeat(list(shares), list(shares.values()))))


def _most_suspicious_first(images: Array) -> tuple[Array, Array]:
    odds = detect_in_views(images).log_odds
    return images[np.argsort(-odds)], -np.sort(-odds)


def _clean_cases(sampler: Sampler, rng: Rng) -> list[Case]:
    """Search the most suspicious of some clean images, perhaps with peers, and all as a group."""
    source = _source(sampler, rng, packages=6, made=4, photographs=1, arrays=1)
    small = rng.random() < 0.65
    count = int(rng.choice([12, 32, 80] if small else [3, 6, 12])) // (1 + 2 * (source in KINDS))
    images = sampler.draw(source, rng, count, small).images
    images = images[(images != images[:, :1, :1]).any(axis=(1, 2, 3))]
    if not len(images) or min(images.shape[1:3]) < 8:
        return []
    lossy = rng.random() < LOSSY_CLEAN and images.dtype == np.uint8 and images.shape[3] in (1, 3)
    images, odds = _most_suspicious_first(compress(images, rng) if lossy else images)
    if odds[0] < thresholds.SEARCHED:
        return []
    assessed = max((odds > thresholds.TRIED).sum(), 1) if rng.random() < WITH_PEERS else 1
    cases = _searched(source, "clean", [_Suspect(x) for x in images[:assessed]], lossy)
    if (odds > thresholds.GROUPED - 1).sum() >= FEWEST_IN_GROUP and small:
        cases += _searched(
            source,
            "clean",
            [_Suspect(x) for x in images[odds > thresholds.GROUPED - 1]],
            lossy,
            together=True,
        )
    return cases


def _frame_cases(sampler: Sampler, rng: Rng) -> list[Case]:
    """Search a compressed picture of a video's size, damaged or else clean but suspicious."""
    drawn = sampler.draw_frame(rng)
    if detect_in_views(clean := compress(drawn.images, rng, 0.7)).log_odds[0] > thresholds.SEARCHED:
        return _searched(drawn.source, "clean", [_Suspect(clean[0])], lossy=True)
    done = planting.damage(drawn.images, rng, "one", registered("image"), lossy=1)
    return _searched(drawn.source, done.family, _struck(done), done.lossy) if done else []


def _wrapped_cases(sampler: Sampler, rng: Rng) -> list[Case]:
    """Search a picture whose values wrapped round, where most wrong repairs are."""
    source = _source(sampler, rng, photographs=8, packages=1)
    images = sampler.draw(source, rng, 1, small=rng.random() < 0.25).images
    if images.dtype != np.uint8 or images.size > MOST_SAMPLES:
        return []
    while True:
        done = planting.damage(images, rng, "one", [values.FAULT], lossy=0)
        if not done or isinstance(done.transform, Overflow | Doubled | SignBit):
            return _searched(source, done.family, _struck(done)) if done else []


def _damaged_cases(sampler: Sampler, rng: Rng, plan: str) -> list[Case]:
    source = _source(sampler, rng, photographs=14, packages=6, arrays=3, made=1)
    scrambled, alone = plan == "a scrambled group", plan in ("one image", "a new family")
    small = scrambled or rng.random() < {"one image": 0.4, "a new family": 0.1}.get(plan, 0.85)
    counts = [12, 20, 32, 50, 100] if scrambled else [4, 12, 32, 64] if small else [2, 4, 6]
    size = 1 if alone and rng.random() > WITH_PEERS else int(rng.choice(counts))
    drawn = sampler.draw(source, rng, size, small)
    faults = registered("group" if scrambled and rng.random() < 0.85 else "image")
    if plan == "a new family":  # which only the map can see, as it is with that of a plugin
        faults = [each for each in faults if each.name not in families()] or faults
    how = "one" if scrambled else rng.choice(list(DAMAGES), p=list(DAMAGES.values()))
    if drawn.images[0].size > MOST_SAMPLES:
        return []
    count = 1 if alone else len(drawn.images)
    if plan == "a group" and rng.random() < 0.75:
        count = int(rng.integers(1, min(count, PEERS) + 1))
    if not drawn.pictures or not (done := planting.damage(drawn.images[:count], rng, how, faults)):
        return []
    if not done.transform and done.images.shape == drawn.images[:count].shape:
        done = replace(done, original=drawn.images[:count])  # some garblings can be undone
    suspects = _struck(done)
    if len(rest := drawn.images[count:]):
        suspects += _draw_peers(rest, done, rng)
    cases = _searched(source, done.family, suspects, lossy=done.lossy, together=scrambled)
    return [
        replace(case, truth=done.transform.describe() if done.transform else "") for case in cases
    ]


def _draw_peers(images: Array, done: Damage, rng: Rng) -> list[_Suspect]:
    """Make the other suspects of a set: clean ones, or ones with another fault of the family.

    If only clean cases had such peers, the trees would take a lone damaged image for a clean one.
    """
    family = [each for each in registered("image") if each.name == done.family]
    strikes = family and not done.lossy and rng.random() < 0.2
    if strikes and (other := planting.damage(images, rng, "one", family, lossy=0)):
        return _struck(other)
    if done.lossy and images.dtype == np.uint8 and images.shape[3] in (1, 3):
        images = compress(images, rng)
    images, odds = _most_suspicious_first(images)
    return [*map(_Suspect, images[odds > thresholds.TRIED])]


def _struck(done: Damage) -> list[_Suspect]:
    truths = [None] * len(done.images) if done.original is None else done.original
    if done.transform and done.original is None:
        with suppress(Mismatch):  # compression may have destroyed what the repair needs
            truths = done.transform.undo(done.images)
    return [_Suspect(x, True, truth) for x, truth in zip(done.images, truths, strict=True)]


def _searched(
    source: str, family: str, suspects: list[_Suspect], lossy: bool = False, together: bool = False
) -> list[Case]:
    """Search the first suspect, or all `together`."""
    assessed = [each.image for each in suspects[:PEERS]]
    if together:
        extractors = [Extractor(np.array(assessed), lossy)]
        asked = Suspects([each.image for each in suspects])
        hypotheses = collect_proposals(registered("group"), asked, extractors[0])
    else:
        kinds = itertools.groupby(assessed[1:], lambda image: (image.shape, image.dtype))
        batches = [assessed[:1], *([*images] for _, images in kinds)]
        extractors = [Extractor(np.array(batch), lossy) for batch in batches]
        hypotheses = find_finalists(registered("image"), Suspects(assessed), extractors)
    return _case(source, family, hypotheses, extractors, suspects[:PEERS])


def _case(
    source: str,
    family: str,
    hypotheses: list[Hypothesis],
    extractors: Sequence[Extractor],
    suspects: list[_Suspect],
) -> list[Case]:
    if not hypotheses:
        return []
    right, near = np.zeros((2, len(hypotheses), len(suspects)), bool)
    for k, hypothesis in enumerate(hypotheses):
        for row in np.flatnonzero(measure_gains(hypothesis, extractors)):
            image, _, truth = suspects[row]
            if truth is not None:
                right[k, row], near[k, row] = _grade(hypothesis, image[None], truth)
    evidence = gather_evidence(hypotheses, extractors)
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
    infers = any(step.infers for step in steps_of(hypothesis.transform))
    near = bool(max(shares) > max(NEAR + (1 - NEAR) * before, NEAR_VALUES if infers else 0))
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
