"""The bound of Held and Karp, and what it says of each edge.

A tour is a spanning tree on all cities but the first, plus two edges at the first, in which every
city has two edges. The cheapest such "1-tree" without that last rule is a lower bound, and tolls
on the cities push it towards obeying the rule.
"""

import math
import time

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels

_kernels = load_kernels("ungarble.optimize.tours._tour_kernels")

FORCED, FREE, BARRED = -1, 0, 1
FAR: float = _kernels.FARTHEST  # stands for infinity
WORK = 20_000_000  # edges looked at between two looks at the clock
ROUNDOFF = 1e-13  # relative to the sum of a 1-tree's terms


def edge_bounds(distances: Array, states: Array, target: float, deadline: float) -> Array:
    """For each edge, a length that no tour with it is below. `target` is that of a known tour."""
    count = len(distances)
    graph = np.ascontiguousarray(distances, np.float64), np.ascontiguousarray(states, np.int8)
    tolls, best = np.zeros(count), np.r_[-FAR, np.zeros(count)]
    steps = np.geomspace(2, 0.002, min(100 + 4 * count, 500))
    for part in np.array_split(steps, math.ceil(len(steps) / max(WORK // states.size, 1))):
        if _kernels.raise_bound(*graph, tolls, part, target, best) or time.monotonic() > deadline:
            break
    bound, tolls = best[0], best[1:]
    edges = _kernels.find_one_tree(*graph, tolls)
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
