"""The rows that forbid short loops: the edges that leave a set of cities add up to at least 2."""

import numpy as np

from ungarble._core import Array
from ungarble._scipy import csgraph, sparse
from ungarble.optimize.mip.certificates import Rows

USED = 1e-6  # an edge's value below this is 0
BROKEN = 1e-3  # a row that is missed by less is not worth a round


def subtour_rows(edges: Array, count: int, values: Array) -> Rows | None:
    """Rows that these values of the edges break, if there are any. `edges` is (n, 2)."""
    parts, labels = _components(edges[values > USED], count)
    if parts > 1:
        sets = labels == np.arange(parts)[:, None]
    else:
        # Some lightest cut passes through no whole edge, so each path of them can be one city.
        parts, labels = _components(edges[values > 1 - USED], count)
        weights = np.zeros((parts, parts))
        np.add.at(weights, tuple(labels[edges[values > USED]].T), values[values > USED])
        sets = _light_cuts(weights + weights.T)[:, labels]
    if not len(sets):
        return None
    # Stated for the inside of the smaller side, the row has fewer edges in it.
    sets = np.unique(sets ^ (2 * sets.sum(axis=1, keepdims=True) > count), axis=0)
    members = sparse.csc_array(sets, dtype=float)
    inside = sparse.csr_array(members[:, edges[:, 0]].multiply(members[:, edges[:, 1]]))
    return Rows(inside, np.full(len(sets), -np.inf), sets.sum(axis=1) - 1.0)


def _components(edges: Array, count: int) -> tuple[int, Array]:
    graph = sparse.csr_array((np.ones(len(edges)), tuple(edges.T)), (count, count))
    return csgraph.connected_components(graph, directed=False)


def _light_cuts(weights: Array) -> Array:
    """Sets that less than 2 leaves, among them the lightest: Stoer and Wagner's phases.

    A phase also merges every pair that it shows to be joined by 2 (Nagamochi and Ibaraki).
    """
    members, found = np.eye(len(weights), dtype=bool), []
    while len(weights) > 1:
        np.fill_diagonal(weights, 0)
        found += list(members[weights.sum(axis=1) < 2 - BROKEN])
        if found and len(found[0]):
            break
        pull, last = np.zeros(len(weights)), 0
        groups = np.arange(len(weights))
        for left in range(len(weights) - 1, 0, -1):
            pull += weights[last]
            pull[last] = -np.inf
            city = int(pull.argmax())
            if left == 1 or pull[city] >= 2 - BROKEN:
                groups[city] = groups[last]
            last = city
        merge = np.unique(groups)[:, None] == groups
        weights, members = merge @ weights @ merge.T, merge @ members
    return np.array(found, bool).reshape(-1, members.shape[1])
