"""Rolls and header offsets. Both put the picture's borders inside it, as seams."""

from collections.abc import Iterator, Sequence

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.cause import Cause
from ungarble.diagnosis.levels import levels
from ungarble.transforms import FftShift, Offset, Roll

SEAMS_TRIED = 3
CLOSES = 0.9
VAGUE = "the picture's borders are plain, so the place where it starts is a guess"
MOST_LOST = 1 / 8  # of an image, to an offset that did not wrap round


def propose(image: Array, peers: Sequence[Array]) -> Iterator[Cause]:
    height, width, channels = image.shape
    planes = levels(image[None])[0]
    row_steps, column_steps = (_steps(each) for each in (planes, planes.mT))
    # In a rolled picture, opposite borders are neighbours. Most pictures can be let go at once.
    closes = [_closes(each) for each in (planes, planes.mT)]
    if all(closes):
        yield Cause(FftShift())
        yield from [Cause(FftShift(inverse=True))] * (height % 2 or width % 2)
    down, right = _seams(row_steps)[0], _seams(column_steps)[0]
    # A thin frame round the picture puts the sharpest step beside the seam, and not on it.
    near = [(down + i, right + j) for i, j in ((0, 0), (0, 1), (0, -1), (1, 0), (-1, 0))]
    near += [(0, right + k) for k in (0, 1, -1)] + [(down + k, 0) for k in (0, 1, -1)]
    rolls = {
        Roll(_signed(i % height, height), _signed(j % width, width))
        for i, j in near
        if (closes[0] or not i) and (closes[1] or not j)
    }
    for roll in sorted(rolls - {Roll(0, 0)}, key=lambda roll: (roll.down, roll.right)):
        vague = _seamless(planes, roll.down) or _seamless(planes.mT, roll.right)
        yield Cause(roll, doubt=VAGUE * vague)
    buffer = np.moveaxis(planes, 0, 2).ravel()
    rows = buffer.reshape(height, -1)
    ends = (
        rows[1:, :channels],
        rows[1:, width // 2 * channels :][:, :channels],
        rows[:-1, -channels:],
    )
    runs_on = _closes(np.stack(ends).reshape(1, 3, -1))
    for samples in _offsets(buffer, width * channels, channels) if runs_on else ():
        wrapped = _wraps(buffer, samples, width * channels)
        if wrapped or abs(samples) < len(buffer) * MOST_LOST:
            yield Cause(
                Offset(samples, wrapped), doubt=VAGUE * _seamless(planes.mT, samples // channels)
            )


def _steps(planes: Array) -> Array:
    """The mean step into each row from the one above, the first from the last."""
    some = planes[:, :, :: planes.shape[2] // 500 + 1]
    return np.sqrt(np.abs(some - np.roll(some, 1, axis=1))).mean(axis=(0, 2))


def _closes(planes: Array) -> bool:
    """Whether the last row is more like the first than the middle one is like either."""
    first, middle, last = (planes[:, row] for row in (0, planes.shape[1] // 2, -1))
    steps = [
        np.sqrt(np.abs(one - other)).mean()
        for one, other in ((first, last), (first, middle), (last, middle))
    ]
    return bool(steps[0] <= CLOSES * max(steps[1:]))


def _seamless(planes: Array, row: int) -> bool:
    """Whether the step into a row is no larger than a plain background or frame would give."""
    around = planes.take([row - 1, row], axis=1, mode="wrap")
    return bool(np.abs(np.diff(around, axis=1)).mean() < 0.02 * planes[0, ::8, ::8].max())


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
    first, *others = _seams(_trailing_mean(beside, channels), channels)[:SEAMS_TRIED].tolist()
    offsets = set()
    for column in {first, *others, (first + channels) % row, (first - channels) % row}:
        lines = _seams(above[:, column])[: 1 + (column == first)].tolist()
        for line in {0 if column < row / 2 else -1, *lines}:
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
