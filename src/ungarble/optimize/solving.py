"""`solve`: any of the problems that come ready made, from an object or from a file."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from ungarble._core import InputError, PathLike
from ungarble.optimize.bisection import Bisection, read_bisection
from ungarble.optimize.engine import Result, Strategy
from ungarble.optimize.integers import solve_program, solve_with_highs
from ungarble.optimize.programs import Program, read_program
from ungarble.optimize.tours import Tour, solve_tour
from ungarble.optimize.tsplib import read_tour

Problem = Program | Tour | Bisection
Engine = Literal["own", "textbook", "highs"]


def solve(
    problem: Problem | PathLike,
    *,
    strategy: Strategy = "plunging",
    engine: Engine = "own",
    time_limit: float | None = None,
    node_limit: int | None = None,
) -> Result:
    """Solve a problem, or a `.mps`, `.lp` or `.tsp` file, or any other file as a list of edges.

    The solution of a program is its variables, by name if they have names. That of a tour is the
    cities in order, numbered from 1 if it came from a file. That of a bisection is its two sides.
    """
    if not isinstance(problem, Problem):
        read = _read(Path(problem))
        result = solve(
            read, strategy=strategy, engine=engine, time_limit=time_limit, node_limit=node_limit
        )
        return replace(result, solution=result.solution + 1) if isinstance(read, Tour) else result
    if engine not in get_args(Engine) or (engine != "own" and isinstance(problem, Tour)):
        raise InputError(f"the engine {engine!r} cannot solve a {type(problem).__name__.lower()}")
    options: dict[str, Any] = {
        "strategy": strategy,
        "time_limit": time_limit,
        "node_limit": node_limit,
    }
    if isinstance(problem, Tour):
        return solve_tour(problem, **options)
    model = problem.as_program() if isinstance(problem, Bisection) else problem
    if engine == "highs":
        result = solve_with_highs(model, time_limit, node_limit)
    else:
        result = solve_program(model, textbook=engine == "textbook", **options)
    if result.solution is None:
        return result
    if isinstance(problem, Bisection):
        sides = list(zip(problem.nodes, np.rint(result.solution), strict=False))
        return replace(
            result, solution=[[node for node, at in sides if at == side] for side in (0, 1)]
        )
    named = dict(zip(model.names, result.solution.tolist(), strict=False))
    return replace(result, solution=named or result.solution)


def _read(path: Path) -> Problem:
    suffix = path.suffix.lower()
    if suffix in (".mps", ".lp"):
        return read_program(path)
    return read_tour(path) if suffix in (".tsp", ".atsp") else read_bisection(path)
