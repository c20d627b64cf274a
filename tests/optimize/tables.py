"""Tables of cities and lists of edges, as people and programs write them without titles."""

import numpy as np


def cities(rng):
    """Whole coordinates: scattered, round, clustered, along a road or on a grid."""
    count = int(rng.choice([5, 8, 12, 20, 50, 100, 300, 1000]))
    side = int(rng.choice([10, 20, 50, 100, 1000]))
    points = rng.integers(side + 1, size=(count, 2))
    kind = rng.integers(6)
    if kind == 1:
        points = np.where(rng.random((count, 2)) < 0.8, points // 2 * 10, points * 5)
    elif kind == 2:
        points = abs(points[rng.integers(4, size=count)] + rng.normal(0, side / 15, (count, 2)))
    elif kind == 3:
        points[:, 1] = abs(points[:, 0] + rng.normal(0, side / 10, count))
    elif kind == 4:
        grid = np.indices(rng.integers(3, 25, 2)).reshape(2, -1).T
        points = rng.permutation(grid)[:count] * rng.choice([1, 1, 7, 10])
    points = np.unique(points.astype(int) + rng.integers(2), axis=0)
    points = points if rng.random() < 0.3 else rng.permutation(points)
    if rng.random() < 0.2:  # a demand for each
        points = np.column_stack([points, rng.integers(1, 30, len(points))])
    return points


def network(rng, nodes=300, edges=3000):
    """Directed edges between nodes of very unequal degrees, as in SNAP's social networks."""
    weights = rng.pareto(1.5, nodes) + 0.1
    pairs = rng.choice(nodes, (edges, 2), p=weights / weights.sum())
    return rng.permutation(np.unique(pairs, axis=0))


def as_text(table, separator=" "):
    return "\n".join(separator.join(map(str, row)) for row in table)
