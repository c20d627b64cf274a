"""The marks that a fault leaves, apart from a longer code: seams, and values that wrap round."""

import numpy as np

from ungarble._compiled import compiled
from ungarble._core import Array
from ungarble.diagnosis.levels import levels
from ungarble.transforms import Doubled, FloatBytes, Overflow, SignBit, SignedView, Transform

CLASSES = 509  # joins are told apart by their displacement, modulo this prime
SHORTEST_SEAM = 12  # pixels
NEAR_CUT = 24  # of 256 values


def seam_contrasts(
    move: Transform, damaged: Array, repaired: Array, lost: Array | None
) -> tuple[Array, Array]:
    """For each image, the worst seam that a repair cuts, and the worst join that it makes.

    Joins are classed by how far apart their two samples lay before. A class's contrast compares
    its steps with the parallel ones on either side: 0 for no seam, towards 1 for a sharp one.
    """
    origins = _origins(move, damaged)
    if lost is not None:
        origins[lost] = -1
    places = np.full(damaged[0].size + 1, -1, np.int32)
    places[origins.ravel()] = np.arange(origins.size)
    places = places[:-1].reshape(damaged.shape[1:])
    given = repaired.reshape(len(repaired), -1)[:, places]  # free of any value fault
    return _worst_seams(levels(given), places), _worst_seams(levels(repaired), origins)


def _origins(move: Transform, damaged: Array) -> Array:
    """Where each sample of the repair comes from. Numbers travel a byte at a time, each byte
    filling a whole sample, because some faults count in bytes."""
    numbers = np.arange(damaged[0].size, dtype="<i4").view(np.uint8).reshape(-1, 4)
    samples = numbers.T.repeat(damaged.itemsize, axis=1).view(f"u{damaged.itemsize}")
    moved = move.undo(samples.reshape(4, *damaged.shape[1:])).astype(np.uint8, copy=False)
    return np.stack(list(moved), axis=-1).view("<i4")[..., 0]


def _worst_seams(planes: Array, sources: Array) -> Array:
    sources = np.moveaxis(sources, 2, 0)
    across = _row_seams(planes, np.ascontiguousarray(sources))
    return np.maximum(across, _row_seams(planes.mT.copy(), sources.mT.copy()))


@compiled
def _row_seams(images: Array, sources: Array) -> Array:
    channels, height, width = sources.shape
    worst = np.zeros(len(images))
    for i, planes in enumerate(images):
        at, beside, count = np.zeros((3, CLASSES + 1))
        steps = np.empty(width + 1, np.float32)
        for channel in range(channels):
            for y in range(height):
                row, source = planes[channel, y], sources[channel, y]
                for x in range(width - 1):
                    steps[x + 1] = np.sqrt(abs(row[x + 1] - row[x]))
                steps[0], steps[width] = steps[2], steps[width - 2]
                for x in range(width - 1):
                    if min(source[x], source[x + 1]) >= 0:
                        kind = np.uint32(source[x + 1] - source[x]) % CLASSES
                        at[kind] += steps[x + 1]
                        beside[kind] += (steps[x] + steps[x + 2]) / 2
                        count[kind] += 1
        short = count < SHORTEST_SEAM * channels
        for totals in (at, beside, count):  # the classes that are too short to tell count as one
            totals[CLASSES] = totals[short].sum()
        for kind in np.flatnonzero(count >= SHORTEST_SEAM * channels):
            contrast = (at[kind] - beside[kind]) / (at[kind] + beside[kind] + 0.2 * count[kind])
            worst[i] = max(worst[i], contrast)
    return worst


def shows_value_fault(fault: Transform, images: Array) -> Array:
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
    wraps = _wrap_round(from_floor.reshape(images.shape), 256**images.itemsize)
    # Doubling makes nearly every value odd, which also tells it from the other wraps.
    doubled = ((from_floor & 1).sum(axis=1) > 0.75 * (from_floor > 0).sum(axis=1)) & (
        images.itemsize == 1
    )
    return wraps & (doubled == isinstance(fault, Doubled))


@compiled
def _wrap_round(images: Array, turn: int) -> Array:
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
        wraps[i] = len(pairs) > 3 and at_ends < 0.3 * nearby and even and others > 0
    return wraps
