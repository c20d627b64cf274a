"""Measures of a whole image, for what a small crop cannot show: seams, shears and repeats.

They are inputs of the detector. A change to them needs a new training.
"""

import numpy as np

from ungarble._compiled import compiled, inner
from ungarble._core import Array

LINE = 160  # samples that are taken along each row or column
LAGS = (1, 2, 3, 4, 8)
WINDOW = 5  # boundaries between lines that are described round each seam

# The layout of the measures of one axis.
_WINDOWS = 4 * WINDOW * 3
_SEAM, _PROFILE, _LAGS, _REPEATS, AXIS = (_WINDOWS + k for k in (0, 2, 11, 16, 20))
_SHEARS, _VALUES, MEASURES = 2 * AXIS, 2 * AXIS + 10, 2 * AXIS + 19


@compiled("u1[nhwc]")
def measure(images: Array) -> tuple[Array, Array]:
    """For uint8 images: (n, MEASURES), and the row and column of each one's strongest seam."""
    measures = np.zeros((len(images), MEASURES), np.float32)
    seams = np.zeros((len(images), 2), np.int64)
    for i in range(len(images)):
        image = images[i]
        scale = _values(image, measures[i, _VALUES:])
        for axis in range(2):
            seams[i, axis] = _axis(_lines(image, axis, scale), measures[i, axis * AXIS :])
        _shears(image, scale, measures[i, _SHEARS:])
    return measures, seams


def _both_axes(measures: Array, start: int, stop: int) -> Array:
    return np.stack([measures[:, at + start : at + stop] for at in (0, AXIS)], axis=1)


def repetition(measures: Array) -> Array:
    """The correlation of an image's detail with that a half, a third or a quarter further on."""
    return _both_axes(measures, _REPEATS, AXIS - 1).max(axis=(1, 2))


def roughness(measures: Array) -> Array:
    """The step between neighbours as a share of that between strangers, on the rougher axis."""
    return _both_axes(measures, _LAGS, _LAGS + 1).max(axis=(1, 2))


def disorder(measures: Array) -> Array:
    """The same on the smoother axis, for neighbours or next neighbours: about 1 for noise."""
    return _both_axes(measures, _LAGS, _LAGS + 2).min(axis=(1, 2))


def weave(measures: Array) -> Array:
    """By how much a farther pixel is more alike than a nearer one, as under a dither or mosaic."""
    return -np.diff(_both_axes(measures, _LAGS, _LAGS + 4)).min(axis=(1, 2))


def flatness(measures: Array) -> Array:
    """The share of samples that equal their neighbour."""
    return measures[:, _VALUES + 5]


@inner
def _lines(image: Array, axis: int, scale: float) -> Array:
    """Every row (axis 0) or column of the sum of the channels, thinned to LINE samples."""
    height, width, channels = image.shape
    count, length = (height, width) if axis == 0 else (width, height)
    taken, flat = min(length, LINE), image.ravel()
    between, along = (width * channels, channels) if axis == 0 else (channels, width * channels)
    places = np.arange(taken) * length // taken * along
    lines = np.empty((count, taken), np.float32)
    for y in range(count):
        for x in range(taken):
            total = 0
            for channel in range(channels):
                total += flat[np.uint64(y * between + places[x] + channel)]
            lines[y, x] = total * np.float32(scale / channels)
    return lines


@inner
def _step(one: Array, other: Array) -> float:
    total = np.float32(0)
    for x in range(len(one)):
        total += np.sqrt(abs(one[x] - other[x]))
    return float(total) / len(one)


@inner
def _likeness(one: Array, other: Array) -> float:
    shared, energy = np.float32(0), np.float32(0.1) * np.float32(len(one))
    for x in range(len(one)):
        shared += one[x] * other[x]
        energy += one[x] * one[x] + other[x] * other[x]
    return float(2 * shared / energy)


@inner
def _axis(lines: Array, out: Array) -> int:
    """Describe the boundaries between lines, the one from the last to the first among them."""
    count, length = lines.shape
    detail, steps = np.empty((count, length - 2), np.float32), np.empty_like(lines)
    for y in range(count):
        line, last, changes, step = lines[y], lines[y - 1], detail[y], steps[y]
        for x in range(length - 2):
            change = line[x + 2] - line[x]
            changes[x] = np.copysign(np.sqrt(abs(change)), change)
        for x in range(length):
            step[x] = np.sqrt(abs(line[x] - last[x]))
    profiles = np.empty((3, count), np.float32)  # step, likeness of detail, share that stands out
    for y in range(count):
        step, before, after = steps[y], steps[y - 1], steps[(y + 1) % count]
        total = peaks = np.float32(0)
        for x in range(length):
            total += step[x]
            peaks += np.float32(step[x] > max(before[x], after[x]) + np.float32(0.5))
        profiles[0, y] = np.log(total / length + 0.3)
        profiles[1, y] = _likeness(detail[y], detail[y - 1])
        profiles[2, y] = peaks / length
    contrast = np.empty(count, np.float32)
    for y in range(count):
        after = (y + 1) % count
        rise = profiles[0, y] - (profiles[0, y - 1] + profiles[0, after]) / 2
        drop = (profiles[1, y - 1] + profiles[1, after]) / 2 - profiles[1, y]
        contrast[y] = rise / 2 + drop + profiles[2, y]
    first = second = 1
    for y in range(1, count):
        first = y if contrast[y] > contrast[first] else first
    for y in range(1, count):
        if abs(y - first) > 1 and (contrast[y] > contrast[second] or abs(second - first) < 2):
            second = y
    for k, seam in enumerate((0, first, second, count // 2)):
        for term, offset in np.ndindex(3, WINDOW):
            place = (seam + offset - WINDOW // 2) % count
            out[(k * 3 + term) * WINDOW + offset] = profiles[term, place]
    inside = min(first, count - first)
    out[_SEAM], out[_SEAM + 1] = inside / count, np.log(inside) / 4
    for term in range(3):
        out[_PROFILE + 2 * term] = profiles[term, 1:].mean()
        out[_PROFILE + 2 * term + 1] = profiles[term, 1:].std()
    out[_PROFILE + 6] = contrast[1:].std()
    out[_PROFILE + 7] = contrast[2::2].mean() - contrast[1::2].mean()
    for bands in range(3, min(count // 4, 16) + 1):
        grid = contrast[count // bands : count // bands * bands : count // bands].mean()
        out[_PROFILE + 8] = max(out[_PROFILE + 8], grid)
    some, far = range(0, count, count // 24 * 2 + 1), 0.05
    for y in some:
        far += _step(lines[y], lines[(y + count * 2 // 5) % count])
    for y in some:
        for k, lag in enumerate(LAGS):
            other = y + lag if y + lag < count else max(y - lag, 0)
            out[_LAGS + k] += _step(lines[y], lines[other]) / far
        for k in range(3):
            other = (y + (count + 1) // (k + 2)) % count
            out[_REPEATS + k] += _likeness(detail[y], detail[other]) / len(some)
        out[_REPEATS + 3] += _likeness(detail[y], detail[count - 1 - y]) / len(some)
    out[_LAGS:_REPEATS] = np.minimum(out[_LAGS:_REPEATS], np.float32(2))
    return first


@inner
def _shears(image: Array, scale: float, out: Array) -> None:
    """How each row fits the next one at small shifts, and whether its end runs on into that."""
    height, width, channels = image.shape
    flat, row = image.ravel(), width * channels
    span = min(row - 6 * channels, 3 * LINE)
    for y in range(0, height - 1, height // 16 * 2 + 1):
        start = y * row + (row - span) // 2
        for shift in range(7 if span > 0 else 0):
            here, below = flat[start:], flat[start + row + (shift - 3) * channels :]
            total = np.float32(0)
            for x in range(span):
                total += np.sqrt(abs(np.float32(here[x]) - np.float32(below[x])))
            out[shift] += total
    out[:7] = np.log((out[:7] + 1) / (out[3] + 1))
    for y, channel in np.ndindex(height - 2, channels):
        end = np.float32(image[y + 1, -1, channel])
        for k in range(3):
            out[7 + k] += np.sqrt(abs(end - image[y + k, 0, channel]) * scale) / (height * channels)
    out[7:10] = np.log(out[7:10] + 0.3)


@inner
def _values(image: Array, out: Array) -> float:
    """Describe the histogram, and the jumps across it. Returns the gain that would fill a byte."""
    height, width, channels = image.shape
    counts = np.zeros(256, np.int32)
    rows = range(0, height, height * width // 16384 + 1)
    for y in rows:
        for sample in image[y].ravel():
            counts[sample] += 1
    used = np.flatnonzero(counts)
    low, high, total = np.int32(used[0]), np.int32(used[-1]), counts.sum()
    leap = np.int32(0.75 * (high - low))
    equal = jumps = clear = np.int32(0)
    for y in rows:
        here, there = image[y].ravel(), image[y].ravel()[channels:]
        for x in range(len(there)):
            top, bottom = np.int32(max(here[x], there[x])), np.int32(min(here[x], there[x]))
            equal = np.int32(equal + (top == bottom))
            jumps = np.int32(jumps + (top - bottom > leap))
            clear = np.int32(clear + ((top - bottom > leap) & (top < high) & (bottom > low)))
    mean = (counts * np.arange(256)).sum() / total
    variance = skew = tails = 0.0
    for value in used:
        apart, share = value - mean, counts[value] / total
        variance += share * apart**2
        skew += share * apart**3
        tails += share * apart**4
    span, variance = max(int(high - low), 1), variance + 1e-3
    out[0], out[1] = np.log(span) / 3, np.log(len(used)) / 3
    out[2] = np.sqrt((counts[low] + counts[high]) / total)
    out[3], out[4] = np.log(jumps / total + 1e-4) / 4, np.log(clear / total + 1e-4) / 4
    out[5], out[6] = equal / total, 3 * np.sqrt(variance) / span
    out[7], out[8] = np.arcsinh(skew / variance**1.5), np.log(tails / variance**2 + 0.1)
    return 255 / max(span, 16)
