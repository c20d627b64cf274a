"""The one judge: does a repair shorten the code of an image, for the right reason?

A shorter code is not enough, since a regular picture can often be rearranged into a smoother one.
The image as given must also show the scar that the fault would leave, and the repair must heal it.
"""

from enum import Enum
from functools import cached_property

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.coding import coding_cost, variation
from ungarble.diagnosis.seams import Edges, compare_edges
from ungarble.diagnosis.wraps import shows_value_fault
from ungarble.diagnosis.signs import Sign, measure_signs
from ungarble.transforms import (
    Chain,
    Doubled,
    Mismatch,
    Overflow,
    Permutation,
    Tiles,
    Transform,
    steps_of,
)

# The thresholds come from thousands of clean images of photographs, digits, clothes and X-rays,
# each put through every kind of repair, beside the same images with the fault.
JOINS = 16.0  # bits that a known repair must save an image, for the image to join its group
FOUNDS = 48.0  # bits beyond its own statement that a new repair must save on one image
OBVIOUS = 0.2  # the share of its bits that an image without seams must save
TABLE_RATE = 0.15  # bits a sample that a table of positions must save, being fitted to its images
SEAM = 0.15  # a contrast that joins seldom reach by chance; unrelated sides give about 0.4
LONG = 16  # joined pixels that can show whether detail carries on
SURENESS = {"SUPPORT": 2.5, "FOUND": 4.5}  # standard errors by which it must, along each axis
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

    def __init__(self, images: Array) -> None:
        self.images = images
        self._bits = np.full(len(images), np.nan)

    @cached_property
    def _variation(self) -> Array:
        return variation(self.images)

    def gains(self, transform: Transform, proof: Proof = Proof.JOIN) -> Array:
        """The bits that undoing `transform` saves on each image; zero where it is refused."""
        saved = np.zeros(len(self.images))
        move = Chain(tuple(step for step in steps_of(transform) if step.moves))
        try:
            live, repaired, lost = self._repair(transform, move)
        except Mismatch:
            return saved
        if not len(live):
            return saved
        # Most repairs are plainly wrong, which a cheap measure shows as well as the judge.
        hopeful = variation(repaired) < 1.1 * self._variation[live]
        live, repaired = live[hopeful], repaired[hopeful]
        uncoded = live[np.isnan(self._bits[live])]
        self._bits[uncoded] = coding_cost(self.images[uncoded])
        # Samples that were dropped or made up are no saving: they cost what the others do.
        real = np.prod(repaired.shape[1:]) - (0 if lost is None else lost.sum())
        before, after = self._bits[live], coding_cost(repaired) * self.images[0].size / max(real, 1)

        table = any(isinstance(step, Permutation) for step in move.steps)
        margin = JOINS if proof is Proof.JOIN else FOUNDS + transform.bits
        sound = before - after > max(margin, table * TABLE_RATE * self.images[0].size)
        if proof is not Proof.LEAD and sound.any():
            sound[sound] = measure_signs(repaired[sound])[:, Sign.NOISE] < PICTURE
        if proof is not Proof.LEAD and sound.any() and move.steps and not table:
            cut, joined = compare_edges(move, self.images[0], repaired[sound], lost)
            sound[sound] = _edges_agree(cut, joined, before[sound], after[sound], proof)
        elif proof is Proof.FOUND and transform.loss:
            sound &= after < (1 - OBVIOUS / 5) * before
        saved[live[sound]] = (before - after)[sound]
        return saved

    def _repair(self, transform: Transform, move: Chain) -> tuple[Array, Array, Array | None]:
        """The images that show the marks of any value fault, their repair, and what it makes up."""
        live, repaired = np.arange(len(self.images)), move.undo(self.images)
        lost = move.lost(self.images[:1])[0] if move.loss else None
        if lost is not None:
            above = np.maximum.accumulate(np.where(lost, 0, np.arange(len(lost))[:, None, None]))
            repaired = np.take_along_axis(repaired, above[None], axis=1)
        for step in reversed(steps_of(transform)):
            if not step.moves and len(live):
                marked = shows_value_fault(step, repaired)
                live, repaired = live[marked], repaired[marked]
                if len(live):  # clipping would make any image cheaper, so it is left out
                    unclipped = isinstance(step, Overflow | Doubled)
                    repaired = step.unwrapped(repaired) if unclipped else step.undo(repaired)
        return live, repaired, lost


def _edges_agree(cut: Edges, joined: Edges, before: Array, after: Array, proof: Proof) -> Array:
    """Whether a rearrangement parts strangers, joins true neighbours, and leaves no seam."""
    gain, long = before - after, joined.count >= LONG
    obvious = (gain > OBVIOUS * before) & (gain > 400)
    sureness = np.where(long, joined.sureness, 99).min(axis=1)
    old_seam, new_seam = cut.contrast.max(axis=1), joined.contrast.max(axis=1)
    if proof is Proof.JOIN:
        net = np.where(long, joined.sureness - cut.sureness, 0).sum(axis=1)
        points = gain / 50 + np.minimum(sureness, 3) + np.minimum(net, 4)
        return (obvious | (net > 0)) & (points > 4.3) & (new_seam < np.maximum(0.35, old_seam))
    closer = np.where(long, np.arctanh(joined.likeness) - np.arctanh(cut.likeness), 0).max(axis=1)
    natural = (~long | (joined.likeness > 0.6 * joined.usual)).all(axis=1)
    sure = sureness > SURENESS["SUPPORT" if proof is Proof.SUPPORT else "FOUND"]
    sure |= obvious & (sureness > SURENESS["SUPPORT"])
    return sure & natural & (closer > 0.3) & (new_seam < np.maximum(SEAM, old_seam / 2))
