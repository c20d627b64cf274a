"""Damage clean images at random: with the faults of the registry, and with others."""

from dataclasses import dataclass

import numpy as np

from training.garbling import GARBLINGS, palette_indices
from training.sampling import Rng, through_jpeg, through_video
from ungarble._core import Array
from ungarble.diagnosis.evidence.levels import to_bytes
from ungarble.diagnosis.faults.registry import registered
from ungarble.diagnosis.hypothesis import Fault
from ungarble.transforms import Mismatch, Transform, chain

FAULTS = registered()
PALETTE, OTHER = "palette", "other"  # what the detector names besides the families
SHARES = {"one": 0.795, "two": 0.04, "in part": 0.04, "garbled": 0.125}


@dataclass(frozen=True)
class Damage:
    family: str
    images: Array
    transform: Transform | None  # None if no transform describes it
    lossy: bool = False  # the images went through JPEG or H.264 afterwards


def random_fault(rng: Rng, faults: list[Fault] = FAULTS) -> Fault:
    weights = np.array([fault.commonness for fault in faults])
    return faults[rng.choice(len(faults), p=weights / weights.sum())]


def damage(images: Array, rng: Rng, how: str = "", faults: list[Fault] = FAULTS) -> Damage | None:
    """The same random damage for all images, or None if what was drawn does not fit them."""
    try:
        with np.errstate(all="ignore"):
            done = _damage(
                images, rng, how or rng.choice(list(SHARES), p=list(SHARES.values())), faults
            )
    except Mismatch:
        return None
    if min(done.images.shape[1:3]) < 8:
        return None
    moved = done.transform is None or done.transform.moves
    if (
        rng.random() < 0.13
        and moved
        and done.images.dtype == np.uint8
        and done.images.shape[3] in (1, 3)
    ):
        video = rng.random() < 0.3 and min(done.images.shape[1:3]) >= 48
        lose = through_video if video else through_jpeg
        quality = int(rng.integers(18, 30) if video else rng.integers(75, 98))
        saved = np.array([lose(image, quality) for image in done.images])
        return Damage(done.family, saved, done.transform, lossy=True)
    return done


def _damage(images: Array, rng: Rng, how: str, faults: list[Fault]) -> Damage:
    if how == "garbled":
        colour = to_bytes(images)[..., [0, 1, 2] if images.shape[3] > 2 else [0, 0, 0]]
        garble = GARBLINGS[rng.integers(len(GARBLINGS))]
        garbled = np.ascontiguousarray(garble(np.ascontiguousarray(colour), rng))
        return Damage(PALETTE if garble is palette_indices else OTHER, garbled, None)
    if how != "one" and not (faults := [fault for fault in faults if not fault.rereads]):
        raise Mismatch("a fault that rereads strikes alone, and all of an image")
    fault = random_fault(rng, faults)
    transform, damaged = fault.plant(images, rng)
    if how == "two" and not transform.loss:
        later = random_fault(rng, faults)
        second, twice = later.plant(damaged, rng)
        chain(transform, second).undo(twice[:1])  # a lossy second fault may leave no way back
        if not (np.array_equal(second.undo(twice), damaged) or (second.moves and second.loss)):
            raise Mismatch("the second fault cropped or converted what the first had left")
        return Damage(later.name, twice, chain(transform, second))
    if how == "in part":
        mixed = transform.undo(damaged)
        if (mixed.shape, mixed.dtype) != (damaged.shape, damaged.dtype):
            raise Mismatch("a fault that changes the shape or type strikes all of an image")
        height, start = damaged.shape[1], rng.uniform(0.2, 0.6)
        parts = [np.s_[:, int(start * height) :], np.s_[:, : int((1 - start) * height)]]
        part = [*parts, np.s_[..., damaged.shape[3] // 3 :]][
            rng.integers(2 + (damaged.shape[3] > 2))
        ]
        mixed[part] = damaged[part]
        if (mixed == damaged).all(axis=(1, 2, 3)).any():
            raise Mismatch("the part that was spared is blank")
        return Damage(OTHER, mixed, None)
    return Damage(fault.name, np.ascontiguousarray(damaged), transform)
