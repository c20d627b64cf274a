"""`solve`: any of the problems that come ready made, from an object or from a file."""

import math
import time
from dataclasses import replace
from pathlib import Path
from typing import Literal, get_args

from ungarble._core import Array, InputError, PathLike
from ungarble.optimize.bisection import Bisection
from ungarble.optimize.engine import Result, Strategy, check_options
from ungarble.optimize.formats import read_problem
from ungarble.optimize.mip.completion import has_ray
from ungarble.optimize.mip.highs import solve_with_highs
from ungarble.optimize.mip.objective import Objective
from ungarble.optimize.mip.search import search_program
from ungarble.optimize.programs import Program
from ungarble.optimize.tours import Tour, solve_tour

Problem = Program | Tour | Bisection
Engine = Literal["own", "textbook", "highs"]


def solve(
    problem: Problem | PathLike,
    *,
    strategy: Strategy | None = None,
    engine: Engine | None = None,
    time_limit: float | None = None,
    node_limit: int | None = None,
) -> Result:
    """Solve a program, a tour or a bisection, and prove the answer the best.

    Args:
        problem: The problem, or a `.mps`, `.lp`, `.tsp` or `.atsp` file, or a file that lists
            edges.
        strategy: Which open node comes next; by default "plunging".
        engine: Whose rules search. A program goes to "highs" unless an engine or a strategy is
            named, and our "own" takes the rest.
        time_limit: In seconds.
        node_limit: The most nodes to bound.

    Returns:
        The result. The solution of a program is its variables, by name if they have names. That of
        a tour is the cities in order, numbered as in its file, or from 0. That of a bisection is
        its two sides.

    Example:
        >>> result = solve(program([3, 2], [1, 1], low=2.5), time_limit=10)
        >>> result.status, result.objective
        ('optimal', 6.0)
    """
    source = ""
    if not isinstance(problem, Problem):
        source, problem = str(problem), read_problem(Path(problem))
    engine = engine or ("highs" if isinstance(problem, Program) and not strategy else "own")
    strategy = strategy or "plunging"
    check_options(strategy, time_limit, node_limit)
    if engine not in get_args(Engine) or (engine != "own" and isinstance(problem, Tour)):
        raise InputError(f"the engine {engine!r} cannot solve a {type(problem).__name__.lower()}")
    if isinstance(problem, Tour):
        result = solve_tour(
            problem, strategy=strategy, time_limit=time_limit, node_limit=node_limit
        )
    else:
        model = problem.as_program() if isinstance(problem, Bisection) else problem
        deadline = time.monotonic() + (math.inf if time_limit is None else time_limit)
        start = None
        if isinstance(problem, Bisection) and engine == "own":
            start = problem.good_point(deadline)
        result = _solve_program(model, engine, strategy, deadline, node_limit, start)
        if result.solution is not None and isinstance(problem, Bisection):
            result = replace(result, solution=problem.sides(result.solution))
        elif result.solution is not None and model.names:
            values = dict(zip(model.names, result.solution.tolist(), strict=True))
            result = replace(result, solution=values)
    return replace(result, problem=problem.describe(), source=source)


def _solve_program(
    program: Program,
    engine: Engine,
    strategy: Strategy,
    deadline: float,
    node_limit: int | None,
    start: Array | None = None,
) -> Result:
    objective = Objective(program)
    model = objective.program
    if (model.lower > model.upper).any() or (model.low > model.high).any():
        return Result("infeasible", None, None, 0, None, engine=engine)
    try:
        if has_ray(model, deadline):
            aimless = replace(program, costs=program.costs * 0)
            found = _solve_program(aimless, engine, strategy, deadline, node_limit)
            status = "unbounded" if found.status == "optimal" else found.status
            return replace(
                found, status=status, objective=None, bound=None, solution=None, tree=(), history=()
            )
        if engine == "highs" and model.integer.any():
            return objective.restored(solve_with_highs(objective, deadline, node_limit))
        textbook = engine == "textbook"
        result = search_program(
            objective,
            deadline,
            start=start,
            textbook=textbook,
            strategy=strategy,
            node_limit=node_limit,
        )
        return replace(objective.restored(result), engine=engine)
    except (KeyboardInterrupt, TimeoutError):  # before any search began
        return Result("limit", None, None, 0, None, engine=engine)
