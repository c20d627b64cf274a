"""Kernels for `fingerprints.py`, which explains the score."""

import cython
import numpy as np
from cython import double
from cython.cimports.libc.math import log
from cython.cimports.ungarble._arithmetic import Index, clip, f32, i64, single, sum_floats

EDGE = cython.declare(cython.const[f32], 70)  # grey levels across a 3x3 block
REACH = cython.declare(cython.const[Index], 3)  # of the offsets that stand in for a sample's own
# The share of samples that may say nothing, which bounds what one can cost.
DOUBT = cython.declare(cython.const[double], 0.03)

# What is expected of one clean sample, and the range and the noise of all samples.
Model = cython.struct(guess=f32, spread=f32, plain=f32, low=f32, high=f32, noise=f32)


def score_pattern(
    images: cython.const[f32][:, :, :, ::1],
    offsets: cython.const[f32][:, :, ::1],
    places: cython.const[i64][:, ::1],
    low: f32,
    high: f32,
    noise: f32,
):
    """Sum the log likelihood ratios of a pattern in each (c, h, w) image.

    `places` lists the (channel, y, x) of the known `offsets`, in order. The others exceed 1e8.
    """
    height, width = offsets.shape[1], offsets.shape[2]
    result = np.zeros(images.shape[0])
    scores: double[::1] = result
    clean: f32[:, :, ::1] = np.empty((offsets.shape[0], height, width), np.float32)
    nearby: f32[::1] = np.empty((2 * REACH + 1) * (2 * REACH + 1), np.float32)
    model: Model = Model(0, 0, 0, low, high, noise)
    with cython.nogil:
        for i in range(images.shape[0]):
            image = images[i]
            for channel in range(offsets.shape[0]):
                for y in range(height):
                    for x in range(width):
                        clean[channel, y, x] = image[channel, y, x]
            for place in range(places.shape[0]):
                channel, y, x = places[place, 0], places[place, 1], places[place, 2]
                sample, own = image[channel, y, x], offsets[channel, y, x]
                model.guess, model.spread = _predict(clean, channel, y, x)
                if channel:  # what surprised in one channel is expected in the next
                    model.guess += clean[channel - 1, y, x] - _predict(clean, channel - 1, y, x)[0]
                    model.spread /= 3
                model.spread += 5 * noise
                # Beside an edge, a sample is seldom plain background or full ink.
                model.plain = 1.0 if _measure_range(image, channel, y, x) < EDGE else 0.05
                count: Index = 0
                for row in range(max(y - REACH, 0), min(y + REACH + 1, height)):
                    for column in range(max(x - REACH, 0), min(x + REACH + 1, width)):
                        if offsets[channel, row, column] < 1e8:
                            nearby[count] = offsets[channel, row, column]
                            count += 1
                for k in range(count):
                    nearby[k] = _compute_likelihood(sample, nearby[k], model)
                mean = sum_floats(cython.address(nearby[0]), count) / count
                ratio = _compute_likelihood(sample, own, model) / mean
                scores[i] += log(DOUBT + (1 - DOUBT) * ratio)
                clipped: cython.bint = (sample < low + 1 and own < 0) or (
                    sample > high - 1 and own > 0
                )
                clean[channel, y, x] = sample if clipped else clip(sample - own, low, high)
    return result


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _predict(
    image: cython.const[f32][:, :, ::1], channel: Index, y: Index, x: Index
) -> tuple[f32, f32]:
    """Predict a sample from those before it, and estimate the size of the error."""
    left, above = image[channel, y, max(x - 1, 0)], image[channel, max(y - 1, 0), x]
    corner = image[channel, max(y - 1, 0), max(x - 1, 0)]
    guess = clip(left + above - corner, min(left, above), max(left, above))
    return guess, single(0.3) * (abs(left - corner) + abs(above - corner))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _measure_range(image: cython.const[f32][:, :, ::1], channel: Index, y: Index, x: Index) -> f32:
    """Return the range of the values in the 3x3 block round a sample."""
    least: f32 = image[channel, y, x]
    most: f32 = least
    for row in range(max(y - 1, 0), min(y + 2, image.shape[1])):
        for column in range(max(x - 1, 0), min(x + 2, image.shape[2])):
            least = min(least, image[channel, row, column])
            most = max(most, image[channel, row, column])
    return most - least


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_likelihood(sample: f32, offset: f32, model: Model) -> f32:
    """Weigh an offset, given that a clean sample is like its neighbours, background or ink."""
    smooth = _evaluate_bell(
        sample - clip(model.guess + offset, model.low, model.high), model.spread
    )
    above: f32 = sample - max(model.low + offset, model.low)
    below: f32 = min(model.high + offset, model.high) - sample
    # Where outputs were clipped, undoing the resampling leaves errors of several steps.
    wide: f32 = single(4) * model.noise
    background: f32 = _evaluate_bell(above, model.noise) + single(3) * _evaluate_bell(above, wide)
    ends: f32 = background + _evaluate_bell(below - model.noise, wide)
    # The soft edge of a stroke comes near to either end, but passes neither.
    margin: f32 = min(above, below)
    soft: f32 = (
        _evaluate_bell(min(margin, single(0)), wide) * wide / (max(margin, single(0)) + single(10))
    )
    return single(0.5) * smooth + model.plain * ends + single(2) * soft + single(0.005)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _evaluate_bell(error: f32, scale: f32) -> f32:
    """Evaluate a heavy-tailed density, up to a constant factor."""
    width: f32 = single(2) * scale * scale
    total: f32 = width + error * error
    return width * width / (scale * total * total)
