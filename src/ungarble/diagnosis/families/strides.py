"""Rows of the wrong length. A buffer resembles itself most at a lag of one true row."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import fft

from ungarble._core import Array
from ungarble.diagnosis.cause import Cause
from ungarble.diagnosis.levels import levels
from ungarble.transforms import Stride, Width

EXCERPT = 1 << 19  # samples that are enough to find the row length
ALIGNMENTS = [2**power for power in range(1, 9)]
SHORTEST_ROW = 12  # pixels


def row_lengths(buffer: Array, step: int, count: int = 3) -> list[int]:
    """The likeliest lengths of a row, for a buffer whose pixels are `step` samples apart."""
    start = max(len(buffer) - EXCERPT, 0) // 2
    excerpt = buffer[start : start + EXCERPT].astype(np.float32)
    detail = excerpt[step:] - excerpt[:-step]
    detail = np.sign(detail) * np.sqrt(np.abs(detail))
    size = fft.next_fast_len(len(detail) * 5 // 4, real=True)
    likeness = fft.irfft(np.abs(fft.rfft(detail, size)) ** 2, size)[: len(detail) // 4]
    if len(likeness) <= (shortest := SHORTEST_ROW * step):
        return []
    best = np.argpartition(-likeness[shortest:], range(min(count, len(likeness[shortest:]))))
    return (shortest + best[:count]).tolist()


def propose(image: Array, peers: Sequence[Array]) -> Iterator[Cause]:
    height, width, channels = image.shape
    samples = np.ascontiguousarray(image).ravel()
    # Padding is counted in bytes, and an odd count tears wide samples apart.
    torn = image.itemsize == 2
    buffer = samples.view(np.uint8) if torn else np.moveaxis(levels(image[None])[0], 0, 2).ravel()
    unit = 1 if torn else image.itemsize
    pixel = channels * image.itemsize
    lengths = [length * unit for length in row_lengths(buffer, pixel // unit)]
    if width * pixel in lengths[:1]:
        return
    for length in lengths:
        padding = length - width * pixel
        rows = samples.view(np.uint8)[: samples.nbytes // length * length].reshape(-1, length)
        wider = length % pixel == 0 and padding > 0 and _is_picture(rows[:, width * pixel :])
        if 0 < abs(padding) < width * pixel and not wider:
            yield Cause(Stride(padding))
            fitting = [size for size in ALIGNMENTS if -width * pixel % size == padding]
            yield from (Cause(Stride(size, aligned=True)) for size in fitting)
        # Where the rows come out even, it is a layout.
        if (wider or padding < 0) and length % pixel == 0 and height * width % (length // pixel):
            yield Cause(Width(width, length // pixel))


def _is_picture(columns: Array) -> bool:
    """Padding is constant or random. A picture's rows differ, and least from their neighbours."""
    rows = columns.astype(np.float32)
    far = np.abs(rows - np.roll(rows, len(rows) // 2, axis=0)).mean()
    return bool(np.abs(np.diff(rows, axis=0)).mean() < 0.8 * far)
