"""How much evidence a repair needs, beyond a shorter code.

The thresholds come from thousands of clean photographs, digits, clothes, X-rays and drawings, each
put through every kind of repair, beside the same images with the fault.
"""

from enum import Enum

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.seams import SHORTEST_SEAM, Edges

OBVIOUS = 0.2  # the share of its bits whose saving needs little more proof
AMPLE = 1500.0  # and so many bits, which no clean image has gained with joins that look natural
SEAM = 0.2  # a contrast that joins seldom reach by chance; unrelated sides give about 0.4
SURE, VERY_SURE = 2.5, 4.0  # standard errors by which detail must carry on across the joins
RATE = 0.8  # joining n pairs must save n to this power, in bits: a third of a bit each for 500
ALONE = 250.0  # further bits for one image to found a group, which a small one seldom has
TELLING = 96  # joined pixels whose likeness is known well enough to hold against an image


class Proof(Enum):
    LEAD = 1  # a shorter code, which may be half of the story
    JOIN = 2  # enough for an image to join a group that is known
    STRAY = 3  # enough to join one that is so rare that chance could supply a part of it
    SUPPORT = 4  # enough to found a group, together with a few such images
    FOUND = 5  # enough to found a group alone

    @property
    def joins(self) -> bool:
        return self in (Proof.JOIN, Proof.STRAY)


def edges_agree(
    cut: Edges, joined: Edges, before: Array, after: Array, planes: int, proof: Proof
) -> Array:
    """Whether a rearrangement parts strangers, joins true neighbours, and leaves no seam.

    `before` and `after` are each image's bits, for so many independent `planes`.
    """
    gain, long = before - after, joined.count >= SHORTEST_SEAM
    odd = joined.likeness < 0.6 * joined.usual - np.maximum(1 / np.sqrt(joined.count + 1), 0.15)
    natural = ~(long & odd).any(axis=1)
    obvious = natural & ((gain > AMPLE) | (gain > np.maximum(OBVIOUS * before, 400)))
    least_sure = np.where(long, joined.sureness, 99).min(axis=1)
    old_seam, new_seam = cut.contrast.max(axis=1), joined.contrast.max(axis=1)
    if proof.joins:
        net = np.where(long, joined.sureness - cut.sureness, 0).sum(axis=1)
        points = np.minimum(gain / 40, 5) + np.minimum(least_sure, 3) + np.minimum(net, 4)
        sound = ~((joined.count >= TELLING) & odd).any(axis=1)
        healed = new_seam < np.maximum(1.75 * SEAM, old_seam)
        return sound & healed & (obvious | (points > 4.7))
    alone = proof is Proof.FOUND
    # Joins that are far more alike than their neighbours have caught the beat of a fine texture.
    natural &= ~((joined.count > 20 * TELLING) & (joined.likeness > 1.5 * joined.usual + 0.1)).any(
        axis=1
    )
    closer = np.where(long, np.arctanh(joined.likeness) - np.arctanh(cut.likeness), 0).max(axis=1)
    sure = (least_sure > SURE) | (gain > AMPLE)
    sure &= np.where(long, joined.sureness, 0).max(axis=1) > (VERY_SURE if alone else SURE)
    price = 1.1 * (joined.count.sum(axis=1) * planes) ** RATE + ALONE * alone
    healed = new_seam < np.maximum(SEAM + 0.05 * obvious, 0.7 * old_seam)
    return natural & sure & healed & (obvious | (closer > 0.3)) & (gain > price)


def rows_rejoined(cut: Edges, joined: Edges, proof: Proof) -> Array:
    """A shear straightens any slanted texture, and its slanting seam mimics detail that carries
    on. So only the row ends can speak for it: they must meet with less of a step than before."""
    old_seam, new_seam = cut.contrast[:, 1], joined.contrast[:, 1]
    chance = 1 / np.sqrt(joined.count[:, 1] + 1)
    return new_seam < np.maximum(chance, old_seam * (0.8 if proof.joins else 0.5))
