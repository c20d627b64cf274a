"""Rolls and header offsets. Both put the picture's borders inside it, as seams."""

from collections.abc import Iterator, Sequence

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.cause import Cause
from ungarble.diagnosis.levels import levels
from ungarble.transforms import FftShift, Offset, Roll

SEAMS_TRIED = 3
MOST_LOST = 1 / 8  # of an image, to an offset that did not wrap round


def propose(image: Array, peers: Sequence[Array]) -> Iterator[Cause]:
    height, width, channels = image.shape
    planes = levels(image[None])[0]
    yield Cause(FftShift())
    if height % 2 or width % 2:
        yield Cause(FftShift(inverse=True))
    row_steps = np.sqrt(np.abs(planes - np.roll(planes, 1, axis=1)))
    column_steps = np.sqrt(np.abs(planes - np.roll(planes, 1, axis=2)))
    for down in {0, _seams(row_steps.mean(axis=(0, 2)))[0]}:
        for right in {0, _seams(column_steps.mean(axis=(0, 1)))[0]}:
            if down or right:
                yield Cause(Roll(_signed(down, height), _signed(right, width)))
    buffer = np.moveaxis(planes, 0, 2).ravel()
    for samples in _offsets(buffer, width * channels, channels):
        wrapped = _wraps(buffer, samples, width * channels)
        if wrapped or abs(samples) < len(buffer) * MOST_LOST:
            yield Cause(Offset(samples, wrapped))


def _signed(shift: int, length: int) -> int:
    return int(shift - length if shift > length // 2 else shift)


def _seams(steps: Array, reach: int = 1) -> Array:
    """The places of a circular profile, from the one that stands out most above its sides."""
    sides = (np.roll(steps, reach) + np.roll(steps, -reach)) / 2
    return np.argsort(sides - steps, kind="stable")


def _trailing_mean(values: Array, length: int) -> Array:
    """The mean of the `length` values that start at each place of a circular buffer."""
    sums = np.cumsum(np.concatenate([[0], values, values[:length]]), dtype=np.float64)
    return (sums[length:-1] - sums[: len(values)]) / length


def _offsets(buffer: Array, row: int, channels: int) -> set[int]:
    """A picture that starts at sample k has a seam before k + i * row, and one above its first
    row. The first gives k within a row, and the second gives the row."""
    beside = np.sqrt(np.abs(buffer - np.roll(buffer, channels))).reshape(-1, row).mean(axis=0)
    above = _trailing_mean(np.sqrt(np.abs(buffer - np.roll(buffer, row))), row).reshape(-1, row)
    columns = _seams(_trailing_mean(beside, channels), channels)[:SEAMS_TRIED]
    offsets = set()
    for column in columns.tolist():
        for line in {0, -1, *_seams(above[:, column])[:2].tolist()}:
            offsets.add(_signed((line * row + column) % len(buffer), len(buffer)))
    return offsets - {0}


def _wraps(buffer: Array, samples: int, row: int) -> bool:
    """Whether the samples that a repair moves to the far end continue the picture there."""
    picture = np.roll(buffer, -samples)[:: 1 if samples > 0 else -1]
    moved = min(abs(samples), row)
    end = picture[: len(picture) - abs(samples) + moved]
    if len(end) < 3 * row:
        return True
    last, before, earlier = (end[: len(end) - k * row][-moved:] for k in range(3))
    step, usual = np.abs(last - before).mean(), np.abs(before - earlier).mean()
    return bool(step < 3 * usual + 4 + 60 / moved)
