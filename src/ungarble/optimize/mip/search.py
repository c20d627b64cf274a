"""Our own engine for integer programs: branch and cut."""

import math
import time
from dataclasses import replace
from typing import Any

from ungarble._core import Array
from ungarble.optimize.engine import Result, branch_and_bound
from ungarble.optimize.mip.objective import Objective
from ungarble.optimize.mip.rules import Lazy, Rules

BIG_M = 1e5  # a spread of a row's coefficients from which the relaxation says little
SCOUT_NODES = 200  # a dive or two, which take hundredths of a second in a small program


def search_program(
    objective: Objective,
    deadline: float,
    *,
    start: Array | None = None,
    textbook: bool = False,
    node_limit: int | None = None,
    **options: Any,
) -> Result:
    """Solve `objective.program`, from a solution if one is known.

    A known cost often bounds the variables, and so shrinks a big M. So the search of a program
    with one starts again after its first few nodes. `options` are `lazy` and `strategy`.
    """
    spent = 0
    if not textbook and objective.program.spread > BIG_M and (node_limit or math.inf) > SCOUT_NODES:
        first = _search(
            objective, deadline, start, False, node_limit=scouting(node_limit), **options
        )
        if first.status != "limit" or first.nodes < SCOUT_NODES:
            return first
        start, spent = first.solution, first.nodes
    left = None if node_limit is None else node_limit - spent
    result = _search(objective, deadline, start, textbook, node_limit=left, **options)
    return replace(result, nodes=spent + result.nodes)


def scouting(node_limit: int | None) -> int:
    """The nodes for a brief search, within a limit."""
    return SCOUT_NODES if node_limit is None else min(node_limit, SCOUT_NODES)


def _search(
    objective: Objective,
    deadline: float,
    start: Array | None,
    textbook: bool,
    lazy: Lazy | None = None,
    **options: Any,
) -> Result:
    best = math.inf if start is None else float(objective.program.costs @ start)
    rules = Rules(objective, best, textbook, lazy, deadline)
    result = branch_and_bound(
        rules.root,
        rules.bound,
        rules.branch,
        incumbent=None if start is None else (best, start),
        time_limit=max(deadline - time.monotonic(), 0),
        **options,
    )
    best = math.inf if result.objective is None else result.objective
    if objective.raised(rules.unsettled, best) >= best:
        return result
    searched = -math.inf if result.bound is None else result.bound
    proven = min(rules.unsettled, math.inf if result.status == "infeasible" else searched)
    return replace(
        result,
        status="limit",
        bound=proven if proven > -math.inf else None,
        imprecise=result.status != "limit",
    )
