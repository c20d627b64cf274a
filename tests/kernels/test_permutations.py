"""Predicting a pixel from others, and growing a lattice of pixels."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize

from tests.kernels.variants import approximate_log2, bind

regression_kernel = bind("diagnosis.faults.permutation._regression")
growth_kernel = bind("diagnosis.faults.permutation._growth")
FLOOR = 0.005


@pytest.mark.parametrize(("images", "power"), [(5, 1), (67, 1), (500, 0.5)])
def test_differences_are_scaled_and_multiplied(images, power):
    signals = 255 * np.random.default_rng(0).random((9, images), "f4")
    pixels, others = np.array([4, 0], "i4"), np.array([[1, 8, 2], [5, -1, 3]], "i4")
    differences = (signals[others] - signals[pixels, None]) * (others >= 0)[..., None]
    differences /= (np.sqrt(np.mean(differences**2, axis=1, keepdims=True)) + 2) ** power
    found = regression_kernel("multiply_differences", signals, pixels, others)
    assert_allclose(found, differences @ differences.mT / images, 1e-4, 1e-5)


def test_convex_weights_solve_the_non_negative_least_squares():
    rng = np.random.default_rng(0)
    differences = rng.normal(size=(4, 9, 40)) + rng.random((4, 9, 1)) * rng.normal(size=(4, 1, 40))
    grams = (differences @ differences.mT / 40).astype("f4")
    found = regression_kernel("fit_convex_weights", grams, 0.05)
    for gram, weights in zip(grams, found, strict=True):
        factor = np.linalg.cholesky(gram + (0.05 * gram.diagonal().mean() + 1e-6) * np.eye(9))
        expected = optimize.nnls(factor.T, np.linalg.solve(factor, np.ones(9)))[0]
        assert_allclose(weights, expected / expected.sum(), atol=1e-5)
    assert (found == 0).any()


@pytest.mark.parametrize("images", [3, 70])
def test_candidates_are_coded_round_the_prediction_of_their_cell(images):
    signals = 255 * np.random.default_rng(0).random((8, images), "f4")
    pixels, cells = np.array([0, -1, 2], "i4"), np.array([2, 0, 1], "i4")
    around = np.array([[3, 4, -1], [5, 6, 7], [-1, -1, -1]], "i4")
    weights = np.array([[1.2, -0.2, 0], [0.5, 0.3, 0.2], [0, 0, 0]], "f4")
    candidates = np.array([[1, 2], [0, 4], [5, 1]], "i4")
    expected = np.zeros((3, 2))
    for row, column in itertools.product((1, 2), (0, 1)):
        cell, pixel = cells[row], candidates[row, column]
        own, context = weights[cell], signals[around[cell]]
        scale = 2 + np.abs(own) @ np.abs(context - own @ context) / np.abs(own).sum()
        if pixels[cell] >= 0:
            context[around[cell] == pixel] = signals[pixels[cell]]
        errors = (signals[pixel] - own @ context) / scale
        expected[row, column] = (approximate_log2(scale) + approximate_log2(1 + errors**2)).sum()
    found = regression_kernel(
        "code_candidates", signals, pixels, around, weights, cells, candidates
    )
    assert_allclose(found, expected, 1e-5)


def rate_pixel(pixel, y, x, grid, links):
    merit, free = 0, ~np.isin(range(len(links)), grid)
    for down, right in itertools.product((-1, 1), repeat=2):
        sides = [each for each in (grid[y + down, x], grid[y, x + right]) if each >= 0]
        strength, opposite = np.prod(links[pixel, sides] + FLOOR), grid[y + down, x + right]
        if len(sides) == 2:
            merit += np.sqrt(strength)
        elif sides and opposite >= 0:
            vias = free & (links[opposite] > 0) & (np.arange(len(links)) != pixel)
            detour = ((links[opposite] + FLOOR) * (links[pixel] + FLOOR))[vias].max(initial=0)
            merit += np.cbrt(detour * strength) / 2
    distances = np.abs(np.argwhere(grid >= 0) - (y, x)).sum(axis=1)
    return merit - links[pixel, grid[grid >= 0]] @ np.minimum(distances - 1, 2) / 4


def make_offer(y, x, grid, links):
    beside = grid[[y, y + 1, y, y - 1], [x + 1, x, x - 1, x]]
    pixels = np.setdiff1d(np.flatnonzero(links[beside[beside >= 0]].any(axis=0)), grid)
    merits = sorted((rate_pixel(pixel, y, x, grid, links), pixel) for pixel in pixels)
    runner_up = max([0, *(merit for merit, _ in merits[:-1])])
    return (merits[-1][0] - runner_up / 2, merits[-1][1]) if merits else None


@pytest.mark.parametrize("seed", range(3))
def test_a_lattice_grows_by_its_surest_offer(seed):
    rng, places = np.random.default_rng(seed), np.argwhere(np.ones((4, 5)))
    links = (np.abs(places - places[:, None]).sum(axis=2) == 1) + 1.3 * rng.random((20, 20))
    np.fill_diagonal(links, 0)
    others = np.argsort(-links)[:, :6].astype("i4")
    strengths = np.take_along_axis(links, others, 1).astype("f4") / 6
    links[:] = 0
    np.put_along_axis(links, others, strengths, 1)
    grid = np.full((7, 7), -1, "i4")
    grid[2, 2:4] = 6, 7
    expected, cells, offers = grid.copy(), list(itertools.product(range(1, 6), repeat=2)), {}
    stale = cells
    while True:  # an offer is renewed only when a cell beside it has been tried
        offers |= {c: make_offer(*c, expected, links) if expected[c] < 0 else None for c in stale}
        if not any(offers.values()):
            break
        cell = max(filter(offers.get, cells), key=lambda each: offers[each][0])
        if offers[cell][1] not in expected:
            expected[cell] = offers[cell][1]
        stale = [each for each in cells if np.abs(np.subtract(each, cell)).max() <= 1]
    growth_kernel("fill_grid", grid, others, strengths, FLOOR)
    assert_array_equal(grid, expected)
    assert (grid >= 0).sum() > 12
