"""The one judge: does a repair shorten the code of an image, for the right reason?

A shorter code is not enough, since a regular picture can often be rearranged into a smoother one.
The image as given must also show the scar that the fault would leave, and the repair must heal it.
"""

from enum import Enum
from functools import cached_property

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.coding import coding_cost, variation
from ungarble.diagnosis.regularity import is_drawing, repetition
from ungarble.diagnosis.seams import SHORTEST_SEAM, Edges, compare_edges
from ungarble.diagnosis.wraps import shows_value_fault
from ungarble.diagnosis.signs import Sign, measure_signs
from ungarble.transforms import (
    Chain,
    Doubled,
    Mismatch,
    Overflow,
    Permutation,
    Stride,
    Tiles,
    Transform,
    steps_of,
)

# The thresholds come from thousands of clean images of photographs, digits, clothes and X-rays,
# each put through every kind of repair, beside the same images with the fault.
JOINS = 16.0  # bits that a known repair must save an image, for the image to join its group
FOUNDS = 48.0  # bits that a new repair must save on one image, beyond twice its statement
OBVIOUS = 0.2  # the share of its bits that an image without seams must save
TABLE_RATE = 0.15  # bits a sample that a table of positions must save, being fitted to its images
SEAM = 0.2  # a contrast that joins seldom reach by chance; unrelated sides give about 0.4
SURE, VERY_SURE = 2.5, 4.0  # standard errors by which detail must carry on across the joins
RATE = 0.8  # joining n pairs must save n to this power, in bits: a third of a bit each for 500
ALONE = 250.0  # further bits for one image to found a group, as one small image never does
AMPLE = 1500.0  # bits; no clean image has gained as much with joins that look natural
RELABELLING = 0.02  # the share of its bits that a change of values must save an image
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
COPIES = 0.25  # the most that the parts of one photograph resemble each other
PICTURE = 0.7  # the most that a repaired image may show of the sign of noise


class Proof(Enum):
    """How much is asked of a repair."""

    LEAD = 1  # a shorter code, which may be half of the story
    JOIN = 2  # enough for an image to join a group that is known
    SUPPORT = 3  # enough to found a group, together with a few such images
    FOUND = 4  # enough to found a group alone


def merit(transform: Transform, gain: Array | float) -> Array:
    """What a gain counts for between rivals. A table or a lossy repair must win clearly."""
    loose = transform.loss or any(isinstance(s, Permutation | Tiles) for s in steps_of(transform))
    return np.asarray(gain) * (0.95 if loose else 1.0)


class Judge:
    """Hears repairs for one batch of images."""

    def __init__(self, images: Array, lossy: bool = False) -> None:
        self.images, self.lossy = images, lossy
        self._bits = np.full(len(images), np.nan)

    @cached_property
    def _variation(self) -> Array:
        return variation(self._seen(self.images))

    def _seen(self, images: Array) -> Array:
        """A lossy format smooths the colours in whatever order it finds them, which would favour
        that order. It keeps the brightness far better."""
        if self.lossy and images.shape[3] == 3 and images.dtype == np.uint8:
            return (images @ LUMA + 0.5).astype(np.uint8)[..., None]
        return images

    def gains(self, transform: Transform, proof: Proof = Proof.JOIN) -> Array:
        """The bits that undoing `transform` saves on each image; zero where it is refused."""
        saved = np.zeros(len(self.images))
        move = Chain(tuple(step for step in steps_of(transform) if step.moves))
        try:
            live, repaired, lost = self._repair(transform, move, proof)
        except Mismatch:
            return saved
        if not len(live):
            return saved
        # Most repairs are plainly wrong, which a cheap measure shows as well as the judge.
        hopeful = variation(self._seen(repaired)) < 1.1 * self._variation[live]
        live, repaired = live[hopeful], repaired[hopeful]
        uncoded = live[np.isnan(self._bits[live])]
        self._bits[uncoded] = coding_cost(self._seen(self.images[uncoded]))
        # Samples that were dropped or made up are no saving: they cost what the others do.
        real = np.prod(repaired.shape[1:]) - (lost.sum() if lost is not None and _makes_up_samples(move) else 0)
        before, after = self._bits[live], coding_cost(self._seen(repaired)) * self.images[0].size / max(real, 1)

        table = any(isinstance(step, Permutation) for step in move.steps)
        margin = JOINS if proof is Proof.JOIN else FOUNDS + 2 * transform.bits
        sound = before - after > max(margin, table * TABLE_RATE * self.images[0].size)
        if proof is not Proof.LEAD and sound.any():
            sound[sound] = measure_signs(repaired[sound])[:, Sign.NOISE] < PICTURE
        if proof is not Proof.LEAD and sound.any() and move.steps and not table:
            channels = 1 if self.lossy else min(self.images.shape[3], 2)  # the third adds little that is new
            cut, joined = compare_edges(move, self.images[0], repaired[sound], lost)
            sound[sound] = _edges_agree(cut, joined, before[sound], after[sound], channels, proof)
            if proof is not Proof.JOIN:
                # Drawings have regularities that the code misses, so they must gain clearly.
                slight = (after > (1 - OBVIOUS) * before) & (joined.count.max() > real / 30)
                sound[sound] = [
                    repetition(image) < COPIES and not (weak and is_drawing(image))
                    for image, weak in zip(repaired[sound], slight[sound], strict=True)
                ]
        elif not move.steps and proof is not Proof.LEAD:
            sound &= after < (1 - RELABELLING) * before
        saved[live[sound]] = (before - after)[sound]
        return saved

    def _repair(
        self, transform: Transform, move: Chain, proof: Proof
    ) -> tuple[Array, Array, Array | None]:
        """The images that show the marks of any value fault, their repair, and what it makes up."""
        live, repaired = np.arange(len(self.images)), move.undo(self.images)
        lost = move.lost(self.images[:1])[0] if move.loss else None
        if lost is not None and _makes_up_samples(move):
            _fill_from_above(repaired, lost)
        for step in reversed(steps_of(transform)):
            if not step.moves and len(live):
                marked = shows_value_fault(step, repaired, proof is Proof.JOIN and not step.loss)
                live, repaired = live[marked], repaired[marked]
                if len(live):  # clipping would make any image cheaper, so it is left out
                    unclipped = isinstance(step, Overflow | Doubled)
                    repaired = step.unwrapped(repaired) if unclipped else step.undo(repaired)
        return live, repaired, lost


def _makes_up_samples(move: Chain) -> bool:
    """The other lossy moves keep every sample, even those that do not belong to the picture."""
    return any(isinstance(step, Stride) for step in move.steps)


def _fill_from_above(images: Array, lost: Array) -> None:
    for row in np.flatnonzero(lost[1:].any(axis=(1, 2))) + 1:
        np.copyto(images[:, row], images[:, row - 1], where=lost[row])


def _edges_agree(
    cut: Edges, joined: Edges, before: Array, after: Array, channels: int, proof: Proof
) -> Array:
    """Whether a rearrangement parts strangers, joins true neighbours, and leaves no seam."""
    gain, long = before - after, joined.count >= SHORTEST_SEAM
    slack = 1 / np.sqrt(joined.count + 1)
    natural = (~long | (joined.likeness > 0.6 * joined.usual - slack)).all(axis=1)
    obvious = natural & ((gain > AMPLE) | (gain > np.maximum(OBVIOUS * before, 400)))
    least_sure = np.where(long, joined.sureness, 99).min(axis=1)
    old_seam, new_seam = cut.contrast.max(axis=1), joined.contrast.max(axis=1)
    if proof is Proof.JOIN:
        net = np.where(long, joined.sureness - cut.sureness, 0).sum(axis=1)
        points = gain / 50 + np.minimum(least_sure, 3) + np.minimum(net, 4)
        return (obvious | ((net > 0) & (points > 4.3))) & (new_seam < np.maximum(0.35, old_seam))
    alone = proof is Proof.FOUND
    closer = np.where(long, np.arctanh(joined.likeness) - np.arctanh(cut.likeness), 0).max(axis=1)
    sure = (least_sure > SURE) | (gain > AMPLE)
    sure &= np.where(long, joined.sureness, 0).max(axis=1) > (VERY_SURE if alone else SURE)
    price = 1.1 * (joined.count.sum(axis=1) * channels) ** RATE + ALONE * alone
    healed = new_seam < np.maximum(SEAM + 0.05 * obvious, 0.7 * old_seam)
    return natural & sure & healed & (obvious | (closer > 0.3)) & (gain > price)
