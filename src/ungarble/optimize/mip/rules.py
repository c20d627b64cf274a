"""How our own engine bounds and splits a node, on relaxations that HiGHS solves."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble.optimize.engine import Estimate, Search
from ungarble.optimize.mip.branching import Box, PseudoCosts
from ungarble.optimize.mip.certificates import Rows
from ungarble.optimize.mip.completion import complete
from ungarble.optimize.mip.cuts import cuts
from ungarble.optimize.mip.objective import Objective
from ungarble.optimize.mip.presolve import tightened
from ungarble.optimize.mip.propagation import Propagator
from ungarble.optimize.mip.relaxation import Relaxation, Relaxed

Lazy = Callable[[Array], Rows | None]  # gives rows that a point breaks, of too many to list

WHOLE = 1e-6  # values this near to whole numbers are rounded, and then checked
UP_FIRST = 0.3  # a fraction above this is rounded up first, since a 1 settles more than a 0
CUT_ROUNDS = 20
STALLED = 0.01  # three rounds of cuts that add less than this share of the gain so far are the last


class Rules:
    """The textbook rules bound by the relaxation alone, and split the first fractional variable.

    Otherwise the program is tightened, cuts are added at the root, pseudo-costs choose the
    variable, reduced costs narrow the bounds, and a bound is rounded where every cost is whole.
    """

    def __init__(
        self, objective: Objective, best: float, textbook: bool, lazy: Lazy | None, deadline: float
    ) -> None:
        self._objective, self._textbook, self._lazy = objective, textbook, lazy
        self._given, self._deadline = objective.program, deadline
        self._program = self._given if textbook else tightened(self._given, best)
        self._relaxation = Relaxation(self._program, deadline)
        self._propagator = Propagator(self._program)
        self._pseudo_costs = PseudoCosts(self._relaxation, len(self._given.costs))
        self._leverage = self._given.sizes.T @ np.ones(len(self._given.low)) + 1
        self.root = Box(self._program.lower, self._program.upper)
        self.unsettled = math.inf  # the lowest bound of the boxes that roundoff has left open

    def bound(self, box: Box, search: Search) -> Estimate[Box] | None:
        integer, best = self._given.integer, search.incumbent
        if (box.lower > box.upper).any():
            return None
        is_root = box is self.root
        if not (is_root or self._textbook):
            ends = self._propagator.narrowed(box.lower, box.upper, self._objective.cutoff(best))
            if ends is None:
                return None if best == math.inf else Estimate(best)
            box = replace(
                box,
                lower=np.where(integer, ends[0], box.lower),
                upper=np.where(integer, ends[1], box.upper),
            )
        if not (integer & (box.lower < box.upper)).any():
            return self._fixed(box, best)
        relaxed = self._relaxed(box, best)
        if is_root and not self._textbook:
            relaxed = self._with_cuts(relaxed, best)
        cost, point, slopes = relaxed
        if cost == math.inf:
            return None
        self._pseudo_costs.learn(box, cost)
        proven = cost if self._textbook else self._objective.raised(cost, best)
        if cost > self._objective.cutoff(best) or proven >= best:
            return Estimate(max(proven, best))
        if point is None or slopes is None:
            return Estimate(proven, refined=self._halved(box, cost))
        fractional = np.flatnonzero(integer & (np.abs(point - np.rint(point)) > WHOLE))
        if not len(fractional):
            return self._nearly_whole(box, cost, point, best)
        variable = fractional[0]
        if not self._textbook:
            room = max(self._objective.cutoff(best) - cost, 0)
            with suppress(TimeoutError):  # the bound is still worth having
                variable = self._pseudo_costs.choose(box, fractional, point, cost, room)
            if room < math.inf:
                box = box.narrowed(slopes * integer, room)
        return Estimate(proven, refined=Box(box.lower, box.upper, variable, point[variable], cost))

    def branch(self, box: Box) -> Iterator[Box]:
        up_first = not self._textbook and box.value % 1 > UP_FIRST
        return (box.side(up) for up in (up_first, not up_first) if box.variable >= 0)

    def _relaxed(self, box: Box, best: float) -> Relaxed:
        """The relaxation's optimum, once it breaks no lazy row or can no longer beat `best`."""
        relaxed = self._relaxation.solve(box.lower, box.upper)
        while self._lazy and relaxed.point is not None:
            if relaxed.bound > self._objective.cutoff(best) or not (
                rows := self._lazy(relaxed.point)
            ):
                break
            self._relaxation.add(rows)
            relaxed = self._relaxation.solve(box.lower, box.upper)
        return relaxed

    def _with_cuts(self, relaxed: Relaxed, best: float) -> Relaxed:
        bounds = [relaxed.bound]
        for _ in range(CUT_ROUNDS):
            if relaxed.point is None or not -math.inf < bounds[-1] <= self._objective.cutoff(best):
                break
            if not len((found := cuts(self._program, self._relaxation, relaxed.point)).low):
                break
            self._relaxation.add(found)
            try:
                relaxed = self._relaxed(self.root, best)
                if relaxed.point is not None:
                    self._relaxation.drop_idle()
                    relaxed = self._relaxed(self.root, best)  # no pivots; it renews the tableau
            except TimeoutError:  # the bound so far is worth having
                break
            bounds.append(relaxed.bound)
            if len(bounds) > 3 and bounds[-1] - bounds[-4] <= STALLED * (bounds[-1] - bounds[0]):
                break
        return relaxed

    def _completed(self, point: Array) -> Relaxed:
        found = complete(self._given, point, self._deadline)
        if found.point is not None and self._lazy and self._lazy(found.point):
            return Relaxed(math.inf)
        return found

    def _fixed(self, box: Box, best: float) -> Estimate[Box] | None:
        """A box with every integer fixed, which cannot be split."""
        bound, point, _ = self._completed(np.where(self._given.integer, box.lower, 0))
        cost = math.inf if point is None else float(self._given.costs @ point)
        if bound < min(cost, best):
            self.unsettled = min(self.unsettled, bound)
        return (
            None if bound == math.inf else Estimate(bound, point, cost, Box(box.lower, box.upper))
        )

    def _nearly_whole(self, box: Box, bound: float, near: Array, best: float) -> Estimate[Box]:
        """Round the point. Unless that meets the bound, split where rounding did most harm."""
        point = self._completed(near).point
        cost = math.inf if point is None else float(self._given.costs @ point)
        harm = (np.abs(near - np.rint(near)) + 1e-30) * self._leverage
        variable = int((harm * (self._given.integer & (box.lower < box.upper))).argmax())
        value = np.clip(near[variable], box.lower[variable] + 0.5, box.upper[variable] - 0.5)
        split = Box(box.lower, box.upper, variable, math.floor(value) + 0.5)
        return Estimate(self._objective.raised(bound, min(cost, best)), point, cost, split)

    def _halved(self, box: Box, bound: float) -> Box:
        """Without a point to go by, any split of a finite range makes the box easier."""
        widths = box.upper - box.lower
        open_ = np.flatnonzero(self._given.integer & (widths > 0) & np.isfinite(widths))
        if not len(open_):
            self.unsettled = min(self.unsettled, bound)
            return Box(box.lower, box.upper)
        variable = open_[self._leverage[open_].argmax()]
        middle = math.floor(box.lower[variable] + widths[variable] / 2) + 0.5
        return Box(box.lower, box.upper, variable, middle)
