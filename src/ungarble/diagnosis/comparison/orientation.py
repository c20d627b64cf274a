"""Turn a repaired group the way of the clean images, as far as the evidence goes."""

from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.cause import IDENTITIES, Cause, Symmetry, product
from ungarble.diagnosis.comparison.features import describe, undoing
from ungarble.diagnosis.comparison.weighing import FEWEST, Standard
from ungarble.transforms import CHANNEL_ORDERS, TURNS

KINDRED = 0.75  # a group must come this much nearer to the clean images, or they are no guide


def orient(cause: Cause, features: Array, clean: Array) -> tuple[Cause, Array]:
    """Choose among the cause's open symmetries, given the features of its images as repaired.

    Returns the cause with those that remain open, and the features under the choice.
    """
    remaining: list[str] = []
    families: list[list[Symmetry]] = [[*TURNS], [*CHANNEL_ORDERS]]
    for family in families:
        allowed = [k for k, each in enumerate(family) if each.name in (*cause.open, *IDENTITIES)]
        if len(allowed) > 1:
            chosen, standing = _choose(family, allowed, features, clean)
            features = features @ undoing(family[chosen].inverse)
            cause = cause.turned(family[chosen])
            others = [family[k] for k in standing if k != chosen]
            remaining += [product(family[chosen].inverse, other).name for other in others]
    return replace(cause, open=tuple(remaining)), features


def _choose(
    family: list[Symmetry], allowed: list[int], features: Array, clean: Array
) -> tuple[int, list[int]]:
    undoings = [each.inverse for each in family]
    if min(len(features), len(clean)) < FEWEST // 2:
        return _guess(undoings, allowed, features), allowed
    standard = Standard(clean, undoings)
    weighing = standard.weigh(features).among(allowed)
    # A formula keeps its natural orientation unless that is beaten. A table has none.
    best = 0 if len(allowed) < 3 and weighing.leads[weighing.best, 0] < 2 else weighing.best
    distances = [standard.distance(features @ standard.maps[k])[0] for k in allowed]
    beaten = [
        k not in weighing.standing and distances[best] < KINDRED * distances[k]
        for k in range(len(allowed))
    ]
    return allowed[best], [k for k, lost in zip(allowed, beaten, strict=True) if not lost]


def _guess(undoings: list[Symmetry], allowed: list[int], features: Array) -> int:
    """With nothing to compare against, put the light side up. It is only where choosing starts."""
    if len(allowed) < 4:
        return 0
    ramp = np.linspace(255, 0, 16).astype(np.uint8)[None, :, None, None].repeat(16, axis=2)
    light_above = describe(ramp)[0] - describe(ramp[:, ::-1])[0]
    return max(allowed, key=lambda k: features.mean(axis=0) @ undoing(undoings[k]) @ light_above)
