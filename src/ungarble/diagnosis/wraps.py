"""The marks that faults of value leave: a picture that runs across the ends of its range."""

import numpy as np

from ungarble._compiled import compiled
from ungarble._core import Array
from ungarble.transforms import Doubled, FloatBytes, Overflow, SignBit, SignedView, Transform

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
    from_floor = (images.astype(np.int32) - np.iinfo(images.dtype).min).reshape(len(images), -1)
    wraps = _wrap_round(from_floor.reshape(images.shape), 256**images.itemsize, lenient)
    # Doubling makes nearly every value odd, which also tells it from the other wraps.
    doubled = ((from_floor & 1).sum(axis=1) > 0.75 * (from_floor > 0).sum(axis=1)) & (
        images.itemsize == 1
    )
    return wraps & (doubled == isinstance(fault, Doubled))


@compiled
def _wrap_round(images: Array, turn: int, lenient: bool) -> Array:
    """Whether the picture runs across the cut from the top value to zero as if there were none.

    Ink on paper also steps from end to end. But it piles up at the very ends where it was clipped,
    and where it was not, its steps across the cut are larger than the steps beside the cut.
    """
    near = NEAR_CUT * turn // 256
    wraps = np.zeros(len(images), np.bool_)
    for i, image in enumerate(images):
        height, width, channels = image.shape
        pairs = {0}
        at_ends = nearby = crossings = crossing_size = others = other_size = 0
        for y in range(height):
            for x in range(width):
                for channel in range(channels):
                    value = (image[y, x, channel] + near) % turn - near
                    if value >= near:
                        continue
                    nearby += 1
                    at_ends += value == 0 or value == -1
                    for other in (
                        image[y, max(x - 1, 0), channel],
                        image[max(y - 1, 0), x, channel],
                    ):
                        low, high = (
                            min(value, (other + near) % turn - near),
                            max(value, (other + near) % turn - near),
                        )
                        if high - low > near or high == low:
                            continue
                        if low < 0 <= high:
                            crossings += 1
                            crossing_size += high - low
                            if low < -1 and high > 0 and len(pairs) < 9:
                                pairs.add(low * turn + high)
                        elif low < near // 3 <= high or low < -(near // 3) <= high:
                            others += 1
                            other_size += high - low
        even = crossing_size * others <= 1.6 * other_size * crossings
        if lenient:
            wraps[i] = len(pairs) > 1 and at_ends < 0.5 * nearby + 1
        else:
            wraps[i] = len(pairs) > 6 and at_ends < 0.3 * nearby and even and others < 8 * crossings
    return wraps
