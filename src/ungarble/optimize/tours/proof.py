"""Proving a tour the shortest, as an integer program with a 0 or 1 for each edge that may be in it.

An asymmetric tour is made symmetric first, after Jonker and Volgenant: each city becomes an arrival
and a departure, joined by an edge that every tour must use.
"""

import math
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ungarble._core import Array
from ungarble._scipy import sparse
from ungarble.optimize.engine import Result
from ungarble.optimize.mip.objective import Objective
from ungarble.optimize.mip.search import search_program
from ungarble.optimize.programs import ROUNDOFF, program
from ungarble.optimize.tours.local_search import good_tour, tour_length
from ungarble.optimize.tours.one_trees import BARRED, FORCED, edge_bounds
from ungarble.optimize.tours.subtours import subtour_rows
from ungarble.optimize.tours.tour import Tour

MOST_EDGES = 200_000  # all those of 630 cities; a relaxation with more takes minutes


def solve_tour(
    problem: Tour, *, kicks: int | None = None, time_limit: float | None = None, **options: Any
) -> Result:
    """A quick tour first, then the proof. The solution lists the cities, starting at the first."""
    seconds = math.inf if time_limit is None else time_limit
    distances, deadline = np.array(problem.distances, np.float64), time.monotonic() + seconds
    np.fill_diagonal(distances, 0)
    kicks = kicks or min(8 * len(distances), 2000)
    tour = good_tour(distances, kicks, seconds / 3, problem.symmetric)
    result = Result("limit", None, None, 0, tour)
    if len(tour) < 3 + problem.symmetric:
        result = replace(result, status="optimal")
    elif options.get("node_limit") != 0:
        with suppress(KeyboardInterrupt):
            result = _proof(distances, tour, problem.symmetric, deadline, options)
    tour = np.roll(result.solution, -result.solution.argmin())
    length = tour_length(tour, distances)
    return replace(
        result,
        objective=length,
        bound=length if result.status == "optimal" else result.bound,
        solution=tour if problem.numbers is None else np.asarray(problem.numbers)[tour],
        route=None if problem.places is None else problem.places[tour],
    )


def _proof(
    distances: Array, tour: Array, symmetric: bool, deadline: float, options: dict[str, Any]
) -> Result:
    length, cities = tour_length(tour, distances), len(tour)
    states = np.eye(cities, dtype=np.int8) * BARRED
    if not symmetric:
        apart, twins = np.full_like(states, BARRED), states * FORCED
        states = np.block([[apart, twins], [twins, apart]])
        distances = np.block([[0 * distances, distances.T], [distances, 0 * distances]])
        tour = np.column_stack([tour, tour + cities]).ravel()
    bounds = edge_bounds(distances, states, length, deadline)
    if not (distances % 1).any():
        bounds = np.ceil(bounds)
    known = np.zeros(states.shape, bool)
    known[tour, np.roll(tour, 1)] = known[np.roll(tour, 1), tour] = True
    # Only an edge whose bound is below the known length can be in a shorter tour.
    hopeful = bounds[np.triu(bounds < length)]
    beyond = np.partition(hopeful, MOST_EDGES)[MOST_EDGES] if len(hopeful) > MOST_EDGES else length
    edges = np.argwhere(np.triu((bounds < beyond) | known))
    ends = tuple(edges.T)
    degrees = sparse.csr_array(
        (np.ones(edges.size), (edges.ravel(), np.arange(len(edges)).repeat(2))),
        (len(states), len(edges)),
    )
    forced = states[ends] == FORCED
    objective = Objective(program(distances[ends], degrees, low=2, high=2, lower=forced, upper=1))
    lazy = partial(subtour_rows, edges, len(states))
    result = objective.restored(
        search_program(objective, deadline, start=known[ends] * 1.0, lazy=lazy, **options)
    )
    searched = -math.inf if result.bound is None else result.bound
    bound = float(max(min(searched, beyond), min(bounds.min(), length)))
    proven = bound >= length or (
        result.status == "optimal" and searched <= beyond + ROUNDOFF * abs(beyond)
    )
    order = _walk(edges[result.solution > 0], first=1 if symmetric else cities)
    return replace(
        result, status="optimal" if proven else "limit", bound=bound, solution=order[order < cities]
    )


def _walk(edges: Array, first: int) -> Array:
    """The cities along these edges from city 0, towards `first` if that is its neighbour."""
    neighbours: list[list[int]] = [[] for _ in edges]
    for one, other in edges.tolist():
        neighbours[one].append(other)
        neighbours[other].append(one)
    tour = [0, first if first in neighbours[0] else neighbours[0][0]]
    while len(tour) < len(edges):
        tour.append(sum(neighbours[tour[-1]]) - tour[-2])
    return np.array(tour)
