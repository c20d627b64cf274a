"""The path of a point on a rolling wheel, and the curve of fastest descent."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ungarble._core import Array, InputError
from ungarble._scipy import optimize, special

GRAVITY = 9.80665


@dataclass(frozen=True)
class Cycloid:
    """A wheel of `radius` rolls along y = 0. The point lies `arm` from its hub, and starts low."""

    radius: float
    arm: float

    def __post_init__(self) -> None:
        if not (self.radius > 0 and self.arm >= 0):
            raise InputError(f"{self} needs a positive radius, and an arm that is not negative")

    @property
    def kind(self) -> Literal["common", "curtate", "prolate"]:
        if math.isclose(self.arm, self.radius):
            return "common"
        return "curtate" if self.arm < self.radius else "prolate"

    def points(self, angles: ArrayLike) -> Array:
        """(..., 2): x and y once the wheel has turned by so many radians."""
        turn = np.asarray(angles, float)
        x, y = self.radius * turn - self.arm * np.sin(turn), self.radius - self.arm * np.cos(turn)
        return np.stack([x, y], axis=-1)

    def arc_length(self, stop: float = 2 * math.pi, start: float = 0.0) -> float:
        """The length of the path between two angles, which is an elliptic integral."""
        reach = self.radius + self.arm
        parameter = min(4 * self.radius * self.arm / reach**2, 1)
        ends = special.ellipeinc((np.array([start, stop]) - math.pi) / 2, parameter)
        return float(2 * reach * (ends[1] - ends[0]))


@dataclass(frozen=True)
class Descent:
    """A slide from rest without friction, along an upturned cycloid."""

    start: tuple[float, float]
    end: tuple[float, float]
    radius: float  # infinite for a free fall
    angle: float  # by which the wheel has turned at the end
    time: float
    straight_time: float  # along the straight line; infinite if that is level

    def points(self, count: int = 100) -> Array:
        if math.isinf(self.radius):
            return np.linspace(self.start, self.end, count)
        path = Cycloid(self.radius, self.radius).points(np.linspace(0, self.angle, count))
        return self.start + path * (math.copysign(1, self.end[0] - self.start[0]), -1)


def brachistochrone(
    start: tuple[float, float], end: tuple[float, float], gravity: float = GRAVITY
) -> Descent:
    """The fastest way from `start` to `end`, which are (x, y) with y upwards."""
    run, drop = abs(end[0] - start[0]), start[1] - end[1]
    if not (drop >= 0 and run + drop > 0 and gravity > 0):
        raise InputError(
            f"nothing slides from {start} to {end}: the end must lie apart, and no higher"
        )
    straight = math.hypot(run, drop) * math.sqrt(2 / (gravity * drop)) if drop else math.inf
    if run < 1e-5 * drop:
        return Descent(start, end, math.inf, 0.0, straight, straight)

    def mismatch(turn: float) -> float:
        return drop * (turn - math.sin(turn)) - run * 2 * math.sin(turn / 2) ** 2

    angle = optimize.brentq(mismatch, 1e-5, 2 * math.pi) if drop > 1e-12 * run else 2 * math.pi
    radius = run / (angle - math.sin(angle))
    return Descent(start, end, radius, angle, angle * math.sqrt(radius / gravity), straight)
