"""HiGHS's own search, believed only where it can be."""

import math
import time
from dataclasses import replace
from typing import Any

import highspy
import numpy as np
from highspy import HighsModelStatus as Outcome

from ungarble._core import Array
from ungarble.optimize.engine import Result, Status
from ungarble.optimize.mip.certificates import Rows
from ungarble.optimize.mip.completion import complete
from ungarble.optimize.mip.objective import GAP, Objective
from ungarble.optimize.mip.presolve import tightened
from ungarble.optimize.mip.relaxation import NO_LIMIT
from ungarble.optimize.mip.search import SCOUT_NODES, scouting, search_program
from ungarble.optimize.mip.solver import add_rows, cost_factor, new_solver
from ungarble.optimize.programs import Program

USUAL, STRICT = 1e-6, 1e-8  # how far from whole, and off a row, HiGHS may be: its default, and less
# The spread of a row's coefficients, or of the costs: the largest over the smallest.
TRUSTED_SPREAD = 1e5  # from 1 / USUAL on, a whole step of the smallest is within the tolerance
TRUSTED_COSTS = 1e7  # the same, for its tolerance on reduced costs
LARGEST_UNIT = 1e3  # larger costs may all be alike, and differ by steps that it cannot see
WIDEST_SPREAD = 1e10  # HiGHS can crash on a program that is far beyond its own limit of 1e15
SMALL = 25  # integers; with so few, a second proof is nearly free
_STOPS = (Outcome.kTimeLimit, Outcome.kSolutionLimit, Outcome.kInterrupt)


def solve_with_highs(objective: Objective, deadline: float, node_limit: int | None) -> Result:
    """Solve `objective.program` with HiGHS, and with our own engine where HiGHS may be wrong.

    Its solution can be checked, and its proof cannot. So the proof is ours if the numbers are too
    far apart for HiGHS's tolerances, if its solution does not bear out its bound, or if the
    program is so small that a second proof is nearly free.
    """
    program, attempts = objective.program, _Attempts(objective, deadline, node_limit)
    if (model := tightened(program)).spread <= WIDEST_SPREAD:
        attempts.run(model, USUAL)
    if not (attempts.believed or attempts.stopped):
        # A known cost often bounds the variables, and so shrinks a big M to what can be trusted.
        if (brief := attempts.scout()).status != "limit" or brief.nodes < SCOUT_NODES:
            return brief
        if _is_trusted(model := tightened(program, attempts.cost)):
            attempts.run(model, STRICT)
    claim = attempts.result()
    if attempts.interrupted or (attempts.believed and attempts.stopped):
        return claim
    if attempts.believed:
        if program.integer.sum() > SMALL:
            return claim
        wanted, audit = objective.cutoff(attempts.cost), attempts.scout()
        if audit.objective is None or audit.objective > wanted:
            return replace(audit, engine="highs") if audit.status == claim.status else claim
    return search_program(objective, deadline, start=attempts.point, node_limit=attempts.nodes_left)


def _is_trusted(program: Program) -> bool:
    costs = np.abs(program.costs[program.costs != 0])
    even = costs.max(initial=0) <= TRUSTED_COSTS * costs.min(initial=LARGEST_UNIT)
    return bool(even and program.spread <= TRUSTED_SPREAD)


class _Attempts:
    """The best checked solution of HiGHS's runs, and whether the last one's bound is believed."""

    def __init__(self, objective: Objective, deadline: float, node_limit: int | None) -> None:
        self._objective, self._deadline, self._node_limit = objective, deadline, node_limit
        self.point: Array | None = None
        self._nodes, self._bound, self.cost = 0, -math.inf, math.inf
        self.believed = self.stopped = self.interrupted = False

    @property
    def nodes_left(self) -> int | None:
        return None if self._node_limit is None else max(self._node_limit - self._nodes, 0)

    def run(self, model: Program, tolerance: float) -> None:
        program, trusted, scale = (
            self._objective.program,
            _is_trusted(model),
            cost_factor(model.costs),
        )
        share = 1 if trusted else 0.5  # of the time, to leave some for a proof
        solver = _searched(
            replace(model, costs=model.costs * scale),
            mip_feasibility_tolerance=tolerance,
            time_limit=max(share * (self._deadline - time.monotonic()), 0.0),
            mip_max_nodes=NO_LIMIT if self.nodes_left is None else min(self.nodes_left, NO_LIMIT),
        )
        outcome, info = solver.getModelStatus(), solver.getInfo()
        self._nodes += max(info.mip_node_count, 0)
        self.stopped, self.interrupted = outcome in _STOPS, outcome == Outcome.kInterrupt
        if info.primal_solution_status == int(highspy.kSolutionStatusFeasible):
            point = complete(program, np.array(solver.getSolution().col_value), math.inf).point
            if point is not None and program.costs @ point < self.cost:
                self.point, self.cost = point, float(program.costs @ point)
        self._bound = math.inf if outcome == Outcome.kInfeasible else info.mip_dual_bound / scale
        margin = 0 if self.point is None else USUAL + 10 * GAP * abs(self.cost)
        if self._objective.stepped:
            margin = min(margin, 0.5)
        finished = outcome in (Outcome.kOptimal, Outcome.kInfeasible)
        met = self.stopped or (finished and self._bound >= self.cost - margin)
        self.believed = trusted and met and self._bound <= self.cost + margin

    def scout(self) -> Result:
        """A brief search by our own engine, from the best solution so far."""
        most = scouting(self.nodes_left)
        found = search_program(self._objective, self._deadline, start=self.point, node_limit=most)
        self._nodes += found.nodes
        if found.objective is not None:
            self.point, self.cost = found.solution, found.objective
        return found

    def result(self) -> Result:
        cost = None if self.point is None else self.cost
        if self.believed and not self.stopped:
            status: Status = "infeasible" if cost is None else "optimal"
            return Result(status, cost, cost, self._nodes, self.point, engine="highs")
        bound = None
        if self.believed and math.isfinite(self._bound):
            bound = min(self._objective.raised(self._bound - USUAL, math.inf), self.cost)
        return Result("limit", cost, bound, self._nodes, self.point, engine="highs")


def _searched(model: Program, **options: Any) -> Any:
    """A solver that has searched the model to the end, to a limit, or to Ctrl-C."""
    solver = new_solver(
        model.costs, model.lower, model.upper, mip_rel_gap=0.0, mip_abs_gap=0.0, **options
    )
    add_rows(solver, Rows(model.matrix, model.low, model.high))
    columns = np.flatnonzero(model.integer).astype(np.int32)
    kinds = np.full(len(columns), int(highspy.HighsVarType.kInteger), np.uint8)
    solver.changeColsIntegrality(len(columns), columns, kinds)
    solver.HandleUserInterrupt = True  # its handling of Ctrl-C would print into the JSON
    thread = solver.startSolve()
    try:
        while not solver.wait(0.1)[0]:
            pass
    except KeyboardInterrupt:
        solver.cancelSolve()
    thread.join()
    return solver
