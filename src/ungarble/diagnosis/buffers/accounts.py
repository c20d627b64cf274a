"""Every byte of a buffer is accounted for: as a sample, or else as header, padding or trailer."""

from collections.abc import Iterator

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.buffers.code_length import CONTEXT_ROWS, plane_bits, rows_at, spare_bits
from ungarble.transforms.raw import Raw
from ungarble.transforms.raw_layout import Plane

BUDGET = 300_000  # bytes on which readings are compared
BAND_ROWS, SHORTEST_BAND, FEWEST_BANDS = 8, 1 << 14, 8


class Sample:
    """Bands of a buffer that stand for all of it. Every reading is measured on the same ones."""

    def __init__(
        self, data: Array, stride: int, budget: int = BUDGET, shortest: int = SHORTEST_BAND
    ) -> None:
        self.data, self._known = data, dict[object, float]()
        length = max(BAND_ROWS * stride, shortest)
        count, inner = max(budget // length, FEWEST_BANDS), len(data) - 2 * length
        self._bands = [(0, len(data), 1.0)]
        if len(data) > 1.5 * count * length:
            # Steps by the golden ratio keep the bands from falling in step with the frames.
            room, numbers = inner / count, np.arange(count)
            starts = (length + numbers * room + numbers * 0.618 % 1 * (room - length)).astype(int)
            middle = [(start, start + length, room / length) for start in starts.tolist()]
            self._bands = [(0, length, 1.0), *middle, (len(data) - length, len(data), 1.0)]

    def bits(self, raw: Raw, mosaic: bool = False) -> float:
        """Those of all of the buffer under one reading."""
        if (raw, mosaic) not in self._known:
            self._known[raw, mosaic] = self._measured(raw, mosaic)
        return self._known[raw, mosaic]

    def _measured(self, raw: Raw, mosaic: bool) -> float:
        # Planes that lie alike are coded together, as the frames of one plane are.
        total, rows = 0.0, dict[object, tuple[Plane, list[tuple[Array, Array]]]]()
        for start, stop, weight in self._bands:
            edges = np.zeros(stop - start + 1, np.int8)  # +1 where samples start, and -1 after
            for plane, origin, numbers in _rows_in(raw, start, stop, mosaic):
                starts = origin + numbers * plane.stride
                first, last = np.clip(
                    [starts - start, starts + plane.used - start], 0, stop - start
                )
                edges[first[last > first]] += 1
                edges[last[last > first]] -= 1
                # A plane's first rows have none above them, so the next ones stand in.
                above = numbers[0] - np.arange(CONTEXT_ROWS, 0, -1)
                above = np.where(above < 0, above % 2 + 2 if mosaic else -above, above) % plane.rows
                weights = np.r_[above * 0, weight * (last - first) / plane.used]
                _, parts = rows.setdefault((plane.packing.layout, plane.used), (plane, []))
                parts.append((np.r_[origin + above * plane.stride, starts], weights))
            if len(spare := self.data[start:stop][np.cumsum(edges[:-1], dtype=np.int8) == 0]):
                total += spare_bits(spare) * weight * len(spare)
        for plane, parts in rows.values():
            offsets, weights = map(np.concatenate, zip(*parts, strict=True))
            samples = rows_at(self.data, offsets, plane.used)
            total += plane_bits(plane.packing, samples, weights, mosaic)
        return total


def _rows_in(raw: Raw, start: int, stop: int, paired: bool) -> Iterator[tuple[Plane, int, Array]]:
    """Each plane that reaches into a band, its offset, and the numbers of its rows in there."""
    first = max((start - raw.header) // raw.frame_bytes, 0)
    for frame in range(first, min((stop - raw.header) // raw.frame_bytes + 1, raw.frames)):
        for plane in raw.planes:
            origin = raw.header + frame * raw.frame_bytes + plane.start
            low = max((start - origin) // plane.stride, 0)
            high = min(-((origin - stop) // plane.stride), plane.rows)
            if paired:
                low, high = low - low % 2, min(high + high % 2, plane.rows + plane.rows % 2)
            if low < high:
                yield plane, origin, np.arange(low, high)
