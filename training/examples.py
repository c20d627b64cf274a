"""The detector's examples: views of clean images, and of images with a planted fault."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from training.made import KINDS
from training.parallel import on_all_cores
from training.planting import FAULTS, LOSSY, OTHER, PALETTE, Damage, damage
from training.sampling import Sampler, compress
from training.tiny import scaled
from ungarble._core import Array
from ungarble.diagnosis.evidence.code_length import coding_cost
from ungarble.diagnosis.evidence.detector_inputs import prepare_inputs
from ungarble.diagnosis.evidence.lossy_code import measure_lossy_cost
from ungarble.transforms import Decoding

CLASSES = ("clean", *(fault.name for fault in FAULTS), PALETTE, OTHER)
REREADING = {fault.name: fault for fault in FAULTS if fault.rereads}
DRAWS = 500  # of clean images, in one job
SMALL = 0.64  # the share of them that are drawn small
FRAMES, LOSSY_FRAMES = 0.025, 0.7  # shares: of the draws, and of those that are compressed
PLANTED_IN_MADE = 0.5  # a damaged pattern is often just another pattern, and should pass for one
VISIBLE = 24.0  # bits that a fault must add. A blank image is no worse for being rolled


@dataclass(frozen=True)
class Examples:
    """Examples that have the same number of crops."""

    crops: Array
    traits: Array
    labels: Array  # indices into CLASSES
    sources: Array


def make_examples(sampler: Sampler, count: int, seed: int) -> list[Examples]:
    """About `count` examples, over half of them clean: those of one crop, and those of four."""
    draws = scaled(DRAWS, 20)
    seeds = [(seed, job) for job in range(count // (2 * draws) + 1)]
    jobs = list(on_all_cores(partial(_job, sampler, draws=draws), seeds))
    return [
        Examples(*map(np.concatenate, zip(*parts, strict=True)))
        for parts in zip(*jobs, strict=True)
    ]


def _job(sampler: Sampler, seed: tuple[int, int], draws: int) -> list[list[Array]]:
    """Each clean image is followed by a damaged form of itself, so that only the fault differs."""
    rng = np.random.default_rng(seed)
    rows: dict[int, list[tuple[Array, Array, int, str]]] = {1: [], 4: []}
    for _ in range(draws):
        if frame := rng.random() < FRAMES:
            drawn = sampler.draw_frame(rng)
        else:
            drawn = sampler.draw(sampler.source(rng), rng, small=rng.random() < SMALL)
        if (drawn.images == drawn.images[0, 0, 0]).all():
            continue
        labelled = [(drawn.images, "clean")]
        rare = drawn.source in KINDS and rng.random() > PLANTED_IN_MADE
        for _ in range(3 * (drawn.pictures and not rare)):
            done = damage(drawn.images, rng, lossy=LOSSY_FRAMES if frame else LOSSY)
            if done and _is_visible(done, drawn.images):
                clean = _unharmed(done, drawn.images, rng)
                if frame and done.lossy:  # so that the codec is no sign of damage
                    clean = compress(drawn.images, rng, 0.7)
                labelled = [(clean, "clean"), (done.images, done.family)]
                break
        for images, label in labelled:
            seen = prepare_inputs(images)
            row = (seen.crops[0], seen.traits[0], CLASSES.index(label), drawn.source)
            rows[seen.crops.shape[1]].append(row)
    return [[np.array(column) for column in zip(*each, strict=True)] for each in rows.values()]


def _unharmed(done: Damage, clean: Array, rng: np.random.Generator) -> Array:
    """The clean image, or at times what its format left of it: a mosaic, two tones, a top part."""
    decoding = done.transform
    if not isinstance(decoding, Decoding) or rng.random() >= 0.5:
        return clean
    if decoding.read_form.model == "yuv" != decoding.true_form.model:
        return clean  # too much of it was clipped
    repaired = REREADING[done.family].preview(decoding, done.images)
    return repaired if min(repaired.shape[1:3]) >= 8 else clean


def _is_visible(done: Damage, clean: Array) -> bool:
    """Whether the damage lengthens the code. With no repair to compare with, the rate must rise."""
    if done.family in REREADING:  # it has seen to that itself, by its own code
        return bool(np.ptp(clean) > 0 and coding_cost(clean)[0] > 0.3 * clean[0, ..., 0].size)
    if done.lossy and done.transform:  # the codec has shortened the exact code, whatever the fault
        repaired = done.transform.undo(done.images)
        return bool(
            measure_lossy_cost(done.images)[0] > 1.005 * measure_lossy_cost(repaired)[0] + 1
        )
    if done.transform and not done.transform.loss:
        clean = done.transform.undo(done.images)
    cost = measure_lossy_cost if done.lossy and clean.dtype == np.uint8 else coding_cost
    before, after = (cost(each)[0] / each.size for each in (clean, done.images))
    if done.transform is None and done.images.shape != clean.shape:
        return bool(coding_cost(done.images)[0] > 0.5 * done.images.size)
    return bool((after - before) * clean.size > VISIBLE)
