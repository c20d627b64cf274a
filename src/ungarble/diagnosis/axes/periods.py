"""Find a wrong order among planes that are each sound, such as time and channels exchanged.

Smoothness cannot, since one long video is smoother the shorter the clips that it is cut into. But
a buffer gives away the length of each inner axis: there is a seam every so many planes, or planes
are more alike at that distance than at those beside it.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.axes.orders import Order

PROBES = 384  # places at which planes are compared
MOST_PAIRS = 128
FAINTEST = 0.02  # added to each distance, so that two of next to nothing count as equal

Period = tuple[int, int]
"""The stride of an axis in a run of planes, and its length."""


class Planes:
    """The planes of an array, whose own two axes are `sides`."""

    def __init__(self, array: Array, sides: Sequence[int]) -> None:
        self._sides, self._shape = sides, array.shape
        planes = np.moveaxis(array, sides, (-2, -1))
        y, x = (
            np.random.default_rng(0).integers(np.array(planes.shape[-2:]) - 1, size=(PROBES, 2)).T
        )
        with np.errstate(all="ignore"):
            here, below, beside = (
                np.nan_to_num(planes[..., y + i, x + j].astype(np.float32), posinf=0, neginf=0) / 8
                for i, j in ((0, 0), (1, 0), (0, 1))
            )
        middle = np.median(here, axis=-1, keepdims=True)
        self._looks = np.stack([here - middle, below + beside - 2 * here], axis=-2)
        self._sharpness = cache(self._measured)

    def _inner(self, order: Sequence[int]) -> list[int]:
        return [axis for axis in order if axis not in self._sides]

    def periods(self, order: Sequence[int]) -> set[Period]:
        """Those of all axes but the slowest."""
        lengths = [self._shape[axis] for axis in self._inner(order) if self._shape[axis] > 1]
        return {(math.prod(lengths[k + 1 :]), lengths[k]) for k in range(1, len(lengths))}

    def evidence(self, order: Order) -> tuple[float, float, float]:
        """How plainly the planes show the periods of an order: the best of those that the given
        shape lacks; the best of the given ones that it does away with; and all of its own."""
        read = tuple(np.argsort(np.argsort(self._inner(order.read))).tolist())
        own, given = self.periods(order.written), self.periods(order.read)
        new = [each for each in own if math.prod(each) not in map(math.prod, given)]
        lost = [each for each in given if math.prod(each) not in map(math.prod, own)]
        against = (
            self._sharpness(read, each, next((n for n in new if _divides(n, each)), None))
            for each in lost
        )
        return (
            max((self._trusted(read, each, lost) for each in new), default=0),
            max(against, default=0),
            sum(max(self._sharpness(read, each, None), 0) for each in own),
        )

    def _trusted(self, read: tuple[int, ...], period: Period, lost: Sequence[Period]) -> float:
        """A period that divides a given one leaves the given shape standing. It may then be a
        rhythm of the data's own, such as that of frames which are each shown twice."""
        sharpness = self._sharpness(read, period, None)
        if not any(_divides(period, each) for each in lost):
            return sharpness
        first, second = (self._in_order(read)[k :: period[1]] for k in (0, 1))
        repeats = (first == second).all(axis=(1, 2)).mean() > 0.5
        return sharpness * (FAINTEST if period[0] > 1 or repeats else 0.6)

    def _in_order(self, read: tuple[int, ...]) -> Array:
        return self._looks.transpose(*read, -2, -1).reshape(-1, 2, PROBES)

    def _measured(self, read: tuple[int, ...], period: Period, finer: Period | None) -> float:
        """The log ratio by which most steps bear out a period. If a `finer` one would put seams at
        these places anyway, they count only by how much they exceed its others."""
        looks = self._in_order(read)
        (step, length), count = period, len(looks)
        whole = step * length

        def apart(first: Array, second: Array) -> Array:
            return _log_distances(looks[first], looks[second])

        starts = _some(np.arange(whole, count, whole)[:, None] + np.arange(step))
        if finer:
            seams = np.arange(math.prod(finer), count, math.prod(finer))
            others = _some(seams[seams % whole > 0])
            ours, theirs = (_typical(apart(x - finer[0], x), 0.5) for x in (starts, others))
            return ours - theirs
        beside = np.fmax(apart(starts - 2 * step, starts - step), apart(starts, starts + step))
        seam = _typical(apart(starts - step, starts) - beside, 0.25)
        first = _some(np.arange(count - whole - step))
        near = np.fmin(apart(first, first + whole - step), apart(first, first + whole + step))
        # One seam alone may be a cut between scenes.
        return max(
            seam / (1 + (len(starts) < 2) * 9), _typical(near - apart(first, first + whole), 0.25)
        )


def _divides(finer: Period, period: Period) -> bool:
    return math.prod(period) % math.prod(finer) == 0


def _some(places: Array) -> Array:
    return np.random.default_rng(0).permutation(places.ravel())[:MOST_PAIRS]


def _typical(values: Array, quantile: float) -> float:
    known = values[np.isfinite(values)]
    return float(np.quantile(known, quantile, method="lower")) if len(known) else 0.0


def _log_distances(first: Array, second: Array) -> Array:
    """Of the shading and of the detail. NaN for two planes that are blank."""
    with np.errstate(all="ignore"):
        apart = np.sqrt(np.abs(first - second)).sum(axis=2)
        sizes = (np.sqrt(np.abs(first)) + np.sqrt(np.abs(second))).sum(axis=2)
        return np.log((apart / sizes).mean(axis=1) + FAINTEST)
