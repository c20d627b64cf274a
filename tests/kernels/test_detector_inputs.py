"""The measures, crops and planes that the detector is shown."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.kernels.variants import bind, make_images, signed_root

measure_kernel, view_kernel = bind("diagnosis.evidence._measure"), bind("diagnosis.evidence._view")
SHAPES = [(4, 5, 1), (32, 32, 3), (21, 47, 2), (200, 171, 4)]


def root_steps(one, other):
    return np.sqrt(np.abs(one - other))


def measure_values(image):
    rows = image[:: image[..., 0].size // 16384 + 1]
    low, high = rows.min(), rows.max()
    top, bottom = np.maximum(rows[:, 1:], rows[:, :-1]), np.minimum(rows[:, 1:], rows[:, :-1])
    jumps = top - bottom > 0.75 * (high - low)
    clear = jumps & (top < high) & (bottom > low)
    span, variance = max(high - low, 1), rows.var() + 1e-3
    scores = (rows - rows.mean()) / np.sqrt(variance)
    return [
        *np.log([span, len(np.unique(rows))]) / 3,
        np.sqrt((rows == low).mean() + (rows == high).mean()),
        *np.log(np.array([jumps.sum(), clear.sum()]) / rows.size + 1e-4) / 4,
        (top == bottom).sum() / rows.size,
        3 * np.sqrt(variance) / span,
        np.arcsinh(np.mean(scores**3)),
        np.log(np.mean(scores**4) + 0.1),
    ], 255 / max(span, 16)


def measure_axis(lines):
    count, taken = len(lines), min(lines.shape[1], 160)
    lines = lines[:, np.arange(taken) * lines.shape[1] // taken]
    detail, y = signed_root(lines[:, 2:] - lines[:, :-2]), np.arange(count)

    def correlate(one, other):
        a, b = detail[one], detail[other % count]
        return 2 * (a * b).mean(axis=1) / (0.1 + (a * a + b * b).mean(axis=1))

    steps = root_steps(lines, lines[y - 1])
    peaks = steps > np.maximum(steps[y - 1], steps[(y + 1) % count]) + 0.5
    profiles = np.array([np.log(steps.mean(axis=1) + 0.3), correlate(y, y - 1), peaks.mean(axis=1)])
    rises = profiles - (profiles[:, y - 1] + profiles[:, (y + 1) % count]) / 2
    contrast = rises[0] / 2 - rises[1] + profiles[2]
    first = 1 + contrast[1:].argmax()
    second = max((k for k in y[1:] if abs(k - first) > 1), key=contrast.item, default=1)
    windows = [
        profiles.take(range(k - 2, k + 3), 1, mode="wrap") for k in (0, first, second, count // 2)
    ]
    grids = [
        contrast[count // n * np.arange(1, n)].mean() for n in range(3, min(count // 4, 16) + 1)
    ]
    inside, some = min(first, count - first), y[:: count // 24 * 2 + 1]
    far = 0.05 + root_steps(lines[some], lines[(some + count * 2 // 5) % count]).mean(axis=1).sum()
    lagged = [np.where(some + k < count, some + k, (some - k).clip(0)) for k in (1, 2, 3, 4, 8)]
    repeats = [*(some + (count + 1) // k for k in (2, 3, 4)), count - 1 - some]
    return [
        *np.ravel(windows),
        *(inside / count, np.log(inside) / 4),
        *np.ravel([(each[1:].mean(), each[1:].std()) for each in profiles]),
        *(contrast[1:].std(), contrast[2::2].mean() - contrast[1::2].mean(), max([0, *grids])),
        *(min(root_steps(lines[some], lines[k]).mean(axis=1).sum() / far, 2) for k in lagged),
        *(correlate(some, other).mean() for other in repeats),
    ], first


def measure_shears(image, gain):
    height, _, channels = image.shape
    rows, some = image.reshape(height, -1), np.arange(0, height - 1, height // 16 * 2 + 1)[:, None]
    span = min(rows.shape[1] - 6 * channels, 480)
    x = (rows.shape[1] - span) // 2 + np.arange(span)
    fits = [
        1 + root_steps(rows[some, x], rows[some + 1, x + k * channels]).sum() for k in range(-3, 4)
    ]
    ends = [root_steps(image[1:-1, -1], image[k : height - 2 + k, 0]).sum() for k in range(3)]
    return [
        *np.log(fits / fits[3]),
        *np.log(np.sqrt(gain) * np.array(ends) / (height * channels) + 0.3),
    ]


@pytest.mark.parametrize("shape", SHAPES)
def test_measures_describe_both_axes_the_shears_and_the_values(shape):
    images = make_images(*shape)
    images[1] //= 3
    measures, seams = measure_kernel("measure_images", images.reshape(2, shape[0], -1), shape[2])
    for image, found, seam in zip(images.astype(float), measures, seams, strict=True):
        values, gain = measure_values(image)
        grey = image.sum(axis=2).astype("f4") * np.float32(gain / shape[2])
        (down, row), (across, column) = measure_axis(grey), measure_axis(grey.T)
        assert seam.tolist() == [row, column]
        assert_allclose(found, [*down, *across, *measure_shears(image, gain), *values], 1e-4, 1e-4)


def test_an_image_of_one_row_is_not_measured():
    with pytest.raises(ValueError, match="two rows"):
        measure_kernel("measure_images", np.zeros((1, 1, 9), "u1"), 1)


def split_into_planes(pixels, mark):
    height, width, channels = pixels.shape
    sources = {1: [0, 0, 0], 2: [0, 0, 0, 1], 3: [0, 1, 2], 4: [0, 1, 2, 3]}[channels]
    planes = np.zeros((5, 32, 32), np.uint8)
    planes[: len(sources), :height, :width] = np.moveaxis(pixels[..., sources], 2, 0)
    planes[4, :height, :width] = mark
    return planes


def cut_crops(image, seam):
    sizes = np.array(image.shape[:2])
    room = (sizes - 32).clip(0)
    corners = [(seam - 16).clip(0, room), *(room * place // 4 for place in np.ndindex(5, 5))]
    first, *grid = (image[top : top + 32, left : left + 32] for top, left in corners)
    detail = np.array([root_steps(c[1::5, 1::5], c[:-1:5, :-1:5]).sum() for c in grid])
    ranks = (detail > detail[:, None]).sum(axis=1)
    middling = np.flatnonzero(ranks == (detail > 0.1 * detail.max()).sum() // 2)
    busy = grid[detail.argmax()], grid[middling[-1] if len(middling) else detail.argmax()]
    ys, xs = (
        [(4 * np.arange(min(n, 32)) + k) * n // (4 * min(n, 32)) for k in (1, 3)] for n in sizes
    )
    thumbnail = (sum(image[np.ix_(y, x)] for y in ys for x in xs) + 2) // 4
    return [
        *(split_into_planes(crop, 1) for crop in (first, *busy)),
        split_into_planes(thumbnail, 2),
    ]


@pytest.mark.parametrize("shape", [*SHAPES, (90, 120, 3)])
@pytest.mark.parametrize("count", [1, 4])
def test_crops_show_the_seam_two_busy_places_and_a_thumbnail(shape, count):
    images, seams = make_images(*shape), np.array([[1, shape[1] - 1], [shape[0] // 2, 2]])
    expected = [
        cut_crops(image, seam)[:count] for image, seam in zip(images * 1.0, seams, strict=True)
    ]
    assert_array_equal(view_kernel("cut_crops", images, seams, count), expected)


@pytest.mark.parametrize("shape", [(4, 5, 1), (32, 32, 3), (21, 30, 4)])
@pytest.mark.parametrize("mark", [1, 2])
def test_planes_hold_the_samples_their_steps_and_the_mask(shape, mark):
    crop, (height, width, channels) = split_into_planes(make_images(*shape)[0], mark), shape
    table = np.arange(-510, 511, dtype="f4") / 7
    samples = crop[: max(channels, 3), :height, :width].astype(float)
    right = np.diff(samples, axis=2, append=samples[..., -1:]) / 7
    down = np.diff(samples, axis=1, prepend=samples[:, :1]) / 7
    expected = np.zeros((16, 32, 32))
    inside = expected[:, :height, :width]
    for start, planes in ((0, samples / 127.5 - 1), (4, right), (8, down)):
        inside[start : start + len(planes)] = planes
    inside[12], inside[13] = right[0] - right[1], right[2] - right[1]
    inside[14], inside[15] = np.diff(right[1], axis=0, prepend=right[1, :1]), 1 if mark == 1 else -1
    assert_allclose(view_kernel("expand_planes", crop[None], table)[0], expected, atol=1e-5)
