"""Damage clean images at random: with the faults of the registry, and with others."""

from dataclasses import dataclass, replace

import numpy as np

from training.garbling import GARBLINGS, decoded_and_compressed, palette_indices
from training.sampling import Rng, compress
from ungarble._core import Array
from ungarble.diagnosis.evidence.levels import to_bytes
from ungarble.diagnosis.faults import rolls, strides
from ungarble.diagnosis.hypothesis import Fault
from ungarble.diagnosis.registry import registered
from ungarble.diagnosis.views import blocks
from ungarble.diagnosis.views.family import FaultInView
from ungarble.transforms import Blocks, Mismatch, Region, Transform, Turned, chain

FAULTS = registered()
PALETTE, OTHER = "palette", "other"  # what the detector names besides the families
SHARES = {
    "one": 0.675,
    "two": 0.04,
    "turned": 0.085,
    "on blocks": 0.015,
    "in a region": 0.04,
    "in some channels": 0.015,
    "garbled": 0.13,
}
LOSSY = 0.13  # the share of the rearranged images that are then compressed


@dataclass(frozen=True)
class Damage:
    """Damaged images, and the truth about them.

    Attributes:
        family: The name of the fault's family, as the detector is to give it.
        transform: The fault, or None if no transform describes it.
        lossy: The images went through JPEG or H.264 afterwards.
        original: The true repair, where the transform's own may err.
    """

    family: str
    images: Array
    transform: Transform | None
    lossy: bool = False
    original: Array | None = None


def random_fault(rng: Rng, faults: list[Fault] = FAULTS) -> Fault:
    """Draw a family by its commonness."""
    weights = np.array([fault.commonness for fault in faults])
    return faults[rng.choice(len(faults), p=weights / weights.sum())]


def damage(
    images: Array, rng: Rng, how: str = "", faults: list[Fault] = FAULTS, lossy: float = LOSSY
) -> Damage | None:
    """Do the same random damage to all images. Return None if what was drawn does not fit them.

    `how` is a key of SHARES, and `lossy` is the chance of a compression after a rearrangement.
    """
    how = how or rng.choice(list(SHARES), p=list(SHARES.values()))
    try:
        with np.errstate(all="ignore"):
            done = _garble(images, rng) if how == "garbled" else _plant(images, rng, how, faults)
    except Mismatch:
        return None
    _, height, width, channels = done.images.shape
    if min(height, width) < 8:
        return None
    moved = done.transform is None or done.transform.moves
    if rng.random() < lossy and moved and done.images.dtype == np.uint8 and channels in (1, 3):
        saved = compress(done.images, rng, 0.3 if min(height, width) < 240 else 0.7)
        return replace(done, images=saved, lossy=True, original=None)
    return replace(done, images=np.ascontiguousarray(done.images))


def _garble(images: Array, rng: Rng) -> Damage:
    colour = to_bytes(images)[..., [0, 1, 2] if images.shape[3] > 2 else [0, 0, 0]]
    garble = GARBLINGS[rng.integers(len(GARBLINGS))]
    garbled = garble(np.ascontiguousarray(colour), rng)
    family = PALETTE if garble is palette_indices else OTHER
    return Damage(family, garbled, None, lossy=garble is decoded_and_compressed)


def _plant(images: Array, rng: Rng, how: str, faults: list[Fault]) -> Damage:
    if how not in ("one", "turned") and not (faults := [x for x in faults if not x.rereads]):
        raise Mismatch("a fault that rereads strikes alone, and all of an image")
    if how == "on blocks":
        return _plant_on_blocks(images, rng)
    fault = random_fault(rng, faults)
    if how == "turned":
        fault = FaultInView(fault, Turned(rng.choice(["flip", "transpose"]).item()))
    transform, damaged, original = fault.plant(images, rng)
    done = Damage(fault.name, damaged, transform, original=original)
    if how == "two" and not transform.loss:
        return _add_second(done, transform, random_fault(rng, faults), rng)
    if how == "in a region":  # on the samples that the family chose, which may be of another type
        return _plant_in_region(transform.undo(damaged), fault, rng)
    return _spare_first_channels(damaged, transform) if how == "in some channels" else done


def _add_second(first: Damage, transform: Transform, later: Fault, rng: Rng) -> Damage:
    second, twice, _ = later.plant(first.images, rng)
    chain(transform, second).undo(twice[:1])  # a lossy second fault may leave no way back
    if not (np.array_equal(second.undo(twice), first.images) or (second.moves and second.loss)):
        raise Mismatch("the second fault cropped or converted what the first had left")
    return Damage(later.name, twice, chain(transform, second))


def _plant_on_blocks(images: Array, rng: Rng) -> Damage:
    """Shift or shear whole blocks, as a wrong offset or width does in a compressed texture."""
    side = int(rng.choice([4, 4, 8, 16]))
    height, width = (length - length % side for length in images.shape[1:3])
    if min(height, width) < blocks.FEWEST * side:
        raise Mismatch("the blocks are too few")
    fault = FaultInView(random_fault(rng, [rolls.FAULT, strides.FAULT]), Blocks(side))
    transform, damaged, _ = fault.plant(images[:, :height, :width], rng)
    return Damage(fault.name, damaged, transform)


def _plant_in_region(images: Array, fault: Fault, rng: Rng) -> Damage:
    """Plant a fault inside a plain border, on one side of a line, or in all but a thin margin."""
    size = height, width = images.shape[1:3]
    rows, columns, kind = (0, height), (0, width), rng.integers(6)
    if kind < 2:
        down, across = (int(rng.integers(2) * rng.integers(side // 3 + 1)) for side in size)
        pads = (0, 0), (down, down), (across, across + (not down)), (0, 0)
        images = np.pad(images, pads, constant_values=rng.choice([0, images.max()]))
        rows, columns = (down, down + height), (across, across + width)
    elif kind < 4:
        line = int(height * rng.uniform(0.25, 0.7))
        rows = (line, height) if rng.random() < 0.7 else (0, line)
    elif kind == 4:
        line = int(width * rng.uniform(0.3, 0.7))
        columns = (line, width) if rng.random() < 0.5 else (0, line)
    else:
        rows, columns = ((0, side - side % int(rng.choice([16, 32]))) for side in size)
    if min(np.ptp(rows), np.ptp(columns)) < 8:
        raise Mismatch("the region is too small")
    region = Region(images.shape[1:3], rows, columns)
    transform, damaged, original = FaultInView(fault, region).plant(images, rng)
    if damaged.dtype != images.dtype or transform.undo(damaged[:1]).dtype != images.dtype:
        raise Mismatch("a fault that changes the type strikes all of an image")
    return Damage(OTHER, damaged, transform, original=original)


def _spare_first_channels(damaged: Array, transform: Transform) -> Damage:
    mixed = transform.undo(damaged).copy()
    if (mixed.shape, mixed.dtype) != (damaged.shape, damaged.dtype) or damaged.shape[3] < 3:
        raise Mismatch("this fault strikes all channels")
    mixed[..., 1:] = damaged[..., 1:]
    if (mixed == damaged).all(axis=(1, 2, 3)).any():
        raise Mismatch("the channel that was spared is blank")
    return Damage(OTHER, mixed, None)
