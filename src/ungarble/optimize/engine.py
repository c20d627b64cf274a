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
    """What bounding says of a node.

    Attributes:
        bound: Nothing in the node beats this.
        solution: Any feasible solution that turned up.
        objective: Its value. By default it is the bound, which closes the node.
        refined: The node with whatever was learnt, for branching.

    Example:
        >>> def bound(words, search):  # of the length of the shortest
        ...     return Estimate(min(map(len, words)), solution=min(words, key=len))
        >>> branch_and_bound(["three", "one"], bound, lambda words: []).solution
        'one'
    """

    bound: float
    solution: Any = None
    objective: float | None = None
    refined: Node | None = None


@dataclass
class Search:
    """What a bounding function may want to know of the search so far.

    Attributes:
        incumbent: The best objective yet; infinitely bad while there is none.
        deadline: When the time is up, by `time.monotonic`.

    Example:
        >>> def bound(node, search):
        ...     print(search.incumbent, search.seconds_left)
        >>> branch_and_bound("root", bound, list, incumbent=(7, "a guess")).solution
        7 inf
        'a guess'
    """

    incumbent: float
    deadline: float

    @property
    def seconds_left(self) -> float:
        """Until the deadline; infinite if there is no time limit."""
        return self.deadline - time.monotonic()


@dataclass(frozen=True)
class Visit:
    parent: int | None  # a place in the tree's list
    bound: float | None
    fate: Literal["branched", "solved", "pruned", "infeasible"]


@dataclass(frozen=True)
class Result(Displayed):
    """How a search ended.

    Attributes:
        status: "optimal", "infeasible", "unbounded", or "limit" if it was stopped.
        objective: Of the best solution, if there is one.
        bound: Proven: no solution is better.
        nodes: How many were bounded.
        solution: The best that was found, or None.
        problem: What `solve` read: its kind, size and sense.
        imprecise: Roundoff, and no limit of the caller's, has left the gap open.
        engine: The one whose search gave the status.

    Example:
        >>> result = solve(program([21, 11], [7, 4], high=13, maximise=True), engine="textbook")
        >>> result.status, result.objective, next(result.draw())
        ('optimal', 33.0, '39 branched')
    """

    status: Status
    objective: float | None
    bound: float | None
    nodes: int
    solution: Any
    tree: tuple[Visit, ...] = field(default=(), repr=False)
    history: tuple[tuple[float, ...], ...] = field(default=(), repr=False)
    """Now and then: the seconds so far, the incumbent, and the proven bound."""
    route: Array | None = field(default=None, repr=False)  # a tour's coordinates, in its order
    problem: dict[str, Any] | None = None
    imprecise: bool = False
    engine: str = "own"
    source: str = field(default="", repr=False, compare=False)  # the problem's file, if it has one

    def as_json(self) -> dict[str, Any]:
        """What `ungarble solve --json` prints."""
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
    """Search for the best solution of a problem of your own, and prove it the best.

    Args:
        root: The node that holds every solution. A node may be any object.
        bound: Gives a node's `Estimate`, or None if it has no solutions. It may raise
            `TimeoutError`.
        branch: Splits a node, the likeliest part first.
        strategy: Which open node comes next.
        maximise: Seek the largest objective, not the smallest.
        incumbent: The objective and the solution to beat, if one is known.
        time_limit: In seconds.
        node_limit: The most nodes to bound.

    Returns:
        The result. At a limit, or at Ctrl-C, it has the status "limit", the best solution so far,
        and a bound that still holds.

    Example:
        >>> def bound(span, search):  # of x * (10 - x)
        ...     return Estimate(span[-1] * (10 - span[0]), span[0], span[0] * (10 - span[0]))
        >>> def halves(span):
        ...     return span[: len(span) // 2], span[len(span) // 2 :]
        >>> branch_and_bound(range(11), bound, halves, maximise=True).solution
        5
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
