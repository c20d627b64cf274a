"""Kernels for `neighbours.py` and `prediction.py`. Signals are (pixels, images)."""

import cython
import numpy as np
from cython import double
from cython.cimports.libc.math import sqrtf
from cython.cimports.ungarble._arithmetic import (
    Index,
    dot,
    f32,
    i32,
    quick_log2,
    single,
    sum_floats,
    wrap,
)

# Differences this small, on the scale 0..255, say little.
NOISE = cython.declare(cython.const[f32], 2.0)


def multiply_differences(
    signals: cython.const[f32][:, ::1],
    pixels: cython.const[i32][::1],
    others: cython.const[i32][:, ::1],
):
    """Return the (pixels, k, k) mean products of each pixel's differences from its k `others`."""
    count, images = others.shape[1], signals.shape[1]
    result = np.empty((pixels.shape[0], count, count), np.float32)
    grams: f32[:, :, ::1] = result
    differences: f32[:, ::1] = np.empty((count, images), np.float32)
    scales: f32[::1] = np.empty(images, np.float32)
    with cython.nogil:
        for row in range(pixels.shape[0]):
            pixel = wrap(pixels[row], signals.shape[0])
            for i in range(images):
                scales[i] = 0
            for k in range(count):
                other: Index = others[row, k] if others[row, k] >= 0 else pixel
                for i in range(images):
                    difference: f32 = signals[other, i] - signals[pixel, i]
                    differences[k, i] = difference
                    scales[i] += difference * difference
            for i in range(images):
                scales[i] = single(1) / (sqrtf(scales[i] / count) + NOISE)
            for i in range(images if images >= 500 else 0):  # many images average their edges out
                scales[i] = sqrtf(scales[i])
            for k in range(count):
                for i in range(images):
                    differences[k, i] *= scales[i]
                for j in range(k + 1):
                    total = dot(
                        cython.address(differences[k, 0]), cython.address(differences[j, 0]), images
                    )
                    grams[row, k, j] = grams[row, j, k] = total / images
    return result


def fit_convex_weights(grams: cython.const[f32][:, :, ::1], ridge: double):
    """Fit least-squares weights that are not negative and sum to one, by coordinate descent."""
    count = grams.shape[1]
    result = np.zeros((grams.shape[0], count))
    weights: double[:, ::1] = result
    slopes: double[::1] = np.empty(count)  # 1 - gram @ weights
    with cython.nogil:
        for row in range(grams.shape[0]):
            penalty: double = 1e-6
            for k in range(count):
                penalty += ridge * grams[row, k, k] / count
                slopes[k] = 1
            for _ in range(40):
                for k in range(count):
                    old = weights[row, k]
                    new = max(0.0, old + (slopes[k] - penalty * old) / (grams[row, k, k] + penalty))
                    if new != old:
                        weights[row, k] = new
                        for j in range(count):
                            slopes[j] -= grams[row, k, j] * (new - old)
            total: double = 0
            for k in range(count):
                total += weights[row, k]
            for k in range(count):
                weights[row, k] /= total
    return result


def code_candidates(
    signals: cython.const[f32][:, ::1],
    pixels: cython.const[i32][::1],
    around: cython.const[i32][:, ::1],
    weights: cython.const[f32][:, ::1],
    cells: cython.const[i32][::1],
    candidates: cython.const[i32][:, ::1],
):
    """Count the bits of each of the (cells, m) candidates, under a Cauchy distribution.

    The first four arguments are the fields of a `Predictor`. A cell with no context costs nothing.
    """
    images, reach = signals.shape[1], around.shape[1]
    result = np.zeros((candidates.shape[0], candidates.shape[1]))
    costs: double[:, ::1] = result
    expected: f32[::1] = np.empty(images, np.float32)
    sharpness: f32[::1] = np.empty(images, np.float32)
    bits: f32[::1] = np.empty(images, np.float32)
    with cython.nogil:
        for row in range(cells.shape[0]):
            cell = cells[row]
            total: f32 = 0
            for k in range(reach):
                total += abs(weights[cell, k])
            if total == 0:
                continue
            for i in range(images):
                expected[i], sharpness[i] = 0, NOISE
            for k in range(reach):
                other = around[cell, k]
                weight: f32 = weights[cell, k]
                for i in range(images if other >= 0 else 0):
                    expected[i] += weight * signals[other, i]
            for k in range(reach):
                other = around[cell, k]
                weight = abs(weights[cell, k]) / total
                for i in range(images if other >= 0 else 0):
                    sharpness[i] += weight * abs(signals[other, i] - expected[i])
            for i in range(images):
                bits[i], sharpness[i] = quick_log2(sharpness[i]), single(1) / sharpness[i]
            spread = sum_floats(cython.address(bits[0]), images)
            own = wrap(pixels[cell], signals.shape[0])
            for column in range(candidates.shape[1]):
                # A candidate from within the context trades places with the cell's own pixel.
                traded: f32 = 0
                for k in range(reach if pixels[cell] >= 0 else 0):
                    if around[cell, k] == candidates[row, column]:
                        traded = weights[cell, k]
                pixel = wrap(candidates[row, column], signals.shape[0])
                for i in range(images):
                    change: f32 = traded * (signals[own, i] - signals[pixel, i])
                    error: f32 = (signals[pixel, i] - expected[i] - change) * sharpness[i]
                    bits[i] = quick_log2(single(1) + error * error)
                costs[row, column] = spread + sum_floats(cython.address(bits[0]), images)
    return result
