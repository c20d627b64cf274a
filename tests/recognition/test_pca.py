import numpy as np
import pytest

from ungarble.recognition import pca

APPLES = [
    [0.15, 10.5],
    [0.05, 2.5],
    [0.18, 8.5],
    [0.1, 5.5],
    [0.25, 13.5],
    [0.35, 19.5],
    [0.4, 15.5],
    [0.22, 11.5],
]


def test_the_apples_lie_along_one_axis():
    apples = pca(APPLES)
    assert apples.mean == pytest.approx([0.2125, 10.875])
    assert apples.eigenvalues == pytest.approx([207.96, 0.0138], rel=3e-3)
    assert apples.axes[0] == pytest.approx([0.0203, 0.9998], abs=1e-4)
    line = pca(APPLES, 1)
    assert ((line.reconstruct(line.project(APPLES)) - APPLES) ** 2).sum() == pytest.approx(
        apples.eigenvalues[1]
    )


def test_fewer_rows_than_measurements_are_reconstructed_whole():
    rows = np.random.default_rng(0).normal(size=(5, 40))
    basis = pca(rows, 30)
    assert basis.axes @ basis.axes.T == pytest.approx(np.eye(4))
    assert basis.reconstruct(basis.project(rows)) == pytest.approx(rows)
