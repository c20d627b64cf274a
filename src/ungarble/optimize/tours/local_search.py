"""Quick tours with no proof: nearest neighbours, improved by reversals and moved stretches."""

import time

import numpy as np

from ungarble._compiled import compiled, inner
from ungarble._core import Array

NEAR = 10  # neighbours that a new edge may go to


def tour_length(tour: Array, distances: Array) -> float:
    return float(distances[tour, np.roll(tour, -1)].sum())


def good_tour(distances: Array, kicks: int, seconds: float, symmetric: bool) -> Array:
    """A short round trip, after so many restarts or seconds."""
    count, deadline = len(distances), time.monotonic() + seconds
    if count < 4:
        ways = np.arange(count), np.arange(count)[::-1]
        return min(ways, key=lambda each: tour_length(each, distances))
    distances = np.array(distances, np.float64)
    distances -= min(distances.min(), 0)
    np.fill_diagonal(distances, 2 * distances.max() + 1)
    near = np.ascontiguousarray(np.argsort(distances, axis=1)[:, : min(NEAR, count - 1)])
    tour, left = [0], np.ones(count, bool)
    while len(tour) < count:
        left[tour[-1]] = False
        tour.append(int(np.where(left, distances[tour[-1]], np.inf).argmin()))
    # A kick reorders stretches in a way that one step of the descent cannot take back.
    descend, kick = (_descend, (0, 2, 1, 3)) if symmetric else (_descend_one_way, (0, 3, 2, 1))
    best, rng = descend(np.array(tour), distances, near), np.random.default_rng(0)
    for _ in range(kicks if count > 7 else 0):
        if time.monotonic() > deadline:
            break
        parts = np.split(np.roll(best, rng.integers(count)), np.sort(rng.choice(count, 3, False)))
        trial = descend(np.concatenate([parts[k] for k in kick]), distances, near)
        best = min(best, trial, key=lambda each: tour_length(each, distances))
    return best


@compiled("i8[n], f8[nn], i8[nk]")
def _descend_one_way(tour: Array, distances: Array, near: Array) -> Array:
    """Exchange two neighbouring stretches, which turns neither round, while that is shorter."""
    tour, count, places, improved = tour.copy(), len(tour), np.empty_like(tour), True
    for place in range(count):
        places[tour[place]] = place
    while improved:
        improved = False
        for point in range(count):
            i = places[point]
            j, k = _exchange(tour, places, distances, near, i)
            if k:
                old, improved = tour.copy(), True
                for step in range(1, k):
                    city = old[(i + 1 + (step + j - 2) % (k - 1)) % count]
                    tour[(i + step) % count], places[city] = city, (i + step) % count
    return tour


@inner
def _exchange(tour: Array, places: Array, distances: Array, near: Array, i: int) -> tuple[int, int]:
    """Steps j and k from place i, such that the stretch from j to k had better come first."""
    count = len(tour)
    point, after = tour[i], tour[(i + 1) % count]
    for second in near[point]:
        j, gain = (places[second] - i) % count, distances[point, after] - distances[point, second]
        if gain <= 0:
            break
        before = tour[(i + j - 1) % count]
        for third in near[before]:
            k = (places[third] - i - 1) % count + 1
            last = tour[(i + k - 1) % count]
            old = distances[point, after] + distances[before, second] + distances[last, third]
            new = distances[point, second] + distances[before, third] + distances[last, after]
            if k > j and _is_shorter(new, old):
                return j, k
    return 0, 0


@compiled("i8[n], f8[nn], i8[nk]")
def _descend(tour: Array, distances: Array, near: Array) -> Array:
    """Reverse stretches, and move single points, until neither shortens the tour."""
    tour, count, places, improved = tour.copy(), len(tour), np.empty_like(tour), True
    while improved:
        improved = False
        places[tour] = np.arange(count)
        for point in range(count):
            for other in near[point]:
                for step in (1, -1):
                    i, j = places[point], places[other]
                    mine, theirs = tour[(i + step) % count], tour[(j + step) % count]
                    parted = distances[point, mine] + distances[other, theirs]
                    joined = distances[point, other]
                    if _is_shorter(joined + distances[mine, theirs], parted):
                        _reverse(tour, places, min(i, j) + (step > 0), max(i, j) - (step < 0))
                        improved = True
                        continue
                    behind = tour[(i - step) % count]
                    joined += distances[point, theirs] + distances[behind, mine]
                    parted += distances[behind, point]
                    if theirs != point and _is_shorter(joined, parted):
                        goal = j + (step > 0) - (i < j)
                        _reverse(tour, places, min(i, goal), max(i, goal))
                        _reverse(tour, places, min(i, goal) + (goal < i), max(i, goal) - (goal > i))
                        improved = True
    return tour


@inner
def _is_shorter(new: float, old: float) -> bool:
    """By more than the roundoff, or the same moves could go round for ever. Both are positive."""
    return new < old * (1 - 1e-12)


@inner
def _reverse(tour: Array, places: Array, first: int, last: int) -> None:
    while first < last:
        tour[first], tour[last] = tour[last], tour[first]
        places[tour[first]], places[tour[last]] = first, last
        first, last = first + 1, last - 1
