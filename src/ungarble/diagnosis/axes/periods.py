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
from ungarble.diagnosis.axes.orders import Order, as_given, strides

PROBES = 384  # places at which planes are compared
MOST, HALF = 0.25, 0.5  # the quantiles that speak for most steps, and for half of them
RELATED = 0.08  # the log ratio by which planes are more alike than strangers
CHANNELS = (1, 3)
ONE_PICTURE = 0.85  # the correlation of detail in the closest pair of three colour channels
SMOOTH = 1.5  # the most detail in the difference of two channels, per shading. Noise has 2.4
SHORTEST_SERIES = 4  # three unrelated planes often lie in a row by chance
DRIFT = 0.06  # the log ratio by which two steps of a series differ more than one, in a single case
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
        self._count = here[..., 0].size
        self._sharpness, self._in_order = cache(self._measured), cache(self._ordered)

    def _inner(self, order: Sequence[int]) -> list[int]:
        return [axis for axis in order if axis not in self._sides]

    def periods(self, order: Sequence[int]) -> set[Period]:
        """Those of all axes but the slowest."""
        lengths = [self._shape[axis] for axis in self._inner(order) if self._shape[axis] > 1]
        return {(math.prod(lengths[k + 1 :]), lengths[k]) for k in range(1, len(lengths))}

    def shown(self, order: Order) -> float:
        """How plainly the planes show all periods of an order, as they are read in it."""
        periods = self.periods(order.written)
        return sum(max(*self._sharpness(self._reading(order), each, MOST), 0) for each in periods)

    def finest(self) -> tuple[int, float]:
        """The length of the fastest axis of planes, and how plainly they show it."""
        given = as_given(len(self._shape))
        if not (periods := self.periods(given.written)):
            return 1, 0.0
        return min(periods)[1], max(self._sharpness(self._reading(given), min(periods), MOST))

    def lead(self, order: Order) -> tuple[float, bool]:
        """How plainly they show a period that the given shape lacks, less any sign of one that the
        order does away with. And whether sound data may well have that period too."""
        read, own, given = (
            self._reading(order),
            self.periods(order.written),
            self.periods(order.read),
        )
        new = [each for each in own if math.prod(each) not in map(math.prod, given)]
        lost = [each for each in given if math.prod(each) not in map(math.prod, own)]
        sharpness, natural = max((self._for(read, each, lost) for each in new), default=(0, False))
        against = max([0, *(self._against(read, each, new) for each in lost)])
        lead = sharpness - 2 * against
        return lead, natural or (lead > 0 and not self._restores_structure(order, new))

    def _restores_structure(self, order: Order, new: Sequence[Period]) -> bool:
        """Tell whether an order assembles colour pictures, or a series of frames or slices.

        A period alone proves nothing: people under a cycle of lights have one, as does a loop.
        """
        read, inner = self._reading(order), self._inner(order.written)
        lengths = [self._shape[axis] for axis in inner]
        steps = strides(range(len(lengths)), lengths)
        for axis, length, step in zip(inner, lengths, steps, strict=True):
            if length < 3 or order.keeps(axis, self._shape):
                continue
            first = _some(np.flatnonzero(np.arange(self._count) // step % length < length - 2))
            if length == 3 and self._are_channels(read, first, step):
                return True
            drift = self._apart(read, first, 2 * step) - self._apart(read, first, step)
            series = length >= SHORTEST_SERIES and step in map(math.prod, new)
            if series and _typical(drift, MOST) > DRIFT / (length - 2) ** 0.5:
                return True
        return False

    def _are_channels(self, read: tuple[int, ...], first: Array, step: int) -> bool:
        """Tell whether sets of three planes share their fine detail, and differ in their shading.

        Repeats of one frame share their detail too, but differ by noise or not at all.
        """
        looks = self._in_order(read)[first[:, None] + step * np.arange(3)].astype(float)
        shading, noise = np.linalg.norm(looks[:, 0] - looks[:, 2], axis=2).T
        with np.errstate(all="ignore"):
            detail = looks[:, :, 1] / np.linalg.norm(looks[:, :, 1], axis=2, keepdims=True)
        agreement = (detail * np.roll(detail, 1, axis=1)).sum(axis=2).max(axis=1)
        return _typical(agreement, HALF) > ONE_PICTURE and np.mean(noise < SMOOTH * shading) > MOST

    def _reading(self, order: Order) -> tuple[int, ...]:
        return tuple(np.argsort(np.argsort(self._inner(order.read))).tolist())

    def _for(
        self, read: tuple[int, ...], period: Period, lost: Sequence[Period]
    ) -> tuple[float, bool]:
        """Seams between strangers may be clips that were regrouped on purpose. And a period that
        divides a given one leaves the given shape standing, so it may be a rhythm of the data's
        own, such as that of frames which are each shown twice."""
        finer = [math.prod(each) for each in lost if _divides(each, period)]
        seam, likeness = self._sharpness(read, period, MOST, *finer)
        looks, whole = self._in_order(read), math.prod(period)
        some = _some(np.arange(self._count - whole))
        strangers = _log_distances(looks[some], np.roll(looks[some + whole], 1, axis=2))
        related = _typical(strangers - self._apart(read, some, whole), HALF) > RELATED
        natural = not related and period != CHANNELS
        if not any(_divides(period, each) for each in lost):
            return max(seam, likeness), natural
        repeats = (looks[:: period[1]] == looks[1 :: period[1]]).all(axis=(1, 2)).mean() > 0.5
        seam *= not repeats
        return (likeness, True) if period[0] > 1 else (0.6 * max(seam, likeness), natural)

    def _ordered(self, read: tuple[int, ...]) -> Array:
        return self._looks.transpose(*read, -2, -1).reshape(-1, 2, PROBES)

    def _apart(self, read: tuple[int, ...], first: Array, lag: int) -> Array:
        looks = self._in_order(read)
        return _log_distances(looks[first], looks[first + lag])

    def _seams(self, period: Period) -> Array:
        """Some of the planes that start a turn of a period."""
        whole = math.prod(period)
        return _some(np.arange(whole, self._count, whole)[:, None] + np.arange(period[0]))

    def _against(self, read: tuple[int, ...], period: Period, new: Sequence[Period]) -> float:
        """How plainly a given period shows. If a new one would put seams at its places anyway,
        they count only by how much they exceed that one's others."""
        if not (finer := next((each for each in new if _divides(each, period)), None)):
            return max(self._sharpness(read, period, HALF))
        seams = np.arange(math.prod(finer), self._count, math.prod(finer))
        places = (self._seams(period), _some(seams[seams % math.prod(period) > 0]))
        ours, others = (_typical(self._apart(read, x, -finer[0]), HALF) for x in places)
        return ours - others - RELATED / len(places[0]) ** 0.5  # few seams differ by chance

    def _measured(
        self, read: tuple[int, ...], period: Period, quantile: float, *finer: int
    ) -> tuple[float, float]:
        """The log ratios by which a period's seams stand out, and by which planes that far apart
        are more alike than those a step, or one of the `finer` periods, nearer and further."""
        step, whole, starts = period[0], math.prod(period), self._seams(period)
        beside = np.fmax(self._apart(read, starts - step, -step), self._apart(read, starts, step))
        seam = _typical(self._apart(read, starts, -step) - beside, quantile)
        offsets = [sign * each for each in (step, *finer) for sign in (-1, 1)]
        first = _some(np.arange(self._count - whole - max(offsets)))
        near = np.fmin.reduce([self._apart(read, first, whole + each) for each in offsets])
        likeness = _typical(near - self._apart(read, first, whole), quantile)
        return seam * (len(starts) > step), likeness  # one seam may be a cut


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
