"""Quick tours with no proof: nearest neighbours, improved by reversals and moved stretches."""

import time

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels

_kernels = load_kernels("ungarble.optimize.tours._tour_kernels")

NEAR = 10  # neighbours that a new edge may go to


def tour_length(tour: Array, distances: Array) -> float:
    return float(distances[tour, np.roll(tour, -1)].sum())


def good_tour(distances: Array, kicks: int, seconds: float, symmetric: bool) -> Array:
    """A short round trip, after so many restarts or seconds."""
    count, deadline = len(distances), time.monotonic() + seconds
    if count < 4:
        ways = np.arange(count), np.arange(count)[::-1]
        return min(ways, key=lambda each: tour_length(each, distances))
    distances = np.array(distances, np.float64, order="C")
    distances -= min(distances.min(), 0)
    np.fill_diagonal(distances, 2 * distances.max() + 1)
    near = np.ascontiguousarray(np.argsort(distances, axis=1)[:, : min(NEAR, count - 1)], np.int64)
    tour, left = [0], np.ones(count, bool)
    while len(tour) < count:
        left[tour[-1]] = False
        tour.append(int(np.where(left, distances[tour[-1]], np.inf).argmin()))
    # A kick reorders stretches in a way that one step of the descent cannot take back.
    kick = (0, 2, 1, 3) if symmetric else (0, 3, 2, 1)
    descend = _kernels.improve_tour if symmetric else _kernels.improve_directed_tour
    best, rng = descend(np.array(tour, np.int64), distances, near), np.random.default_rng(0)
    for _ in range(kicks if count > 7 else 0):
        if time.monotonic() > deadline:
            break
        parts = np.split(np.roll(best, rng.integers(count)), np.sort(rng.choice(count, 3, False)))
        trial = descend(np.concatenate([parts[k] for k in kick]), distances, near)
        best = min(best, trial, key=lambda each: tour_length(each, distances))
    return best
