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

    def search(self, width: int) -> list[tuple[float, Fold]]:
        """Good folds with their roughness, best first. The given `width` is one of the starts."""
        size = len(self._buffer)
        plain = {w: (((w, size // w),), ((1, w),)) for w in divisors(size)[1:-1]}
        starts = sorted(plain, key=lambda w: self._roughness(plain[w]))[:STARTS]
        found = set()
        for fold in (plain[w] for w in {*starts, width} if w in plain):
            path = [fold]
            while len(path) < 2 * size.bit_length():
                change, fold = min(self._moves(fold), default=(0.0, fold))
                if change > -1e-9 or fold in path:
                    break
                path.append(fold)
            found.update(path[:1], path[-2:])
        wide = [fold for fold in found if min(map(length, fold)) >= SHORTEST_SIDE]
        return sorted((self._roughness(fold), fold) for fold in wide)

    def _moves(self, fold: Fold) -> Iterator[tuple[float, Fold]]:
        """Each move's change in roughness. It is measured from the fold with the digit already
        split, so that the sampling error of every pair that stays cancels."""
        for side, axis in enumerate(fold):
            other = fold[1 - side]
            for rank, (stride, size) in enumerate(axis):
                for low in divisors(size)[1:]:
                    parts = ((stride, low), (stride * low, size // low))[: 1 + (low < size)]
                    split = axis[:rank] + parts + axis[rank + 1 :]
                    before = self._roughness((split, other))
                    for k, part in enumerate(parts, rank):
                        rest = split[:k] + split[k + 1 :]
                        options = [
                            (_insert(rest, i, part), other) for i in range(len(rest) + 1) if i != k
                        ]
                        options += [(rest, _insert(other, i, part)) for i in range(len(other) + 1)]
                        change, (one, two) = min((self._roughness(o), o) for o in options)
                        if change < before:
                            yield change - before, (merged(one), merged(two))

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


def _insert(axis: Axis, rank: int, digit: Digit) -> Axis:
    return (*axis[:rank], digit, *axis[rank:])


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
