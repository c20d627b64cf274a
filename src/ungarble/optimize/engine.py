"""Branch and bound, from its three parts: a bound, a branching rule, and a selection strategy."""

import heapq
import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

import numpy as np

from ungarble._core import Array, InputError
from ungarble._display import Displayed

Node = TypeVar("Node")
Status = Literal["optimal", "infeasible", "unbounded", "limit"]
Strategy = Literal["plunging", "best-first", "depth-first", "breadth-first"]

# What each strategy sorts the open nodes by, given a node's bound and depth.
_PRIORITIES: dict[str, Callable[[float, int], tuple[float, float]]] = {
    "plunging": lambda bound, depth: (bound, -depth),  # but follows one child down each time
    "best-first": lambda bound, depth: (bound, -depth),
    "depth-first": lambda bound, depth: (-depth, bound),
    "breadth-first": lambda bound, depth: (depth, 0),
}
DRAWN = 2000  # nodes that are kept for drawing
TOLERANCE = 1e-9  # relative; a bound this near to the incumbent cannot improve on it
WIDEST_GAP = 1e-3  # but large whole numbers that differ by 1 are never the same


@dataclass(frozen=True)
class Estimate(Generic[Node]):
    """What bounding says of a node: nothing in it beats `bound`."""

    bound: float
    solution: Any = None  # any feasible solution that turned up
    objective: float | None = None  # its value; by default the bound, which closes the node
    refined: Node | None = None  # the node with whatever was learnt, for branching


@dataclass
class Search:
    """What a bounding function may want to know of the search so far."""

    incumbent: float  # infinitely bad while there is none
    deadline: float

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()


@dataclass(frozen=True)
class Visit:
    parent: int | None  # a place in the tree's list
    bound: float | None
    fate: Literal["branched", "solved", "pruned", "infeasible"]


@dataclass(frozen=True)
class Result(Displayed):
    status: Status
    objective: float | None
    bound: float | None  # proven: no solution is better
    nodes: int
    solution: Any
    tree: tuple[Visit, ...] = field(default=(), repr=False)
    history: tuple[tuple[float, ...], ...] = field(default=(), repr=False)
    """Now and then: the seconds so far, the incumbent, and the proven bound."""
    route: Array | None = field(default=None, repr=False)  # a tour's coordinates, in its order
    problem: dict[str, Any] | None = None  # what `solve` read: its kind, size and sense
    imprecise: bool = False  # roundoff, and no limit of the caller's, has left the gap open
    engine: str = "own"  # the one whose search gave the status
    source: str = field(default="", repr=False, compare=False)  # the problem's file, if it has one

    def as_json(self) -> dict[str, Any]:
        names = ("problem", "engine", "status", "imprecise", "objective", "bound", "nodes")
        plain = self.solution.tolist() if isinstance(self.solution, np.ndarray) else self.solution
        return {name: getattr(self, name) for name in names} | {"solution": plain}

    def draw(self) -> Iterator[str]:
        """The search tree as lines of text, as far as it was kept."""
        children: dict[int | None, list[int]] = {}
        for place, visit in enumerate(self.tree):
            children.setdefault(visit.parent, []).append(place)
        stack = [(place, "", "") for place in children.get(None, [])]
        while stack:
            place, lead, indent = stack.pop()
            visit = self.tree[place]
            yield lead + (visit.fate if visit.bound is None else f"{visit.bound:.6g} {visit.fate}")
            for rank, child in enumerate(reversed(children.get(place, []))):
                stack.append(
                    (
                        child,
                        indent + ("├─ " if rank else "└─ "),
                        indent + ("│  " if rank else "   "),
                    )
                )


def check_options(strategy: str, time_limit: float | None, node_limit: int | None) -> None:
    if strategy not in _PRIORITIES:
        raise InputError(f"no strategy is called {strategy!r}: {', '.join(_PRIORITIES)}")
    if not (time_limit is None or time_limit >= 0) or (node_limit or 0) < 0:
        raise InputError("a limit cannot be negative")


def branch_and_bound(
    root: Node,
    bound: Callable[[Node, Search], Estimate[Node] | None],
    branch: Callable[[Node], Iterable[Node]],
    *,
    strategy: Strategy = "plunging",
    maximise: bool = False,
    incumbent: tuple[float, Any] | None = None,
    time_limit: float | None = None,
    node_limit: int | None = None,
) -> Result:
    """Search for the best solution, and prove it the best.

    `bound` gives None for a node with no solutions, and may raise TimeoutError. `branch` splits a
    node, likeliest part first. At a limit, or at Ctrl-C, the result has the status "limit", the
    best solution so far, and a bound that still holds.
    """
    check_options(strategy, time_limit, node_limit)
    sign, priority, order = -1 if maximise else 1, _PRIORITIES[strategy], itertools.count()
    best, solution = (sign * incumbent[0], incumbent[1]) if incumbent else (math.inf, None)
    search = Search(
        sign * best, time.monotonic() + (math.inf if time_limit is None else time_limit)
    )
    tree: list[Visit] = []
    history: list[tuple[float, ...]] = []
    nodes, started = 0, time.perf_counter()
    # Entries are (priority, order, inherited bound, depth, parent, node), all as for minimising.
    waiting: list[tuple[Any, int, float, int, int | None, Node]] = [
        ((), 0, -math.inf, 0, None, root)
    ]
    in_hand = -math.inf  # the bound of a node that has left the heap and is not yet dealt with

    def beaten(value: float) -> bool:
        return best < math.inf and value >= best - min(TOLERANCE * max(abs(best), 1e-3), WIDEST_GAP)

    def note() -> float:
        proven = min(best, in_hand, *(entry[2] for entry in waiting))
        history.append((time.perf_counter() - started, sign * best, sign * proven))
        return proven

    try:
        while waiting:
            in_hand = waiting[0][2]
            if not beaten(in_hand) and (nodes == node_limit or search.seconds_left <= 0):
                break
            _, _, inherited, depth, parent, node = heapq.heappop(waiting)
            if beaten(inherited):
                continue
            estimate = bound(node, search)
            nodes += 1
            visit, solved = Visit(parent, None, "infeasible"), False
            if estimate is not None:
                value = max(sign * estimate.bound, inherited)
                found = estimate.bound if estimate.objective is None else estimate.objective
                if estimate.solution is not None and sign * found < best:
                    best, solution, solved = sign * found, estimate.solution, True
                    search.incumbent = found
                if beaten(value):
                    visit = Visit(parent, sign * value, "solved" if solved else "pruned")
                else:
                    visit = Visit(parent, sign * value, "branched")
                    for rank, child in enumerate(
                        branch(node if estimate.refined is None else estimate.refined)
                    ):
                        key = (
                            ()
                            if strategy == "plunging" and not rank
                            else priority(value, depth + 1)
                        )
                        heapq.heappush(
                            waiting, (key, next(order), value, depth + 1, nodes - 1, child)
                        )
            if solved or nodes > 1.2 ** len(history):
                in_hand = math.inf
                note()
            if len(tree) < DRAWN:
                tree.append(visit)
        else:
            in_hand = math.inf
    except (KeyboardInterrupt, TimeoutError):
        pass
    proven = note()
    status: Status = (
        "optimal" if beaten(proven) else "infeasible" if proven == math.inf else "limit"
    )
    objective, limit = (sign * v + 0.0 if math.isfinite(v) else None for v in (best, proven))
    return Result(status, objective, limit, nodes, solution, tuple(tree), tuple(history))
