"""Integer programs by branch and bound, on linear relaxations that HiGHS solves."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from highspy import HighsModelStatus as Outcome

from ungarble._core import Array, InputError
from ungarble.optimize.engine import Estimate, Result, Search, branch_and_bound
from ungarble.optimize.programs import Program

WHOLE = 1e-6  # how far from a whole number a value may be
RELIABLE = 2  # looks at each side of a variable, before its history is trusted
MOST_LOOKS = 12  # variables that are tried out at one node


class _Unbounded(Exception):
    pass


@dataclass(frozen=True)
class _Box:
    """The bounds of the integer variables, and where to split them or how they were split."""

    lower: Array
    upper: Array
    variable: int = -1
    value: float = 0.0
    cost: float = 0.0  # of the relaxation in which the variable had that value


class _Relaxation:
    """The textbook rules bound by the relaxation alone, and split the first fractional variable.

    Otherwise variables are chosen by how much splitting them has cost before (pseudo-costs),
    reduced costs narrow the bounds, and a bound is rounded where every objective is whole.
    """

    def __init__(self, program: Program, textbook: bool) -> None:
        self._program, self._textbook = program, textbook
        self._sign = -1 if program.maximise else 1
        self._columns = np.flatnonzero(program.integer).astype(np.int32)
        self._solver = program.highs(relaxed=True)
        self._solver.setOptionValue("presolve", "off")
        used = program.costs != 0
        self._steps = not textbook and program.integer[used].all() and not (program.costs % 1).any()
        self._losses, self._looks = np.zeros((2, 2, len(self._columns)))  # down and up
        ends = (program.lower[self._columns] - WHOLE, program.upper[self._columns] + WHOLE)
        self.root = _Box(np.ceil(ends[0]), np.floor(ends[1]))

    def _solve(self, lower: Array, upper: Array, search: Search) -> float:
        solver = self._solver
        solver.changeColsBounds(len(self._columns), self._columns, lower, upper)
        if search.deadline < math.inf:
            solver.setOptionValue("time_limit", solver.getRunTime() + max(search.seconds_left, 0))
        for _ in range(2):
            solver.run()
            outcome = solver.getModelStatus()
            if outcome == Outcome.kOptimal:
                return solver.getObjectiveValue()
            if outcome == Outcome.kInfeasible:
                return math.inf
            if outcome == Outcome.kTimeLimit:
                raise TimeoutError
            if outcome in (Outcome.kUnbounded, Outcome.kUnboundedOrInfeasible):
                raise _Unbounded
            solver.clearSolver()  # a warm start went astray
        raise InputError(f"HiGHS cannot solve a relaxation ({outcome.name}): is it badly scaled?")

    def bound(self, box: _Box, search: Search) -> Estimate[_Box] | None:
        if (box.lower > box.upper).any() or (
            cost := self._solve(box.lower, box.upper, search)
        ) == math.inf:
            return None
        found = self._solver.getSolution()
        point = np.array(found.col_value)
        values = point[self._columns]
        if box.variable >= 0:
            self._learn(
                box.variable, box.value, box.lower[box.variable] > box.value, cost - box.cost
            )
        fractional = np.flatnonzero(np.abs(values - np.rint(values)) > WHOLE)
        if not len(fractional):
            point[self._columns] = np.rint(values) + 0.0
            return Estimate(float(self._program.costs @ point + self._program.offset), point)
        offset = self._sign * self._program.offset
        proven = math.ceil(cost - offset - WHOLE) + offset if self._steps else cost
        room = self._sign * search.incumbent - cost - self._steps * (1 - 1e-4)
        variable = fractional[0]
        if not self._textbook and room > 0:
            if room < math.inf:
                box = _narrowed(box, np.array(found.col_dual)[self._columns], room)
            variable = self._choose(box, fractional, values, cost, search)
        return Estimate(
            self._sign * proven,
            refined=_Box(box.lower, box.upper, variable, values[variable], cost),
        )

    def _learn(self, variable: int, value: float, up: bool, loss: float) -> None:
        self._losses[int(up), variable] += max(loss, 0) / (-value % 1 if up else value % 1)
        self._looks[int(up), variable] += 1

    def _choose(
        self, box: _Box, fractional: Array, values: Array, cost: float, search: Search
    ) -> int:
        looks, parts = self._looks[:, fractional], values[fractional] % 1
        typical = (self._losses.sum() + 1e-6) / (self._looks.sum() + 1e-6)
        rates = np.where(looks > 0, self._losses[:, fractional] / np.maximum(looks, 1), typical)
        losses = np.maximum(rates * (parts, 1 - parts), 1e-6)
        untried = np.flatnonzero(looks.min(axis=0) < RELIABLE)
        for k in untried[np.argsort(-losses.prod(axis=0)[untried])][:MOST_LOOKS]:
            variable = fractional[k]
            for up in (False, True):
                side = _side(replace(box, variable=variable, value=values[variable]), up)
                loss = self._solve(side.lower, side.upper, search) - cost
                if loss == math.inf:
                    return variable
                self._learn(variable, values[variable], up, loss)
                losses[int(up), k] = max(loss, 1e-6)
        return fractional[losses.prod(axis=0).argmax()]

    def branch(self, box: _Box) -> Iterator[_Box]:
        up_first = not self._textbook and box.value % 1 > 0.3
        return (_side(box, up) for up in (up_first, not up_first))


def _side(box: _Box, up: bool) -> _Box:
    ends = (box.lower if up else box.upper).copy()
    ends[box.variable] = math.ceil(box.value) if up else math.floor(box.value)
    lower, upper = (ends, box.upper) if up else (box.lower, ends)
    return _Box(lower, upper, box.variable, box.value, box.cost)


def _narrowed(box: _Box, slopes: Array, room: float) -> _Box:
    """A variable at one of its bounds can leave it only as far as its reduced cost leaves room."""
    reach = np.floor(room / np.maximum(np.abs(slopes), 1e-9) + WHOLE)
    lower = np.where(slopes < -WHOLE, np.maximum(box.lower, box.upper - reach), box.lower)
    upper = np.where(slopes > WHOLE, np.minimum(box.upper, box.lower + reach), box.upper)
    return _Box(lower, upper)


def solve_program(program: Program, *, textbook: bool = False, **options: Any) -> Result:
    """`options` are those of `branch_and_bound`."""
    relaxation = _Relaxation(program, textbook)
    try:
        return branch_and_bound(
            relaxation.root,
            relaxation.bound,
            relaxation.branch,
            maximise=program.maximise,
            **options,
        )
    except _Unbounded:
        return _unbounded_if_feasible(
            solve_program(replace(program, costs=program.costs * 0), **options)
        )


def _unbounded_if_feasible(feasibility: Result) -> Result:
    """A program whose relaxation is unbounded is so itself, as soon as it has any solution."""
    status = "unbounded" if feasibility.status == "optimal" else feasibility.status
    return Result(status, None, None, feasibility.nodes, None)


def solve_with_highs(program: Program, time_limit: float | None, node_limit: int | None) -> Result:
    """HiGHS's own search, with its cuts and heuristics, for programs too large for ours."""
    solver, sign, started = (
        program.highs(relaxed=False),
        -1 if program.maximise else 1,
        time.monotonic(),
    )
    options = {"mip_rel_gap": 0.0, "time_limit": time_limit, "mip_max_nodes": node_limit}
    for name, value in options.items():
        if value is not None:
            solver.setOptionValue(name, value if name == "mip_max_nodes" else float(value))
    solver.HandleKeyboardInterrupt = True
    solver.solve()
    outcome, info = solver.getModelStatus(), solver.getInfo()
    if outcome in (Outcome.kUnbounded, Outcome.kUnboundedOrInfeasible):
        left = time_limit and max(time_limit - (time.monotonic() - started), 0)
        return _unbounded_if_feasible(
            solve_with_highs(replace(program, costs=program.costs * 0), left, node_limit)
        )
    nodes = max(info.mip_node_count, 0)
    if outcome == Outcome.kInfeasible:
        return Result("infeasible", None, None, nodes, None)
    point = np.array(solver.getSolution().col_value) if info.primal_solution_status == 2 else None
    if point is not None:
        point[program.integer] = np.rint(point[program.integer]) + 0.0
    objective = None if point is None else float(program.costs @ point + program.offset)
    if outcome == Outcome.kOptimal:
        return Result("optimal", objective, objective, nodes, point)
    known = program.integer.any() and math.isfinite(info.mip_dual_bound)
    return Result("limit", objective, sign * info.mip_dual_bound if known else None, nodes, point)
