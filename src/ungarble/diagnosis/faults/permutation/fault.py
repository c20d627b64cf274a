"""Propose the table that a group of scrambled images share."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence.levels import to_bytes
from ungarble.diagnosis.faults.permutation.channels import channels_move_together, recover_samples
from ungarble.diagnosis.faults.permutation.grouping import kin
from ungarble.diagnosis.faults.permutation.keys import find_key
from ungarble.diagnosis.faults.permutation.naming import name_recovery
from ungarble.diagnosis.faults.permutation.recovery import recover
from ungarble.diagnosis.hypothesis import Fault, Hypothesis, OwnOdds, Planted, Suspects
from ungarble.transforms import Permutation, chain

FEWEST_IMAGES = 8  # from which a table has been seen to emerge
ENOUGH_FOR_KEY = {"xor": 200, "add": 800}  # thumbnails, from which it is within about 4 levels
INFERRED_KEY = "the key is inferred, so values may be a little off, or all be negatives"
MOST_UNSURE, UNSOLVED = 0.5, OwnOdds(-0.5)
"""Of eight tables with a greater share in doubt, none had two pixels in three right."""


class Permutations(Fault):
    name = "permutation"
    works_on = "group"
    commonness = 0.8

    def propose(self, suspects: Suspects) -> Iterator[Hypothesis]:
        # Copies of an image add no evidence, and would only make a guess look surer.
        images = np.array([*{image.tobytes(): image for image in suspects.images}.values()])
        if len(images := _bounded(images)) < FEWEST_IMAGES:
            return
        if key := find_key(images):
            images = key.undo(images)
        if channels_move_together(images):
            found = recover(images, suspects.clean, suspects.method)
        else:
            found = recover_samples(images)
        if found:
            named = name_recovery(found, images.shape[1:])
            is_unsure = named.doubt and found.unsure_share > MOST_UNSURE
            if key:
                doubt = "; ".join(filter(None, [named.doubt, INFERRED_KEY]))
                named = replace(named, transform=chain(named.transform, key), doubt=doubt)
                is_unsure = is_unsure or len(images) < ENOUGH_FOR_KEY[key.operation]
            yield replace(named, own_odds=UNSOLVED) if is_unsure else named

    def subsets(self, images: Array) -> list[Array]:
        return kin(_bounded(images))

    def plant(self, images: Array, rng: np.random.Generator) -> Planted:
        draw = rng.random()
        shape = images.shape[1:] if draw < 0.12 else images.shape[1:3]
        size = math.prod(shape)
        order = rng.permutation(size)
        if draw > 0.92:  # only some of the pixels
            moved, order = order[: round(size * rng.uniform(0.1, 0.6))], np.arange(size)
            order[moved] = rng.permutation(moved)
        elif draw > 0.85:  # by a fixed step
            step = next(int(step) for step in order if math.gcd(step, size) == 1)
            order = step * np.arange(size) % size
        return Planted.by(Permutation(order.reshape(shape)), images)


FAULT = Permutations()


def _bounded(images: Array) -> Array:
    """Floats as bytes if their squares would overflow, as after a wrong byte order."""
    with np.errstate(invalid="ignore"):
        wild = images.dtype.kind == "f" and not float(np.abs(images).max()) < 1e15
    return to_bytes(images) if wild else images
