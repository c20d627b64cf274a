"""Where to split a box of variables, and how reduced costs narrow it."""

import math
from dataclasses import dataclass

import numpy as np

from ungarble._core import Array
from ungarble.optimize.mip.relaxation import Relaxation

RELIABLE = 2  # looks at each side of a variable, before its history is trusted
MOST_LOOKS = 12  # variables that are tried out at one node
LEAST_LOSS = 1e-6  # keeps a product of two losses informative when one is 0


@dataclass(frozen=True)
class Box:
    """The bounds of the variables, and where to split them or how they were split."""

    lower: Array
    upper: Array
    variable: int = -1
    value: float = 0.0  # between the two whole numbers that the split parts
    cost: float = math.nan  # of the relaxation in which the variable had that value

    def side(self, up: bool) -> "Box":
        ends = (self.lower if up else self.upper).copy()
        ends[self.variable] = math.floor(self.value) + up
        lower, upper = (ends, self.upper) if up else (self.lower, ends)
        return Box(lower, upper, self.variable, self.value, self.cost)

    def narrowed(self, slopes: Array, room: float) -> "Box":
        """An integer can leave its bound only as far as its reduced cost leaves room."""
        reach = np.floor(room / np.maximum(np.abs(slopes), 1e-100) + 1e-6)
        lower = np.where(slopes < 0, np.maximum(self.lower, self.upper - reach), self.lower)
        upper = np.where(slopes > 0, np.minimum(self.upper, self.lower + reach), self.upper)
        return Box(lower, upper)


class PseudoCosts:
    """Chooses the variable whose splits have raised the bound most, and tries out the unknown."""

    def __init__(self, relaxation: Relaxation, count: int) -> None:
        self._relaxation = relaxation
        self._losses, self._looks = np.zeros((2, 2, count))  # down and up

    def learn(self, side: Box, cost: float) -> None:
        """Note what it cost to go to this side of a split."""
        if math.isfinite(cost - side.cost):
            up = int(side.lower[side.variable] > side.value)
            moved = -side.value % 1 if up else side.value % 1
            self._losses[up, side.variable] += max(cost - side.cost, 0) / moved
            self._looks[up, side.variable] += 1

    def choose(self, box: Box, fractional: Array, point: Array, cost: float, room: float) -> int:
        looks, parts = self._looks[:, fractional], point[fractional] % 1
        typical = (self._losses.sum() + LEAST_LOSS) / (self._looks.sum() + LEAST_LOSS)
        rates = np.where(looks > 0, self._losses[:, fractional] / np.maximum(looks, 1), typical)
        losses = np.maximum(rates * (parts, 1 - parts), LEAST_LOSS)
        untried = np.flatnonzero(looks.min(axis=0) < RELIABLE)
        for k in untried[np.argsort(-losses.prod(axis=0)[untried])][:MOST_LOOKS]:
            split = Box(box.lower, box.upper, fractional[k], point[fractional[k]], cost)
            for up in (False, True):
                side = split.side(up)
                guess = self._relaxation.probe(side.lower, side.upper)
                self.learn(side, guess)
                if guess - cost >= room:
                    return split.variable
                losses[int(up), k] = max(guess - cost, LEAST_LOSS)
        return fractional[losses.prod(axis=0).argmax()]
