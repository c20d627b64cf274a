"""Rows of the wrong length. A buffer resembles itself most at a lag of one true row."""

from collections.abc import Iterable, Iterator

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence.levels import compact_levels
from ungarble.diagnosis.hypothesis import Fault, Hypothesis, Planted, Suspects
from ungarble.transforms import Stride, Width

EXCERPT = 1 << 19  # samples that are enough to find the row length
ALIGNMENTS = [2**power for power in range(1, 9)]
BLUNT = 0.7  # of the break that the rows show as given: a true length has a sharper one
BLURRED = 0.4  # of the variation beside it, under which the end of a row is padding
SHORTEST_ROW = 12  # pixels


def row_lengths(buffer: Array, step: int, count: int = 3) -> list[int]:
    """Find the likeliest lengths of a row, in a buffer whose pixels are `step` samples apart."""
    start = max(len(buffer) - EXCERPT, 0) // 2
    excerpt = buffer[start : start + EXCERPT].astype(np.float32)
    detail = excerpt[step:] - excerpt[:-step]
    detail = np.sign(detail) * np.sqrt(np.abs(detail))
    size = min(odd << (len(detail) * 5 // 4 // odd).bit_length() for odd in (1, 3, 5))  # quick
    likeness = np.fft.irfft(np.abs(np.fft.rfft(detail, size)) ** 2, size)[: len(detail) // 4]
    if len(likeness) <= (shortest := SHORTEST_ROW * step):
        return []
    best = np.argpartition(-likeness[shortest:], range(min(count, len(likeness[shortest:]))))
    return (shortest + best[:count]).tolist()


def breaks(buffer: Array, step: int, lengths: Iterable[int]) -> list[float]:
    """For each length of a row, how sharply the buffer breaks off at one place in every row.

    Slanted texture can put the strongest period a pixel or two off. Only at the true one do the
    breaks between rows line up.
    """
    excerpt = buffer[-8 * EXCERPT :].astype(np.float32)
    steps = np.sqrt(np.abs(excerpt[step:] - excerpt[:-step]))
    means = (steps[: len(steps) // n * n].reshape(-1, n).mean(axis=0) for n in lengths)
    return [float((columns - np.roll(columns, 2 * step)).max()) for columns in means]


class Strides(Fault):
    name = "strides"

    def propose(self, suspects: Suspects) -> Iterator[Hypothesis]:
        image = suspects.images[0]
        height, width, channels = image.shape
        samples = np.ascontiguousarray(image).ravel()
        # Padding is counted in bytes, and an odd count tears wide samples apart.
        torn = image.itemsize == 2
        buffer = (
            samples.view(np.uint8)
            if torn
            else np.moveaxis(compact_levels(image[None])[0], 0, 2).ravel()
        )
        unit = 1 if torn else image.itemsize
        pixel = channels * image.itemsize
        lengths = [length * unit for length in row_lengths(buffer, pixel // unit)]
        if width * pixel in lengths[:1]:
            return
        given, *found = breaks(
            buffer, pixel // unit, (n // unit for n in (width * pixel, *lengths))
        )
        for length, sharp in zip(lengths, found, strict=True):
            if length % pixel == 0 and sharp < BLUNT * given:
                continue  # it would only straighten a slanted texture
            padding = length - width * pixel
            rows = samples.view(np.uint8)[: samples.nbytes // length * length].reshape(-1, length)
            wider = length % pixel == 0 and padding > 0 and _ends_in_picture(rows, padding)
            if 0 < abs(padding) < width * pixel and not wider:
                yield Hypothesis(Stride(padding))
                fitting = [size for size in ALIGNMENTS if -width * pixel % size == padding]
                yield from (Hypothesis(Stride(size, aligned=True)) for size in fitting)
            # Where the rows come out even, it is a layout.
            if (
                (wider or padding < 0)
                and length % pixel == 0
                and height * width % (length // pixel)
            ):
                yield Hypothesis(Width(width, length // pixel))

    def plant(self, images: Array, rng: np.random.Generator) -> Planted:
        width, pixel = images.shape[2], images.shape[3] * images.itemsize
        most = 4 if rng.random() < 0.6 else max(width // 3, 4)
        step = int(rng.integers(1, most + 1) * rng.choice([1, 1, -1]))
        if rng.random() < 0.35 and width - step >= SHORTEST_ROW:
            return Planted.by(Width(width - step, width), images)
        unit = rng.choice([pixel, images.itemsize])
        return Planted.by(Stride(int(max(step, 1 - width) * unit)), images)


FAULT = Strides()


def _ends_in_picture(rows: Array, count: int) -> bool:
    """Test whether the last `count` bytes of each row are part of the picture, and not padding.

    Padding is constant or random. A picture's rows differ, and least from their neighbours. A codec
    blurs some of the picture into constant padding, which still varies less than what it follows.
    """
    every = len(rows) * count // (8 * EXCERPT) + 1
    before, ends = (
        x[:, ::every].astype(np.float32) for x in (rows[:, -2 * count : -count], rows[:, -count:])
    )
    usual, far = (np.abs(x - np.roll(x, len(x) // 2, axis=0)).mean() for x in (before, ends))
    return bool(far > BLURRED * usual and np.abs(np.diff(ends, axis=0)).mean() < 0.8 * far)
