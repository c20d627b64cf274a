"""How a raw buffer holds its picture: type, channels, width, header and padding.

Every reading that the buffer's own periods suggest is proposed.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from ungarble._core import Array, InputError, dimensions
from ungarble.datasets import Hints
from ungarble.diagnosis.evidence.levels import to_bytes
from ungarble.diagnosis.evidence.seams import channel_agreement
from ungarble.diagnosis.faults.strides import breaks, row_lengths
from ungarble.diagnosis.hypothesis import Fault, Hypothesis, Planted, Suspects
from ungarble.diagnosis.thresholds import CHANNELS_AGREE
from ungarble.transforms import Raw, Transform

TYPES = ("u1", "<u2", ">u2", "<f4", ">f4", "<f8")


class Buffers(Fault):
    name = "raw"
    works_on = "bytes"

    def propose(self, suspects: Suspects) -> Iterator[Hypothesis]:
        data, hints = suspects.images[0].ravel(), suspects.hints
        if not hints.shape:
            readings = [each for each in _from_periods(data, hints) if _is_one_picture(each, data)]
            yield from (Hypothesis(each, doubt=_doubt(each)) for each in readings)
        elif readings := list(_as_told(data, hints)):
            yield from map(Hypothesis, readings)
        else:
            shape = dimensions(hints.shape)
            raise InputError(f"{len(data):,} bytes are too few for a picture of {shape}")

    def plant(self, images: Array, rng: np.random.Generator) -> Planted:
        dtype = np.dtype(rng.choice([*TYPES, *["u1"] * 5, "<u2"]))
        samples = to_bytes(images)[..., : 1 if images.shape[3] == 2 else 4]
        fine = samples + rng.random(samples.shape) * rng.integers(2)
        scale = {1: 1, 2: rng.choice([4, 16, 256])}.get(dtype.itemsize, 1 / 255)
        header = int(rng.choice([0, 0, 0, 54, 512, int(rng.integers(1, 2000))]))
        planar = bool(samples.shape[3] > 1 and rng.random() < 0.25)
        padding = int(rng.choice([0, 0, 0, 0, int(rng.integers(1, 64))]))
        transform = Raw(samples.shape[1:], dtype.str, planar, header, padding)
        buffers = transform.apply((fine * scale).astype(dtype))
        buffers[:, 0, :header, 0] = rng.integers(rng.choice([1, 256, 256]), size=header)
        return Planted(transform, buffers)

    def marks(self, transform: Transform, images: Array) -> Array:
        """The reading of one buffer is none of a longer one."""
        assert isinstance(transform, Raw)
        return np.full(len(images), 1.0 * (transform.end > 0.45 * images[0].size))


FAULT = Buffers()


def _is_one_picture(reading: Raw, data: Array) -> bool:
    """Any grey picture can be cut into planes at no cost, but those would not agree in detail."""
    if not reading.planar:
        return True
    return channel_agreement(reading.undo(data[None, None, :, None]))[0] > CHANNELS_AGREE


def _doubt(reading: Raw) -> str:
    pixel = reading.shape[2] ** (not reading.planar) * np.dtype(reading.dtype).itemsize
    if reading.padding and reading.padding % pixel == 0:
        return "the padding may be a plain border of the picture"
    if reading.header >= reading.shape[1] * pixel:
        return "the header is longer than a row, and may be a row more or less"
    return ""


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
    kinds = [(kind, kind[0].itemsize * (1 if kind[2] else kind[1])) for kind in _kinds(hints)]
    pitches = {
        pixel: _pitches(data, pixel) for pixel in {n for _, n in kinds} if len(data) >= 256 * pixel
    }
    # A row has as many bytes whatever they hold, so each type also gets the best of the others.
    shared = {pitch for each in pitches.values() for pitch in each[-1:]}
    for (dtype, channels, planar), pixel in kinds:
        planes = channels if planar else 1
        for pitch in sorted({*pitches[pixel], *shared}) if pixel in pitches else ():
            for header in {0, _header(data, pitch)}:
                rows = data[header:][: (len(data) - header) // pitch * pitch].reshape(-1, pitch)
                varying = np.flatnonzero((rows != rows[0]).any(axis=0))
                used = (varying[-1] // pixel + 1) * pixel if len(varying) else 0
                width = min(used, pitch) // pixel
                if len(rows) % planes == 0 and min(width, len(rows) // planes) >= 4:
                    shape = (len(rows) // planes, int(width), channels)
                    yield Raw(shape, dtype.str, planar, header, int(pitch - width * pixel))


def _pitches(data: Array, pixel: int) -> list[int]:
    periods = row_lengths(data, pixel, 2)
    near = sorted({period + k * pixel for period in periods for k in range(-3, 4)})
    sharp = dict(zip(near, breaks(data, pixel, near), strict=True))
    return sorted((n for n in near if sharp[n] > 0.7 * max(sharp.values())), key=sharp.__getitem__)[
        -6:
    ]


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
