"""The statistics of cells and of bits that the map is shown."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.kernels.variants import bind, make_images

kernel = bind("diagnosis.evidence._map")
SHAPES = [(4, 5, 1), (32, 32, 3), (21, 147, 2), (200, 171, 4), (130, 97, 3)]


def list_planes(image):
    """Yield each statistic for every pixel."""
    samples = np.pad(image.astype(int), ((2, 2), (2, 2), (0, 0)), "edge")
    red, green, blue = np.moveaxis(samples[..., [0, 1, 2] if image.shape[2] > 2 else [0] * 3], 2, 0)
    clear = (255 - samples[..., -1]) * (image.shape[2] % 2 == 0)
    luma, *colours = (
        (red + 2 * green + blue) // 4,
        (256 + red - green) // 2,
        (256 + blue - green) // 2,
    )
    axes = ((0, -1), (-1, 0))

    def step(plane, shift):
        return np.abs(plane - np.roll(plane, shift, (0, 1)))

    totals = [np.minimum(sum(step(x, k) for x in (luma, *colours, clear)), 255) for k in axes]
    yield from (luma, *colours, clear)
    yield from (step(luma, k) for k in axes)
    yield from (np.abs(np.roll(luma, 1, k) - np.roll(luma, -1, k)) for k in (1, 0))
    for total, k in zip(totals, (1, 0), strict=True):
        yield (total - np.maximum(np.roll(total, 1, k), np.roll(total, -1, k))).clip(0)
    yield from (sum(step(x, k) for x in colours) for k in axes)
    yield from (step(luma, (-1, -1)), step(luma, (-1, 1)))
    yield from (255 * (np.maximum(*totals) == 0), 255 * (np.maximum(*totals) > 64))


def summarise_cells(image):
    planes = np.array([*list_planes(image)], float)[:, 2:-2, 2:-2]
    for axis, side in enumerate(image.shape[:2], 1):
        starts = np.arange(48) * side // 48
        counts = np.expand_dims(np.diff(starts, append=side).clip(1), [*range(1, 3 - axis)])
        planes = np.add.reduceat(planes, starts, axis) / counts
    planes[4:] = 63.8 * planes[4:].clip(0, 255) ** 0.25
    return planes


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("spacing", [(1, 1), (2, 3)])
def test_cells_hold_the_means_of_their_statistics(shape, spacing):
    images = make_images(*shape)
    images[0, : shape[0] // 2] = 7
    expected = [summarise_cells(x[:: spacing[0], :: spacing[1]]) for x in images]
    assert_allclose(kernel("summarise_cells", images, *spacing), expected, atol=0.501)


def test_a_row_that_is_too_long_is_refused():
    with pytest.raises(ValueError, match="too many rows or columns"):
        kernel("summarise_cells", np.zeros((1, 4, 513, 1), np.uint8), 1, 1)


@pytest.mark.parametrize("shape", SHAPES)
def test_bits_are_described_by_their_carries_and_shares(shape):
    (image,) = images = make_images(*shape, count=1)
    rows = image[:: image.size // 8192 + 1].astype(int)
    here, there = rows[:, :-1].ravel(), rows[:, 1:].ravel()
    crossed = np.maximum(here, there)[np.abs(here - there) == 1]
    carries = np.array([((crossed & -crossed) == 1 << bit).sum() for bit in range(8)])
    shares = [(here >> bit & 1).sum() / (len(here) + 1) for bit in range(8)]
    expected = [*np.log((carries + 1) / (len(crossed) / 2 ** np.arange(1, 9) + 1)), *shares]
    found = kernel("describe_bits", images.reshape(1, len(image), -1), shape[2])
    assert_allclose(found[0], expected, atol=1e-4)
