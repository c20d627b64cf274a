"""Recordings in which every frame has a header of its own."""

from collections.abc import Iterator

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.buffers import strides
from ungarble.diagnosis.buffers.columns import Columns

SMALLEST_FRAME, MOST_FRAMES = 4096, 100_000
LONGEST_PREFIX = 256  # bytes before the first frame's header
MARK = 4  # bytes that all headers share
CHECKED = 16  # frames


def find_records(data: Array) -> tuple[int, int] | None:
    """Return the start and the length of the equal records that fill the rest of a buffer.

    Their headers begin alike, or else each shifts the column in which the rows break off.
    """
    return next(_find_by_marks(data), None) or next(_find_by_breaks(data), None)


def _list_counts(size: int) -> list[int]:
    counts = np.arange(2, min(size // SMALLEST_FRAME, MOST_FRAMES) + 1)
    return counts[size % counts == 0][::-1].tolist()


def _find_by_marks(data: Array) -> Iterator[tuple[int, int]]:
    head = np.asarray(data[: 1 << 20]).tobytes()
    for start in range(min(LONGEST_PREFIX, len(head))):
        mark = head[start : start + MARK]
        if len(set(mark)) < MARK - 1:
            continue
        for count in _list_counts(len(data) - start):
            length = (len(data) - start) // count
            places = range(start + length, len(data), length)[:CHECKED]
            # The pixels of a still scene recur too, but so do those beside them.
            if all(data[k : k + MARK].tobytes() == mark for k in places):
                is_rare = head.count(mark, 0, length) == 1
                body, later = (data[k + 512 : k + 1536] for k in (start, start + length))
                if is_rare and (length % 64 or (body != later).mean() > 0.5):
                    yield start, length


def _find_by_breaks(data: Array) -> Iterator[tuple[int, int]]:
    counts = _list_counts(len(data))
    for stride in strides.likely_strides(data)[:1] if counts else ():
        for length in (len(data) // count for count in counts):
            if length % stride and length > 16 * stride:
                ends = (data[:length], data[length : 2 * length], data[-length:])
                if all(Columns(each, stride).breaks_at(length % stride) for each in ends):
                    yield 0, length
