"""The length of an image in bits, when each sample is coded from those before it.

A sample is predicted from its left and upper neighbours, and its error is coded under a Student's t
whose scale adapts to the errors nearby. A row or column may instead start afresh and ignore the
one before it. So a seam costs no more than a border does, and moving an edge out of sight gains
nothing: bits are saved only where samples that belong together come together.
"""

import math

import numpy as np

from ungarble._compiled import compiled, inner, quick_log2
from ungarble._core import Array
from ungarble.diagnosis.evidence.levels import compact_levels, levels, some_rows

SHARPEST = 0.37  # the scale at which a sample that is predicted perfectly costs nothing
ADAPTATION = 0.8  # a t with three degrees of freedom has a mean error of 1.1 times its scale
SAMPLED, SPACING = 4_000_000, 17  # above so many samples, the variation is that of every 17th row


def coding_cost(images: Array) -> Array:
    """The bits of each image."""
    planes = compact_levels(images)
    return _byte_bits(planes) if planes.dtype == np.uint8 else _float_bits(planes)


def joint_cost(images: Array) -> float:
    """The bits of all images on one scale of levels, which is fair between ways to cut them."""
    count, height, width, channels = images.shape
    planes = levels(images.reshape(1, count * height, width, channels))[0]
    cut = planes.reshape(channels, count, height, width).swapaxes(0, 1)
    return float(_float_bits(cut).sum())


def variation(images: Array) -> Array:
    """The mean step between the levels of neighbours, in each image: a crude cost."""
    if math.prod(images.shape[1:]) <= SAMPLED or images.shape[1] < 50 * SPACING:
        return _variations(levels(images), 1)
    pairs = np.arange(0, images.shape[1] - 1, SPACING)[:, None] + [0, 1]
    return 2 * _variations(levels(images[:, pairs.ravel()]), 2)


def part_variations(images: Array) -> Array:
    """The variation of each of six bands of rows, and then of each channel. It is never zero."""
    return _part_variations(levels(some_rows(images, 2 * SAMPLED)), 6) + 0.5


@compiled("f4[nchw], i8")
def _part_variations(images: Array, bands: int) -> Array:
    count, channels, height, width = images.shape
    parts = np.zeros((count, bands + channels))
    for i, channel, band in np.ndindex(count, channels, bands):
        rows = images[i, channel, band * height // bands : (band + 1) * height // bands + 1]
        mean = _variation(rows, 1) / (max(len(rows) - 1, 1) * width)
        parts[i, band] += mean / channels
        parts[i, bands + channel] += mean / bands
    return parts


@compiled("f4[nchw], i8")
def _variations(images: Array, every: int) -> Array:
    totals = np.zeros(len(images))
    for i, channel in np.ndindex(images.shape[:2]):
        totals[i] += _variation(images[i, channel], every) / images[i].size
    return totals


@compiled("u1[nchw]")
def _byte_bits(images: Array) -> Array:
    return _image_bits(images)


@compiled("f4[nchw]")
def _float_bits(images: Array) -> Array:
    return _image_bits(images)


@inner
def _image_bits(images: Array) -> Array:
    """A channel is coded as its difference from the last one, where that is the smoother."""
    bits, plane = np.zeros(len(images)), np.empty(images.shape[2:], np.float32)
    for i, channel in np.ndindex(images.shape[:2]):
        own, last = images[i, channel], images[i, max(channel - 1, 0)]
        _subtract(own, last, 0, plane)
        if channel:
            alone = _variation(plane, 1)
            _subtract(own, last, 1, plane)
            if _variation(plane, 1) >= alone:
                _subtract(own, last, 0, plane)
        bits[i] += _plane_bits(plane)
    return bits


@inner
def _subtract(own: Array, other: Array, times: int, out: Array) -> None:
    ours, theirs, target = own.ravel(), other.ravel(), out.ravel()
    for k in range(len(target)):
        target[k] = np.float32(ours[k]) - np.float32(times) * np.float32(theirs[k])


@inner
def _variation(plane: Array, every: int) -> float:
    total = 0.0
    for y in range(1, plane.shape[0], every):
        row, above, steps = plane[y], plane[y - 1], np.float32(0)
        for x in range(len(row) - 1):
            steps += abs(row[x + 1] - row[x]) + abs(row[x] - above[x])
        total += float(steps)
    return total


@inner
def _plane_bits(plane: Array) -> float:
    height, width = plane.shape
    # The size of the last few errors in each direction: both ways, along the row, down the column.
    errors = np.zeros((3, width + 3), np.float32)
    across = np.zeros(width + 3, np.float32)
    down = np.zeros((4, width), np.float32)
    both, alone = np.empty(width, np.float32), np.empty(width, np.float32)
    total, row_savings, fresh_rows = 0.0, 0.0, 0
    column_savings = np.zeros(width, np.float32)
    for y in range(height):
        row, above = plane[y], plane[max(y - 1, 0)]
        now, last, older = errors[y % 3], errors[(y + 2) % 3], errors[(y + 1) % 3]
        step, up1, up2, up3 = down[y % 4], down[(y + 3) % 4], down[(y + 2) % 4], down[(y + 1) % 4]
        for x in range(width - 1):
            across[x + 4] = abs(row[x + 1] - row[x])
            guess = np.float32(0.75) * (row[x] + above[x + 1]) - np.float32(0.5) * above[x]
            now[x + 4] = abs(row[x + 1] - guess)
        for x in range(width):
            step[x] = abs(row[x] - above[x])
            alone[x] = _bits(across[x + 3], _recent(across[x + 2], across[x + 1], across[x]))
        now[1:4] = step[0]
        if y == 0:
            now[4:] = across[4:]
            older[:] = now
            total += alone.sum()
            continue
        for x in range(width):
            near = np.float32(0.29) * (now[x + 2] + last[x + 3]) + np.float32(0.14) * last[x + 2]
            both[x] = _bits(now[x + 3], near + np.float32(0.14) * (now[x + 1] + older[x + 3]))
        both[0] = _bits(step[0], _recent(up1[0], up2[0], up3[0]))
        for x in range(width):
            column_savings[x] += both[x] - _bits(step[x], _recent(up1[x], up2[x], up3[x]))
        saving = both.sum() - alone[1:].sum() - both[0] - np.log2(height)
        total += both.sum()
        row_savings += max(saving, 0.0)
        fresh_rows += saving > 0
    columns = np.maximum(column_savings - np.float32(np.log2(width)), np.float32(0))
    # Where a fresh row crosses a fresh column, only one of them can save.
    overlap = min(row_savings * (columns > 0).sum() / width, columns.sum() * fresh_rows / height)
    return total - row_savings - columns.sum() + overlap


@inner
def _recent(nearest: np.float32, second: np.float32, third: np.float32) -> np.float32:
    return np.float32(0.45) * nearest + np.float32(0.3) * second + np.float32(0.25) * third


@inner
def _bits(error: np.float32, typical: np.float32) -> np.float32:
    scale = np.float32(SHARPEST) + np.float32(ADAPTATION) * typical
    surprise = np.float32(1) + error * error / (np.float32(3) * scale * scale)
    return quick_log2(np.float32(1 / SHARPEST) * scale * surprise * surprise)
