"""Rolls and header offsets. Both put the picture's borders inside it, as seams."""

import itertools
from collections.abc import Iterator

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence.levels import compact_levels
from ungarble.diagnosis.evidence.wrapping import list_possible_shifts
from ungarble.diagnosis.hypothesis import Fault, Hypothesis, Planted, Suspects
from ungarble.transforms import FftShift, Offset, Roll, Transform

SEAMS_TRIED = 3
CLOSE = 0.5  # of the contrast of the best seam, for another to be tried
VAGUE = "the picture's borders are plain, so the place where it starts is a guess"
OR_A_PLANE = "one colour plane may instead lie a pixel beside the others"
MOST_LOST = 1 / 8  # of an image, to an offset that did not wrap round
ENOUGH = 2_000_000  # samples from which an offset is placed


class Rolls(Fault):
    name = "rolls"
    commonness = 2.0

    def propose(self, suspects: Suspects) -> Iterator[Hypothesis]:
        planes = compact_levels(suspects.images[0][None])[0]
        channels, height, width = planes.shape
        yield Hypothesis(FftShift())
        if height % 2 or width % 2:
            yield Hypothesis(FftShift(inverse=True))
        buffer, row = np.moveaxis(planes, 0, 2).ravel(), width * channels
        downs, rights = _list_starts(planes), _list_starts(planes.mT)
        down, right = downs[0], rights[0]
        offsets = _offsets(buffer, row, channels)
        # An offset of whole pixels is a roll, but that the columns which wrap are a row off.
        offsets |= {
            _signed((line * row + right * channels) % buffer.size, buffer.size)
            for line in (0, -1, down, down - 1)
        }
        across, downwards = list_possible_shifts(planes), list_possible_shifts(planes.mT)
        for roll in _rolls_near(downs, rights, height, width):
            if (roll.right and 0 not in across) or (roll.down and 0 not in downwards):
                continue
            vague = (roll.down and _is_seamless(planes, roll.down)) or (
                roll.right and _is_seamless(planes.mT, roll.right)
            )
            yield Hypothesis(roll, doubt=VAGUE if vague else "")
        for samples in sorted(offsets - {0}):
            wrapped = _wraps(buffer, samples, row)
            joins = 1 in across if samples % row else 0 in downwards or not wrapped
            if joins and (wrapped or abs(samples) < len(buffer) * MOST_LOST):
                vague = _is_seamless(planes.mT, samples // channels)
                doubt = OR_A_PLANE if abs(samples) == 1 < channels else VAGUE * vague
                yield Hypothesis(Offset(samples, wrapped), doubt=doubt)

    def plant(self, images: Array, rng: np.random.Generator) -> Planted:
        _, height, width, channels = images.shape
        size, sign = images[0].size, int(rng.choice([1, 1, -1]))
        down, right = (_signed(int(rng.integers(1, side)), side) for side in (height, width))
        header = sign * int(rng.integers(2 * channels, width * channels))
        if rng.random() < 0.08:
            damaged = Offset(header).apply(images)
            junk = damaged.reshape(len(images), -1)[:, ::sign][:, : abs(header)]
            junk[:] = rng.choice(images.ravel(), junk.shape) * rng.integers(2)
            return Planted(Offset(header, wrapped=False), damaged)
        options: list[Transform] = [
            *(FftShift(bool(rng.integers(2))), Roll(down, right), Roll(down, right)),
            *(Roll(0, right), Roll(down, 0), Offset(header), Offset(header - header % channels)),
            Offset(_signed(int(rng.integers(channels, size)), size)),
        ]
        return Planted.by(options[rng.integers(len(options))], images)

    def preceded_by(self, first: Transform, second: Transform, channels: int) -> list[Transform]:
        """Seen through a change between planar and interleaved, an offset is a multiple off."""
        if not isinstance(second, Offset):
            return [second]
        return [second, Offset(second.samples // channels), Offset(second.samples * channels)]


FAULT = Rolls()


def _rolls_near(downs: list[int], rights: list[int], height: int, width: int) -> list[Roll]:
    """List the rolls at and beside the seams, since a thin frame moves the sharpest step."""
    down, right = downs[0], rights[0]
    near = [(down + i, right + j) for i, j in ((0, 1), (0, -1), (1, 0), (-1, 0))]
    near += [(0, right + k) for k in (1, -1)] + [(down + k, 0) for k in (1, -1)]
    near += itertools.product([0, *downs], [0, *rights])
    shifts = {(_signed(i % height, height), _signed(j % width, width)) for i, j in near}
    return [Roll(*shift) for shift in sorted(shifts - {(0, 0)})]


def _list_starts(planes: Array) -> list[int]:
    """List the rows but the first at which the picture most likely starts, the likeliest first."""
    contrast = rate_starts(planes)[1:]
    best = np.argsort(-contrast, kind="stable")[:SEAMS_TRIED]
    return [
        1 + int(row) for row in best if contrast[row] >= min(CLOSE * contrast.max(), contrast.max())
    ]


def rate_starts(planes: Array) -> Array:
    """Rate the step into each row as the seam at which the picture's borders meet.

    Across a true seam the step is large all along, and the detail of one side says nothing of the
    other's. Across an edge within the picture, mostly only one of these holds.
    """
    rows = planes[:, :, :: planes.shape[2] // 300 + 1].astype(np.float32)
    steps = np.sqrt(np.abs(rows - np.roll(rows, 1, axis=1))).mean(axis=0)
    peaks = (steps > np.maximum(np.roll(steps, 1, axis=0), np.roll(steps, -1, axis=0))).mean(axis=1)
    detail = rows[..., 2:] - rows[..., :-2]
    detail = np.copysign(np.sqrt(np.abs(detail)), detail)
    energy = (detail**2).mean(axis=(0, 2)) + 0.1
    likeness = (
        2 * (detail * np.roll(detail, 1, axis=1)).mean(axis=(0, 2)) / (energy + np.roll(energy, 1))
    )
    misfit = np.log(steps.mean(axis=1) + 0.3) - likeness
    return misfit - (np.roll(misfit, 1) + np.roll(misfit, -1)) / 2 + peaks - peaks.mean()


def _is_seamless(planes: Array, row: int) -> bool:
    """Test whether the step into a row is no larger than a plain background or frame would give."""
    around = planes[:, np.array([row - 1, row]) % planes.shape[1]].astype(np.float32)
    return bool(np.abs(np.diff(around, axis=1)).mean() < 0.02 * planes[0, ::8, ::8].max())


def _signed(shift: int, length: int) -> int:
    return int(shift - length if shift > length // 2 else shift)


def _seams(steps: Array, reach: int = 1) -> Array:
    """Sort the places of a circular profile by how far they stand out above their sides."""
    sides = (np.roll(steps, reach) + np.roll(steps, -reach)) / 2
    return np.argsort(sides - steps, kind="stable")


def _trailing_mean(values: Array, length: int) -> Array:
    """Average the `length` values that start at each place of a circular buffer."""
    sums = np.cumsum(np.concatenate([[0], values, values[:length]]), dtype=np.float64)
    return (sums[length:-1] - sums[: len(values)]) / length


def _offsets(buffer: Array, row: int, channels: int) -> set[int]:
    """Find the likeliest starts of the picture in a buffer.

    A picture that starts at sample k has a seam before k + i * row, and one above its first row.
    The first gives k within a row, and the second gives the row.
    """

    def steps(places: Array, lag: int) -> Array:
        here, there = (buffer.take(places - k, mode="wrap") for k in (0, lag))
        return np.sqrt(np.abs(np.subtract(here, there, dtype=np.float32)))

    starts, along = np.arange(0, len(buffer), row)[:, None], np.arange(row)
    every = len(buffer) // ENOUGH * 6 + 1
    beside = steps(starts[::every] + along, channels).mean(axis=0)
    first, *others = _seams(_trailing_mean(beside, channels), channels)[:SEAMS_TRIED].tolist()
    offsets = set()
    for column in {first, *others, (first + channels) % row, (first - channels) % row}:
        above = steps(starts + column + along[::every], row).mean(axis=1)
        lines = _seams(above)[: 1 + (column == first)].tolist()
        for line in {0 if column < row / 2 else -1, *lines}:
            offsets.add(_signed((line * row + column) % len(buffer), len(buffer)))
    return offsets - {0}


def _wraps(buffer: Array, samples: int, row: int) -> bool:
    """Test whether the samples that a repair moves to the far end continue the picture there."""
    picture = np.roll(buffer, -samples)[:: 1 if samples > 0 else -1]
    moved = min(abs(samples), row)
    end = picture[: len(picture) - abs(samples) + moved]
    if len(end) < 3 * row:
        return True
    last, before, earlier = (end[: len(end) - k * row][-moved:] * 1.0 for k in range(3))
    step, usual = np.abs(last - before).mean(), np.abs(before - earlier).mean()
    return bool(step < 3 * usual + 4 + 60 / moved)
