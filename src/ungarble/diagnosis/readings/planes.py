"""Read an array of three axes as grey images, as the planes of one picture, or as a cube."""

import itertools
import math
from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble.datasets import Form, Stored
from ungarble.datasets.form import MOST_BANDS
from ungarble.datasets.stacks import examinable
from ungarble.diagnosis.evidence.code_length import joint_cost
from ungarble.diagnosis.evidence.levels import filled
from ungarble.diagnosis.evidence.seams import channel_agreement
from ungarble.diagnosis.readings.samples import (
    INTERLEAVED,
    LONGEST,
    MOST_SAMPLES,
    is_large_enough,
    measure_step,
    prepare_samples,
)
from ungarble.diagnosis.thresholds import CHANNELS_AGREE, SHORTER_READING

PLANES = (3, 4)  # so many grey images may be one picture, even if they are sound
# The code of true channels over that from a start which is one channel late, by the channels' axis.
# In training, interleaved pixels gave up to 0.986 and grey images 1. Lines need a wider margin,
# since a late start also mixes the ends of separate grey images.
IN_STEP = {1: 0.95, 2: 0.99}
REORDERED = 0.98  # of the stored order's code, for another to leave the reading open; set by hand


def is_cube(array: Stored) -> bool:
    """Test whether the last axis holds bands: it is the shortest, and its planes share detail."""
    *sides, bands = array.shape
    if bands > min(MOST_BANDS, min(sides) - 1) or math.prod(array.shape) > MOST_SAMPLES:
        return False
    top, left = (max(side - 128, 0) // 2 for side in sides)
    middle = array[top : top + 128, left : left + 128]
    planes = filled(examinable(middle[None, ..., np.array([2, 3, 4]) * bands // 6]))
    return all(
        channel_agreement(x)[0] > 2 * CHANNELS_AGREE for x in (planes, planes.swapaxes(1, 2))
    )


def choose_stack_or_planes(array: Stored) -> Form:
    """Read (n, height, width) as grey images, unless they code shorter as one colour picture.

    A picture that was reshaped to planes instead of transposed is long under both readings. So
    each reading is also coded with its axes in the other orders, and the scan finds the repair.
    """
    stack, colour = Form.of(array.shape, "nhw"), Form.of(array.shape, "chw")
    count, height, width = array.shape
    if (
        count not in PLANES
        or not is_large_enough(stack)
        or math.prod(array.shape) > MOST_SAMPLES
        or max(height, width) > LONGEST * min(height, width)
    ):
        return stack
    planes = prepare_samples(array[:])
    sides = {(height, width), (width, height)}
    grey_bits = min(joint_cost(planes.reshape(count, *each, 1)) for each in sides)
    picture = np.moveaxis(planes, 0, -1)[None]
    planar_bits = joint_cost(picture)
    if planar_bits < SHORTER_READING * grey_bits and not _are_four_frames(picture):
        return colour
    if _are_enlarged(planes):
        return stack
    layouts = _list_layouts(planes.shape)
    options = [(planes.ravel(), shape, axis) for shape, axis in layouts]
    # Planar data may also have been taken for pixels first, and then rightly made into planes.
    options += [(picture.ravel(), shape, axis) for shape, axis in layouts if axis == 0]
    reordered_bits = min(_weigh_layout(*option) for option in options)
    if reordered_bits < SHORTER_READING * grey_bits:
        return colour
    if SHORTER_READING * reordered_bits >= grey_bits:
        return stack
    if reordered_bits < REORDERED * planar_bits:
        return replace(stack, rival="--axes chw")
    # A fault such as a wrong stride hides what the planes save each other, but not their likeness.
    return colour if channel_agreement(picture)[0] > 2 * CHANNELS_AGREE else stack


def _list_layouts(shape: tuple[int, ...]) -> set[tuple[tuple[int, ...], int]]:
    """List the shape and the channel axis under each order of (channels, height, width)."""
    orders = itertools.permutations(range(3))
    return {(tuple(shape[axis] for axis in order), order.index(0)) for order in orders}


def _weigh_layout(stream: Array, shape: tuple[int, ...], axis: int) -> float:
    """Return the bits of the picture that a layout gives, or infinity if its channels are false.

    Neighbours in a smooth grey image pass for channels too, so true ones must show a sign. Either
    a sample is nearer to the next pixel's than to the next channel's, or the channels share their
    detail and code worse if each pixel takes its last from the next.
    """
    picture = np.moveaxis(stream.reshape(shape), axis, -1)[None]
    if _are_four_frames(picture):
        return math.inf
    step = math.prod(shape[axis + 1 :])  # from one channel to the next
    to_channel, to_pixel = (measure_step(stream, lag) for lag in (step, step * shape[axis]))
    agree = channel_agreement(picture)[0] > CHANNELS_AGREE
    # Four unrelated planes are likelier a batch, which the search of axes can put in order.
    if axis > 0 and to_pixel < INTERLEAVED * to_channel and (agree or shape[axis] == 3):
        return joint_cost(picture)
    if not agree:
        return math.inf
    bits = joint_cost(picture)
    if axis == 0:
        return bits
    late = np.roll(stream, -step).reshape(shape)
    late_bits = joint_cost(np.moveaxis(late, axis, -1)[None])
    return bits if bits < IN_STEP[axis] * late_bits else math.inf


def _are_enlarged(planes: Array) -> bool:
    """Test whether most rows and most columns are repeats, which would pass for equal channels."""
    rows = (planes[:, 1:] == planes[:, :-1]).all(axis=(0, 2))
    columns = (planes[:, :, 1:] == planes[:, :, :-1]).all(axis=(0, 1))
    return bool(min(rows.mean(), columns.mean()) >= 0.5)


def _are_four_frames(picture: Array) -> bool:
    """Test whether there are four channels that all share their detail, as alpha would not."""
    threes = (picture[..., :3], picture[..., 1:])
    return picture.shape[3] == 4 and all(channel_agreement(x)[0] > CHANNELS_AGREE for x in threes)
