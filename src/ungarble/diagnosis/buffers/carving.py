"""Find the stretches of a large file, such as firmware or a memory dump, that may be pictures.

In a picture the detail repeats one row on. A window of bytes shows that as a peak in its
autocorrelation, and the stretch goes on for as long as the bytes resemble those a row before.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ungarble._core import Array
from ungarble._scipy import fft

SMALLEST, LARGEST = 1 << 17, 1 << 28  # bytes of a file that is searched
WINDOW, AT_ONCE = 1 << 15, 64
LAG = 12  # a multiple of the usual sizes of a pixel
NARROWEST, FEWEST_ROWS = 96, 24  # bytes, and rows
ECHO = 0.12  # the correlation of detail one row on, at the least
MOST_STRETCHES = 24


class Stretch(NamedTuple):
    start: int
    stop: int
    stride: int


def find_stretches(data: Array) -> list[Stretch]:
    """Return the stretches in which rows resemble each other, in the order of the file."""
    if not SMALLEST <= len(data) <= LARGEST:
        return []
    echoes, found = sorted(_find_echoes(data), reverse=True), list[Stretch]()
    tried = np.zeros(len(data) // WINDOW + 1, bool)
    for _, window, stride in itertools.islice(
        (x for x in echoes if not tried[x[1]]), 8 * MOST_STRETCHES
    ):
        stretch = _follow_rows(data, window * WINDOW + WINDOW // 2, stride)
        tried[window] = tried[stretch.start // WINDOW : stretch.stop // WINDOW + 1] = True
        is_apart = all(
            stretch.stop <= x.start + x.stride or x.stop - x.stride <= stretch.start for x in found
        )
        if is_apart and stretch.stop - stretch.start >= FEWEST_ROWS * stride:
            found.append(stretch)
    return sorted(found[:MOST_STRETCHES])


def _find_echoes(data: Array) -> Iterator[tuple[float, int, int]]:
    """Yield the strength and the lag of each window's echo. A table echoes at a short lag too."""
    windows, size = data[: len(data) // WINDOW * WINDOW].reshape(-1, WINDOW), WINDOW * 3 // 2
    for first in range(0, len(windows), AT_ONCE):
        part = windows[first : first + AT_ONCE]
        signs = (part[:, LAG:] > part[:, :-LAG]).astype(np.float32) - (
            part[:, LAG:] < part[:, :-LAG]
        )
        echoes = fft.irfft(np.abs(fft.rfft(signs, size)) ** 2, size)[:, : WINDOW // 2]
        echoes /= echoes[:, :1] + 200
        lags = NARROWEST + echoes[:, NARROWEST:].argmax(axis=1)
        peaks, short = (
            echoes[np.arange(len(part)), lags],
            echoes[:, 2 * LAG : NARROWEST].max(axis=1),
        )
        for row in np.flatnonzero((peaks > ECHO) & (peaks > 1.5 * short)).tolist():
            yield float(peaks[row] - short[row]), first + row, int(lags[row])


def _follow_rows(data: Array, middle: int, stride: int) -> Stretch:
    """Extend a stretch both ways from a byte, as far as its rows gain by being neighbours."""
    near = _measure_steps(data, middle - WINDOW // 2, middle + WINDOW // 2, stride).mean()
    limit, ends = min(near + 2.5, (near + 8.5) / 2), []  # random bytes have 8.5
    for sign in (-1, 1):
        total, best, end, place = 0.0, 0.0, middle, middle
        while total > best - 6 * stride - 4000 and 0 < place < len(data) - stride:
            start, stop = sorted((place, min(max(place + sign * WINDOW, 0), len(data) - stride)))
            steps = _measure_steps(data, start, stop, stride)
            # Zeros fill unused memory, and tables are as alike at another distance.
            gains = np.where(
                data[start:stop] | data[start + stride : stop + stride], limit - steps, -0.1
            )
            sums = total + np.cumsum(gains[::sign])
            if sums.max() > best:
                best, end = sums.max(), place + sign * (int(sums.argmax()) + 1)
            total, place = sums[-1], place + sign * len(sums)
        ends.append(end)
    return Stretch(ends[0], ends[1] + stride, stride)


def _measure_steps(data: Array, start: int, stop: int, stride: int) -> Array:
    below = data[start + stride : stop + stride]
    return np.sqrt(np.abs(np.subtract(data[start : start + len(below)], below, dtype=np.float32)))
