"""Find how a flat buffer of pixels folds into a picture.

A position in the buffer is a number in mixed radix. Each of its digits belongs to one axis of the
picture, at some rank. The search starts from the best plain widths, and keeps moving the digit, or
the part of a digit, whose move makes neighbours most alike.
"""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np

from ungarble._compiled import compiled
from ungarble._core import Array

Digit = tuple[int, int]
"""A stride in the buffer, and a size."""
Axis = tuple[Digit, ...]
"""Least significant first."""
Fold = tuple[Axis, Axis]

STARTS = 2
HOPELESS = 0.9  # of the roughness of noise, after the first moves
SAMPLES = 384  # pairs of neighbours that estimate the roughness of one digit
SHORTEST_SIDE = 4


@cache
def divisors(number: int) -> list[int]:
    small = [d for d in range(1, math.isqrt(number) + 1) if number % d == 0]
    return sorted({*small, *(number // d for d in small)})


def merged(axis: Axis) -> Axis:
    """Join the digits that follow each other in the buffer as well."""
    digits: list[Digit] = []
    for stride, size in axis:
        if digits and math.prod(digits[-1]) == stride:
            digits[-1] = (digits[-1][0], digits[-1][1] * size)
        else:
            digits.append((stride, size))
    return tuple(digits)


def length(axis: Axis) -> int:
    return math.prod(size for _, size in axis)


class Folding:
    """The search over one buffer."""

    def __init__(self, buffer: Array) -> None:
        self._buffer = np.ascontiguousarray(buffer, np.float32)
        draws = np.random.default_rng(0).integers(len(buffer), size=(2, SAMPLES))
        self._draws = draws[0].astype(np.uint32)
        self._unrelated = float(np.sqrt(np.abs(np.subtract(*self._buffer[draws]))).mean())
        self._axes: dict[Axis, float] = {(): self._unrelated}

    def search(self, width: int) -> list[Fold]:
        """Good folds, best first. The given `width` is one of the starts."""
        size = len(self._buffer)
        plain: dict[int, Fold] = {w: (((w, size // w),), ((1, w),)) for w in divisors(size)[1:-1]}
        starts = sorted(plain, key=lambda w: self._roughness(plain[w]))[:STARTS]
        found: set[Fold] = set()
        for fold in (plain[w] for w in {*starts, width} if w in plain):
            path = [fold]
            while len(path) < 2 * size.bit_length():
                change, fold = min(self._moves(fold), default=(0.0, fold))
                hopeless = len(path) > 1 and self._roughness(fold) > 2 * HOPELESS * self._unrelated
                if change > -1e-9 or hopeless or fold in path:
                    break
                path.append(fold)
            found.update(min(fold, fold[::-1]) for fold in (path[0], *path[-2:]))
        wide = [fold for fold in found if min(map(length, fold)) >= SHORTEST_SIDE]
        return sorted(sorted(wide), key=self._roughness)

    def _moves(self, fold: Fold) -> Iterator[tuple[float, Fold]]:
        """Each move's change in roughness. It is measured from the fold with the digit already
        split, so that the sampling error of every pair that stays cancels."""
        for axis, other in (fold, fold[::-1]):
            for split, ranks in _splits(axis):
                before = self._roughness((split, other))
                options = [each for rank in ranks for each in _rearrangements(split, rank, other)]
                after, (one, two) = min((self._roughness(each), each) for each in options)
                yield after - before, (merged(one), merged(two))

    def relative_roughness(self, fold: Fold) -> float:
        """1 for neighbours that are no more alike than strangers."""
        return self._roughness(fold) / (2 * self._unrelated + 1e-9)

    def _roughness(self, fold: Fold) -> float:
        return self._axis(fold[0]) + self._axis(fold[1])

    def _axis(self, axis: Axis) -> float:
        """The mean step along an axis, where a step off its end counts as one between strangers."""
        if (known := self._axes.get(axis)) is None:
            size = axis[-1][1]
            step = _carry(self._buffer, self._draws, np.array(axis, np.uint32))
            share = (size - 1) / length(axis)
            known = self._axes[axis] = self._axis(axis[:-1]) + share * (step - self._unrelated)
        return known


def _splits(axis: Axis) -> Iterator[tuple[Axis, range]]:
    """An axis with one digit whole, cut in two, or cut round a bit; and the parts that may move."""
    for rank, (stride, size) in enumerate(axis):
        below, above = axis[:rank], axis[rank + 1 :]
        yield axis, range(rank, rank + 1)
        for low in divisors(size)[1:-1]:
            start, high = (stride, low), size // low
            yield (*below, start, (stride * low, high), *above), range(rank, rank + 2)
            if high > 2 and size & (size - 1) == 0:
                parts = (start, (stride * low, 2), (stride * low * 2, high // 2))
                yield (*below, *parts, *above), range(rank + 1, rank + 2)


def _rearrangements(axis: Axis, rank: int, other: Axis) -> Iterator[Fold]:
    """One digit moved anywhere or traded across, or traded with all that lie above it."""
    below, digit, above = axis[:rank], axis[rank : rank + 1], axis[rank + 1 :]
    rest = below + above
    for place in range(len(axis)):
        if place != rank:
            yield rest[:place] + digit + rest[place:], other
    for place in range(len(other) + 1):
        yield rest, other[:place] + digit + other[place:]
        yield below + other[place : place + 1] + above, other[:place] + digit + other[place + 1 :]
        yield below + other[place:], other[:place] + digit + above


@compiled
def _carry(buffer: Array, draws: Array, axis: Array) -> float:
    """The mean root step where the lower digits of an axis roll over, and its top one goes up."""
    total = 0.0
    top, top_size = axis[-1]
    for draw in draws:
        here = there = np.int64(draw)
        for k in range(len(axis) - 1):
            stride, size = axis[k, 0], axis[k, 1]
            digit = np.int64(np.uint32(draw // stride) % size)
            here += (np.int64(size) - 1 - digit) * stride
            there -= digit * stride
        back = np.int64(top) if np.uint32(draw // top) % top_size == top_size - 1 else 0
        total += np.sqrt(abs(buffer[here - back] - buffer[there - back + top]))
    return total / len(draws)
