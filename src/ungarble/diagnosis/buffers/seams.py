"""Where one plane or frame of a buffer ends and the next begins: at a row unlike the last."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.buffers.code_length import floats, rows_at
from ungarble.transforms.pixel_formats import Packing

MOST_ROWS = 9000  # that are looked at: two frames of 4K
MOST_BLOCKS = 192  # of a row
NOISE = 72  # the mean step between bytes, from which a row is noise; random ones have 85
USUAL_HEADERS = (512, 1024, 2048, 4096)
BROAD = 16  # samples of a row that make one broad shade
PAN = 3  # rows by which a camera may move from one frame to the next
ROUGHER = 2  # than the rows beside it, for a row to be noise or text
LONGEST_JUNK = 1 << 14  # bytes of a header or a trailer that is told from the picture by its look


@dataclass(frozen=True, eq=False)
class Rows:
    """A buffer, seen as rows of one packing."""

    data: Array
    packing: Packing
    stride: int
    used: int
    mosaic: bool = False

    def planes(self, offsets: Array) -> list[Array]:
        """For each component, (offsets, rows, samples) from some blocks. A page has eight rows."""
        block, count = self.packing.block, self.used // self.packing.block
        rows = rows_at(self.data, offsets, count * block).reshape(len(offsets), count, block)
        some = rows[:, :: count // MOST_BLOCKS * 2 + 1].reshape(len(offsets), 1, -1)
        return [floats(each) for each in self.packing.unpack(some).values()]

    def samples(self, start: int, count: int) -> Array:
        """(count, samples) of consecutive rows."""
        planes = self.planes(start + np.arange(count) * self.stride)
        return np.hstack([each.reshape(count, -1) for each in planes])

    def as_they_alternate(self, start: int) -> "Rows":
        """Marked as a mosaic if each row is more like the one after next."""
        count = min((len(self.data) - start) // self.stride, 256)
        samples = self.samples(start, count)
        near, far = (np.abs(samples[k:] - samples[:-k]).mean(axis=1) for k in (1, 2))
        return replace(self, mosaic=bool(np.median(far) < np.median(near)))

    def steps(self, samples: Array) -> Array:
        """How far each row is from the last of its colours. The first have no such row."""
        lag = 1 + self.mosaic
        steps = np.abs(samples[lag:] - samples[:-lag]).mean(axis=1)
        return np.concatenate([np.full(lag, np.nan), steps])

    def seam(self, offset: int, floor: float) -> tuple[float, float]:
        """The log of the step at an offset over those before it, and over those after it.

        `floor` is a step that counts as none.
        """
        steps, lag = self.steps(self.samples(offset - 5 * self.stride, 10)) + floor, 1 + self.mosaic
        step = steps[5 : 5 + lag].min()
        return float(np.log(step / steps[lag:5].max())), float(
            np.log(step / steps[5 + lag : 8 + lag].max())
        )


class Profile:
    """The rows of a first plane from an offset on, as if all of the buffer were in that plane."""

    def __init__(self, rows: Rows, start: int) -> None:
        self.rows, self.start = rows, start
        self.count = (len(rows.data) - start - rows.used) // rows.stride + 1
        self._samples = rows.samples(start, min(self.count, MOST_ROWS))
        self._steps, self._resemblances = rows.steps(self._samples), dict[int, float]()
        self.floor = 0.15 * float(np.nanmean(self._steps[: max(self.count // 3, 3)])) + 1e-20

    def _ratios(self, steps: Array, *distances: int) -> Array:
        """The log of each row's step over the largest of those so many rows away."""
        steps, lag = steps + self.floor, 1 + self.rows.mosaic
        padded = np.pad(steps, 16, constant_values=np.nan)

        def away(distance: int) -> Array:
            return padded[16 + distance :][: len(steps)]

        own = np.fmin(steps, away(lag - 1))
        usual = np.fmax.reduce([away(d + (lag - 1) * (d > 0)) for d in distances])
        return np.nan_to_num(np.log(own / usual))

    @cached_property
    def seams(self) -> Array:
        """For each row, how plainly a new picture starts there. JPEG leaves steps eight apart."""
        # In broad shades, a seam shows even beside a texture that is as rough as it is.
        tall = self.rows.packing.stride_rows if self.rows.packing.upright else 1
        lines = self._samples.reshape(len(self._samples) * tall, -1)
        span = min(BROAD, lines.shape[1])
        broad = lines[:, : lines.shape[1] // span * span].reshape(len(lines), -1, span).mean(axis=2)
        fine, coarse = (self._ratios(self.rows.steps(x), -8, -1, 1, 8) for x in (lines, broad))
        return (fine + coarse)[::tall] / 2

    @cached_property
    def exits(self) -> Array:
        """For each row, how plainly the picture above it has ended."""
        return self._ratios(self._steps, -3, -2, -1)

    def resemblance(self, height: int) -> float:
        """How much more the rows resemble those one frame on than others, from 0 to 1."""
        if height not in self._resemblances:
            self._resemblances[height] = self._measure_resemblance(height)
        return self._resemblances[height]

    def _measure_resemblance(self, height: int) -> float:
        coarse = self._samples[:, :: self._samples.shape[1] // 32 * 2 + 1]
        if len(coarse) < 1.25 * height or height < 8:
            return 0.0

        def distance(lag: int) -> float:
            return float(np.abs(coarse[lag:] - coarse[:-lag])[: 8 * height].mean()) + self.floor

        shift = max(height // 12, 1) * 2
        others = min(map(distance, (height - shift, height + shift, height // 4 * 2)))
        pan = min(PAN, shift // 3)
        return max(1 - min(map(distance, range(height - pan, height + pan + 1))) / others, 0)

    def junk(self, last: bool) -> tuple[int, bool]:
        """How many of the first or last rows may be no picture, and whether that is sure.

        Noise is none. Blank or rough rows may be a border, unless part of a row is left over too.
        """
        data, stride, block = self.rows.data, self.rows.stride, self.rows.packing.block
        stop, count = (
            self.start + self.count * stride,
            min(LONGEST_JUNK // stride + 1, self.count // 2),
        )
        steps = stride * np.arange(count + 5)
        offsets = stop - stride - steps if last else self.start + steps
        rows = rows_at(data, offsets, self.rows.used).astype(np.int16)
        grain = np.abs(rows[:, block:] - rows[:, :-block]).mean(axis=1)
        grain *= (rows % 255 == 0).mean(axis=1) < 0.15  # single bits are rough, but not random
        planes = (each.reshape(len(rows), -1) for each in self.rows.planes(offsets))
        rough = np.sum([np.abs(p - np.roll(p, 2, axis=1)).mean(axis=1) for p in planes], axis=0)
        blank = ((rows == 0).mean(axis=1) > 0.8) | (rows == min(data[-1 if last else 0], 254)).all(
            axis=1
        )
        ragged = stop < len(data) if last else self.start > 0
        for cut in range(count, 0, -1):
            inside = slice(cut, cut + 4)
            noise = grain[:cut] > max(NOISE, 1.15 * grain[inside].max())
            odd = rough[:cut] > ROUGHER * rough[inside].max() + self.floor
            if not (noise | odd | blank[:cut]).all() or blank[cut]:
                continue
            seam = self.rows.seam(offsets[cut - 1 if last else cut], self.floor)[not last]
            if noise.any() or seam > np.log(2) or (blank[:cut].all() and not blank[inside].any()):
                round_size = not last and blank[:cut].all() and cut * stride in USUAL_HEADERS
                return cut, bool(noise.any() or round_size or (ragged and seam > np.log(1.2)))
        return 0, True
