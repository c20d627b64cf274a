"""A linear relaxation that HiGHS solves again and again, with each answer certified."""

import math
import time
from typing import NamedTuple

import numpy as np
from highspy import HighsModelStatus as Outcome

from ungarble._core import Array
from ungarble._scipy import sparse
from ungarble.optimize.mip.certificates import Certifier, Rows
from ungarble.optimize.mip.solver import add_rows, cost_factor, new_solver, set_options
from ungarble.optimize.programs import Program

USUAL, TIGHT = 1e-7, 1e-10  # HiGHS's default tolerance, and its smallest
AGREED = 1e-7  # relative; how near to HiGHS's optimum the certified bound should come
PROBE_PIVOTS = 40  # enough to rank the variables in strong branching
NO_LIMIT = 2**31 - 1


class Relaxed(NamedTuple):
    bound: float  # proven: infinite if there is no solution, and minus infinity if nothing is known
    point: Array | None = None  # HiGHS's optimum, which may be off by its tolerances
    slopes: Array | None = None  # the reduced costs that go with the bound


class Relaxation:
    """Of a program that is minimised. Raises TimeoutError once `deadline` has passed."""

    def __init__(self, program: Program, deadline: float) -> None:
        self.rows = Rows(program.matrix, program.low, program.high)
        self._program, self._deadline = program, deadline
        self._scale = cost_factor(program.costs)
        self._lower, self._upper = program.lower, program.upper
        self._solver = new_solver(
            program.costs * self._scale, program.lower, program.upper, presolve="off"
        )
        self._factors = add_rows(self._solver, self.rows)
        self._certifier = Certifier(self.rows, program.integer)

    def add(self, rows: Rows) -> None:
        self._factors = np.r_[self._factors, add_rows(self._solver, rows)]
        self.rows = self.rows.joined(rows)
        self._certifier = Certifier(self.rows, self._program.integer)

    def drop_idle(self) -> None:
        """Remove the added rows that the last optimum does not rest on."""
        idle = np.isin(-1 - np.arange(len(self._factors)), self._basic())
        idle[: len(self._program.low)] = False
        if idle.any():
            self._solver.deleteRows(idle.sum(), np.flatnonzero(idle).astype(np.int32))
            self.rows, self._factors = self.rows.chosen(~idle), self._factors[~idle]
            self._certifier = Certifier(self.rows, self._program.integer)

    def tableau(self, columns: Array) -> Array:
        """For each of the basic `columns`, the multipliers of the rows that isolate it."""
        places = np.flatnonzero(np.isin(self._basic(), columns)).tolist()
        found = [self._solver.getBasisInverseRow(place)[1] for place in places]
        return np.reshape(found, (len(places), len(self._factors))) * self._factors

    def solve(self, lower: Array, upper: Array, *, presolve: bool = False) -> Relaxed:
        """Solve within these bounds. If the answer does not check, start afresh with more care."""
        self._solver.setOptionValue("presolve", "on" if presolve else "off")
        first = self._attempt(lower, upper)
        if first.bound == math.inf or self._agrees(first):
            return first
        second = self.solve_strictly(lower, upper)
        if second.point is None and self._is_infeasible(lower, upper):
            return Relaxed(math.inf)
        return max(first, second, key=lambda each: (each.bound, each.point is not None))

    def solve_strictly(self, lower: Array, upper: Array) -> Relaxed:
        self._solver.clearSolver()
        self._solver.setOptionValue("presolve", "off")
        self._tolerate(TIGHT)
        relaxed = self._attempt(lower, upper)
        self._tolerate(USUAL)
        return relaxed

    def probe(self, lower: Array, upper: Array) -> float:
        """A quick guess at the optimum, which proves nothing."""
        self._solver.setOptionValue("simplex_iteration_limit", PROBE_PIVOTS)
        outcome = self._run(lower, upper)
        self._solver.setOptionValue("simplex_iteration_limit", NO_LIMIT)
        if outcome == Outcome.kInfeasible:
            return math.inf
        return self._solver.getObjectiveValue() / self._scale

    def _basic(self) -> Array:
        """The columns of the optimal basis, with the rows as -1, -2 and so on."""
        # HiGHS solves an empty matrix without a basis, and crashes if it is asked for one.
        solved = self.rows.matrix.nnz and self._solver.getModelStatus() == Outcome.kOptimal
        return self._solver.getBasicVariables()[1] if solved else np.zeros(0, int)

    def _tolerate(self, size: float) -> None:
        set_options(
            self._solver, primal_feasibility_tolerance=size, dual_feasibility_tolerance=size
        )

    def _agrees(self, relaxed: Relaxed) -> bool:
        if relaxed.point is None:
            return False
        cost = self._program.costs @ relaxed.point
        return relaxed.bound >= cost - AGREED * (abs(cost) + 1 / self._scale)

    def _run(self, lower: Array, upper: Array) -> Outcome:
        solver = self._solver
        moved = np.flatnonzero((lower != self._lower) | (upper != self._upper)).astype(np.int32)
        solver.changeColsBounds(len(moved), moved, lower[moved], upper[moved])
        self._lower, self._upper = lower, upper
        if self._deadline < math.inf:
            if (left := self._deadline - time.monotonic()) <= 0:
                raise TimeoutError
            solver.setOptionValue("time_limit", solver.getRunTime() + left)
        solver.run()
        if (outcome := solver.getModelStatus()) == Outcome.kTimeLimit:
            raise TimeoutError
        return outcome

    def _attempt(self, lower: Array, upper: Array) -> Relaxed:
        outcome = self._run(lower, upper)
        if outcome == Outcome.kInfeasible:
            _, exists, ray = self._solver.getDualRay()
            if exists and self._certifier.refutes(ray * self._factors, lower, upper):
                return Relaxed(math.inf)
        if outcome not in (Outcome.kOptimal, Outcome.kUnknown):
            return Relaxed(-math.inf)
        found = self._solver.getSolution()
        if not (found.value_valid and found.dual_valid):
            return Relaxed(-math.inf)
        point = np.array(found.col_value).clip(lower, upper)
        duals = np.array(found.row_dual) * self._factors / self._scale
        bound, slopes = self._certifier.bound(self._program.costs, duals, lower, upper, point)
        return Relaxed(bound, point, slopes)

    def _is_infeasible(self, lower: Array, upper: Array) -> bool:
        """Minimise how far the rows are broken. The multipliers of that may refute them."""
        (matrix, low, high), count = self.rows, len(self._factors)
        slack = sparse.diags_array(1 / self._factors)
        elastic = Rows(sparse.hstack([matrix, slack, -slack], format="csr"), low, high)
        solver = new_solver(
            np.r_[np.zeros(len(lower)), np.ones(2 * count)],
            np.r_[lower, np.zeros(2 * count)],
            np.r_[upper, np.full(2 * count, np.inf)],
            primal_feasibility_tolerance=TIGHT,
            dual_feasibility_tolerance=TIGHT,
            time_limit=max(self._deadline - time.monotonic(), 0.0),
        )
        factors = add_rows(solver, elastic)
        solver.run()
        found = solver.getSolution()
        return bool(found.dual_valid) and self._certifier.refutes(
            np.array(found.row_dual) * factors, lower, upper
        )
