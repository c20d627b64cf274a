"""Measure whether images are turned, reordered or negative, compared with clean ones."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence.reference.features import undoing
from ungarble.diagnosis.evidence.reference.gaussian import FEWEST_COMPARED, GaussianModel
from ungarble.diagnosis.thresholds import AGREES, EXPLAINED
from ungarble.transforms import CHANNEL_ORDERS, TURNS, Negative, Symmetry, Turn
from ungarble.transforms.symmetries import product

# Commonest first: where the evidence leaves a choice, the earlier one is undone.
_COMMON = ("as-is", "flip", "transpose", "turn-left", "turn-right", "half-turn", "mirror")
TURN_FAMILY: list[Symmetry] = sorted(TURNS, key=lambda turn: (*_COMMON, turn.name).index(turn.name))
ORDER_FAMILY: list[Symmetry] = [CHANNEL_ORDERS[0], *CHANNEL_ORDERS[:0:-1]]
FAMILIES: list[list[Symmetry]] = [TURN_FAMILY, ORDER_FAMILY, [TURNS[0], Negative()]]
MIRROR = Turn("mirror")

STATES: list[tuple[Symmetry, ...]] = [
    (TURNS[0],),
    (MIRROR,),
    *((turn, product(MIRROR, turn)) for turn in map(Turn, ("flip", "transpose", "turn-right"))),
    *((order,) for order in ORDER_FAMILY[1:]),
    (Negative(),),
]
"""What one image may be, with "clean" first. A turn shares its state with its mirror image."""

FEWEST_TESTED = 8  # images in a group

_Found = tuple[Symmetry, tuple[str, ...], float]  # a fault, what it leaves open, and its lead


@dataclass(frozen=True)
class Difference:
    """The difference between a group and the clean images.

    Attributes:
        faults: Undoing them makes the group like the clean images.
        open: The turns and channel orders of the repair that fit as well.
        log_ratio: The log-likelihood ratio of the least certain fault, against its absence.
        diluted: The group shows a fault less than the clean images would, if they had it.
    """

    faults: tuple[Symmetry, ...]
    open: tuple[str, ...]
    log_ratio: float
    diluted: bool


class Comparison:
    """The features of clean images, and a model of them for each family of symmetries.

    Attributes:
        clean: (images, FEATURES).
        is_reference: The user gave these images. Otherwise they are only the majority of a set.
    """

    def __init__(self, clean: Array, is_reference: bool = False) -> None:
        self.clean, self.is_reference = clean, is_reference

    @cached_property
    def _models(self) -> list[GaussianModel]:
        return [GaussianModel(self.clean, family) for family in FAMILIES]

    @cached_property
    def _plain(self) -> GaussianModel:
        """Return the model without symmetries, in which faults of all families are comparable."""
        return GaussianModel(self.clean, TURNS[:1])

    def get_model(self, fault: Symmetry) -> GaussianModel:
        """Return the model of the family that has this fault."""
        return next(model for model in self._models if fault in model.symmetries)

    def weigh_states(self, blocks: Iterable[Array]) -> Array:
        """Return the (images, STATES) log-likelihood ratios of each state against "clean"."""
        rows = []
        for block in (each.astype(np.float32) for each in blocks):
            ratios: dict[Symmetry, Array] = {}
            for model in self._models:
                ratios |= zip(model.symmetries, model.weigh_images(block).T, strict=True)
            pooled = [np.logaddexp(ratios[state[0]], ratios[state[-1]]) for state in STATES]
            rows.append(np.stack(pooled, axis=1) - np.float32(np.log(2)))
        return np.concatenate(rows)

    def weigh_faults(self, features: Array, faults: Sequence[Symmetry]) -> Array:
        """Return each image's log-likelihood ratio of having all these faults, against none."""
        total = np.zeros(len(features))
        for fault, model, given in self._isolate(features, faults):
            total += model.weigh_images(given)[:, model.symmetries.index(fault)]
        return total

    def measure_states(self, features: Array) -> Array:
        """Return the (images, STATES) distance of each repair from the clean images."""
        distances = [
            np.min([self._plain.measure_each(_undo(features, [x])) for x in state], axis=0)
            for state in STATES
        ]
        return np.transpose(distances)

    def test(self, features: Array, named: Sequence[Symmetry] = ()) -> Difference | None:
        """Return the faults of a group, if undoing them surely makes it like the clean images.

        If other evidence has `named` them, that is one test and no search, so less will do.
        """
        if len(features) < FEWEST_TESTED or len(self.clean) < FEWEST_COMPARED:
            return None
        found = self._confirm(features, named) if named else self._search(features)
        if not found:
            return None
        faults, opens, leads = zip(*found, strict=True)
        if not self._is_explained(features, _undo(features, faults), errors=3 if named else 1):
            return None
        diluted = any(
            model.is_diluted(x, fault) for fault, model, x in self._isolate(features, faults)
        )
        return Difference(faults, sum(opens, ()), float(min(leads) ** 2 / 2), diluted)

    def _isolate(
        self, features: Array, faults: Sequence[Symmetry]
    ) -> Iterator[tuple[Symmetry, GaussianModel, Array]]:
        """Yield each fault with its model, and the features with the other faults undone."""
        for fault in faults:
            yield fault, self.get_model(fault), _undo(features, [x for x in faults if x != fault])

    def _search(self, features: Array) -> list[_Found]:
        found, models = [], self._models.copy()
        while models:
            # One fault can mimic another, as a negative does BGR, so the best fit goes first.
            mean = features.mean(axis=0, dtype=np.float32)
            repairs = np.array([_undo(mean, [each.choose(mean)]) for each in models])
            model = models.pop(int(self._plain.measure_each(repairs).argmin()))
            ranking = model.rank(features)
            fault, *others = (model.symmetries[k] for k in ranking.unbeaten)
            if fault != model.symmetries[0]:
                open_ = tuple(product(fault, other.inverse).name for other in others)
                found.append((fault, open_, ranking.leads[ranking.best, 0]))
                features = _undo(features, [fault])
        return sorted(found, key=lambda each: each[0].kind)

    def _confirm(self, features: Array, named: Sequence[Symmetry]) -> list[_Found]:
        """Test each of these faults. A turn may give way to its mirror image."""
        found: list[_Found] = []
        for fault, model, given in self._isolate(features, named):
            ranking = model.rank(given)
            twins = [fault, product(MIRROR, fault)] if isinstance(fault, Turn) else [fault]
            unbeaten = [k for k in map(model.symmetries.index, twins) if k in ranking.unbeaten]
            if not unbeaten or (lead := ranking.leads[unbeaten[0], 0]) < AGREES:
                return []
            found.append((model.symmetries[unbeaten[0]], ("mirror",) if unbeaten[1:] else (), lead))
        return found

    def _is_explained(self, features: Array, repaired: Array, errors: float) -> bool:
        """Test whether a repair leaves a group as near to the clean images as chance allows.

        A class of objects may be bluer or taller than the rest, but it differs in other ways too.
        """
        before, _ = self._plain.measure_distance(features)
        after, error = self._plain.measure_distance(repaired)
        return after <= EXPLAINED * before + errors * error


def _undo(features: Array, faults: Sequence[Symmetry]) -> Array:
    return reduce(np.matmul, map(undoing, faults), features.astype(np.float32))
