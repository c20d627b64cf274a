"""Bounds from the rows of a program, local search for tours, and 1-trees."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse import csgraph

from tests.kernels.variants import bind
from ungarble.optimize.mip.propagation import EXACT, PROGRESS, ROUNDOFF, SLACK
from ungarble.optimize.programs import INFINITE

propagation_kernel, tour_kernel = bind("optimize.mip._propagation"), bind("optimize.tours._tour")


def narrow_bounds(matrix, sides, integer, lower, upper):
    """Give each term the room that the others leave at their least."""
    for row, side in list(zip(matrix, sides, strict=True)) * 20:
        used = np.flatnonzero(row)
        least = row[used] * np.where(row > 0, lower, upper)[used]
        if least.sum() > side + SLACK:
            return False
        for place, k in enumerate(used):
            sign, bounds = (1, upper) if row[k] > 0 else (-1, lower)
            limit = (side - np.delete(least, place).sum()) / abs(row[k])
            limit = np.floor(limit + 1e-9) if integer[k] else limit
            if limit + (0 if integer[k] else PROGRESS * (1 + abs(limit))) < sign * bounds[k]:
                bounds[k] = sign * limit
    return True


def test_bounds_are_narrowed_by_the_room_in_each_row():
    rng, outcomes = np.random.default_rng(0), set()
    for _ in range(20):
        matrix = rng.integers(-4, 5, (4, 5)) * (rng.random((4, 5)) < 0.6) * 1.0
        sides, integer = rng.integers(-6, 9, 4) + 0.37, rng.random(5) < 0.7
        expected = np.array([[0, -np.inf, -2, 0, 0], [9, 5, 6, np.inf, 1]])
        bounds, rows = expected.clip(-INFINITE, INFINITE), sparse.csr_array(matrix)
        arrays = rows.indptr.astype("i8"), rows.indices.astype("i8"), rows.data, sides
        tolerances = INFINITE, ROUNDOFF, SLACK, PROGRESS, EXACT
        feasible = propagation_kernel(
            "narrow_bounds", *arrays, integer.astype("u1"), *bounds, *tolerances
        )
        assert feasible == narrow_bounds(matrix, sides, integer, *expected)
        if feasible:
            assert_allclose(bounds, expected.clip(-INFINITE, INFINITE), 1e-6, 1e-6)
        outcomes.add(feasible)
    assert outcomes == {False, True}


def make_distances(count, seed):
    points = np.random.default_rng(seed).random((count, 2))
    return np.linalg.norm(points - points[:, None], axis=2)


def improve(name, distances):
    """Return the tour, and a function that gives the length of any tour."""
    count = len(distances)
    near = np.ascontiguousarray(np.argsort(distances + 9 * np.eye(count))[:, :-1])
    tour = tour_kernel(name, np.arange(count), distances, near).tolist()
    assert sorted(tour) == list(range(count))
    return tour, lambda each: distances[each, np.roll(each, -1)].sum()


@pytest.mark.parametrize("seed", range(4))
def test_no_reversal_or_moved_city_shortens_an_improved_tour(seed):
    tour, measure = improve("improve_tour", make_distances(14, seed))
    for i, j in itertools.permutations(range(14), 2):
        rest = tour[:i] + tour[i + 1 :]
        assert measure([*rest[:j], tour[i], *rest[j:]]) > measure(tour) - 1e-9
        assert i > j or measure(tour[:i] + tour[i:j][::-1] + tour[j:]) > measure(tour) - 1e-9


@pytest.mark.parametrize("seed", range(4))
def test_no_exchange_of_segments_shortens_an_improved_directed_tour(seed):
    tour, measure = improve("improve_directed_tour", np.random.default_rng(seed).random((12, 12)))
    for i, j, k in itertools.combinations(range(13), 3):
        assert measure(tour[:i] + tour[j:k] + tour[i:j] + tour[k:]) > measure(tour) - 1e-9


def find_one_tree(distances, states, tolls):
    costs = distances + tolls + tolls[:, None] + 100 * states + 200
    tree = np.argwhere(csgraph.minimum_spanning_tree(np.triu(costs[1:, 1:], 1)).toarray()) + 1
    return np.vstack([[(0, city) for city in np.argsort(costs[0, 1:])[:2] + 1], tree])


def make_states(count):
    states = np.zeros((count, count), np.int8)
    states[0, 3] = states[2, 5] = -1
    states[1, 2:7] = 1
    return states + states.T


@pytest.mark.parametrize("seed", range(4))
def test_a_one_tree_is_the_cheapest_with_the_forced_edges_and_without_the_barred(seed):
    problem = make_distances(11, seed), make_states(11), np.random.default_rng(0).normal(0, 0.1, 11)
    edges = tour_kernel("find_one_tree", *problem)
    assert sorted(np.sort(edges).tolist()) == sorted(find_one_tree(*problem).tolist())
    assert all(parent in (1, *edges[2:k, 1]) for k, (parent, _) in enumerate(edges[2:], 2))


@pytest.mark.parametrize("target", [1.0, 5.0])
def test_tolls_follow_the_subgradient(target):
    distances, states, steps = make_distances(15, 0), make_states(15), np.geomspace(1, 0.1, 6)
    expected, drift, bounds = np.zeros(15), 0, []
    for step in steps:
        edges = find_one_tree(distances, states, expected)
        excess = np.bincount(edges.ravel()) - 2
        length = distances[tuple(edges.T)].sum() + expected @ excess
        bounds.append([length, *expected])
        if finished := length >= target or not excess.any():
            break
        drift = 0.7 * excess + 0.3 * drift
        expected = expected + step * (target - length) / (excess @ excess) * drift
    tolls, best = np.zeros(15), np.full(16, -1e200)
    assert_array_equal(
        tour_kernel("raise_bound", distances, states, tolls, steps, target, best), finished
    )
    assert_allclose(tolls, expected, atol=1e-12)
    assert_allclose(best, max(bounds), atol=1e-12)
