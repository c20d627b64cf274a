"""The bound of Held and Karp, and what it says of each edge.

A tour is a spanning tree on all cities but the first, plus two edges at the first, in which every
city has two edges. The cheapest such "1-tree" without that last rule is a lower bound, and tolls
on the cities push it towards obeying the rule.
"""

import math
import time

import numpy as np

from ungarble._compiled import compiled, inner
from ungarble._core import Array

FORCED, FREE, BARRED = -1, 0, 1
FAR = 1e200  # stands for infinity, which compiled loops may not meet
WORK = 20_000_000  # edges looked at between two looks at the clock
ROUNDOFF = 1e-13  # relative to the sum of a 1-tree's terms


def edge_bounds(distances: Array, states: Array, target: float, deadline: float) -> Array:
    """For each edge, a length that no tour with it is below. `target` is that of a known tour."""
    count = len(distances)
    tolls, best = np.zeros(count), np.r_[-FAR, np.zeros(count)]
    steps = np.geomspace(2, 0.002, min(100 + 4 * count, 500))
    for part in np.array_split(steps, math.ceil(len(steps) / max(WORK // states.size, 1))):
        if _ascend(distances, states, tolls, part, target, best) or time.monotonic() > deadline:
            break
    bound, tolls = best[0], best[1:]
    edges = _one_tree(distances, states, tolls)
    size = np.abs(distances[tuple(edges.T)]).sum() + 4 * np.abs(tolls).sum()
    extra = distances + tolls + tolls[:, None]
    extra -= _dearest_on_paths(np.where(states == FORCED, -FAR, extra), edges)
    extra[states == FORCED], extra[states == BARRED] = 0, np.inf
    return extra.clip(0) + (bound - ROUNDOFF * size)


def _dearest_on_paths(costs: Array, edges: Array) -> Array:
    """For each pair of cities, the cost of the edge of the 1-tree that theirs would replace."""
    dearest = np.full(costs.shape, -FAR)
    order = np.r_[1, edges[2:, 1]]
    for place, (parent, city) in enumerate(edges[2:], 1):
        earlier = order[:place]
        path = np.maximum(dearest[parent, earlier], costs[parent, city])
        dearest[city, earlier] = dearest[earlier, city] = path
    dearest[0] = dearest[:, 0] = costs[0, edges[:2, 1]].max()
    return dearest


@compiled("f8[nn], i1[nn], changed f8[n], f8[s], f8, changed f8[m]")
def _ascend(
    distances: Array, states: Array, tolls: Array, steps: Array, target: float, best: Array
) -> bool:
    """Subgradient steps, until none can help. `best` holds the highest bound and its tolls."""
    count = len(tolls)
    drift, excess = np.zeros(count), np.zeros(count)
    for step in steps:
        edges, length, size = _one_tree(distances, states, tolls), 0.0, 0.0
        excess[:] = -2.0
        for k in range(count):
            length += distances[edges[k, 0], edges[k, 1]]
            excess[edges[k, 0]] += 1
            excess[edges[k, 1]] += 1
        for city in range(count):
            length += tolls[city] * excess[city]
            size += excess[city] ** 2
        if length > best[0]:
            best[0] = length
            for city in range(count):
                best[1 + city] = tolls[city]
        if size == 0 or length >= target:
            return True
        for city in range(count):
            drift[city] = 0.7 * excess[city] + 0.3 * drift[city]
            tolls[city] += step * (target - length) / size * drift[city]
    return False


@compiled("f8[nn], i1[nn], f8[n]")
def _one_tree(distances: Array, states: Array, tolls: Array) -> Array:
    """The first city's two cheapest edges, then Prim's tree on the others, in the order grown."""
    count = len(tolls)
    edges, nearest = np.zeros((count, 2), np.int64), np.ones(count, np.int64)
    costs, outside, newest = np.full(count, 2 * FAR), np.arange(2, count), 1
    for left in range(count - 2, 0, -1):
        cheapest, place = 2 * FAR, 0
        for k in range(left):
            city = outside[k]
            cost = _cost(distances, states, tolls, newest, city)
            if cost < costs[city]:
                costs[city], nearest[city] = cost, newest
            if costs[city] < cheapest:
                cheapest, place = costs[city], k
        newest, outside[place] = outside[place], outside[left - 1]
        edges[count - left, 0], edges[count - left, 1] = nearest[newest], newest
    for k in range(2):
        cheapest = 2 * FAR
        for city in range(1, count):
            cost = _cost(distances, states, tolls, 0, city)
            if cost < cheapest and (k == 0 or city != edges[0, 1]):
                cheapest, edges[k, 1] = cost, city
    return edges


@inner
def _cost(distances: Array, states: Array, tolls: Array, one: int, other: int) -> float:
    if states[one, other] != FREE:
        return FAR * states[one, other]
    return distances[one, other] + tolls[one] + tolls[other]
