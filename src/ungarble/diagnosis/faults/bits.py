"""Bits of each sample are exchanged or inverted, as by crossed data lines or an XOR with a key.

A sample is a weighted sum of its bits, and so is the step to its neighbour. The search exchanges
and negates those weights for as long as that makes the steps smaller.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence.levels import to_bytes
from ungarble.diagnosis.evidence.reference.appearance import preference
from ungarble.diagnosis.evidence.reference.features import describe
from ungarble.diagnosis.hypothesis import Fault, Hypothesis, Planted, Suspects
from ungarble.transforms import Negative
from ungarble.transforms.alpha import CHANNELS_WITH_ALPHA, keep_alpha, keep_alpha_code
from ungarble.transforms.protocol import Transform, require

PAIRS = 8000  # of neighbouring pixels
FEWEST_LEVELS = 48  # with fewer, some order of the bits makes any drawing smoother
WORTH = 0.004  # of the cost of the steps, that a change of the weights must save
RIVALS = 2
ORDERLY = 0.6  # of the step between strangers, that the step between neighbours may be
HIGHEST = 4  # bits, by which a fault is recognised
SURE = 2  # inverted bits, up to which it is far likelier that just those are than all the others
INVERTED_BIT = 0.6  # what each counts against a repair, in the appearance model's log-odds
MAY_BE_NEGATIVE = "the true picture may be the negative of this one"


@dataclass(frozen=True)
class Bits(Transform):
    """The bits of each sample were moved, and then some were inverted.

    Attributes:
        order: For each stored bit, from the lowest, the bit of the true sample that it holds.
        inverted: The mask of the stored bits that are inverted.
        alpha: The last channel is alpha, and is left alone.
    """

    kind: ClassVar[str] = "bits"
    moves: ClassVar[bool] = False
    order: tuple[int, ...]
    inverted: int = 0
    alpha: bool = False

    def _tabulate(self, images: Array) -> Array:
        """Return the true sample for each value that the type can store."""
        fits = images.dtype in (np.uint8, np.uint16) and 8 * images.itemsize == len(self.order)
        require(fits, self, f"uint{len(self.order)}", images)
        stored = np.arange(1 << len(self.order)) ^ self.inverted
        parts = [(stored >> bit & 1) << true for bit, true in enumerate(self.order)]
        return np.sum(parts, axis=0).astype(images.dtype)

    def apply(self, images: Array) -> Array:
        table = np.argsort(self._tabulate(images)).astype(images.dtype)
        return keep_alpha(table[images], images, self.alpha)

    def undo(self, images: Array) -> Array:
        return keep_alpha(self._tabulate(images)[images], images, self.alpha)

    @property
    def _moved(self) -> list[int]:
        return [bit for bit, true in enumerate(self.order) if bit != true]

    def describe(self) -> str:
        clauses = []
        if len(self._moved) == 2:
            clauses.append("bits {} and {} of each sample are exchanged".format(*self._moved))
        elif self._moved:
            listed = " ".join(map(str, self.order[self._moved[-1] :: -1]))
            clauses.append(f"the bits of each sample are in the order {listed}")
        if self.inverted:
            clauses.append(f"the bits {self.inverted:#04x} of each sample are inverted")
        return ", and ".join(clauses)

    def code(self) -> str:
        masks: dict[int, int] = {}
        for bit, true in enumerate(self.order):
            masks[true - bit] = masks.get(true - bit, 0) | 1 << true
        shifted = {k: f"x {'<<' if k > 0 else '>>'} {abs(k)}" if k else "x" for k in masks}
        code = " | ".join(f"{shifted[k]} & {mask:#04x}" for k, mask in masks.items())
        flips = sum(1 << true for bit, true in enumerate(self.order) if self.inverted >> bit & 1)
        if flips:
            code = f"({code}) ^ {flips:#04x}" if self._moved else f"x ^ {flips:#04x}"
        return keep_alpha_code(code, self.alpha)

    @property
    def bits(self) -> float:
        return 5.0 + 2 * len(self._moved) + 2 * self.inverted.bit_count()


class BitFaults(Fault):
    name = "bits"
    work = 0.2

    def propose(self, suspects: Suspects) -> Iterator[Hypothesis]:
        image = suspects.images[0]
        if image.dtype not in (np.uint8, np.uint16):
            return
        pairs = _sample_pairs(image)
        if np.count_nonzero(np.bincount(pairs.ravel())) < FEWEST_LEVELS:
            return
        bits = np.flatnonzero(
            np.bitwise_or.reduce(pairs ^ pairs.flat[0], None) >> np.arange(16) & 1
        )
        options = _search_weights(steps := _measure_bit_steps(pairs, bits), 2.0**bits)
        if not options or _is_sign_or_byte_order(bits, options[0], image.itemsize):
            return
        strangers = _measure_bit_steps(np.array([pairs[0], pairs[1, ::-1]]), bits)
        near, far = (np.abs(each @ options[0]).mean() for each in (steps, strangers))
        if near < ORDERLY * far:  # or it is noise, whose values some order always draws together
            changed = (
                each
                for each in options
                if not np.array_equal(abs(each), 2.0**bits) or np.ptp(np.sign(each))
            )
            yield from (_choose_polarity(image, bits, weights) for weights in changed)

    def plant(self, images: Array, rng: np.random.Generator) -> Planted:
        plain, order, inverted = to_bytes(images), np.arange(8), 0
        match rng.integers(5):
            case 0 | 1:
                pair = [high := int(rng.integers(3, 8)), int(rng.integers(high))]
                order[pair] = order[pair[::-1]]
            case 2:
                order = (order[::-1], np.roll(order, 4), rng.permutation(8))[rng.integers(3)]
            case _:
                inverted = int(rng.choice([1 << rng.integers(3, 7), rng.integers(9, 112)]))
        has_alpha = plain.shape[3] in CHANNELS_WITH_ALPHA
        return Planted.by(Bits(tuple(order.tolist()), inverted, has_alpha), plain)


FAULT = BitFaults()


def _sample_pairs(image: Array) -> Array:
    """Return (2, PAIRS, colours) samples of pixels, and of the next ones across or down."""
    height, width, channels = image.shape
    rng, count = np.random.default_rng(0), min(PAIRS, 2 * height * width)
    rows, columns = rng.integers([[height - 1], [width - 1]], size=(2, count))
    down, colours = np.arange(count) % 2, 1 if channels < 3 else 3
    return np.array([image[rows, columns], image[rows + down, columns + 1 - down]])[..., :colours]


def _measure_bit_steps(pairs: Array, bits: Array) -> Array:
    """Return the step of each bit between neighbours, with a row for each sample.

    A channel's step is taken less that of the one before, which leaves the low bits less noise.
    """
    planes = (pairs[..., None] >> bits.astype(pairs.dtype) & 1).astype(np.float32)
    return np.diff(planes[1] - planes[0], axis=1, prepend=np.float32(0)).reshape(-1, len(bits))


def _search_weights(steps: Array, usual: Array) -> list[Array]:
    """Return the best weights for the bits and their nearest rivals, unless the usual are best."""
    found = [_descend(steps, usual)]
    if np.array_equal(found[0][1][0], usual):
        return []
    # A bit that seldom changes is a high one.
    by_rate = usual[np.argsort(np.argsort(-np.abs(steps).mean(axis=0)))]
    found += [_descend(steps, start) for start in (by_rate, usual[::-1])]
    return min(found, key=lambda each: each[0] * (1 + WORTH * (each is not found[0])))[1]


def _descend(steps: Array, weights: Array) -> tuple[float, list[Array]]:
    """Improve weights by single changes. Return their cost, and them with their nearest rivals."""
    count = len(weights)
    orders = np.tile(np.arange(count), (count * (count - 1) // 2, 1))
    for order, pair in zip(orders, itertools.combinations(range(count), 2), strict=True):
        order[[*pair]] = pair[::-1]
    while True:
        lower = np.abs(weights) <= np.abs(weights)[:, None]
        signs = np.vstack([1 - 2 * np.eye(count), 1 - 2 * lower[~lower.all(axis=1)]])
        options = np.vstack([weights, np.copysign(weights[orders], weights), weights * signs])
        costs = np.sqrt(np.abs(options.astype(np.float32) @ steps.T)).mean(axis=1)
        ranking = 1 + np.argsort(costs[1:], kind="stable")
        if costs[ranking[0]] >= (1 - WORTH) * costs[0]:
            return float(costs[0]), [weights, *options[ranking[:RIVALS]]]
        weights = options[ranking[0]]


def _is_sign_or_byte_order(bits: Array, weights: Array, size: int) -> bool:
    """Test whether the highest weights are those of a fault that the family of values has."""
    ranking = np.argsort(-np.abs(weights))[:HIGHEST]
    highest, signs = bits[ranking], np.sign(weights[ranking])
    in_place = np.array_equal(highest, bits[::-1][:HIGHEST])
    if in_place and highest[0] >= 7 and (signs[1:] != signs[0]).all():
        return True
    return size > 1 and np.array_equal(highest, bits[np.argsort(-(bits ^ 8))[:HIGHEST]]) > in_place


def _choose_polarity(image: Array, bits: Array, weights: Array) -> Hypothesis:
    """Turn weights into a fault. Negated, they give the same steps and a negative picture."""
    order = np.arange(8 * image.itemsize)
    order[bits] = np.log2(np.abs(weights))
    masks = sorted(
        (int((1 << bits[weights * sign < 0]).sum()) for sign in (1, -1)), key=int.bit_count
    )
    has_alpha = image.shape[2] in CHANNELS_WITH_ALPHA
    simpler, other = (Bits(tuple(order.tolist()), mask, has_alpha) for mask in masks)
    if masks[0].bit_count() <= SURE:
        return Hypothesis(simpler)
    negativity = preference(describe(simpler.undo(image[None])), [Negative()])
    extra = masks[1].bit_count() - masks[0].bit_count()
    return Hypothesis(
        other if negativity > INVERTED_BIT * extra else simpler, doubt=MAY_BE_NEGATIVE
    )
