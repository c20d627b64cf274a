"""HiGHS's own search, believed only where it can be."""

import math
import time
from dataclasses import replace

import highspy
import numpy as np
from highspy import HighsModelStatus as Outcome

from ungarble._core import Array
from ungarble.optimize.engine import Result, Status
from ungarble.optimize.mip.certificates import Rows
from ungarble.optimize.mip.completion import complete
from ungarble.optimize.mip.objective import Objective
from ungarble.optimize.mip.presolve import tightened
from ungarble.optimize.mip.relaxation import NO_LIMIT
from ungarble.optimize.mip.search import search_program
from ungarble.optimize.mip.solver import add_rows, cost_factor, new_solver
from ungarble.optimize.programs import Program, extremes

TOLERANCE = 1e-6  # HiGHS's own, for a whole number and for a row
WIDEST_ROW = 1e5  # from about 1 / TOLERANCE on, HiGHS cuts off solutions that exist
WIDEST_COSTS = 1e7
SMALL, AUDIT_NODES = 25, 200  # with so few integers, a second proof takes hundredths of a second


def solve_with_highs(objective: Objective, deadline: float, node_limit: int | None) -> Result:
    """Solve `objective.program` with HiGHS, and with our own engine where HiGHS may be wrong.

    Its solution can be checked, and its proof cannot. So the proof is ours if the numbers are too
    far apart for HiGHS's tolerances, if its solution does not bear out its bound, or if the
    program is so small that a second proof is nearly free.
    """
    program = objective.program
    model = tightened(program)
    share = 1 if _is_well_scaled(model) else 0.5  # of the time, to leave some for our proof
    claim = _claim(program, model, share * (deadline - time.monotonic()), node_limit)
    if not _is_well_scaled(model) and claim.objective is not None and claim.status == "optimal":
        model = tightened(program, claim.objective)  # a known cost often shrinks a big M
        if _is_well_scaled(model):
            left = _left(node_limit, claim.nodes)
            again = _claim(program, model, deadline - time.monotonic(), left, claim.solution)
            claim = replace(again, nodes=claim.nodes + again.nodes)
    believed = _is_well_scaled(model) and not claim.imprecise
    if claim.status == "limit" and (believed or claim.engine == _INTERRUPTED):
        return replace(claim, bound=claim.bound if believed else None, engine="highs")
    left = _left(node_limit, claim.nodes)
    if believed:
        if program.integer.sum() > SMALL:
            return claim
        most = AUDIT_NODES if left is None else min(left, AUDIT_NODES)
        audit = search_program(objective, deadline, start=claim.solution, node_limit=most)
        if audit.objective == claim.objective and audit.status in (claim.status, "limit"):
            agreed = audit if audit.status == claim.status else claim
            return replace(agreed, engine="highs")
        claim = audit
    return search_program(objective, deadline, start=claim.solution, node_limit=left)


_INTERRUPTED = "interrupted"


def _left(node_limit: int | None, used: int) -> int | None:
    return None if node_limit is None else max(node_limit - used, 0)


def _is_well_scaled(program: Program) -> bool:
    smallest, largest = extremes(program.sizes)
    costs = np.abs(program.costs[program.costs != 0])
    return bool(
        (largest <= WIDEST_ROW * smallest).all()
        and costs.max(initial=0) <= WIDEST_COSTS * costs.min(initial=np.inf)
    )


def _claim(
    program: Program, model: Program, seconds: float, nodes: int | None, start: Array | None = None
) -> Result:
    """What HiGHS says of `model`, with its solution completed and checked against `program`."""
    scale, columns = cost_factor(model.costs), np.flatnonzero(model.integer).astype(np.int32)
    solver = new_solver(
        model.costs * scale,
        model.lower,
        model.upper,
        mip_rel_gap=0.0,
        mip_abs_gap=0.0,
        time_limit=max(seconds, 0.0),
        mip_max_nodes=NO_LIMIT if nodes is None else min(nodes, NO_LIMIT),
    )
    add_rows(solver, Rows(model.matrix, model.low, model.high))
    kinds = np.full(len(columns), int(highspy.HighsVarType.kInteger), np.uint8)
    solver.changeColsIntegrality(len(columns), columns, kinds)
    solver.HandleUserInterrupt = True
    solver.startSolve()
    try:
        while not solver.wait(0.1)[0]:
            pass
    except KeyboardInterrupt:
        solver.cancelSolve()
        solver.wait()
    outcome, info = solver.getModelStatus(), solver.getInfo()
    points = [] if start is None else [start]
    if info.primal_solution_status == int(highspy.kSolutionStatusFeasible):
        found = complete(program, np.array(solver.getSolution().col_value), math.inf).point
        points += [] if found is None else [found]
    point = min(points, key=lambda each: program.costs @ each, default=None)
    cost = math.inf if point is None else float(program.costs @ point)
    bound = math.inf if outcome == Outcome.kInfeasible else info.mip_dual_bound / scale
    stopped = outcome in (Outcome.kTimeLimit, Outcome.kSolutionLimit, Outcome.kInterrupt)
    status: Status = "limit" if stopped else "infeasible" if point is None else "optimal"
    margin = 0 if point is None else TOLERANCE * (1 + 1e-3 * abs(cost))
    if stopped:
        sound = bound <= cost + margin
    else:
        sound = outcome in (Outcome.kOptimal, Outcome.kInfeasible) and (
            cost - margin <= bound <= cost + margin
        )
    return Result(
        status,
        None if point is None else cost,
        min(bound, cost) if math.isfinite(bound) else None,
        max(info.mip_node_count, 0),
        point,
        engine=_INTERRUPTED if outcome == Outcome.kInterrupt else "highs",
        imprecise=not sound,
    )
