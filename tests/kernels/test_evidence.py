"""Appearance features, the pairs that a repair moves, and hidden Markov chains."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.kernels.variants import bind, make_images, signed_root

feature_kernel = bind("diagnosis.evidence.reference._feature")
seam_kernel, markov_kernel = bind("diagnosis.evidence._seam"), bind("diagnosis.evidence._markov")


def split_evenly(length, parts):
    return np.floor(np.arange(parts + 1) * length / parts + 0.5).astype(int)


def shrink(image):
    planes = image[..., [0, 1, 2] if image.shape[2] >= 3 else [0, 0, 0]] / 127.5 - 1
    for axis in (0, 1):
        edges = split_evenly(planes.shape[axis], min(planes.shape[axis], 32))
        planes = np.stack([part.mean(axis) for part in np.split(planes, edges[1:-1], axis)], axis)
    return np.moveaxis(planes, 2, 0)


def describe_places(colours):
    grey = colours.mean(axis=0)
    height, width = grey.shape

    def at(down, right):
        return grey[1 + down : height - 1 + down, 1 + right : width - 1 + right]

    def root(values):
        return signed_root(values) * (np.abs(values) > 1e-5)

    right, down = at(0, 1) - at(0, -1), at(1, 0) - at(-1, 0)
    bend_x, bend_y = at(0, 1) + at(0, -1) - 2 * at(0, 0), at(1, 0) + at(-1, 0) - 2 * at(0, 0)
    steps = right, down, at(1, 1) - at(-1, -1), at(1, -1) - at(-1, 1)
    shapes = right, down, right * bend_x, down * bend_y, bend_x, bend_y
    terms = [*colours[:, 1:-1, 1:-1], *root(np.abs(steps)), *root(np.array(shapes))]
    terms.append(at(0, 0) * root(np.abs(right) + np.abs(down)))
    bands = (4 * np.arange(1, height - 1) + 2) // height
    columns = np.digitize(np.arange(1, width - 1), split_evenly(width, 4)) - 1
    cells = (
        np.einsum("tyx,yb,xc->bct", terms, np.eye(4)[bands], np.eye(4)[columns]) * 16 / grey.size
    )
    return [*cells[..., :5].ravel(), *cells[..., 5:].reshape(2, 2, 2, 2, 9).sum((1, 3)).ravel()]


def describe_colours(colours):
    histogram = np.histogramdd(colours.reshape(3, -1).T, [[-2, -0.5, -1e-9, 0.5, 2]] * 3)[0]
    chroma = np.tensordot(np.exp(2j * np.pi / 3 * np.arange(3)), colours, 1)
    hues = []
    for harmonic in range(1, 5):
        wave = (
            np.sqrt(abs(chroma)) * np.exp(1j * harmonic * np.angle(chroma)) * (abs(chroma) > 1e-4)
        )
        for mean in (wave.mean(), (wave * colours.mean(axis=0)).mean()):
            hues += [mean.real, mean.imag]
    detail = sum(np.abs(np.diff(colours, axis=axis)).sum(axis=(1, 2)) for axis in (1, 2))
    return [*np.sqrt(histogram.ravel() / chroma.size), *hues, *3 * detail / detail.sum() - 1]


@pytest.mark.parametrize("shape", [(4, 5, 3), (28, 28, 1), (32, 32, 3), (20, 96, 2), (161, 96, 4)])
def test_features_describe_places_colours_and_hues(shape):
    images = make_images(*shape)
    found = feature_kernel("describe_images", images.reshape(2, shape[0], -1), shape[2])
    expected = [describe_places(small) + describe_colours(small) for small in map(shrink, images)]
    assert_allclose(found, expected, atol=2e-4)


def test_origins_are_inverted():
    places = seam_kernel("invert_origins", np.array([3, -1, 0, 4], "i4"), 6)
    assert_array_equal(places, [2, -1, -1, 0, 3, -1])


def list_moved_pairs(row, changes, source, steps):
    """Yield the class of each pair, its step, the mean step beside it, and the detail round it."""
    detail, kept = np.pad(signed_root(changes), 1, "reflect"), np.flatnonzero(source >= 0)
    for left, right in itertools.pairwise(kept):
        apart, gap = int(source[right] - source[left]), right - left
        if gap > 1 or abs(apart) not in steps:
            four = row.take([left - gap, left, right, right + gap], mode="clip")
            before, step, beyond = np.sqrt(np.abs(np.diff(four)))
            beside = (before + beyond) / (2 if left > 0 and right < len(row) - 1 else 1)
            yield apart % 2**32 % 509, step, beside, *detail[[left, left + 1, right + 1, right + 2]]


def measure_moved_pairs(image, changes, sources, steps, every, shortest):
    rows = [each.reshape(-1, image.shape[2]) for each in (image, changes, sources)]
    pairs = [pair for row in zip(*rows, strict=True) for pair in list_moved_pairs(*row, steps)]
    kinds, step, beside, before, one, other, beyond = np.transpose(pairs)
    products, count, channels = one * other, len(pairs), len(image)
    shared, copied = products.sum(), products[(step == 0) & (one == other)].sum()
    shared -= copied if copied > 0.9 * shared > 0 else 0
    energy, fewest = (one**2 + other**2).sum(), shortest * channels
    kinds[np.bincount(kinds.astype(int))[kinds.astype(int)] < fewest] = -1
    classes = [kinds == kind for kind in set(kinds) if (kinds == kind).sum() >= fewest]
    contrasts = [(step - beside)[c].sum() / (step + beside + 0.2)[c].sum() for c in classes]
    return [
        count * every / channels,
        2 * shared / (energy + count),
        shared / np.sqrt(channels * ((products**2).sum() + count)),
        2
        * (before * one + other * beyond).sum()
        / (energy + (before**2 + beyond**2).sum() + 2 * count),
        max([0, *contrasts]),
    ]


@pytest.mark.parametrize("move", ["roll", "shuffle", "lose", "mirror"])
def test_moved_pairs_are_measured_against_those_beside_them(move):
    images = np.moveaxis(make_images(30, 41, 2), 3, 1).astype("f4", order="C")
    sources = np.moveaxis(np.arange(30 * 48 * 2, dtype="i4").reshape(30, 48, 2), 2, 0)[..., :41]
    order = (
        np.random.default_rng(0).permutation(41) if move == "shuffle" else np.roll(range(41), 32)
    )
    sources = np.ascontiguousarray(sources[..., order])
    if move == "lose":
        sources[:, 3:, [0, 19, 20, 39]] = -1
    if move == "mirror":  # both sides of the seam are the same
        images[..., 32] = images[..., 31]
    changes = np.gradient(images, axis=2)
    found = seam_kernel("measure_moved_pairs", images, changes, sources, 2, 96, 5, 24)
    pairs = zip(images * 1.0, changes, strict=True)
    expected = [measure_moved_pairs(*pair, sources, (2, 96), 5, 24) for pair in pairs]
    assert_allclose(found.T, expected, 1e-4, 1e-5)


def test_redrawn_states_are_smoothed_as_by_summing_over_all_paths():
    rng = np.random.default_rng(0)
    likelihoods, redrawn, shares = rng.random((5, 3)), rng.random(5), np.array([0.7, 0.2, 0.1])
    paths = np.array(list(np.ndindex((3,) * 5)))
    moves = redrawn[1:] * shares[paths[:, 1:]] + (1 - redrawn[1:]) * (np.diff(paths) == 0)
    weights = shares[paths[:, 0]] * moves.prod(axis=1) * likelihoods[range(5), paths].prod(axis=1)
    expected = np.tensordot(weights, np.eye(3)[paths], 1) / weights.sum()
    assert_allclose(markov_kernel("smooth_redrawn_states", likelihoods, redrawn, shares), expected)
