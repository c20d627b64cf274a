"""Kernels for `patterns.py` and `registration.py`."""

import cython
import numpy as np
from cython import double
from cython.cimports.libc.math import cos, floor, sin, sqrt
from cython.cimports.ungarble._arithmetic import Index, clip, f32, i32, i64, single, sum_floats

DEGREE = cython.declare(cython.const[double], 0.017453292519943295)  # in radians


def descend_offsets(
    offsets: f32[::1],
    before: cython.const[f32][:, ::1],
    outputs: f32[:, ::1],
    lower: cython.const[f32][:, ::1],
    upper: cython.const[f32][:, ::1],
    starts: cython.const[i32][::1],
    rows: cython.const[i32][::1],
    weights: cython.const[f32][::1],
    pixels: cython.const[i64][::1],
    sweeps: Index,
    low: f32,
    high: f32,
    tolerance: f32,
    whole: cython.bint,
):
    """Move the offsets of some `pixels` in place, to bring `outputs` between `lower` and `upper`.

    The outputs are `matrix @ clip(before + offsets, low, high)`, with a column for each pair, and
    are kept up to date. `starts`, `rows` and `weights` are the matrix in CSC form. With `whole`,
    each step is 1 and must lower the error. A sweep with no step of `tolerance` is the last.
    """
    pairs = before.shape[1]
    pull: f32[::1] = np.empty(pairs, np.float32)
    scratch: f32[::1] = np.empty(pairs, np.float32)
    change: f32[::1] = np.empty(pairs, np.float32)
    # Beyond these offsets, all samples of a pixel are clipped.
    samples = np.take(before, pixels, axis=0)
    floors: f32[::1] = low - samples.max(axis=1, initial=low)
    ceilings: f32[::1] = high - samples.min(axis=1, initial=high)
    with cython.nogil:
        for _ in range(sweeps):
            largest: f32 = 0
            for number in range(pixels.shape[0]):
                pixel = pixels[number]
                first, stop, offset = starts[pixel], starts[pixel + 1], offsets[pixel]
                stiffness: f32 = 1e-4
                for k in range(pairs):
                    pull[k] = 0
                for entry in range(first, stop):
                    row, weight = rows[entry], weights[entry]
                    stiffness += weight * weight
                    for k in range(pairs):
                        output = outputs[row, k]
                        pull[k] += weight * (clip(output, lower[row, k], upper[row, k]) - output)
                step: f32 = (
                    _choose_step(before, pixel, offset, low, high, pull, scratch) / stiffness
                )
                if whole and step != 0:
                    step = 1 if step > 0 else -1
                new = clip(offset + step, floors[number], ceilings[number])
                if new == offset:
                    continue
                for k in range(pairs):
                    sample = before[pixel, k]
                    change[k] = clip(sample + new, low, high) - clip(sample + offset, low, high)
                if whole:
                    gain: double = 0
                    for entry in range(first, stop):
                        row, weight = rows[entry], weights[entry]
                        for k in range(pairs):
                            output, least, most = outputs[row, k], lower[row, k], upper[row, k]
                            moved: f32 = output + weight * change[k]
                            scratch[k] = abs(clip(output, least, most) - output) - abs(
                                clip(moved, least, most) - moved
                            )
                        gain += sum_floats(cython.address(scratch[0]), pairs)
                    if gain <= 1e-3:
                        continue
                largest = max(largest, abs(new - offset))
                offsets[pixel] = new
                for entry in range(first, stop):
                    row, weight = rows[entry], weights[entry]
                    for k in range(pairs):
                        outputs[row, k] += weight * change[k]
            if largest < tolerance:
                break


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _choose_step(
    before: cython.const[f32][:, ::1],
    pixel: Index,
    offset: f32,
    low: f32,
    high: f32,
    pull: cython.const[f32][::1],
    free: f32[::1],
) -> f32:
    """Average the pull on the samples that can follow it, in the direction where it is stronger.

    Going up frees the samples at the bottom of the range, and going down those at its top.
    """
    pairs = before.shape[1]
    rising: i32 = 0
    for k in range(pairs):
        value: f32 = before[pixel, k] + offset
        inside: i32 = (low <= value) & (value < high)
        free[k] = pull[k] * inside
        rising += inside
    up = sum_floats(cython.address(free[0]), pairs)
    falling: i32 = 0
    for k in range(pairs):
        value = before[pixel, k] + offset
        inside = (low < value) & (value <= high)
        free[k] = pull[k] * inside
        falling += inside
    down = sum_floats(cython.address(free[0]), pairs)
    if up > 0 and up + down >= 0:
        return up / (rising + single(1e-3))
    return min(down, single(0)) / (falling + single(1e-3))


def sample_placement(
    source: cython.const[f32][:, :, ::1],
    placement: cython.const[double][::1],
    offsets: cython.const[double][:, ::1],
):
    """Sample (h, w, planes) bilinearly at the origins of (points, 2) `offsets`, with zero outside.

    `placement` is an angle in degrees, two scales and two shifts, as in `Placement`.
    """
    result = np.empty((offsets.shape[0], source.shape[2]))
    samples: double[:, ::1] = result
    with cython.nogil:
        _sample(source, placement, offsets, samples)
    return result


def correlate_placements(
    source: cython.const[f32][:, :, ::1],
    grid: cython.const[double][:, ::1],
    offsets: cython.const[double][:, ::1],
    values: cython.const[double][:, ::1],
):
    """Correlate (points, planes) `values` with the samples under each placement of a grid."""
    points, planes = offsets.shape[0], source.shape[2]
    result = np.empty(grid.shape[0])
    correlations: double[::1] = result
    samples: double[:, ::1] = np.empty((points, planes))
    with cython.nogil:
        for i in range(grid.shape[0]):
            _sample(source, grid[i], offsets, samples)
            shared: double = 0
            energy: double = 1e-12
            for point in range(points):
                product: double = 0  # short sums, which the processor can overlap
                square: double = 0
                for plane in range(planes):
                    product += samples[point, plane] * values[point, plane]
                    square += samples[point, plane] * samples[point, plane]
                shared += product
                energy += square
            correlations[i] = shared / sqrt(energy)
    return result / np.sqrt(np.square(values).sum() + 1e-12)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _sample(
    source: cython.const[f32][:, :, ::1],
    placement: cython.const[double][::1],
    offsets: cython.const[double][:, ::1],
    samples: double[:, ::1],
) -> cython.void:
    """Fill in the samples that `sample_placement` describes."""
    height, width, planes = source.shape[0], source.shape[1], source.shape[2]
    cosine, sine = cos(placement[0] * DEGREE), sin(placement[0] * DEGREE)
    for i in range(offsets.shape[0]):
        down, right = offsets[i, 0] / placement[1], offsets[i, 1] / placement[2]
        y = cosine * down + sine * right + placement[3] + (height - 1) / 2.0
        x = cosine * right - sine * down + placement[4] + (width - 1) / 2.0
        if not (-1 < y < height and -1 < x < width):
            for plane in range(planes):
                samples[i, plane] = 0
            continue
        top, left = cython.cast(Index, floor(y)), cython.cast(Index, floor(x))
        y0, y1, x0, x1 = (
            max(top, 0),
            min(top + 1, height - 1),
            max(left, 0),
            min(left + 1, width - 1),
        )
        # A row or column that lies outside gets no weight.
        above, below = top + 1 - y if y0 == top else 0.0, y - top if y1 > top else 0.0
        near, far = left + 1 - x if x0 == left else 0.0, x - left if x1 > left else 0.0
        for plane in range(planes):
            upper = near * source[y0, x0, plane] + far * source[y0, x1, plane]
            lower = near * source[y1, x0, plane] + far * source[y1, x1, plane]
            samples[i, plane] = above * upper + below * lower
