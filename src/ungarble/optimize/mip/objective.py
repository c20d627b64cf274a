"""The engines' own terms: a cost that is minimised, has no constant, and is of a handy size."""

import math
from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble.optimize.engine import Result
from ungarble.optimize.mip.completion import LEAST_COST
from ungarble.optimize.mip.presolve import with_whole_bounds
from ungarble.optimize.mip.solver import power_of_two
from ungarble.optimize.programs import ROUNDOFF, Program

GAP = 1e-11  # relative; with LEAST_COST, how near to a solution's cost a bound proves it the best
DECIMALS = 4  # to which costs are searched for a common step
WIDEST = 1e12  # a cost this much smaller than the largest sets no unit


class Objective:
    """`program` is the given one in the engines' terms. If `stepped`, its every cost is whole."""

    def __init__(self, given: Program) -> None:
        self._given, self.stepped = given, False
        costs, sizes = given.costs, np.abs(given.costs[given.costs != 0])
        self._unit = power_of_two(max(sizes.min(initial=1), sizes.max(initial=0) / WIDEST))
        if given.integer[costs != 0].all() and (step := _common_step(sizes)):
            self._unit, self.stepped = step, True
        self._unit *= -1 if given.maximise else 1
        costs = np.rint(costs / self._unit) if self.stepped else costs / self._unit
        self.program = replace(with_whole_bounds(given), costs=costs, maximise=False, offset=0.0)

    def cutoff(self, best: float) -> float:
        """The highest cost that would improve on `best`."""
        if best == math.inf:
            return best
        return best - 1 if self.stepped else best - LEAST_COST - GAP * abs(best)

    def raised(self, bound: float, best: float) -> float:
        """The bound, raised to the next cost that a solution can have, or to a `best` that near."""
        if self.stepped and math.isfinite(bound):
            bound = math.ceil(bound - LEAST_COST)
        return max(bound, best) if bound > self.cutoff(best) else bound

    def restored(self, result: Result) -> Result:
        """A result in the terms of the given program."""
        given = self._given

        def value(cost: float | None) -> float | None:
            return None if cost is None else float(cost * self._unit + given.offset) + 0.0

        objective = None
        if result.solution is not None:
            objective = math.fsum([*(given.costs * result.solution), given.offset]) + 0.0
        return replace(
            result,
            objective=objective,
            bound=objective if result.status == "optimal" else value(result.bound),
            tree=tuple(replace(visit, bound=value(visit.bound)) for visit in result.tree),
            history=tuple(
                (seconds, *(cost * self._unit + given.offset for cost in costs))
                for seconds, *costs in result.history
            ),
        )


def _common_step(sizes: Array) -> float:
    """The largest number, of a few decimals, that all are multiples of; 0 if there is none."""
    for shift in 10.0 ** np.arange(DECIMALS + 1):
        whole = np.rint(sizes * shift)
        if (np.abs(sizes * shift - whole) <= ROUNDOFF / 10 * whole).all() and (whole < 2**50).all():
            return max(int(np.gcd.reduce(whole.astype(np.int64))), 1) / float(shift)
    return 0.0
