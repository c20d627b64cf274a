"""Turn a repaired group the way of the clean images, as far as the evidence goes."""

from dataclasses import replace

from ungarble._core import Array
from ungarble.diagnosis.evidence.reference.appearance import preference
from ungarble.diagnosis.evidence.reference.features import undoing
from ungarble.diagnosis.evidence.reference.weighing import FEWEST_COMPARED, Standard
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.diagnosis.thresholds import KINDRED
from ungarble.transforms import CHANNEL_ORDERS, IDENTITIES, TURNS, Symmetry
from ungarble.transforms.symmetries import product


def orient(hypothesis: Hypothesis, features: Array, clean: Array) -> tuple[Hypothesis, Array]:
    """Choose among the hypothesis's open symmetries, given the features of its images as repaired.

    Returns the hypothesis with those that remain open, and the features under the choice.
    """
    remaining: list[str] = []
    families: list[list[Symmetry]] = [[*TURNS], [*CHANNEL_ORDERS]]
    for family in families:
        allowed = [
            k for k, each in enumerate(family) if each.name in (*hypothesis.open, *IDENTITIES)
        ]
        if len(allowed) > 1:
            chosen, standing = _choose(family, allowed, features, clean, bool(hypothesis.twin))
            features = features @ undoing(family[chosen].inverse)
            hypothesis = hypothesis.turned(family[chosen])
            others = [family[k] for k in standing if k != chosen]
            remaining += [product(family[chosen].inverse, other).name for other in others]
    return replace(hypothesis, open=tuple(remaining)), features


def _choose(
    family: list[Symmetry], allowed: list[int], features: Array, clean: Array, even: bool
) -> tuple[int, list[int]]:
    """`even` says that the repair as it was found is no likelier than the others."""
    undoings = [each.inverse for each in family]
    start = _guess(undoings, allowed, features) if even or len(allowed) > 3 else 0
    if min(len(features), len(clean)) < FEWEST_COMPARED // 2:
        return start, allowed
    standard = Standard(clean, undoings)
    weighing = standard.weigh(features).among(allowed)
    # A formula keeps its natural orientation unless that is beaten. A table has none.
    best = allowed.index(start)
    if len(allowed) > 2 or weighing.leads[weighing.best, best] >= 2:
        best = weighing.best
    distances = [standard.distance(features @ standard.maps[k])[0] for k in allowed]
    beaten = [
        k not in weighing.standing and distances[best] < KINDRED * distances[k]
        for k in range(len(allowed))
    ]
    return allowed[best], [k for k, lost in zip(allowed, beaten, strict=True) if not lost]


def _guess(undoings: list[Symmetry], allowed: list[int], features: Array) -> int:
    """With nothing to compare against, the most usual look. It is only where choosing starts."""
    return max(allowed, key=lambda k: preference(features, [undoings[k]]))
