"""Kernels for `pipelines/placing.py` and `resampling/linear.py`."""

import cython
import numpy as np
from cython import double
from cython.cimports.libc.math import floor
from cython.cimports.ungarble._arithmetic import Index, absolute, clip, f32, i32, i64, wrap

SWEEPS = cython.declare(cython.const[Index], 40)
# Towards the plain first guess, for detail that the operator all but erased.
PULL = cython.declare(cython.const[f32], 1e-3)
OVERSHOOT = cython.declare(cython.const[f32], 1.3)  # of each step, which speeds up the descent


def interpolate(
    image: cython.const[f32][:, :, ::1],
    places: cython.const[double][:, :, ::1],
    table: cython.const[f32][:, ::1],
    border: Index,
    fill: cython.const[f32][::1],
):
    """Interpolate an (h, w, c) image at (2, height, width) columns and rows.

    `table` has the weights of the taps at even steps from one pixel to the next, both included.
    Outside the image, a `border` of 0 gives `fill`, 1 repeats the edge, and 2 mirrors the image.
    """
    fineness, taps, channels = table.shape[0] - 1, table.shape[1], image.shape[2]
    result = np.empty((places.shape[1], places.shape[2], channels), np.float32)
    values: f32[:, :, ::1] = result
    weights: f32[:, ::1] = np.empty((2, taps), np.float32)
    indices: i64[:, ::1] = np.empty((2, taps), np.int64)
    with cython.nogil:
        for row in range(places.shape[1]):
            for column in range(places.shape[2]):
                for axis in range(2):
                    place = places[axis, row, column]
                    length = image.shape[0] if axis else image.shape[1]
                    whole = cython.cast(Index, floor(place))
                    fine = (place - whole) * fineness
                    at: Index = min(max(cython.cast(Index, fine), 0), fineness - 1)
                    for tap in range(taps):
                        low, high = table[at, tap], table[at + 1, tap]
                        weights[axis, tap] = low + (fine - at) * (high - low)
                        indices[axis, tap] = _fold(whole + tap - (taps - 1) // 2, length, border)
                for channel in range(channels):
                    total: f32 = 0
                    for down in range(taps):
                        y = indices[1, down]
                        for across in range(taps):
                            x = indices[0, across]
                            sample = fill[channel] if (x | y) < 0 else image[y, x, channel]
                            total += weights[1, down] * weights[0, across] * sample
                    values[row, column, channel] = total
    return result


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _fold(index: Index, length: Index, border: Index) -> Index:
    """Bring an index inside an axis as the border says, or return -1 for the fill."""
    if 0 <= index < length:
        return index
    if border == 0:
        return -1
    if border == 1:
        return min(max(index, 0), length - 1)
    return absolute(wrap(index + length - 1, max(2 * length - 2, 1)) - length + 1)


def relax_inputs(
    inputs: f32[:, ::1],
    outputs: f32[:, ::1],
    starts: cython.const[i32][::1],
    rows: cython.const[i32][::1],
    weights: cython.const[f32][::1],
    lower: cython.const[f32][:, ::1],
    upper: cython.const[f32][:, ::1],
    pixels: cython.const[i64][::1],
    low: f32,
    high: f32,
):
    """Move some `pixels` of the inputs in place, to bring `outputs` between `lower` and `upper`.

    This is coordinate descent, with a column for each image. The outputs are `matrix @ inputs`, and
    are kept up to date. `starts`, `rows` and `weights` are the matrix in CSC form.
    """
    count = inputs.shape[1]
    first: f32[:, ::1] = np.array(inputs)
    steps: f32[::1] = np.empty(count, np.float32)
    with cython.nogil:
        for _ in range(SWEEPS):
            for number in range(pixels.shape[0]):
                pixel = pixels[number]
                stiffness: f32 = PULL
                for k in range(count):
                    steps[k] = PULL * (first[pixel, k] - inputs[pixel, k])
                for entry in range(starts[pixel], starts[pixel + 1]):
                    row, weight = rows[entry], weights[entry]
                    stiffness += weight * weight
                    for k in range(count):
                        output = outputs[row, k]
                        steps[k] += weight * (clip(output, lower[row, k], upper[row, k]) - output)
                gain: f32 = OVERSHOOT / stiffness
                for k in range(count):
                    old = inputs[pixel, k]
                    new = clip(old + gain * steps[k], low, high)
                    inputs[pixel, k], steps[k] = new, new - old
                for entry in range(starts[pixel], starts[pixel + 1]):
                    row, weight = rows[entry], weights[entry]
                    for k in range(count):
                        outputs[row, k] += weight * steps[k]
