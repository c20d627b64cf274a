"""The swings of a heel: what it does between one rest and the next."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ungarble._core import Array
from ungarble.motion.trajectories import RATE, Trajectory

CLEAR = 0.12  # of the lift; a heel that stands flat creeps up by half of this
CREST = 0.1  # the top part of a swing, whose centre is its peak, as one noisy sample is not


@dataclass(frozen=True, eq=False)
class Swing:
    """A stretch of a trajectory whose last axis is up. The recording may cut off either end."""

    heel: Trajectory
    start: int
    stop: int

    @cached_property
    def points(self) -> Array:
        return self.heel.points[self.start : self.stop + 1]

    @cached_property
    def height(self) -> Array:
        return self.points[:, -1]

    @cached_property
    def rise(self) -> float:
        return float(self.height.max() - self.height[0])

    @cached_property
    def fall(self) -> float:
        return float(self.height.max() - self.height[-1])

    @property
    def lift(self) -> float:
        return max(self.rise, self.fall)

    @property
    def has_peak(self) -> bool:
        """Whether the heel is seen both to rise and to fall."""
        return min(self.rise, self.fall) > CLEAR * self.lift

    @cached_property
    def travel(self) -> Array:
        """The horizontal way from start to stop."""
        return self.points[-1, :-1] - self.points[0, :-1]

    @cached_property
    def length(self) -> float:
        return float(np.linalg.norm(self.travel))

    @cached_property
    def crest(self) -> Array:
        """The samples at the top of the swing."""
        depth = min(CREST * self.lift, self.rise, self.fall)
        return self.start + np.flatnonzero(self.height >= self.height.max() - depth)

    @cached_property
    def peak(self) -> float:
        """The sample, with its fraction, at which the heel is highest."""
        heights = self.heel.points[self.crest, -1]
        return float(np.average(self.crest, weights=heights - heights.min() + 1e-12))

    @property
    def aloft(self) -> float:
        """The seconds for which the heel is over half as high as it gets."""
        return float((self.height > self.height.max() - self.lift / 2).sum() / RATE)


def find_swings(heel: Trajectory) -> list[Swing]:
    """The stretches between the lowest points of the rests, and from them to the track's ends."""
    lowest = [rest.start + int(heel.points[rest, -1].argmin()) for rest in heel.rests]
    return [Swing(heel, *ends) for ends in pairwise(sorted({0, *lowest, len(heel.time) - 1}))]


def typical(sizes: list[float]) -> float:
    """The median by size, which many small fidgets do not lower."""
    weights = np.square(sizes) + 1e-30
    return float(np.quantile(sizes, 0.5, weights=weights, method="inverted_cdf"))


def find_vertical(heel: Trajectory) -> tuple[int, int, float]:
    """The axis that is vertical, the sign of up, and the heel's typical lift.

    Between two rests a heel goes over both of them. Along the floor it only goes from one to the
    other. Where the path shows neither, the last axis is up.
    """
    middles = [(rest.start + rest.stop) // 2 for rest in heel.rests]
    ends = pairwise(sorted({0, *middles, len(heel.time) - 1}))
    both_ways = np.hstack([heel.points[:, ::-1], -heel.points[:, ::-1]])
    paths = [both_ways[start : stop + 1] for start, stop in ends]
    arches = np.array([path.max(axis=0) - path[[0, -1]].max(axis=0) for path in paths])
    best = int(np.square(arches).sum(axis=0).argmax())
    lift = typical([path[:, best].max() - path[[0, -1], best].min() for path in paths])
    downward, from_last = divmod(best, heel.points.shape[1])
    return heel.points.shape[1] - 1 - from_last, -1 if downward else 1, lift
