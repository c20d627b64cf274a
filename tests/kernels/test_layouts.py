"""Folds of a buffer, and orders of patches."""

import math

import numpy as np
import pytest
from einops import rearrange
from numpy.testing import assert_allclose, assert_array_equal

from tests.kernels.variants import bind, list_variants, make_images
from ungarble.diagnosis.faults.layout.familiar import sampled

layout_kernel = bind("diagnosis.faults.layout._layout")
PICTURE = make_images(32, 48, 1)[0, ..., 0].astype("f4")
BUFFER = rearrange(PICTURE, "(a h) (b w) -> (a b h w)", h=8, w=8)
DRAWS, UNRELATED = np.random.default_rng(0).integers(BUFFER.size, size=100), 7.0
FOLDS = [
    ([(48, 32)], [(1, 48)]),
    ([(8, 8), (384, 4)], [(1, 8), (64, 6)]),  # the true one
    ([(8, 192)], [(1, 8)]),
    ([(1, 1536)], []),
]


def measure_axis(axis):
    """Weigh the mean root step at each digit's carry by the share of the steps that have it."""
    total, places, span, length = UNRELATED, DRAWS, 0, 1
    for stride, size in axis:
        digit, length = DRAWS // stride % size, length * size
        start = places - stride * (digit == size - 1)
        step = np.sqrt(np.abs(BUFFER[start + span] - BUFFER[start + stride])).mean(dtype=float)
        total += (size - 1) / length * (step - UNRELATED)
        places, span = places - stride * digit, span + stride * (size - 1)
    return total


def list_splits(axis):
    """Yield the axis with one digit whole or split, and the rank of a part that may move."""
    for rank, (stride, size) in enumerate(axis):
        yield axis, rank
        for low in (k for k in range(2, size) if size % k == 0):
            below, high, above = [*axis[:rank], (stride, low)], size // low, axis[rank + 1 :]
            yield from (([*below, (stride * low, high), *above], k) for k in (rank, rank + 1))
            if high > 2 and size.bit_count() == 1:
                yield [*below, (stride * low, 2), (stride * low * 2, high // 2), *above], rank + 1


def list_moves(axis, rank, other):
    below, digit, above = axis[:rank], [axis[rank]], axis[rank + 1 :]
    rest = below + above
    yield from ((rest[:k] + digit + rest[k:], other) for k in range(len(axis)))
    for k in range(len(other) + 1):
        yield rest, other[:k] + digit + other[k:]
        yield below + other[k : k + 1] + above, other[:k] + digit + other[k + 1 :]
        yield below + other[k:], other[:k] + digit + above


def ask_gauges(method, fold):
    tables = [np.array(axis, np.int64).reshape(-1, 2) for axis in fold]
    variants = list_variants("diagnosis.faults.layout._layout")
    answers = [getattr(each.Gauge(BUFFER, DRAWS, UNRELATED), method)(*tables) for each in variants]
    assert answers[0] == answers[-1]
    return answers[0]


@pytest.mark.parametrize("fold", FOLDS)
def test_the_roughness_of_a_fold_sums_that_of_its_axes(fold):
    assert_allclose(ask_gauges("measure_roughness", fold), sum(map(measure_axis, fold)), 1e-6)


@pytest.mark.parametrize("fold", FOLDS)
def test_the_best_move_lowers_the_roughness_most(fold):
    moves = [
        (sum(map(measure_axis, moved)) - measure_axis(split) - measure_axis(other), sorted(moved))
        for axis, other in (fold, fold[::-1])
        for split, rank in list_splits(axis)
        for moved in list_moves(split, rank, other)
    ]
    least = min(change for change, _ in moves)
    change, *axes = ask_gauges("find_best_move", fold)
    assert_allclose(change, least, atol=1e-5)
    assert sorted(axes) in [moved for each, moved in moves if each < least + 1e-5]
    assert math.prod(size for axis in axes for _, size in axis) == BUFFER.size


@pytest.mark.parametrize("reading", ["chw", "hwc", "cwh"])
def test_samples_are_read_from_the_buffer_of_a_reading(reading):
    planes, places = np.arange(60).reshape(3, 4, 5), np.array([[0, 7], [41, 75]])
    buffer = np.einsum(f"chw->{reading}", planes).ravel()
    assert_array_equal(sampled(planes, reading, places), buffer[[[0, 7], [41, 59]]])


@pytest.mark.parametrize("side", [2, 8])
@pytest.mark.parametrize(
    ("packed", "unpacked"), [("hwpqc", "hwpqc"), ("hwcpq", "whqpc"), ("pqhwc", "hpwqc")]
)
def test_patch_orders_are_rated_by_the_steps_of_their_repair(side, packed, unpacked):
    planes = np.moveaxis(make_images(16, 24, 3)[0], 2, 0).astype("f4", order="C")
    sizes = dict(zip("hwpqc", (16 // side, 24 // side, side, side, 3), strict=True))
    flat = rearrange(planes, f"c (h p) (w q) -> ({' '.join(unpacked)})", **sizes)
    repaired = rearrange(flat, f"({' '.join(packed)}) -> c (h p) (w q)", **sizes)
    draws = np.random.default_rng(0).random((30, 3))
    y, x, c = (draws * [15, 23, 3]).astype(int).T
    y[1::2], x[1::2] = ((each[1::2] // side).clip(1) * side - 1 for each in (y, x))
    steps = np.array([repaired[c, y + 1, x], repaired[c, y, x + 1]]) - repaired[c, y, x]
    table = np.array([[side, *map("hwpqc".index, packed + unpacked)]])
    found = layout_kernel("measure_patch_orders", planes, table, draws)
    assert_allclose(found, [np.sqrt(np.abs(steps)).sum()], 1e-6)
