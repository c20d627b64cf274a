"""Find how a flat buffer of pixels folds into a picture.

A position in the buffer is a number in mixed radix. Each of its digits belongs to one axis of the
picture, at some rank. The search starts from the best plain widths, and keeps moving the digit, or
the part of a digit, whose move makes neighbours most alike.
"""

import math
from collections.abc import Iterable
from functools import cache, lru_cache

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels

_kernels = load_kernels("ungarble.diagnosis.faults.layout._layout_kernels")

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


def merged(axis: Iterable[Digit]) -> Axis:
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
        buffer = np.ascontiguousarray(buffer, np.float32)
        draws = _draws(len(buffer))
        self._unrelated = float(np.sqrt(np.abs(np.subtract(*buffer[draws]))).mean())
        self._size = len(buffer)
        self._gauge = _kernels.Gauge(buffer, draws[0], self._unrelated)

    def search(self, width: int) -> list[Fold]:
        """Good folds, best first. The given `width` is one of the starts."""
        size = self._size
        plain: dict[int, Fold] = {w: (((w, size // w),), ((1, w),)) for w in divisors(size)[1:-1]}
        starts = sorted(plain, key=lambda w: self._roughness(plain[w]))[:STARTS]
        found: set[Fold] = set()
        for fold in (plain[w] for w in {*starts, width} if w in plain):
            path = [fold]
            while len(path) < 2 * size.bit_length():
                change, one, two = self._gauge.find_best_move(*map(_table, fold))
                fold = (merged(one), merged(two))
                hopeless = len(path) > 1 and self._roughness(fold) > 2 * HOPELESS * self._unrelated
                if change > -1e-9 or hopeless or fold in path:
                    break
                path.append(fold)
            found.update(min(fold, fold[::-1]) for fold in (path[0], *path[-2:]))
        wide = [fold for fold in found if min(map(length, fold)) >= SHORTEST_SIDE]
        return sorted(sorted(wide), key=self._roughness)

    def relative_roughness(self, fold: Fold) -> float:
        """1 for neighbours that are no more alike than strangers."""
        return self._roughness(fold) / (2 * self._unrelated + 1e-9)

    def _roughness(self, fold: Fold) -> float:
        return self._gauge.measure_roughness(*map(_table, fold))


@lru_cache(maxsize=16)
def _draws(size: int) -> Array:
    return np.random.default_rng(0).integers(size, size=(2, SAMPLES))


@lru_cache(maxsize=1024)
def _table(axis: Axis) -> Array:
    return np.array(axis, np.int64).reshape(-1, 2)
