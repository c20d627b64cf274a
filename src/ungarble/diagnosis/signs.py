"""Quick signs of damage, taken from every image. They say whom to examine first, and no more."""

from enum import IntEnum

import numpy as np

from ungarble._compiled import compiled
from ungarble._core import Array
from ungarble.diagnosis.levels import levels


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
    return _signs(levels(images))


@compiled
def _signs(images: Array) -> Array:
    signs = np.zeros((len(images), 7), np.float32)
    for sign, planes in zip(signs, images):  # noqa: B905 (the compiler knows no `strict`)
        grey = planes[0].copy()
        for plane in planes[1:]:
            grey += plane
        grey -= grey.mean()
        spread = 2 * (grey * grey).mean() + 1e-9
        right, right2 = _unlikeness(grey, 0, 1) / spread, _unlikeness(grey, 0, 2) / spread
        down, down2 = _unlikeness(grey, 1, 0) / spread, _unlikeness(grey, 2, 0) / spread
        aslant = min(_unlikeness(grey, 1, 1), _unlikeness(grey, 1, -1)) / spread
        sign[0] = 1 - max(abs(1 - right), abs(1 - down), abs(1 - right2), abs(1 - down2))
        sign[1] = max(right, down)
        sign[2] = max(right / (right2 + 1e-6), down / (min(down2, aslant) + 1e-6))
        for lines in (grey, np.ascontiguousarray(grey.T)):
            breaks, closure = line_breaks(lines)
            sign[3] += (breaks**2).sum()
            sign[4] = max(sign[4], breaks.max() * closure)
        sign[5] = _disagreement(planes[0], planes[min(1, len(planes) - 1)])
        sign[6] = _jumps(planes)
    return signs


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
def line_breaks(lines: Array) -> tuple[Array, float]:
    """How much less each line resembles the last than the pairs beside do, and how well the
    last line of all leads on to the first. A flat line resembles nothing, so a frame is no seam."""
    count = len(lines)
    fit = np.empty(count, np.float32)
    for y in range(count):
        here, last = lines[y], lines[y - 1]
        shared, energy = np.float32(0), np.float32(1e-3)
        for x in range(len(here) - 2):
            mine, theirs = here[x + 2] - here[x], last[x + 2] - last[x]
            shared += mine * theirs
            energy += mine * mine + theirs * theirs
        fit[y] = 2 * shared / energy
    breaks = np.zeros(count, np.float32)
    for y in range(1, count):
        breaks[y] = max(min(fit[y - 1], fit[(y + 1) % count]) - fit[y], 0)
    return breaks, max(fit[0], 0)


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
    top = np.float32(0)
    for sample in samples:
        top = max(top, sample)
    count = 0
    for i in range(len(samples) - 1):
        count += abs(samples[i + 1] - samples[i]) > np.float32(0.85) * top
    return count / len(samples)
