"""Whole scans of sets whose truth is known, for fitting and for checking the confidence.

Half of the sets are clean. The others have one fault, of any scope, in some or all of their images.
The backbone is left out, since it would take most of the time.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

import ungarble
from training import planting
from training.parallel import on_all_cores
from training.sampling import Rng, Sampler
from training.tiny import scaled
from ungarble._core import Array, InputError
from ungarble.diagnosis.faults.scaling import STANDARDS
from ungarble.diagnosis.findings.group import Group
from ungarble.transforms import ChannelOrder, Negative, Rescaled, Transform, Turn

SCANS_IN_JOB = 20
MOST_SAMPLES = 1_500_000  # of one set
SYMMETRIES = (Turn("flip"), Turn("transpose"), ChannelOrder("bgr"), Negative())


class Outcome(NamedTuple):
    """A group that a scan reported, and whether most of its images really were damaged."""

    group: Group
    damaged: bool


class _Set(NamedTuple):
    images: Array | list[Array]
    damaged: Array
    reference: Array | None = None


def run_scans(sampler: Sampler, count: int, seed: int) -> list[Outcome]:
    """Scan about `count` sets, and return every group that has a scope."""
    seeds = [(seed, k) for k in range(count // scaled(SCANS_IN_JOB, 4))]
    return [outcome for job in on_all_cores(partial(_run_job, sampler), seeds) for outcome in job]


def _run_job(sampler: Sampler, seed: tuple[int, int]) -> list[Outcome]:
    rng, outcomes = np.random.default_rng(seed), []
    for _ in range(scaled(SCANS_IN_JOB, 4)):
        draw = rng.choice(
            [_draw_images, _draw_values, _draw_array, _draw_run], p=[0.4, 0.2, 0.2, 0.2]
        )
        for images, damaged, reference in draw(sampler, rng, rng.random() < 0.5):
            try:
                groups = ungarble.scan(images, reference=reference, vision=False).groups
            except InputError:  # a reference of blank images
                continue
            outcomes += [Outcome(g, damaged[g.indices].mean() > 0.5) for g in groups if g.scope]
    return outcomes


def _draw_images(sampler: Sampler, rng: Rng, strike: bool) -> Iterator[_Set]:
    """Draw images of any kind, some of which a family's fault or a garbling may have struck."""
    small = rng.random() < 0.6
    drawn = sampler.draw(sampler.source(rng), rng, int(rng.choice([1, 1, 4, 30, 100])), small)
    images = [*drawn.images[: MOST_SAMPLES // drawn.images[0].size + 1]]
    damaged = np.zeros(len(images), bool)
    count = int(np.ceil(len(images) * rng.choice([0.05, 0.3, 1])))
    if strike and drawn.pictures and (done := planting.damage(drawn.images[:count], rng)):
        images[:count], damaged[:count] = done.images, True
    yield _Set(images, damaged)


def _draw_colours(sampler: Sampler, rng: Rng, count: int) -> Iterator[Array]:
    """Yield one set of small RGB pictures, if the source that is drawn has them."""
    section = rng.choice(["photographs", "packages", "made"], p=[0.7, 0.2, 0.1])
    drawn = sampler.draw(sampler.source(rng, section), rng, scaled(count, 4))
    if drawn.pictures and drawn.images.dtype == np.uint8 and drawn.images.shape[3] == 3:
        yield drawn.images


def _strike_start(images: Array, transform: Transform, share: float) -> tuple[list[Array], Array]:
    count = round(share * len(images))
    struck = [*transform.apply(images[:count])] if count else []
    return [*struck, *images[count:]], np.arange(len(images)) < count


def _draw_values(sampler: Sampler, rng: Rng, strike: bool) -> Iterator[_Set]:
    """Draw pictures that may have been scaled twice, or saved while they were normalised."""
    for images in _draw_colours(sampler, rng, int(rng.choice([1, 4, 30]))):
        fault = Rescaled() if rng.random() < 0.7 else STANDARDS[0]
        yield _Set(*_strike_start(images, fault, strike * rng.choice([0.3, 1])))


def _draw_array(sampler: Sampler, rng: Rng, strike: bool) -> Iterator[_Set]:
    """Draw a batch whose first axis may have been reshaped in among the others."""
    for images in _draw_colours(sampler, rng, int(rng.choice([2, 4, 8, 16]))):
        order = [(1, 2, 3, 0), (3, 0, 1, 2), (1, 0, 2, 3), (3, 2, 1, 0)][rng.integers(4)]
        mixed = images.transpose(order).reshape(images.shape) if strike else images
        yield _Set(mixed, (mixed != images).any(axis=(1, 2, 3)))


def _draw_run(sampler: Sampler, rng: Rng, strike: bool) -> Iterator[_Set]:
    """Draw a set that may start with turned or recoloured pictures, perhaps with a reference."""
    for images in _draw_colours(sampler, rng, 360):
        reference = images[:100] if len(images) > 200 and rng.random() < 0.4 else None
        images = images if reference is None else images[100:]
        fault = SYMMETRIES[rng.integers(len(SYMMETRIES))]
        struck = _strike_start(images, fault, strike * rng.choice([0.2, 0.4, 1]))
        yield _Set(*struck, reference)
