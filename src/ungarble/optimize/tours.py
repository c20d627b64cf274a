"""The shortest round trip, with the bound of Held and Karp.

A tour is a spanning tree on all cities but the first, plus two edges at the first, in which every
city has two edges. The cheapest such "1-tree" without that last rule is a lower bound, and tolls
on the cities push it towards obeying the rule.
"""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ungarble._compiled import compiled
from ungarble._core import Array, InputError
from ungarble.optimize.engine import Estimate, Result, Search, branch_and_bound
from ungarble.optimize.local_search import good_tour, tour_length

FORCED, FREE, BARRED = -1, 0, 1
WORK = 20_000_000  # edges looked at between two looks at the clock


@dataclass(frozen=True, eq=False)
class Tour:
    distances: Array
    places: Array | None = None  # the cities' coordinates, to draw them by

    def __post_init__(self) -> None:
        matrix = np.asarray(self.distances)
        square = matrix.ndim == 2 and matrix.size > 0 and len(matrix) == matrix.shape[1]
        if not (square and np.isfinite(matrix).all() and np.allclose(matrix, matrix.T)):
            raise InputError("a tour needs a square matrix of finite distances, the same both ways")


@dataclass(frozen=True)
class _Node:
    decisions: tuple[tuple[int, int, int], ...]  # two cities, and FORCED or BARRED
    tolls: Array
    choices: tuple[tuple[int, int], ...] = ()  # the edges to branch on


class _HeldKarp:
    def __init__(self, distances: Array) -> None:
        self._distances, self._whole = distances, not (distances % 1).any()

    def _states(self, node: _Node) -> Array | None:
        states = np.eye(len(self._distances), dtype=np.int8)
        for one, other, state in node.decisions:
            states[one, other] = states[other, one] = state
        forced = (states == FORCED).sum(axis=1)
        states[((forced == 2)[:, None] | (forced == 2)) & (states == FREE)] = BARRED
        return None if forced.max() > 2 or (states != BARRED).sum(axis=1).min() < 2 else states

    def bound(self, node: _Node, search: Search) -> Estimate[_Node] | None:
        if (states := self._states(node)) is None:
            return None
        count, tolls = len(states), node.tolls.copy()
        best, edges = np.array([-1e300, *tolls]), np.zeros((count, 2), np.int64)
        steps = (
            np.geomspace(2, 0.002, min(100 + 4 * count, 500))
            if not node.decisions
            else np.geomspace(0.8, 0.03, 30)
        )
        enough = search.incumbent - (1 - 1e-6) * self._whole
        for part in np.array_split(steps, math.ceil(len(steps) / max(WORK // states.size, 1))):
            done = _ascend(
                self._distances, states, tolls, part, search.incumbent, enough, best, edges
            )
            if done or search.seconds_left <= 0:
                break
        kinds = states[edges[:, 0], edges[:, 1]]
        if BARRED in kinds or 2 * (kinds == FORCED).sum() < (states == FORCED).sum():
            return None
        degrees = np.bincount(edges.ravel(), minlength=count)
        if degrees.max() == 2:
            tour = _walk(edges)
            return Estimate(tour_length(tour, self._distances), tour)
        free = edges[kinds == FREE]
        city = int(np.where(degrees > 2, best[1:] + degrees * 1e9, -np.inf).argmax())
        others = free[(free == city).any(axis=1)].sum(axis=1) - city
        others = others[np.argsort(-self._distances[city, others] - best[1:][others])]
        choices = tuple(
            (city, int(other)) for other in others[: 2 - (states[city] == FORCED).sum()]
        )
        proven = math.ceil(best[0] - 1e-7) if self._whole else best[0]
        return Estimate(proven, refined=_Node(node.decisions, best[1:], choices))

    @staticmethod
    def branch(node: _Node) -> Iterator[_Node]:
        """The first edge is out; or it is in and the second is out; or both are in."""
        decisions = node.decisions
        for edge in node.choices:
            yield _Node((*decisions, (*edge, BARRED)), node.tolls)
            decisions = (*decisions, (*edge, FORCED))
        yield _Node(decisions, node.tolls)


def _walk(edges: Array) -> Array:
    neighbours: list[list[int]] = [[] for _ in edges]
    for one, other in edges.tolist():
        neighbours[one].append(other)
        neighbours[other].append(one)
    tour = [0, neighbours[0][0]]
    while len(tour) < len(edges):
        tour.append(sum(neighbours[tour[-1]]) - tour[-2])
    return np.array(tour)


@compiled
def _ascend(
    distances: Array,
    states: Array,
    tolls: Array,
    steps: Array,
    target: float,
    enough: float,
    best: Array,
    kept: Array,
) -> bool:
    """Subgradient steps. `best` holds the highest bound and its tolls, and `kept` its edges."""
    huge = 1e3 * (np.abs(distances).max() + 1)
    drift = np.zeros(len(tolls))
    for step in steps:
        edges, excess = (
            _one_tree(distances, states, tolls, huge + 100 * np.abs(tolls).max()),
            np.full(len(tolls), -2.0),
        )
        length = 0.0
        for one, other in edges:
            length += distances[one, other]
            excess[one] += 1
            excess[other] += 1
        length += (tolls * excess).sum()
        size = (excess * excess).sum()
        if length > best[0] or size == 0:
            best[0], best[1:], kept[:] = length, tolls, edges
        if size == 0 or length > enough:
            return True
        drift = 0.7 * excess + 0.3 * drift
        tolls += step * (target - length) / size * drift
    return False


@compiled
def _one_tree(distances: Array, states: Array, tolls: Array, huge: float) -> Array:
    """Prim's tree on all cities but the first, and the first city's two cheapest edges."""
    count = len(tolls)
    edges, nearest = np.zeros((count, 2), np.int64), np.ones(count, np.int64)
    costs, outside, newest = np.full(count, 1e300), np.arange(2, count), 1
    for left in range(count - 2, 0, -1):
        cheapest, place = 1e300, 0
        for k in range(left):
            city = outside[k]
            cost = (
                distances[newest, city] + tolls[newest] + tolls[city] + huge * states[newest, city]
            )
            if cost < costs[city]:
                costs[city], nearest[city] = cost, newest
            if costs[city] < cheapest:
                cheapest, place = costs[city], k
        newest, outside[place] = outside[place], outside[left - 1]
        edges[newest, 0], edges[newest, 1] = nearest[newest], newest
    first = distances[0] + tolls + huge * states[0]
    for k in range(2):
        first[0] = 1e300
        edges[k, 1] = first.argmin()
        first[edges[k, 1]] = 1e300
    return edges


def solve_tour(
    problem: Tour, *, kicks: int | None = None, time_limit: float | None = None, **options: Any
) -> Result:
    """A quick tour first, then the proof. The solution lists the cities, starting from 0."""
    distances, started = np.array(problem.distances, np.float64), time.monotonic()
    np.fill_diagonal(distances, 0)
    tour = good_tour(
        distances,
        kicks or min(8 * len(distances), 2000),
        (math.inf if time_limit is None else time_limit) / 3,
    )
    length = tour_length(tour, distances)
    if len(distances) < 4:
        return Result("optimal", length, length, 0, tour)
    rules = _HeldKarp(distances)
    left = time_limit and max(time_limit - (time.monotonic() - started), 0)
    root = _Node((), np.zeros(len(distances)))
    result = branch_and_bound(
        root, rules.bound, rules.branch, incumbent=(length, tour), time_limit=left, **options
    )
    tour = np.roll(result.solution, -result.solution.argmin())
    return replace(
        result, solution=tour, route=None if problem.places is None else problem.places[tour]
    )
