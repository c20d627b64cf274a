"""Find stretches of a source that are flipped, turned, in another channel order, or negative.

One image says little about these faults, so images are never judged alone. Their evidence is
pooled along the order of the source, where a fault most likely starts at a subfolder or shard.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels
from ungarble._scipy import ndimage
from ungarble.diagnosis.evidence.reference.features import undoing
from ungarble.diagnosis.evidence.reference.table import Features
from ungarble.diagnosis.evidence.reference.weighing import FEWEST_COMPARED, Standard
from ungarble.diagnosis.thresholds import AGREES, EXPLAINED, IN_RUN
from ungarble.transforms import CHANNEL_ORDERS, TURNS, Negative, Symmetry, Turn
from ungarble.transforms.symmetries import product

_kernels = load_kernels("ungarble.diagnosis.evidence._markov_kernels")

# Commonest first: where the evidence leaves a choice, the earlier one is undone.
_COMMON = ("as-is", "flip", "transpose", "turn-left", "turn-right", "half-turn", "mirror")
FAMILIES: list[list[Symmetry]] = [
    sorted(TURNS, key=lambda turn: (*_COMMON, turn.name).index(turn.name)),
    [CHANNEL_ORDERS[0], *CHANNEL_ORDERS[:0:-1]],
    [TURNS[0], Negative()],
]
MIRROR = Turn("mirror")
SWITCH_INSIDE, SWITCH_AT_BORDER = 1e-5, 0.3  # the chance that a fault starts or stops at an image
FEWEST_CONFIRMED = 8  # images, where the fault has been named for them
STRONGEST = (3.0, 12.0)  # nats that one image may count for: more where most are decisive


@dataclass(frozen=True)
class Contrast:
    """The faults that make a group unlike the clean images, and the turns that fit as well."""

    faults: tuple[Symmetry, ...]
    open: tuple[str, ...]
    mixed: bool  # not all of the group has them


@dataclass(frozen=True)
class Stretch:
    sure: Array  # positions
    unsure: Array  # at its ends
    contrast: Contrast


class Examiner:
    """Holds groups against the same clean images."""

    def __init__(self, clean: Array) -> None:
        self.clean = clean

    @cached_property
    def standards(self) -> list[tuple[list[Symmetry], Standard]]:
        return [(family, Standard(self.clean, family)) for family in FAMILIES]

    def examine(self, features: Array) -> Contrast | None:
        """What is wrong with a group, if undoing it leaves the group like the clean images.

        A class of objects may be bluer or taller than the rest, but it differs in other ways too.
        """
        if min(len(features), len(self.clean)) < FEWEST_COMPARED:
            return None
        faults: list[Symmetry] = []
        open_, repaired, mixed = [], features.astype(np.float32), False
        standards = self.standards.copy()
        while standards:
            # One fault can mimic another, as a dark sky does a flip, so the strongest goes first.
            standards.sort(key=lambda each: _promise(each[1], repaired))
            family, standard = standards.pop()
            chosen, *rest = standard.weigh(repaired).standing
            if chosen:
                faults.append(family[chosen])
                open_ += [product(family[chosen], family[k].inverse).name for k in rest]
                mixed |= _some_are_clean(standard, repaired, chosen)
                repaired = repaired @ undoing(family[chosen])
        if not faults or not self._explains(features, repaired, 1):
            return None
        return Contrast(tuple(sorted(faults, key=lambda fault: fault.kind)), tuple(open_), mixed)

    def confirm(self, features: Array, named: Sequence[Symmetry]) -> Contrast | None:
        """Faults that another witness has named, if the clean images bear them out.

        That is one test and no search, so it needs less. A turn may give way to its mirror image.
        """
        if len(features) < FEWEST_CONFIRMED or len(self.clean) < FEWEST_COMPARED:
            return None
        faults, open_, mixed = list(named), list[str](), False
        for place, fault in enumerate(named):
            family, standard = next(each for each in self.standards if fault in each[0])
            given = _undone(features, faults[:place] + faults[place + 1 :])
            weighing = standard.weigh(given)
            twins = [fault, product(MIRROR, fault)] if isinstance(fault, Turn) else [fault]
            standing = [k for k in map(family.index, twins) if k in weighing.standing]
            if not standing or weighing.leads[standing[0], 0] < AGREES:
                return None
            faults[place] = family[standing[0]]
            open_ += [MIRROR.name] * (len(standing) > 1)
            mixed |= _some_are_clean(standard, given, standing[0])
        if not self._explains(features, _undone(features, faults), 3):
            return None
        return Contrast(tuple(faults), tuple(open_), mixed)

    def _explains(self, features: Array, repaired: Array, errors: float) -> bool:
        """Whether the repair leaves a group as near to the clean images as chance allows."""
        standard = Standard(self.clean, FAMILIES[0][:1])
        (before, _), (after, error) = standard.distance(features), standard.distance(repaired)
        return after <= EXPLAINED * before + errors * error


def _undone(features: Array, faults: Sequence[Symmetry]) -> Array:
    return reduce(np.matmul, map(undoing, faults), features.astype(np.float32))


def _promise(standard: Standard, features: Array) -> float:
    scores = standard.scores(features.mean(axis=0))
    return float(scores.max() - scores[0])


def _some_are_clean(standard: Standard, features: Array, fault: int) -> bool:
    """Whether the evidence for a fault is weaker than it would be if every image had it."""
    scores = standard.scores(features)
    evidence = scores[:, fault] - scores[:, 0]
    error = evidence.std() / np.sqrt(len(evidence))
    return bool(evidence.mean() < 0.85 * standard.expected(fault).mean() - 3 * error)


def find_stretches(
    features: Features, borders: Array, reference: Examiner | None
) -> Iterator[Stretch]:
    """`borders` marks the images that open a subfolder or a shard."""
    clean = reference or Examiner(features.sample())
    if min(len(features), len(clean.clean)) < FEWEST_COMPARED:
        return
    taken = np.zeros(len(features), bool)
    switch = np.where(borders, SWITCH_AT_BORDER, SWITCH_INSIDE)
    candidates = _candidates(features, clean, switch)
    for _ in range(2 if candidates and not reference else 0):  # they blurred the standard
        if len(sound := features[np.max(candidates, axis=0) < 0.5]) >= FEWEST_COMPARED:
            candidates = _candidates(features, Examiner(sound.sample()), switch) or candidates
    for chances in candidates:
        labels, _ = ndimage.label((chances > 0.05) & ~taken)
        rest = reference or Examiner(features[(chances < 0.05) & ~taken].sample())
        for (span,) in ndimage.find_objects(labels):
            positions = np.arange(span.start, span.stop)
            sure = positions[chances[span] > IN_RUN]
            if contrast := rest.examine(features[sure].sample()):
                taken[span] = True
                yield Stretch(sure, np.setdiff1d(positions, sure), contrast)


def _candidates(features: Features, clean: Examiner, switch: Array) -> Sequence[Array]:
    """For each fault, each image's chance of lying in a stretch of it. Strongest fault first."""
    found = []
    blocks = (block.astype(np.float32) for block in features.blocks())
    scored = [[standard.scores(block) for _, standard in clean.standards] for block in blocks]
    for (family, standard), parts in zip(clean.standards, zip(*scored, strict=True), strict=True):
        scores = np.concatenate(parts)
        for k in range(1, len(family)):
            expected = standard.expected(k)
            # For Gaussian evidence, this scale makes it a log likelihood ratio.
            scale = np.clip(2 * expected.mean() / (expected.var() + 1e-9), 0, 1)
            limit = np.clip(scale * np.median(expected) / 2, *STRONGEST)
            evidence = (scale * (scores[:, k] - scores[:, 0])).clip(-limit, limit)
            chances = _kernels.smooth_two_states(evidence.astype(float), switch).astype(np.float32)
            if (chances > IN_RUN).sum() >= FEWEST_COMPARED:
                found.append((evidence @ chances, chances))
    return [chances for _, chances in sorted(found, key=lambda each: -each[0])]
