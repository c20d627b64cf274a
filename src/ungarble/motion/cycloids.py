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
    """The path of a point on a wheel that rolls along y = 0. The point starts at its lowest.

    Attributes:
        radius: Of the wheel.
        arm: The point's distance from the hub.

    Example:
        >>> arch = Cycloid(1, 1)
        >>> arch.kind, round(arch.arc_length(), 6)
        ('common', 8.0)
    """

    radius: float
    arm: float

    def __post_init__(self) -> None:
        if not (self.radius > 0 and self.arm >= 0):
            raise InputError(f"{self} needs a positive radius, and an arm that is not negative")

    @property
    def kind(self) -> Literal["common", "curtate", "prolate"]:
        """Common if the point lies on the rim, curtate if within it, and prolate if beyond."""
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
    """A slide from rest without friction, along an upturned cycloid.

    Attributes:
        start, end: (x, y), with y upwards.
        radius: Of the wheel; infinite for a free fall.
        angle: The radians by which the wheel has turned at the end.
        time: That of the slide, in seconds.
        straight_time: That along the straight line; infinite if it is level.

    Example:
        >>> descent = brachistochrone((0, 2), (np.pi, 0))
        >>> round(descent.radius, 6), descent.points(50).shape
        (1.0, (50, 2))
    """

    start: tuple[float, float]
    end: tuple[float, float]
    radius: float
    angle: float
    time: float
    straight_time: float

    def points(self, count: int = 100) -> Array:
        """(count, 2): x and y, from the start to the end."""
        if math.isinf(self.radius):
            return np.linspace(self.start, self.end, count)
        path = Cycloid(self.radius, self.radius).points(np.linspace(0, self.angle, count))
        return self.start + path * (math.copysign(1, self.end[0] - self.start[0]), -1)


def brachistochrone(
    start: tuple[float, float], end: tuple[float, float], gravity: float = GRAVITY
) -> Descent:
    """Find the fastest slide between two points.

    Args:
        start, end: (x, y) in metres, with y upwards. The end may not lie higher.
        gravity: In metres a second squared.

    Returns:
        The curve, with its time and that of the straight line.

    Example:
        >>> descent = brachistochrone((0, 1), (2, 0))
        >>> round(descent.time, 2), round(descent.straight_time, 2)
        (0.81, 1.01)
    """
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
