"""The code lengths of images and of buffers."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.kernels.variants import approximate_log2, bind, make_images
from ungarble.diagnosis.evidence.code_length import coding_cost

images_kernel, buffers_kernel = (
    bind("diagnosis.evidence._code_length"),
    bind("diagnosis.buffers._entropy"),
)
SHAPES = [(1, 1, 1), (1, 9, 2), (9, 1, 3), (5, 7, 1), (32, 32, 3), (37, 75, 4)]


def shift(plane, down, right):
    """Move a plane down and to the right, and fill in zeros."""
    return np.pad(plane, ((down, 0), (right, 0)))[: plane.shape[0], : plane.shape[1]]


def sum_steps(plane, every=1):
    right, up = np.abs(np.diff(plane, axis=1))[1:], np.abs(np.diff(plane, axis=0))[:, :-1]
    return (right + up)[::every].sum()


def code_error(error, typical):
    scale = 0.37 + 0.8 * typical
    return approximate_log2(scale / 0.37 * (1 + error**2 / (3 * scale**2)) ** 2)


def code_along_rows(errors):
    typical = sum(w * shift(errors, 0, k) for k, w in enumerate((0.45, 0.3, 0.25), 1))
    return code_error(errors, typical)


def code_plane(plane):
    height, width = plane.shape
    across = np.abs(np.diff(plane, axis=1, prepend=plane[:, :1]))
    down = np.abs(np.diff(plane, axis=0, prepend=plane[:1]))
    from_left, from_above = code_along_rows(across), code_along_rows(down.T).T
    guess = 0.75 * (shift(plane, 0, 1) + shift(plane, 1, 0)) - 0.5 * shift(plane, 1, 1)
    errors = np.abs(plane - guess)
    errors[0], errors[:, 0] = across[0], down[:, 0]
    padded = np.pad(np.pad(errors, ((0, 0), (2, 0)), "edge"), ((2, 0), (0, 0)))
    near = padded[2:, 1:-1] + padded[1:-1, 2:]
    far = padded[1:-1, 1:-1] + padded[2:, :-2] + padded[:-2, 2:]
    bits = code_error(errors, 0.29 * near + 0.14 * far)
    bits[0], bits[:, 0] = from_left[0], from_above[:, 0]
    rows = ((bits - from_left)[1:, 1:].sum(axis=1) - np.log2(height)).clip(0)
    columns = ((bits - from_above)[1:].sum(axis=0) - np.log2(width)).clip(0)
    overlap = min(rows.sum() * (columns > 0).mean(), columns.sum() * (rows > 0).sum() / height)
    return bits.sum() - rows.sum() - columns.sum() + overlap


def code_image(planes):
    planes = planes.astype(float)
    later = [
        min(own, own - last, key=sum_steps) for own, last in zip(planes[1:], planes, strict=False)
    ]
    return sum(map(code_plane, [planes[0], *later]))


def rank(images):
    ranks = [np.unique(image, return_inverse=True)[1] for image in images]
    return np.ascontiguousarray(np.moveaxis(ranks, 3, 1))


@pytest.mark.parametrize("shape", SHAPES)
def test_bytes_are_ranked_among_their_distinct_values(shape):
    images = make_images(*shape)
    images[0].flat[:256] = np.arange(256)[: images[0].size]
    ranks = images_kernel("rank_bytes", images.reshape(2, -1, shape[2]))
    assert_array_equal(ranks, rank(images).reshape(2, shape[2], -1))


@pytest.mark.parametrize("shape", SHAPES)
def test_the_coding_cost_is_that_of_the_adaptive_code(shape):
    images = make_images(*shape)
    planes = rank(images)
    expected = [code_image(each) for each in planes]
    assert_allclose(images_kernel("code_bytes", planes.astype("u1")), expected, 1e-5, 1e-3)
    assert_allclose(images_kernel("code_floats", planes.astype("f4")), expected, 1e-5, 1e-3)
    for same in (images, np.asfortranarray(images), (images * 3.5).astype(">f8")):
        assert_allclose(coding_cost(same), expected, 1e-5, 1e-3)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("every", [1, 2])
def test_the_variation_is_the_mean_step(shape, every):
    images = rank(make_images(*shape)).astype("f4")
    expected = [sum(sum_steps(plane, every) for plane in image) / image.size for image in images]
    assert_allclose(images_kernel("measure_variation", images, every), expected, 1e-6)


@pytest.mark.parametrize("shape", SHAPES)
def test_bands_and_channels_have_their_own_variations(shape):
    images, (height, width, _) = rank(make_images(*shape)).astype("f4"), shape
    bands = [slice(k * height // 6, (k + 1) * height // 6 + 1) for k in range(6)]
    for image, found in zip(
        images, images_kernel("measure_part_variations", images, 6), strict=True
    ):
        means = [[sum_steps(p[b]) / max(len(p[b]) - 1, 1) / width for b in bands] for p in image]
        assert_allclose(found, [*np.mean(means, axis=0), *np.mean(means, axis=1)], 1e-6)


def code_counts(contexts, symbols, weights):
    counts, totals = Counter(), Counter()
    for (y, x), symbol in np.ndenumerate(symbols):
        counts[contexts[y, x], symbol] += float(weights[y])
        totals[contexts[y, x]] += float(weights[y])
    price = 3 * weights[weights > 0].mean()
    return sum(
        n * np.log2(totals[c] / n) + price for (c, _), n in counts.items() if 0 < n < totals[c]
    )


@pytest.mark.parametrize("shape", SHAPES)
def test_errors_are_those_of_the_median_predictor(shape):
    plane = make_images(*shape)[0, ..., 0].astype("f4")
    left, up, corner = shift(plane, 0, 1), shift(plane, 1, 0), shift(plane, 1, 1)
    expected = plane - np.median([left, up, left + up - corner], axis=0)
    expected[0] = 0
    assert_array_equal(buffers_kernel("predict_errors", plane), expected)


@pytest.mark.parametrize("likeness", [0, 0.7, -2])
@pytest.mark.parametrize("scale", [2, 5000])
def test_errors_are_coded_by_their_class_in_context(likeness, scale):
    rng = np.random.default_rng(0)
    related = np.rint(scale * rng.laplace(size=(12, 43))).astype("f4")
    errors = np.rint(likeness * related + scale * rng.laplace(size=related.shape)).astype("f4")
    weights = np.array([0, 0, 1.5, 1.5] * 3, "f4")
    used = weights > 0
    factor = np.float32((errors * np.sign(related))[used].sum() / np.abs(related[used]).sum())
    sizes = min(
        np.abs(errors),
        np.abs(errors - np.rint(factor * related)),
        key=lambda each: each[used].sum(),
    )

    def classify(size):
        return np.where(size < 4, size, 2 * approximate_log2(size)).astype(int)

    above = np.pad(shift(sizes, 1, 0), ((0, 0), (1, 1)))
    around = shift(sizes, 0, 1) + above[:, 1:-1] + (above[:, :-2] + above[:, 2:]) / 2
    classes = classify(sizes)
    extra = weights @ ((classes // 2 - 1).clip(0) + (classes > 0)).sum(axis=1)
    expected = extra + code_counts(classify(around), classes, weights)
    assert_allclose(buffers_kernel("code_errors", errors, related, weights), expected, 1e-6)


@pytest.mark.parametrize("bits", [1, 2])
def test_shallow_samples_are_coded_in_the_context_of_their_neighbours(bits):
    plane = np.ascontiguousarray(make_images(20, 70, 1)[0, ..., 0] >> 8 - bits)
    weights = np.array([0, 0, 2, 1] * 5, "f4")
    padded = np.pad(plane, 2, "edge")
    neighbours = [shift(plane, 0, 1), *(padded[1:-3, k : k + 70] for k in (1, 2, 3))]
    if bits == 1:
        neighbours += [shift(plane, 0, 2), padded[:-4, 2:-2], padded[1:-3, :-4], padded[1:-3, 4:]]
    contexts = np.ravel_multi_index(neighbours, [4] * len(neighbours))
    expected = code_counts(contexts, plane, weights)
    assert_allclose(buffers_kernel("code_patterns", plane, weights, bits), expected, 1e-6)


@pytest.mark.parametrize("size", [(2, 2), (5, 8), (32, 37)])
def test_haar_means_and_details(size):
    planes = make_images(*size, 1)[..., 0].astype(np.float32) / 32
    a, b, c, d = planes[:, :-1, :-1], planes[:, :-1, 1:], planes[:, 1:, :-1], planes[:, 1:, 1:]
    details = np.array([a + b - c - d, a - b + c - d, a - b - c + d]) / 2
    means, products = images_kernel("split_haar", planes)
    assert_allclose(means, ((a + b + c + d) / 2)[:, ::2, ::2], rtol=1e-6)
    assert_allclose(products, (1 + details**2).prod(axis=0), rtol=1e-5)


@pytest.mark.parametrize("size", [1, 3])
def test_repeats_of_neighbours(size):
    pixels = np.random.default_rng(size).integers(1, 4, (9, 14), dtype="u1")
    weights, counts = np.float32([0, 0, 1, 1, 2, 1, 1, 0, 1]), np.zeros((64, 5))
    padded = np.pad(pixels, ((2, 0), (2, 1)))
    for y, x in np.ndindex(pixels.shape):
        (_, _, far, _), (_, before, north, after), (first, west, own, _) = padded[
            y : y + 3, x : x + 4
        ]
        equal = [
            west == north,
            west == before,
            north == before,
            north == after,
            west == first,
            north == far,
        ]
        counts[np.dot(equal, 2 ** np.arange(6)), [west, north, after, before, own].index(own)] += (
            weights[y]
        )
    seen = np.broadcast_to(counts.sum(axis=1, keepdims=True), counts.shape)
    some = (counts > 0) & (counts < seen)
    expected = counts[some] @ np.log2(seen[some] / counts[some]) + 3 * 7 / 6 * some.sum()
    bits, novel = buffers_kernel("code_repeats", pixels.repeat(size, axis=1), weights, size)
    assert_allclose([bits, novel.sum()], [expected, counts[:, 4].sum()], rtol=1e-6)
