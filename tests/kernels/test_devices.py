"""Interpolation, the inversion of resampling, and fixed patterns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage, sparse

from tests.kernels.variants import bind, make_images
from ungarble.transforms.resampling.linear import unpack_columns

sampling_kernel, mark_kernel = bind("transforms._sampling"), bind("devices.marks._mark")
fingerprint_kernel = bind("devices._fingerprint")


def interpolate_planes(image, rows, columns, **options):
    planes = np.moveaxis(image.astype(float), 2, 0)
    return np.stack(
        [ndimage.map_coordinates(p, [rows, columns], order=1, **options) for p in planes], -1
    )


@pytest.mark.parametrize(
    ("border", "mode"), list(enumerate(["grid-constant", "nearest", "mirror"]))
)
@pytest.mark.parametrize("shape", [(1, 2, 1), (7, 9, 3)])
@pytest.mark.parametrize("spare_taps", [0, 1])
def test_linear_weights_interpolate_as_scipy_does(border, mode, shape, spare_taps):
    image, fill = make_images(*shape)[0].astype("f4"), np.full(shape[2], 40, "f4")
    places = np.random.default_rng(0).uniform(-12, 20, (2, 20, 30))
    shares = np.linspace(0, 1, 4097, dtype="f4")
    table = np.pad(np.column_stack([1 - shares, shares]), ((0, 0), (spare_taps, spare_taps)))
    expected = interpolate_planes(image, places[1], places[0], mode=mode, cval=40)
    assert_allclose(
        sampling_kernel("interpolate", image, places, table, border, fill), expected, 1e-5
    )


def test_placements_are_sampled_and_correlated():
    rng, source = np.random.default_rng(0), make_images(9, 12, 5)[0].astype("f4")
    grid = np.array([[0, 1, 1, 0, 0], [30, 1.2, 0.8, 1, -2.5]])
    offsets, values = rng.uniform(-8, 8, (200, 2)), rng.normal(size=(200, 5))
    correlations = mark_kernel("correlate_placements", source, grid, offsets, values)
    for placement, correlation in zip(grid, correlations, strict=True):
        turned = (offsets / placement[1:3]) @ [1, 1j] * np.exp(-1j * np.radians(placement[0]))
        rows, columns = turned.real + placement[3] + 4, turned.imag + placement[4] + 5.5
        expected = interpolate_planes(source, rows, columns, mode="grid-constant")
        assert_allclose(
            mark_kernel("sample_placement", source, placement, offsets), expected, atol=1e-9
        )
        norms = np.linalg.norm(expected) * np.linalg.norm(values)
        assert_allclose(correlation, np.vdot(expected, values) / norms)


def make_blur(count):
    """Return a matrix, its CSC arrays, and inputs of which some are at the ends of the range."""
    matrix = sum(weight * np.eye(10, 12, k) for k, weight in enumerate((0.125, 0.625, 0.25)))
    inputs = np.random.default_rng(0).uniform(-40, 300, (12, count)).clip(0, 255).astype("f4")
    return matrix, unpack_columns(sparse.csc_array(matrix)), inputs


@pytest.mark.parametrize("count", [1, 19])
def test_inputs_are_relaxed_by_coordinate_descent(count):
    matrix, columns, truth = make_blur(count)
    lower, upper = ((matrix @ truth + half).astype("f4") for half in (-0.5, 0.5))
    first, pixels = (0.8 * truth + 20).astype("f4"), np.arange(1, 12)
    expected = first.astype(float)
    for pixel in np.tile(pixels, 40):
        outputs, column = matrix @ expected, matrix[:, pixel]
        pull = column @ (outputs.clip(lower, upper) - outputs) + 1e-3 * (first - expected)[pixel]
        expected[pixel] = (expected[pixel] + 1.3 * pull / (column @ column + 1e-3)).clip(0, 255)
    inputs, outputs = first.copy(), (matrix @ first).astype("f4")
    sampling_kernel("relax_inputs", inputs, outputs, *columns, lower, upper, pixels, 0, 255)
    assert_allclose(inputs, expected, atol=0.01)
    assert_allclose(outputs, matrix @ expected, atol=0.01)


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("count", [3, 19])
def test_offsets_descend_by_the_pull_on_their_unclipped_samples(whole, count):
    (matrix, columns, before), pixels = make_blur(count), np.arange(11)
    after = matrix @ (before + np.arange(-6, 6)[:, None]).clip(0, 255)
    lower, upper = ((after + half).astype("f4") for half in (-0.4, 0.4))

    def find_errors(offsets):
        outputs = matrix @ (before + offsets[:, None]).clip(0, 255)
        return outputs.clip(lower, upper) - outputs

    expected = np.zeros(12)
    for pixel in np.tile(pixels, 4):
        column, values = matrix[:, pixel], before[pixel] + expected[pixel]
        pull = column @ find_errors(expected)
        up, down = pull[(values >= 0) & (values < 255)], pull[(values > 0) & (values <= 255)]
        rises = up.sum() > 0 and up.sum() + down.sum() >= 0
        step = up.sum() / (len(up) + 1e-3) if rises else min(down.sum(), 0) / (len(down) + 1e-3)
        moved = expected.copy()
        moved[pixel] += np.sign(step) if whole else step / (column @ column + 1e-4)
        moved[pixel] = moved[pixel].clip(-before[pixel].max(), 255 - before[pixel].min())
        if (
            not whole
            or np.abs(find_errors(moved)).sum() < np.abs(find_errors(expected)).sum() - 1e-3
        ):
            expected = moved
    offsets, outputs = np.zeros(12, "f4"), (matrix @ before).astype("f4")
    arrays = offsets, before, outputs, lower, upper, *columns, pixels
    mark_kernel("descend_offsets", *arrays, 4, 0, 255, 0.002, whole)
    assert_allclose(offsets, expected, atol=1e-3)
    assert np.abs(offsets).max() > 3


def weigh_offsets(sample, offsets, guess, spread, plain, noise):
    def bell(error, scale):
        return 1 / (scale * (1 + error**2 / (2 * scale**2)) ** 2)

    above, below = sample - offsets.clip(0), 255 + offsets.clip(max=0) - sample
    ends = bell(above, noise) + 3 * bell(above, 4 * noise) + bell(below - noise, 4 * noise)
    margin = np.minimum(above, below)
    soft = bell(margin.clip(max=0), 4 * noise) * 4 * noise / (margin.clip(0) + 10)
    smooth = bell(sample - (guess + offsets).clip(0, 255), spread)
    return smooth / 2 + plain * ends + 2 * soft + 0.005


def score_pattern(image, offsets, noise):
    def predict(plane, y, x):
        (corner, above), (left, _) = np.pad(plane, (1, 0), "edge")[y : y + 2, x : x + 2]
        guess = np.median([left, above, left + above - corner])
        return guess, 0.3 * (abs(left - corner) + abs(above - corner))

    def take_block(plane, y, x, reach):
        return plane[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1]

    score, clean = 0, image.copy()
    for c, y, x in np.argwhere(offsets < 1e8):
        sample, own, (guess, spread) = image[c, y, x], offsets[c, y, x], predict(clean[c], y, x)
        if c:
            guess, spread = guess + clean[c - 1, y, x] - predict(clean[c - 1], y, x)[0], spread / 3
        plain = 1 if np.ptp(take_block(image[c], y, x, 1)) < 70 else 0.05
        nearby = take_block(offsets[c], y, x, 3)
        weights = weigh_offsets(
            sample, np.append(own, nearby[nearby < 1e8]), guess, spread + 5 * noise, plain, noise
        )
        score += np.log(0.03 + 0.97 * weights[0] / weights[1:].mean())
        if not ((sample < 1 and own < 0) or (sample > 254 and own > 0)):
            clean[c, y, x] = np.clip(sample - own, 0, 255)
    return score


def test_a_pattern_is_scored_against_the_offsets_near_each_sample():
    rng, images = np.random.default_rng(0), np.moveaxis(make_images(8, 11, 2), 3, 1) * 3.0 - 200
    offsets = rng.integers(-20, 20, images.shape[1:]).astype("f4")
    images[0] += offsets
    images = images.clip(0, 255).astype("f4", order="C")
    offsets[:, 2:4, 5:] = 1e9
    places = np.ascontiguousarray(np.argwhere(offsets < 1e8))
    found = fingerprint_kernel("score_pattern", images, offsets, places, 0, 255, 0.3)
    assert_allclose(
        found, [score_pattern(image.astype(float), offsets, 0.3) for image in images], 1e-4
    )
