"""Work out how a raw buffer holds its picture: type, channels, width, header and padding.

Every reading that the buffer's own periods suggest is coded, and the shortest code wins.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from ungarble._core import Array, InputError, dimensions
from ungarble.datasets import Hints
from ungarble.diagnosis.cause import Cause
from ungarble.diagnosis.coding import coding_cost
from ungarble.diagnosis.families.strides import row_lengths
from ungarble.diagnosis.judge import PICTURE
from ungarble.diagnosis.signs import Sign, measure_signs
from ungarble.transforms import Raw

TYPES = ("u1", "<u2", ">u2", "<f4", ">f4", "<f8")
JUDGED = 1 << 20  # bytes from the middle of a buffer that are enough to compare readings
PLANES_MUST_SAVE = 0.97


def decipher(data: Array, hints: Hints) -> Cause | None:
    """The best reading of a row of bytes, or None if no reading gives a picture."""
    readings = list(_as_told(data, hints) if hints.shape else _from_periods(data, hints))
    if hints.shape and not readings:
        shape = dimensions(hints.shape)
        raise InputError(f"{len(data):,} bytes are too few for a picture of {shape}")
    if not readings:
        return None
    best = min(readings, key=lambda reading: _rate(data, reading))
    picture = best.undo(data[None, None, :, None])
    if measure_signs(picture)[0, Sign.NOISE] > PICTURE:
        return None
    pixel = best.shape[2] ** (not best.planar) * picture.itemsize
    doubt = ""
    if best.padding and best.padding % pixel == 0:
        doubt = "the padding may be a plain border of the picture"
    elif best.header >= best.shape[1] * pixel:
        doubt = "the header is longer than a row, and may be a row more or less"
    return Cause(best, doubt="" if hints.shape else doubt)


def _kinds(hints: Hints) -> Iterator[tuple[np.dtype, int, bool]]:
    """Each type, number of channels, and whether those lie in planes."""
    counts = hints.shape[2:] if hints.shape and hints.shape[2:] else (1, 3, 4)
    for name, channels in itertools.product([hints.dtype] if hints.dtype else TYPES, counts):
        for planar in (False, True)[: 1 + (channels > 1)]:
            if "c" not in (hints.axes or "") or planar == (hints.axes or "").endswith("chw"):
                yield np.dtype(name), channels, planar


def _as_told(data: Array, hints: Hints) -> Iterator[Raw]:
    height, width, *_ = hints.shape or ()
    for dtype, channels, planar in _kinds(hints):
        rows = height * (channels if planar else 1)
        spare = len(data) - height * width * channels * dtype.itemsize
        for padding in {0, spare // rows} if spare >= 0 else ():
            for header in {0, spare - padding * rows}:
                yield Raw((height, width, channels), dtype.str, planar, header, padding)


def _from_periods(data: Array, hints: Hints) -> Iterator[Raw]:
    pitches: dict[int, list[int]] = {}
    for dtype, channels, planar in _kinds(hints):
        pixel, planes = dtype.itemsize * (1 if planar else channels), channels if planar else 1
        if len(data) < 256 * pixel:
            continue
        if pixel not in pitches:
            pitches[pixel] = _pitches(data, pixel)
        for pitch in pitches[pixel]:
            for header in {0, _header(data, pitch)}:
                rows = data[header:][: (len(data) - header) // pitch * pitch].reshape(-1, pitch)
                varying = np.flatnonzero((rows != rows[0]).any(axis=0))
                used = (varying[-1] // pixel + 1) * pixel if len(varying) else 0
                width = min(used, pitch) // pixel
                if len(rows) % planes == 0 and min(width, len(rows) // planes) >= 4:
                    shape = (len(rows) // planes, int(width), channels)
                    yield Raw(shape, dtype.str, planar, header, int(pitch - width * pixel))


def _pitches(data: Array, pixel: int) -> list[int]:
    """Slanted texture can put the strongest period a pixel or two off. Only at the true one do
    the breaks between rows line up."""
    periods = row_lengths(data, pixel, 2)
    near = {period + k * pixel for period in periods for k in range(-3, 4)}
    excerpt = data[-4 * JUDGED :].astype(np.float32)
    steps, breaks = np.sqrt(np.abs(excerpt[pixel:] - excerpt[:-pixel])), {}
    for pitch in near:
        columns = steps[: len(steps) // pitch * pitch].reshape(-1, pitch).mean(axis=0)
        breaks[pitch] = (columns - np.roll(columns, 2 * pixel)).max()
    return [pitch for pitch in near if breaks[pitch] > 0.7 * max(breaks.values())][:6]


def _header(data: Array, pitch: int) -> int:
    """What is left over before the last whole rows, and any first rows that are no picture."""
    rows = data[len(data) % pitch :].reshape(-1, pitch)[:64].astype(np.float32)
    steps = np.sqrt(np.abs(np.diff(rows, axis=0))).mean(axis=1)
    jumps = [
        k + 1
        for k in range(min(4096 // pitch, len(steps) - 8))
        if steps[k] > 1.6 * np.median(steps[k + 1 : k + 8]) and (np.ptp(rows[k]) or not rows[k, 0])
    ]
    return len(data) % pitch + pitch * max(jumps, default=0)


def _rate(data: Array, reading: Raw) -> float:
    """Bits a byte, with the list of the values that occur, since the code sees only their ranks."""
    picture = reading.undo(data[None, None, :, None])
    kept = min(JUDGED / picture.nbytes, 1)
    rows = max(int(kept * reading.shape[0]), 4)
    excerpt = picture[:, (reading.shape[0] - rows) // 2 :][:, :rows]
    values = len(np.unique(excerpt))
    bits = coding_cost(excerpt)[0] + values * np.log2(math.e * 256.0**picture.itemsize / values)
    left_out = len(data) - picture.nbytes - reading.padding * reading.shape[0]
    rate = bits / excerpt.nbytes * (PLANES_MUST_SAVE**-1 if reading.planar else 1)
    return float(rate + ((8 - rate) * max(left_out, 0) + reading.bits) / len(data))
