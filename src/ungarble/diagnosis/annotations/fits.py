"""How well an image's masks fit under each thing that may be done, and which to choose."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.annotations.alignment import alignment
from ungarble.transforms import SYMMETRIES, Mismatch, Transform
from ungarble.transforms.moves import geometry

STAY, MOVE, ASK = "stay", "move", "ask"
SHAPE = 2 * thresholds.MASK_LEAD  # what it counts that only some choices give the mask's shape

Fits = dict[str, float]
"""For STAY, for MOVE, and for staying under each turn that the repair leaves open."""


def fits_of(
    transform: Transform, turns: Sequence[str], image: Array, masks: Sequence[Array]
) -> Fits:
    repaired, moves = transform.undo(image[None]), geometry(transform, image.shape)
    pictures = {STAY: repaired[0]} | {name: SYMMETRIES[name].apply(repaired)[0] for name in turns}
    fits = dict.fromkeys([*pictures, MOVE], 0.0)
    for mask in masks:
        seen = {name: alignment(picture, mask) for name, picture in pictures.items()}
        seen[MOVE] = alignment(image, mask)
        with suppress(Mismatch):  # as they are, a seam in both would count for an edge
            seen |= {MOVE: alignment(repaired[0], moves.undo(mask[None])[0])} if moves else {}
        bonus = SHAPE * bool(np.isnan([*seen.values()]).any())
        for name, value in seen.items():
            fits[name] += (-SHAPE if np.isnan(value) else value + bonus) / np.sqrt(len(masks))
    return fits


def choices(fits: Sequence[Fits]) -> list[str]:
    """An image with no clear choice takes the usual one, unless its own masks lean against that.
    To go against the others takes twice the lead, and then no choice is usual."""
    own = [_choice(each) for each in fits]
    plain = [_choice(each, 2 * thresholds.MASK_LEAD) for each in fits]
    votes = Counter(choice for choice in own if choice != ASK)
    usual = votes.most_common(1)[0][0] if votes else _choice(_pooled(fits))
    mixed = bool({*plain} - {usual, ASK}) or votes[usual] < 0.9 * votes.total()

    def follows(each: Fits) -> bool:
        return usual in each and max(each.values()) - each[usual] < thresholds.MASK_LEAD / 2

    return [
        usual if choice == usual or (not mixed and follows(each)) else sure
        for choice, sure, each in zip(own, plain, fits, strict=True)
    ]


def _choice(fits: Fits, needed: float = thresholds.MASK_LEAD) -> str:
    """The one thing that may be done, or that fits plainly and far better than any other."""
    ranked = sorted(fits, key=lambda each: -fits[each])
    if len(ranked) < 2:
        return ranked[0] if ranked else ASK
    lead = fits[ranked[0]] - max(fits[ranked[1]], 0)
    return ranked[0] if lead > needed else ASK


def _pooled(fits: Sequence[Fits]) -> Fits:
    """Faint signs add up. But the masks of one scene err alike, so they count as a few."""
    shown = [each for each in fits if any(each.values())]
    weight = np.sqrt(min(len(shown), 9))
    names = set.intersection(*map(set, shown)) if shown else ()
    return {
        name: float(np.median([each[name] for each in shown]) * weight) for name in sorted(names)
    }
