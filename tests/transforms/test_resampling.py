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


SIZES = [
    *np.random.default_rng(0).integers(8, 120, (20, 2, 2)).tolist(),
    ((480, 640), (224, 224)),
    ((32, 32), (224, 224)),
    ((60, 88), (30, 44)),
]


@pytest.mark.parametrize("name", libraries.RESIZINGS)
def test_a_resize_gives_what_its_library_gives_for_sizes_of_every_kind(name):
    kernels = [kernel for kernel in Resize.conventions if libraries.release_aside(kernel) == name]
    for source, target in (map(tuple, sizes) for sizes in SIZES):
        image = np.random.default_rng(0).integers(0, 256, (*source, 1), "u1")
        real = np.atleast_3d(libraries.resize(image[..., 0], target, name))
        ours = [Resize(source, target, kernel).apply(image[None])[0] for kernel in kernels]
        assert min(np.mean((each * 1.0 - real) ** 2) for each in ours) < 0.02, (source, target)


def test_scipys_black_last_row_is_a_kernel_of_its_own():
    real = ndimage.zoom(IMAGES[0, :, :, 0].T, (7, 7), order=1)
    ours = Resize((32, 27), real.shape, "scipy-bilinear-constant").apply(
        IMAGES[:1, ..., :1].swapaxes(1, 2)
    )
    assert np.abs(ours[0, ..., 0] * 1.0 - real).max() <= 1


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
