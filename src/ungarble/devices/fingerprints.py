"""The evidence that an image bears a device's fixed pattern.

The device's resampling is undone first. Then each sample of the zone is predicted from the clean
samples before it, once with the device's own offset and once with each offset that the pattern
has nearby. The ratio of the two likelihoods has a mean of one for any image that was made
without knowledge of the pattern, whatever it shows and however poor the prediction is. So their
product exceeds 1 / a with a chance of at most a, and its logarithm is the score.
"""

import numpy as np

from ungarble._compiled import compiled, inner
from ungarble._core import Array
from ungarble._scipy import ndimage
from ungarble.devices.marks.geometry import operator_of
from ungarble.transforms import Pattern, Transform, steps_of
from ungarble.transforms.resampling import Linear
from ungarble.transforms.resampling.linear import invert, value_range

EDGE = 70  # grey levels across a 3x3 block
REACH = 3  # of the offsets that stand in for a sample's own
DOUBT = 0.03  # the share of samples that may say nothing, which bounds what one can cost


def output_shape(transform: Transform, pattern: Pattern) -> tuple[int, ...]:
    last = steps_of(transform)[-1]
    return (
        (*last.target, pattern.offsets.shape[2])
        if isinstance(last, Linear)
        else pattern.offsets.shape
    )


def pattern_scores(transform: Transform, pattern: Pattern, images: Array) -> Array:
    steps = steps_of(transform)
    later = tuple(step for step in steps[steps.index(pattern) :] if isinstance(step, Linear))
    offsets, known = pattern.offsets, np.zeros(pattern.offsets.shape, bool)
    known[pattern.zone] = ~pattern.unknown[pattern.zone]
    samples, noise = images.astype(np.float32), 0.3
    if later and known.any():
        around = ndimage.maximum_filter(known.any(axis=2), 7)
        samples, noise = invert(operator_of(later), images, later[-1].truncated, around), 0.7
    elif later:  # shrunk too far to be undone, so it is looked for as it comes out
        offsets = operator_of(later)(offsets[None])[0]
        known = np.abs(offsets) > 0.5
    if not known.any():
        return np.zeros(len(images))
    low, high = pattern.limits or value_range(images.dtype)
    unit = 1.0 if images.dtype == np.uint8 else min(high - low, 10 * np.ptp(offsets)) / 255
    planes = (
        np.moveaxis(each, -1, -3) / unit for each in (samples, np.where(known, offsets, 1e9 * unit))
    )
    scaled_samples, scaled_offsets = (np.ascontiguousarray(each, np.float32) for each in planes)
    settings = np.array([max(low / unit, -1e9), min(high / unit, 1e9), noise], np.float32)
    return _scores(scaled_samples, scaled_offsets, np.argwhere(scaled_offsets < 1e8), settings)


@compiled("f4[nchw], f4[chw], i8[p3], f4[3]")
def _scores(images: Array, offsets: Array, places: Array, settings: Array) -> Array:
    """`offsets` are huge where they are not known."""
    low, high, noise = settings[0], settings[1], settings[2]
    scores = np.zeros(len(images))
    for i in range(len(images)):
        image, clean = images[i], images[i].copy()
        for channel, y, x in places:
            sample, own = image[channel, y, x], offsets[channel, y, x]
            guess, spread = _predict(clean[channel], y, x)
            if channel:  # what surprised in one channel is expected in the next
                guess += clean[channel - 1, y, x] - _predict(clean[channel - 1], y, x)[0]
                spread /= np.float32(3)
            spread += np.float32(5) * noise
            around = image[channel, max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2]
            # Beside an edge, a sample is seldom plain background or full ink.
            plain = np.float32(1 if around.max() - around.min() < EDGE else 0.05)
            nearby, count = np.float32(0), 0
            for row in offsets[channel, max(y - REACH, 0) : y + REACH + 1]:
                for value in row[max(x - REACH, 0) : x + REACH + 1]:
                    if value < 1e8:
                        nearby += _likelihood(sample, value, guess, spread, plain, low, high, noise)
                        count += 1
            mine = _likelihood(sample, own, guess, spread, plain, low, high, noise)
            scores[i] += np.log(DOUBT + (1 - DOUBT) * mine * count / nearby)
            clipped = (sample < low + 1 and own < 0) or (sample > high - 1 and own > 0)
            clean[channel, y, x] = sample if clipped else min(max(sample - own, low), high)
    return scores


@inner
def _predict(plane: Array, y: int, x: int) -> tuple[np.float32, np.float32]:
    """A sample's likely value from those before it, and how far it may stray."""
    left, above = plane[y, max(x - 1, 0)], plane[max(y - 1, 0), x]
    corner = plane[max(y - 1, 0), max(x - 1, 0)]
    guess = min(max(left + above - corner, min(left, above)), max(left, above))
    return guess, np.float32(0.3) * (abs(left - corner) + abs(above - corner))


@inner
def _likelihood(
    sample: np.float32,
    offset: np.float32,
    guess: np.float32,
    spread: np.float32,
    plain: np.float32,
    low: np.float32,
    high: np.float32,
    noise: np.float32,
) -> np.float32:
    """A clean sample is like its neighbours, or is plain background, or is full ink."""
    smooth = _bell(sample - min(max(guess + offset, low), high), spread)
    above, below = sample - max(low + offset, low), min(high + offset, high) - sample
    # Where outputs were clipped, undoing the resampling leaves errors of several steps.
    wide = np.float32(4) * noise
    ends = _bell(above, noise) + np.float32(3) * _bell(above, wide) + _bell(below - noise, wide)
    # The soft edge of a stroke comes near to either end, but passes neither.
    soft = (
        _bell(min(above, below, np.float32(0)), wide)
        * wide
        / (max(min(above, below), np.float32(0)) + np.float32(10))
    )
    return np.float32(0.5) * smooth + plain * ends + np.float32(2) * soft + np.float32(0.005)


@inner
def _bell(error: np.float32, scale: np.float32) -> np.float32:
    width = np.float32(2) * scale * scale
    return width * width / (scale * (width + error * error) ** 2)
