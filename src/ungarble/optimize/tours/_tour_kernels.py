"""Kernels for `local_search.py` and `one_trees.py`.

`near` lists each city's nearest others. The state of an edge is -1 if it is forced, 0 if it is
free, and 1 if it is barred.
"""

import cython
import numpy as np
from cython import double
from cython.cimports.ungarble._arithmetic import Index, i8, i64

# Stands for infinity, and can be added to its negative.
FAR = cython.declare(cython.const[double], 1e200)
FARTHEST = FAR


def improve_directed_tour(
    start: cython.const[i64][::1],
    distances: cython.const[double][:, ::1],
    near: cython.const[i64][:, ::1],
):
    """Exchange neighbouring segments, which reverses neither, while that shortens the tour."""
    count = start.shape[0]
    result = np.array(start)
    tour: i64[::1] = result
    places: i64[::1] = np.argsort(result).astype(np.int64)
    moved: i64[::1] = np.empty(count, np.int64)
    improved: cython.bint = True
    with cython.nogil:
        while improved:
            improved = False
            for city in range(count):
                i = places[city]
                j, k = _find_exchange(tour, places, distances, near, i)
                for step in range(1, k):
                    moved[step] = tour[(i + 1 + (step + j - 2) % (k - 1)) % count]
                for step in range(1, k):
                    place = (i + step) % count
                    tour[place], places[moved[step]] = moved[step], place
                    improved = True
    return result


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find_exchange(
    tour: cython.const[i64][::1],
    places: cython.const[i64][::1],
    distances: cython.const[double][:, ::1],
    near: cython.const[i64][:, ::1],
    i: Index,
) -> tuple[Index, Index]:
    """Find steps j and k from place i, such that the segment from j to k had better come first."""
    count = tour.shape[0]
    city, after = tour[i], tour[_step_round(i, 1, count)]
    for rank in range(near.shape[1]):
        second = near[city, rank]
        if distances[city, after] <= distances[city, second]:
            break
        j, before = (
            _step_round(places[second], -i, count),
            tour[_step_round(places[second], -1, count)],
        )
        for other_rank in range(near.shape[1]):
            third = near[before, other_rank]
            k = _step_round(places[third], -i - 1, count) + 1
            last = tour[_step_round(places[third], -1, count)]
            old = distances[city, after] + distances[before, second] + distances[last, third]
            new = distances[city, second] + distances[before, third] + distances[last, after]
            if k > j and _is_shorter(new, old):
                return j, k
    return 0, 0


def improve_tour(
    start: cython.const[i64][::1],
    distances: cython.const[double][:, ::1],
    near: cython.const[i64][:, ::1],
):
    """Reverse segments and move single cities, until neither shortens the tour."""
    count = start.shape[0]
    result = np.array(start)
    tour: i64[::1] = result
    places: i64[::1] = np.argsort(result).astype(np.int64)
    improved: cython.bint = True
    with cython.nogil:
        while improved:
            improved = False
            for city in range(count):
                for rank in range(near.shape[1]):
                    improved |= _try_joining(tour, places, distances, city, near[city, rank], 1)
                    improved |= _try_joining(tour, places, distances, city, near[city, rank], -1)
    return result


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _try_joining(
    tour: i64[::1],
    places: i64[::1],
    distances: cython.const[double][:, ::1],
    city: Index,
    other: Index,
    step: Index,
) -> cython.bint:
    """Make two cities neighbours if that is shorter, parting each from the one a `step` on."""
    count, i, j = tour.shape[0], places[city], places[other]
    mine, theirs = tour[_step_round(i, step, count)], tour[_step_round(j, step, count)]
    parted = distances[city, mine] + distances[other, theirs]
    if _is_shorter(distances[city, other] + distances[mine, theirs], parted):
        _reverse(tour, places, min(i, j) + (step > 0), max(i, j) - (step < 0))
        return True
    behind = tour[_step_round(i, -step, count)]
    joined = distances[city, other] + (distances[city, theirs] + distances[behind, mine])
    if theirs == city or not _is_shorter(joined, parted + distances[behind, city]):
        return False
    goal: Index = j + (step > 0) - (i < j)
    _reverse(tour, places, min(i, goal), max(i, goal))
    _reverse(tour, places, min(i, goal) + (goal < i), max(i, goal) - (goal > i))
    return True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _step_round(place: Index, steps: Index, count: Index) -> Index:
    """Go up to one whole turn forwards or backwards from a place in a tour."""
    goal = place + steps
    return goal + count if goal < 0 else goal - count if goal >= count else goal


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_shorter(new: double, old: double) -> cython.bint:
    """Compare two positive lengths. A gain within the roundoff could be made for ever."""
    return new < old * (1 - 1e-12)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _reverse(tour: i64[::1], places: i64[::1], first: Index, last: Index) -> cython.void:
    """Reverse the segment between two places, both included."""
    while first < last:
        tour[first], tour[last] = tour[last], tour[first]
        places[tour[first]], places[tour[last]] = first, last
        first, last = first + 1, last - 1


def raise_bound(
    distances: cython.const[double][:, ::1],
    states: cython.const[i8][:, ::1],
    tolls: double[::1],
    steps: cython.const[double][::1],
    target: double,
    best: double[::1],
):
    """Take subgradient steps on the tolls, in place. Return whether no further step can help.

    `best` holds the highest bound so far, and then its tolls.
    """
    count = tolls.shape[0]
    drift: double[::1] = np.zeros(count)
    excess: double[::1] = np.empty(count)  # of each city's edges over two
    edges: i64[:, ::1] = np.zeros((count, 2), np.int64)
    costs: double[::1] = np.empty(count)
    cities: i64[:, ::1] = np.empty((2, count), np.int64)
    finished: cython.bint = False
    with cython.nogil:
        for number in range(steps.shape[0]):
            _grow_tree(distances, states, tolls, costs, cities, edges)
            length: double = 0
            size: double = 0
            for city in range(count):
                excess[city] = -2
            for k in range(count):
                length += distances[edges[k, 0], edges[k, 1]]
                excess[edges[k, 0]] += 1
                excess[edges[k, 1]] += 1
            for city in range(count):
                length += tolls[city] * excess[city]
                size += excess[city] * excess[city]
            if length > best[0]:
                best[0] = length
                for city in range(count):
                    best[1 + city] = tolls[city]
            if size == 0 or length >= target:
                finished = True
                break
            for city in range(count):
                drift[city] = 0.7 * excess[city] + 0.3 * drift[city]
                tolls[city] += steps[number] * (target - length) / size * drift[city]
    return finished


def find_one_tree(
    distances: cython.const[double][:, ::1],
    states: cython.const[i8][:, ::1],
    tolls: cython.const[double][::1],
):
    """Return the first city's two cheapest edges, then Prim's tree on the rest as it was grown."""
    count = tolls.shape[0]
    result = np.zeros((count, 2), np.int64)
    edges: i64[:, ::1] = result
    costs: double[::1] = np.empty(count)
    cities: i64[:, ::1] = np.empty((2, count), np.int64)
    with cython.nogil:
        _grow_tree(distances, states, tolls, costs, cities, edges)
    return result


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _grow_tree(
    distances: cython.const[double][:, ::1],
    states: cython.const[i8][:, ::1],
    tolls: cython.const[double][::1],
    costs: double[::1],
    cities: i64[:, ::1],
    edges: i64[:, ::1],
) -> cython.void:
    """Fill in the `edges` of a 1-tree.

    `cities` lists those outside the tree, over the nearest inside, and `costs` has their distances.
    """
    count = tolls.shape[0]
    for k in range(count - 2):
        costs[k], cities[0, k], cities[1, k] = 2 * FAR, k + 2, 1
    newest: Index = 1
    for left in range(count - 2, 0, -1):
        cheapest = 2 * FAR
        place: Index = 0
        for k in range(left):
            cost = _price_edge(distances, states, tolls, newest, cities[0, k])
            if cost < costs[k]:
                costs[k], cities[1, k] = cost, newest
            if costs[k] < cheapest:
                cheapest, place = costs[k], k
        newest = cities[0, place]
        edges[count - left, 0], edges[count - left, 1] = cities[1, place], newest
        costs[place] = costs[left - 1]
        cities[0, place], cities[1, place] = cities[0, left - 1], cities[1, left - 1]
    for k in range(2):
        cheapest = 2 * FAR
        for city in range(1, count):
            cost = _price_edge(distances, states, tolls, 0, city)
            if cost < cheapest and (k == 0 or city != edges[0, 1]):
                cheapest, edges[k, 1] = cost, city


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _price_edge(
    distances: cython.const[double][:, ::1],
    states: cython.const[i8][:, ::1],
    tolls: cython.const[double][::1],
    one: Index,
    other: Index,
) -> double:
    """Return an edge's length with its tolls. Forced edges are cheapest, barred ones dearest."""
    if states[one, other]:
        return FAR * states[one, other]
    return distances[one, other] + tolls[one] + tolls[other]
