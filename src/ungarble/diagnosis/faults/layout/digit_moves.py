"""The inner loop of the search for a fold: how rough each move of a digit leaves the picture.

An axis is a list of (stride, size), least significant first. Python passes it in as a table.
"""

from typing import NamedTuple

import numpy as np

from ungarble._compiled import compiled, inner
from ungarble._core import Array

Digits = list[tuple[int, int]]
SLOTS = 1 << 12  # steps that are remembered
MIXER = 0x5851F42D4C957F2D  # of their keys


class Gauge(NamedTuple):
    """Measures the steps of a buffer, always at the same few places."""

    buffer: Array
    draws: Array
    unrelated: float  # the mean step between strangers
    keys: Array
    steps: Array

    @classmethod
    def of(cls, buffer: Array, draws: Array, unrelated: float) -> "Gauge":
        return cls(buffer, draws * 1.0, unrelated, np.zeros(SLOTS, np.int64), np.zeros(SLOTS))


@compiled("f4[p], f8[d], f8, changed i8[s], changed f8[s], i8[k2], i8[k2]")
def roughness(
    buffer: Array,
    draws: Array,
    unrelated: float,
    keys: Array,
    steps: Array,
    first: Array,
    second: Array,
) -> float:
    """Of a fold, given the fields of a `Gauge` and the two axes."""
    gauge = Gauge(buffer, draws, unrelated, keys, steps)
    return _along(gauge, _digits(first)) + _along(gauge, _digits(second))


@compiled("f4[p], f8[d], f8, changed i8[s], changed f8[s], i8[k2], i8[k2]")
def best_move(
    buffer: Array,
    draws: Array,
    unrelated: float,
    keys: Array,
    steps: Array,
    first: Array,
    second: Array,
) -> tuple[float, Array, Array]:
    """The change in roughness, and the two axes. It is measured from the fold with the digit
    already split, so that the sampling error of every pair that stays cancels."""
    gauge = Gauge(buffer, draws, unrelated, keys, steps)
    best = (0.0, _digits(first), _digits(second))
    for axis, other in ((best[1], best[2]), (best[2], best[1])):
        for split, lowest, count in _splits(axis):
            before = _along(gauge, split) + _along(gauge, other)
            for rank in range(lowest, lowest + count):
                for one, two in _rearrangements(split, rank, other):
                    change = _along(gauge, one) + _along(gauge, two) - before
                    if change < best[0] - 1e-12:
                        best = (change, one, two)
    return best[0], _table(best[1]), _table(best[2])


@inner
def _table(axis: Digits) -> Array:
    table = np.empty((len(axis), 2), np.int64)
    for rank, (stride, size) in enumerate(axis):
        table[rank, 0], table[rank, 1] = stride, size
    return table


@inner
def _digits(table: Array) -> Digits:
    return [(table[k, 0], table[k, 1]) for k in range(len(table))]


@inner
def _splits(axis: Digits) -> list[tuple[Digits, int, int]]:
    """An axis with one digit whole, cut in two, or cut round a bit; and the first and the number
    of the parts that may move."""
    splits = [(axis, rank, 1) for rank in range(len(axis))]
    for rank, (stride, size) in enumerate(axis):
        below, above = axis[:rank], axis[rank + 1 :]
        for root in range(2, int(size**0.5 + 1e-6) + 1):
            for low in (root, size // root):
                if size % root == 0:
                    start, high = (stride, low), size // low
                    splits.append((_joined(below, [start, (stride * low, high)], above), rank, 2))
                    if high > 2 and size & (size - 1) == 0:
                        parts = [start, (stride * low, 2), (stride * low * 2, high // 2)]
                        splits.append((_joined(below, parts, above), rank + 1, 1))
    return splits


@inner
def _rearrangements(axis: Digits, rank: int, other: Digits) -> list[tuple[Digits, Digits]]:
    """One digit moved anywhere or traded across, or traded with all that lie above it."""
    below, digit, above = axis[:rank], axis[rank : rank + 1], axis[rank + 1 :]
    rest = below + above
    folds = [(_joined(rest[:k], digit, rest[k:]), other) for k in range(len(axis)) if k != rank]
    for k in range(len(other) + 1):
        low, at, high = other[:k], other[k : k + 1], other[k + 1 :]
        folds.append((rest, _joined(low, digit, other[k:])))
        folds.append((_joined(below, at, above), _joined(low, digit, high)))
        folds.append((_joined(below, at, high), _joined(low, digit, above)))
    return folds


@inner
def _joined(first: Digits, second: Digits, third: Digits) -> Digits:
    return first + second + third


@inner
def _along(gauge: Gauge, axis: Digits) -> float:
    """The mean step along an axis, where a step off its end counts as one between strangers."""
    total, length, key = gauge.unrelated, 1, 0
    for rank, (stride, size) in enumerate(axis):
        key = (key ^ (key >> 29) ^ (stride << 32) ^ size) * MIXER
        slot = (key >> 40) & (SLOTS - 1)
        if gauge.keys[slot] != key:
            gauge.keys[slot], gauge.steps[slot] = key, _carry(gauge, axis, rank)
        length *= size
        total += (size - 1) / length * (gauge.steps[slot] - gauge.unrelated)
    return total


@inner
def _carry(gauge: Gauge, axis: Digits, top: int) -> float:
    """The mean root step where the lower digits of an axis roll over, and the `top` one goes up.

    Positions are floats, because those divide in vectors.
    """
    draws, places, span = gauge.draws, gauge.draws.copy(), 0
    for rank in range(top + 1):
        stride, size = axis[rank]
        per_step, per_turn = 1 / stride, 1 / (stride * size)
        for k in range(len(draws)):
            middle = draws[k] + 0.5
            digit = np.floor(middle * per_step) - size * np.floor(middle * per_turn)
            places[k] -= stride * (digit if rank < top else 1.0 * (digit == size - 1))
        span += stride * (size - 1) * (rank < top)
    buffer, total = gauge.buffer, np.float32(0)
    for k in range(len(places)):
        last, following = np.uint32(places[k] + span), np.uint32(places[k] + axis[top][0])
        total += np.sqrt(abs(buffer[last] - buffer[following]))
    return float(total) / len(places)
