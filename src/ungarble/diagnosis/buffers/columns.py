"""Given a stride: where the rows start, and how many of their bytes are padding."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.buffers.code_length import rows_at

MOST_ROWS, FEW_ROWS = 240, 48
NOISE_STEP = 68  # the mean step between random bytes is 85
PLAIN_BREAK = 5.0  # deviations of the columns' steps, from which a break is no accident
NEAR = 0.5  # of the strongest break, for another place to be tried


@dataclass(frozen=True)
class Extent:
    """Each row starts at `start` in its stride, and the picture takes up `used` bytes of it."""

    stride: int
    start: int
    used: int
    mismatch: float = 0.0  # from 0 to 1: how much more plainly the rows break elsewhere
    padded: bool = False  # the bytes that are not used are constant, or noise
    plain: bool = False  # the rows plainly break or are padded here


class Columns:
    """The first rows of a buffer, cut at one stride. They belong to its first plane."""

    def __init__(self, data: Array, stride: int) -> None:
        self._size, self._stride, count = len(data), stride, len(data) // stride
        first = min(count // 16, 8192 // stride + 1)  # a header is passed over
        offsets = np.arange(first, min(max(count // 3, 5), first + MOST_ROWS)) * stride
        self._rows = rows_at(data, offsets, stride).astype(np.int16)
        self._extents: dict[tuple[int, int], list[Extent]] = {}

    def extents(self, block: int, apart: int) -> list[Extent]:
        """Those worth trying for blocks of so many bytes, of which like ones are so far `apart`."""
        if (block, apart) not in self._extents:
            found = [*self._padded(block), *self._unpadded(block * apart)]
            self._extents[block, apart] = [each for each in found if each.used >= 2 * block]
        return self._extents[block, apart]

    @cached_property
    def _idle(self) -> list[Array]:
        """The columns that are constant, and those that are noise. Later rows may be chroma."""
        down = np.abs(np.diff(self._rows, axis=0))
        spans = [down, down[:FEW_ROWS]][: 1 + (len(down) > FEW_ROWS)]
        constant = [(each == 0).mean(axis=0) > 0.99 for each in spans]
        return [
            *constant,
            constant[-1] & (self._rows[len(spans[-1]) // 2] == 0),
            down.mean(axis=0) > NOISE_STEP,
        ]

    def _padded(self, block: int) -> list[Extent]:
        stride, found = self._stride, []
        for idle in self._idle:
            length, stop = _longest_run(idle)
            inner = np.roll(idle, -stop)[: stride - length]
            if not length or length <= _longest_run(inner)[0] < block:
                continue
            # The first bytes of a pixel may be idle too, as an opaque alpha is.
            early = next((k for k in range(block) if not idle[(stop + block - 1 - k) % stride]), 0)
            evens = (stop, (stop - self._size) % stride)  # that start or end the buffer with a row
            for back in {0, early, *(each for each in evens if each <= early)}:
                start, used = (stop - back) % stride, stride - length + back
                found.append(Extent(stride, start, used, 0, True, True))
            if 0 < (own := self._size % stride) != stop and 0 < (stop - own) % stride < length:
                found.append(
                    Extent(stride, own, stride - length + (stop - own) % stride, 0.5, False, True)
                )
        return found

    def breaks_at(self, start: int) -> bool:
        """Test whether the rows break off before a column, for a pixel of any usual size."""
        mismatches = ({x.start: x.mismatch for x in self._unpadded(lag)} for lag in (1, 2, 3, 4))
        return any(each.get(start, 1) < 0.2 < each[0] for each in mismatches)

    def _unpadded(self, lag: int) -> list[Extent]:
        flat, stride = self._rows.ravel().astype(np.int32), self._stride
        following = np.roll(flat, -1)  # low bytes are noise, unless they are read with the high
        words = [flat + (following << 8), (flat << 8) + following] if lag % 2 == 0 else []
        strengths = [_breaks(flat, stride, lag, 1), *(_breaks(w, stride, lag, 2) for w in words)]
        strength = max(strengths, key=np.max)
        plain, best = strength > PLAIN_BREAK, strength.max()
        starts = {0, self._size % stride}
        if plain.any():
            starts |= {int(k) for k in np.argsort(-strength)[:4] if strength[k] > NEAR * best}
        mismatch = np.clip(1 - strength / best, 0, 1) if plain.any() else np.zeros(stride)
        return [
            Extent(stride, k, stride, float(mismatch[k]), bool(plain[k])) for k in sorted(starts)
        ]


def _breaks(samples: Array, stride: int, lag: int, size: int) -> Array:
    """For each column, how plainly the rows break before it, in deviations of all columns.

    A break is one pixel wide, and an edge in the picture is wider. `size` is a sample's bytes.
    """
    steps = np.abs(samples - np.roll(samples, lag)).astype(np.float32)
    columns = (np.log1p if size > 1 else np.sqrt)(steps).reshape(-1, stride).mean(axis=0)
    peaks = columns - np.maximum(np.roll(columns, lag), np.roll(columns, -lag))
    strength = np.sum([np.roll(peaks, -k) for k in range(0, lag, size)], axis=0)
    return strength / (1.5 * np.median(np.abs(strength - np.median(strength))) + 1e-3)


def _longest_run(marks: Array) -> tuple[int, int]:
    """The length of the longest run round a circle, and the place after it."""
    if not len(gaps := np.flatnonzero(~marks)):
        return 0, 0
    lengths = np.diff(gaps, prepend=gaps[-1] - len(marks)) - 1
    return int(lengths.max()), int(gaps[lengths.argmax()])
