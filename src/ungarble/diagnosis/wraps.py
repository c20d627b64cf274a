"""The marks that faults of value leave: a picture that runs across the ends of its range."""

import numpy as np

from ungarble._compiled import compiled
from ungarble._core import Array
from ungarble.transforms import Doubled, FloatBytes, Overflow, SignBit, SignedView, Transform

ENOUGH = 1_000_000  # samples
NEAR_CUT = 24  # of 256 values


def shows_value_fault(fault: Transform, images: Array, lenient: bool) -> Array:
    """Which images bear the marks of a fault that changes values."""
    if isinstance(fault, FloatBytes):
        floats = fault.floats(images)
        with np.errstate(invalid="ignore"):
            sane = (floats == 0) | ((floats > fault.white / 1e4) & (floats <= fault.white * 1.5))
            bright = (floats > fault.white / 128).any(axis=1)
        return (sane.mean(axis=1) > 0.98) & bright
    if not isinstance(fault, SignBit | SignedView | Overflow | Doubled):
        return np.ones(len(images), bool)
    if images.dtype.kind == "f" or images.itemsize > 2:
        return np.zeros(len(images), bool)
    turn = 256**images.itemsize
    # Of a large image, some bands of rows will do.
    if (spacing := images[0].size // ENOUGH + 1) > 1:
        images = images[:, np.arange(images.shape[1]) // 16 % spacing == 0]
    values = np.subtract(images, np.iinfo(images.dtype).min, dtype=np.int32, order="C")
    doubled = np.array(
        [bool(fault.loss) and turn == 256 and _only_doubled_values(image) for image in values]
    )
    marked = doubled if isinstance(fault, Doubled) else ~doubled
    marked &= _largest_steps(values) >= turn - NEAR_CUT * turn // 256  # or nothing crosses the cut
    for i in np.flatnonzero(marked):
        marked[i] = _wraps_round(values[i], turn, lenient)
        marked[i] = marked[i] and (not fault.loss or _smooth_on_a_circle(values[i], turn))
    return marked


def _only_doubled_values(values: Array) -> bool:
    """Doubling can give only some bytes. Which ones depends on how its floats were rounded."""
    used = np.bincount(values.ravel(), minlength=256) > 0
    true: list[Array] = [np.arange(256, dtype=kind) for kind in (np.float32, np.float64)]
    scaled = [v / 127.5 - 1 for v in true] + [(v / 255 - 0.5) / 0.5 for v in true]
    tables = [
        rounding(v * 255).astype(int) % 256 for v in scaled for rounding in (np.trunc, np.rint)
    ]
    return any(used[np.unique(table)].sum() == used.sum() for table in tables)


def _smooth_on_a_circle(values: Array, turn: int) -> bool:
    """Unwrapping makes a rolling landscape of any noise, so noise must be turned away first."""
    points = np.exp(2j * np.pi / turn * values[:: len(values) // 64 + 1])
    chance = abs(points.mean()) ** 2
    return bool((points[:, 1:] * points[:, :-1].conj()).real.mean() > chance + 0.3 * (1 - chance))


@compiled
def _largest_steps(images: Array) -> Array:
    """In each image, from a sample to the one a pixel on or a row down."""
    largest = np.zeros(len(images), np.int32)
    for i, image in enumerate(images):
        most = np.int32(0)
        for lag in (image.shape[2], image.shape[1] * image.shape[2]):
            here, there = image.ravel(), image.ravel()[lag:]
            for k in range(len(there)):
                most = max(most, np.int32(abs(here[k] - there[k])))
        largest[i] = most
    return largest


@compiled
def _wraps_round(image: Array, turn: int, lenient: bool) -> bool:
    """Whether the picture runs across the cut from the top value to zero as if there were none.

    Ink on paper also steps from end to end. But it piles up at the very ends where it was clipped,
    and where it was not, its steps across the cut are larger than the steps beside the cut.
    """
    near = NEAR_CUT * turn // 256
    centred = ((image + near) & (turn - 1)) - near
    height, width, channels = image.shape
    kinds = {0}  # of crossings that touch neither end
    at_ends = nearby = crossings = crossing_size = others = other_size = 0
    for y, x, channel in np.ndindex(height, width, channels):
        value = centred[y, x, channel]
        if value >= near:
            continue
        nearby += 1
        at_ends += -1 <= value <= 0
        for other in (centred[y, max(x - 1, 0), channel], centred[max(y - 1, 0), x, channel]):
            low, high = min(value, other), max(value, other)
            if high - low > near:
                continue
            if low < 0 <= high:
                crossings += 1
                crossing_size += high - low
                if low < -1 and high > 0 and len(kinds) < 9:
                    kinds.add(low * turn + high)
            elif low < near // 3 <= high or low < -(near // 3) <= high:
                others += 1
                other_size += high - low
    if lenient:
        return len(kinds) > 1 and at_ends < 0.5 * nearby + 1
    even = crossing_size * others <= 1.6 * other_size * crossings and others < 8 * crossings
    return len(kinds) > 6 and at_ends < 0.3 * nearby and even
