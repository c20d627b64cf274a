"""The cost of a join, and the growth of a jigsaw."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.kernels.variants import approximate_log2, bind, list_variants

MODULE = "diagnosis.faults.tiles._placement"
kernel = bind(MODULE)
TERMS = np.float32([*[1] * 6, -1, -1, *[0.3] * 8, *[0.2] * 8])


@pytest.mark.parametrize("length", [1, 8, 301])
def test_distances_are_averaged_between_all_pairs_of_rows(length):
    ours, theirs = np.split(np.random.default_rng(0).random((7, length), "f4"), [3])
    expected = np.abs(ours[:, None] - theirs).mean(axis=2)
    assert_allclose(kernel("average_distances", ours, theirs), expected, 1e-5)


def test_a_join_costs_the_log_density_of_its_steps():
    rng = np.random.default_rng(0)
    edges, theirs = (
        rng.uniform(0.1, 9, (9, 5, 16)).astype("f4"),
        rng.integers(9, size=(3, 70), dtype="i4"),
    )
    one, other = edges[[4, 0, 7], None], edges[theirs]
    variances = one[..., 8:] + other[..., 8:]
    misfits = variances + (one[..., :8] - TERMS[:8] * other[..., :8]) ** 2
    expected = (0.3 * approximate_log2(misfits) - 0.2 * approximate_log2(variances)).sum(
        axis=(2, 3)
    )
    assert_allclose(
        kernel("measure_joins", edges, TERMS, np.int32([4, 0, 7]), theirs), expected, 1e-4
    )


@pytest.mark.parametrize("shape", [(1, 6), (4, 5), (5, 1), (21, 22)])
@pytest.mark.parametrize("is_pinned", [False, True])
def test_a_board_grows_from_one_piece_even_if_no_offer_is_right(shape, is_pinned):
    """Each edge holds the place of its seam, so that only the true neighbour fits."""
    board = np.random.default_rng(0).permutation(count := np.prod(shape)).reshape(shape)
    edges = np.zeros((4, count, 1, 16), "f4") + np.float32([0] * 8 + [1e-4] * 8)
    for side, step in enumerate([(1, 0), (0, 1), (-1, 0), (0, -1)]):
        edges[side, board, 0, :2] = np.moveaxis(2 * np.indices(shape), 0, 2) + step
    edge_of, offers = (
        np.arange(4 * count, dtype="i4").reshape(4, -1),
        np.full((4, count, 1), board[-1, -1], "i4"),
    )
    biases, kept = np.full((4, count), -5, "f4"), np.full(shape, -1, "i4")
    kept[(-1, -1) if is_pinned else (0, 0)] = board[-1, -1]
    for module in list_variants(MODULE):
        grower = module.Grower(edges.reshape(-1, 1, 16), TERMS, edge_of, offers, biases, count, -3)
        found = grower.complete(kept, is_pinned)
        assert_array_equal(np.sort(found, None), np.arange(count))
        assert found.shape == shape
        assert count > 400 or np.array_equal(found, board)
