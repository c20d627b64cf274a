"""The linear stages, against the libraries that they stand for."""

import numpy as np
import pytest
from scipy import ndimage

import ungarble
from tests import libraries
from tests.real import cifar
from ungarble.devices import probe_operator
from ungarble.transforms.resampling import Canvas, Resize, Rotation

IMAGES = cifar()[:4, :27]


def least_error(stage, name, real, **fields):
    stages = [
        stage((27, 32), real.shape[1:3], kernel=kernel, truncated=convention.truncates, **fields)
        for kernel, convention in stage.conventions.items()
        if libraries.release_aside(kernel) == name
    ]
    return min(np.mean((each.apply(IMAGES) * 1.0 - real) ** 2) for each in stages)


@pytest.mark.parametrize("angle", [17, -101.3])
@pytest.mark.parametrize("name", libraries.ROTATIONS)
def test_a_rotation_gives_what_its_library_gives(name, angle):
    real = np.stack([libraries.rotate(image, angle, name) for image in IMAGES])
    assert least_error(Rotation, name, real, angle=angle) < 0.01


@pytest.mark.parametrize("size", [(16, 20), (40, 50)])
@pytest.mark.parametrize("name", libraries.RESIZINGS)
def test_a_resize_gives_what_its_library_gives(name, size):
    real = np.stack([libraries.resize(image, size, name) for image in IMAGES])
    assert least_error(Resize, name, real) < 0.04


@pytest.mark.parametrize(
    "stage",
    [
        Canvas((27, 32), (30, 20), 4, -5, mirrored=True),
        Rotation((27, 32), (35, 30), 33, "scipy-cubic-spline", (0.5, 0.5), (1, -2)),
        Resize((27, 32), (12, 40), "pillow-lanczos"),
    ],
)
def test_the_adjoint_and_the_matrix_agree_with_the_operator(stage):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, *stage.source, 3)), rng.normal(size=(2, *stage.target, 3))
    assert (stage.operator(x) * y).sum() == pytest.approx((x * stage.operator.adjoint(y)).sum())
    by_matrix = stage.operator.matrix @ x[0, ..., 0].ravel()
    assert by_matrix == pytest.approx(stage.operator(x)[0, ..., 0].ravel(), abs=1e-3)


def test_impulses_reveal_any_linear_function():
    operator = probe_operator(lambda x: ndimage.gaussian_filter(x, 1)[::2], (27, 32))
    expected = ndimage.gaussian_filter(IMAGES * 1.0, 1, axes=(1, 2))[:, ::2]
    assert operator(IMAGES) == pytest.approx(expected, abs=1e-3)
    with pytest.raises(ungarble.InputError, match="not a linear map"):
        probe_operator(np.abs, (4, 5))
