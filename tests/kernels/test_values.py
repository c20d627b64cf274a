"""The signatures of scaling mistakes, and steps across the ends of the range."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.kernels.variants import bind, make_images
from tests.real import cifar
from ungarble.diagnosis.faults import scaling

kernel = bind("diagnosis.faults._value")


def classify_zeros(image):
    flat, row, pixel = image.ravel(), image[0].size, image.shape[2]
    zeros = np.flatnonzero(flat[row:-row] == 0) + row
    beside = flat[zeros[:, None] + [-row, -pixel, pixel, row]]
    beside, counts = (np.bincount(each.ravel(), minlength=256) for each in (beside, image))
    low, high, whites = beside[1:48].sum(), beside[-48:].sum(), counts[-48:]
    if low > high:
        return scaling.TRUE_ZEROS
    crowded = high > max(beside[1:].sum() / 2, 4 * low)
    combed = np.minimum(whites[1:], whites[:-1]).sum() < 0.3 * whites.sum()
    shaded = image[:, 1:] > 1
    drawn = (image[:, 1:] == image[:, :-1])[shaded].sum() > 0.4 * shaded.sum()
    if not crowded or combed or drawn or counts[255] > counts[252:255].sum() + 6:
        return scaling.NONE
    if beside[-8:].sum() < 0.15 * high or np.count_nonzero(beside[-48:]) < 4:
        return scaling.FAINT
    piled = counts[1] > 1.5 * counts[2] + 4 * beside[1] + 12
    return scaling.AT_BOTH_ENDS if piled else scaling.RESCALED


def find_signature(image, table, rarity, number):
    values = [np.unique(plane) for plane in np.moveaxis(image, 2, 0)]
    within = all(own[used].all() for own, used in zip(table, values, strict=True))
    if image.min() == 0 and within and sum(map(len, values)) * rarity > 30:
        return number
    return classify_zeros(image)


@pytest.mark.parametrize("channels", [1, 3])
def test_signatures_follow_from_the_zeros_and_the_tables(channels):
    clean = cifar()[:150, ..., :channels]
    bright = (1.3 * clean).clip(max=255).astype(np.uint8)
    images = np.concatenate([clean, -clean, -bright, clean // 4 * 4, clean // 2 * 254])
    table = np.tile(np.arange(256) % 4 == 0, (channels, 1))
    expected = [find_signature(image, table, 0.6, 9) for image in images]
    tables = table[None].astype("u1"), np.array([0.6]), np.array([9])
    assert_array_equal(
        kernel("find_signatures", images.reshape(750, 32, -1), channels, *tables), expected
    )
    assert set(expected) == {0, 1, 2, 3, 4, 9}


def measure_crossings(image, turn, near):
    values = (image + near) % turn - near
    padded, nearby = np.pad(values, ((1, 0), (1, 0), (0, 0)), "edge"), values < near
    others = np.array([padded[1:, :-1][nearby], padded[:-1, 1:][nearby]])
    low, high = np.minimum(values[nearby], others), np.maximum(values[nearby], others)
    steps, third = high - low, near // 3
    across, above, below = (
        (steps <= near) & (low < cut) & (cut <= high) for cut in (0, third, -third)
    )
    beside, at_ends = (above | below) & ~across, np.isin(values, (-1, 0)).sum()
    varieties = len(np.unique((low * turn + high)[across & (low < -1) & (high > 0)]))
    even = steps[across].sum() * beside.sum() <= 1.6 * steps[beside].sum() * across.sum()
    return [
        min(varieties, 16) / 16 * (1 - at_ends / (nearby.sum() + 1)),
        even and beside.sum() < 8 * across.sum() and at_ends < 0.3 * nearby.sum(),
    ]


@pytest.mark.parametrize("shape", [(5, 6, 1), (32, 40, 3)])
@pytest.mark.parametrize("turn", [256, 65536])
def test_crossings_count_the_steps_over_the_cut(shape, turn):
    clean = make_images(*shape, count=4).astype("i4") * (turn // 256)
    images = np.concatenate([clean, (clean + turn // 2) % turn, (2 * clean).clip(max=turn - 1)])
    expected = [measure_crossings(image.astype(int), turn, 24 * turn // 256) for image in images]
    assert_allclose(kernel("measure_crossings", images, turn, 24 * turn // 256).T, expected)
    assert np.any(expected, axis=0).all()
