"""The ways in which the axes of an array may have been mixed up, and how smooth each leaves it."""

import itertools
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ungarble._core import Array

SIDE_WEIGHT = 1.25  # so that of two axes of one length, the smoother is taken for a side
CARRIES_ON, SPLIT = 0.93, 1.1
AT_BORDER = 0.04  # of the step between strangers. Nearly blank borders differ by less, by chance


class Order(NamedTuple):
    """The axes as they were written to the buffer and as it was read, the slowest first."""

    written: tuple[int, ...]
    read: tuple[int, ...]

    @property
    def reverses(self) -> bool:
        return self.written == self.read[::-1]

    @property
    def moves(self) -> int:
        """How many axes must be picked up to make one order of the other. A reversal is one."""
        ranks, longest = [*map(self.read.index, self.written)], list[int]()
        for k, rank in enumerate(ranks):
            longest.append(1 + max((longest[j] for j in range(k) if ranks[j] < rank), default=0))
        both = sorted(self.read) not in ([*self.read], [*self.written])
        return (1 if self.reverses else len(ranks) - max(longest)) + both

    def keeps(self, axis: int, shape: Sequence[int]) -> bool:
        """Whether each sample stays at its place along an axis."""
        return strides(self.written, shape)[axis] == strides(self.read, shape)[axis]

    def undo(self, array: Array) -> Array:
        buffer = array.transpose(self.read).reshape([array.shape[k] for k in self.written])
        return buffer.transpose(np.argsort(self.written))


def strides(order: Sequence[int], shape: Sequence[int]) -> list[int]:
    """That of each axis, in a buffer that has them in an order."""
    after = {axis: order[k + 1 :] for k, axis in enumerate(order)}
    return [math.prod(shape[k] for k in after[axis]) for axis in range(len(shape))]


def as_given(axes: int) -> Order:
    return Order(tuple(range(axes)), tuple(range(axes)))


@lru_cache(maxsize=32)
def candidates(shape: tuple[int, ...]) -> list[Order]:
    """The simplest first. One of the two orders is the array's own, but for the interleaves of a
    cube, whose reader permutes what it has read. No two move the samples alike."""
    own, orders = as_given(len(shape)).read, [*itertools.permutations(range(len(shape)))]
    pairs = [*(Order(each, own) for each in orders), *(Order(own, each) for each in orders)]
    for down in (0, 1) if len(shape) == 3 else ():
        interleaves = [each for each in orders if each.index(down) < each.index(down + 1)]
        pairs += itertools.starmap(Order, itertools.permutations(interleaves, 2))
    places = np.random.default_rng(0).integers(shape, size=(16, len(shape)))

    def effect(order: Order) -> bytes:
        return _sources(order.read, shape, places @ strides(order.written, shape)).tobytes()

    distinct = {effect(given := as_given(len(shape))): given}
    for order in sorted(pairs, key=lambda each: each.moves):
        distinct.setdefault(effect(order), order)
    return [*distinct.values()][1:]


@lru_cache(maxsize=256)
def _probes(lengths: tuple[int, ...], count: int) -> Array:
    """Places in a buffer with axes of these lengths: (8, axes, count).

    For each axis: some samples, and the next along it. Then the same in the later half of the axis
    that is one faster, and the next ones moved back by half of that. Then likewise from the very
    end of that axis to its start, which shows more unless the borders are blank.
    """
    draws = np.random.default_rng(0).random((count, len(lengths)))
    steps, places = np.array(strides(range(len(lengths)), lengths)), []
    for axis, length in enumerate(lengths):
        faster = next((k for k in range(axis + 1, len(lengths)) if lengths[k] > 1), None)
        lows, high = np.zeros((2, len(lengths)), int), np.array(lengths)
        high[axis] = max(length - 1, 1)
        here, onward = (draws * high).astype(int) @ steps, steps[axis] * (length > 1)
        if faster is not None:
            lows[:, faster] = -(-lengths[faster] // 2), lengths[faster] - 1
        places.append([here, here + onward])
        for low in lows:
            later = (low + draws * (high - low)).astype(int) @ steps
            places[-1] += [later, later + onward, later + onward - low @ steps]
    return np.array(places).swapaxes(0, 1)


def _sources(read: tuple[int, ...], shape: tuple[int, ...], positions: Array) -> Array:
    """Where an array holds these samples of the buffer that was read into it, in C's order."""
    if [*read] == sorted(read):
        return positions
    digits, own = (
        np.unravel_index(positions, [shape[k] for k in read]),
        strides(sorted(read), shape),
    )
    return np.sum([digit * own[axis] for digit, axis in zip(digits, read, strict=True)], axis=0)


def _values(array: Array, order: Order, places: Array) -> Array:
    """Those at some places of the buffer, finite and small enough to subtract."""
    with np.errstate(all="ignore"):
        values = array.ravel()[_sources(order.read, array.shape, places)].astype(np.float32)
        return np.nan_to_num(values, posinf=0, neginf=0) / 4


def roughness(array: Array, order: Order, sides: Sequence[int], count: int) -> Array:
    """Along each axis of the repair: near 0 if neighbours are alike, and 1 for strangers. Planes
    are also alike if only their detail is, as that of channels is.

    An axis that only carries on where a faster one ends is smooth as well, but is none of its own.
    It is known by being smoother still further back along that one, and gets more than 1.
    """
    places = _probes(tuple(array.shape[axis] for axis in order.written), count)
    aside = (places[:2] + min(strides(order.written, array.shape)[k] for k in sides)) % array.size
    values = _values(array, order, np.concatenate([places, aside]))
    (here, beside), detail = values[:2], values[8:] - values[:2]

    def apart(first: Array, second: Array) -> Array:
        return np.sqrt(np.abs(first - second)).mean(axis=1) + 1e-20

    strangers = apart(here, np.roll(here, 1, axis=1)).mean()
    rough = apart(here, beside) / strangers
    of_detail = apart(*detail) / apart(detail[0], np.roll(detail[1], 1, axis=1))
    by_detail = (of_detail < rough) & ~np.isin(order.written, sides)
    for (later, onward, back), margin in ((values[2:5], 0), (values[5:8], AT_BORDER * strangers)):
        rough[apart(later, back) + margin < CARRIES_ON * apart(later, onward)] = SPLIT
    rough[by_detail] = of_detail[by_detail]
    return rough[np.argsort(order.written)]


def leftover_seam(array: Array, order: Order) -> float:
    """How much rougher the repair is where the given array's own rows or images meet, than just
    beside that. It is about 1 if they never were rows or images."""
    ours, given = (strides(each, array.shape) for each in order)
    draws, worst = np.random.default_rng(0).random((2, 2048)), 1.0
    for seam in set(given) - set(ours) - {array.size}:
        if 3 * (step := max(each for each in ours if each < seam)) > seam:
            continue
        places = (1 + draws[0] * (array.size // seam - 1)).astype(int) * seam
        inside = places % min(each for each in (*ours, array.size) if each > seam) > 0
        places = (places + (draws[1] * step).astype(int))[inside] + step * np.arange(-2, 2)[:, None]
        steps = np.sqrt(np.abs(np.diff(_values(array, order, places), axis=0))).mean(axis=1)
        worst = max(worst, (steps[1] + 1e-20) / (max(steps[0], steps[2]) + 1e-20))
    return float(worst)


def cost(rough: Array, shape: Sequence[int], sides: Sequence[int]) -> float:
    """What a sample costs to code from its neighbours, but for a constant and a factor."""
    weights = (1 - 1 / np.array(shape)) * [
        SIDE_WEIGHT if k in sides else 1 for k in range(len(shape))
    ]
    return float(weights @ np.log(rough.clip(0.02)))
