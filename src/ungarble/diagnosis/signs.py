"""Quick signs of damage, taken from every image. They say whom to examine first, and no more."""

import math
from enum import IntEnum

import numpy as np

from ungarble._compiled import compiled
from ungarble._core import Array
from ungarble.diagnosis.levels import levels

CACHED = 1 << 17  # samples whose levels fit in the cache of a processor


class Sign(IntEnum):
    """Higher is more suspicious."""

    NOISE = 0  # no pixel says anything about those near it: 1 - |Moran's I| at its best lag
    DISORDER = 1  # neighbours are unrelated along at least one axis
    DETOUR = 2  # a pixel resembles a farther one more than its neighbour
    SEAMS = 3  # lines along which the picture breaks off
    CLOSURE = 4  # a seam inside, while opposite borders fit each other
    CHANNELS = 5  # the channels show different detail
    JUMPS = 6  # steps across most of the range of values


def measure_signs(images: Array) -> Array:
    """(n, signs), for images of at least 4x4 pixels."""
    step = CACHED // math.prod(images.shape[1:]) + 1
    parts = np.split(images, range(step, len(images), step))
    return np.concatenate([_signs(levels(part)) for part in parts])


@compiled
def _signs(images: Array) -> Array:
    signs = np.zeros((len(images), 7), np.float32)
    for sign, planes in zip(signs, images):  # noqa: B905 (the compiler knows no `strict`)
        grey, variance = _grey(planes)
        spread = 2 * variance + 1e-9
        right, right2 = _unlikeness(grey, 0, 1) / spread, _unlikeness(grey, 0, 2) / spread
        down, down2 = _unlikeness(grey, 1, 0) / spread, _unlikeness(grey, 2, 0) / spread
        aslant = min(_unlikeness(grey, 1, 1), _unlikeness(grey, 1, -1)) / spread
        sign[0] = 1 - max(abs(1 - right), abs(1 - down), abs(1 - right2), abs(1 - down2))
        sign[1] = max(right, down)
        sign[2] = max(right / (right2 + 1e-6), down / (min(down2, aslant) + 1e-6))
        for fit in (_row_fits(grey), _column_fits(grey)):
            seams, closure = _breaks(fit)
            sign[3] += seams
            sign[4] = max(sign[4], closure)
        sign[5] = _disagreement(planes[0], planes[min(1, len(planes) - 1)])
        sign[6] = _jumps(planes)
    return signs


@compiled
def _grey(planes: Array) -> tuple[Array, float]:
    """The sum of the planes, and its variance."""
    grey = np.zeros(planes[0].size, np.float32)
    for plane in planes:
        samples = plane.ravel()
        for i in range(len(grey)):
            grey[i] += samples[i]
    total = squares = 0.0
    for i in range(len(grey)):
        total += float(grey[i])
        squares += float(grey[i]) * float(grey[i])
    variance = max(squares / len(grey) - (total / len(grey)) ** 2, 0.0)
    return grey.reshape(planes.shape[1:]), variance


@compiled
def _unlikeness(plane: Array, down: int, right: int) -> float:
    """The mean squared difference between pixels that lie so far apart."""
    height, width = plane.shape
    total = 0.0
    for y in range(height - down):
        here, there = plane[y, max(-right, 0) :], plane[y + down, max(right, 0) :]
        row = np.float32(0)
        for x in range(width - abs(right)):
            row += (here[x] - there[x]) ** 2
        total += float(row)
    return total / ((height - down) * (width - abs(right)))


@compiled
def _row_fits(grey: Array) -> Array:
    """How well the detail of each row matches that of the one before, the first the last's."""
    fit = np.empty(len(grey), np.float32)
    for y in range(len(grey)):
        here, last = grey[y], grey[y - 1]
        shared, energy = np.float32(0), np.float32(1e-3)
        for x in range(len(here) - 2):
            mine, theirs = here[x + 2] - here[x], last[x + 2] - last[x]
            shared += mine * theirs
            energy += mine * mine + theirs * theirs
        fit[y] = 2 * shared / energy
    return fit


@compiled
def _column_fits(grey: Array) -> Array:
    """The same for columns, without the cost of turning the image."""
    width = grey.shape[1]
    shared, energy = np.zeros(width, np.float32), np.zeros(width, np.float32)
    detail = np.empty(width + 1, np.float32)  # starts with a copy of its end
    for y in range(len(grey) - 2):
        above, below = grey[y], grey[y + 2]
        for x in range(width):
            detail[x + 1] = below[x] - above[x]
        detail[0] = detail[width]
        for x in range(width):
            shared[x] += detail[x] * detail[x + 1]
            energy[x] += detail[x] * detail[x] + detail[x + 1] * detail[x + 1]
    for x in range(width):
        shared[x] = 2 * shared[x] / (energy[x] + np.float32(1e-3))
    return shared


@compiled
def _breaks(fit: Array) -> tuple[float, float]:
    """The signs of seams and of closure. A line breaks off where it fits worse than the pairs
    beside it do. A flat line resembles nothing, so a frame is no seam."""
    squares = worst = 0.0
    for y in range(1, len(fit)):
        drop = max(min(fit[y - 1], fit[(y + 1) % len(fit)]) - fit[y], 0)
        squares, worst = squares + drop * drop, max(worst, drop)
    return squares, worst * max(fit[0], 0)


@compiled
def _disagreement(first: Array, second: Array) -> float:
    apart, together = np.float32(0), np.float32(1e-3)
    one, other = first.ravel(), second.ravel()
    for i in range(len(one) - 1):
        mine, theirs = one[i + 1] - one[i], other[i + 1] - other[i]
        apart += abs(mine - theirs)
        together += abs(mine) + abs(theirs)
    return float(apart / together)


@compiled
def _jumps(planes: Array) -> float:
    samples = planes.ravel()
    top = count = np.int32(0)
    for i in range(len(samples)):
        top = max(top, np.int32(samples[i]))
    leap, following = np.float32(0.85) * np.float32(top), samples[1:]
    for i in range(len(following)):
        count = np.int32(count + (abs(following[i] - samples[i]) > leap))
    return float(count / len(samples))
