"""Decode and align the whole scan of a sequential JPEG, and correct what can be corrected."""

import itertools
import re
from dataclasses import dataclass, replace

import numpy as np

from ungarble.datasets.codecs.jpeg.coefficients import ENDED, INVALID, Coding, Units
from ungarble.datasets.codecs.jpeg.segments import END, read_header
from ungarble.diagnosis.faults.files.alignment import find_runs, spread_rows
from ungarble.diagnosis.faults.files.canvas import Canvas, Run
from ungarble.diagnosis.faults.files.patches import Splice, apply_splices
from ungarble.diagnosis.faults.files.small_errors import find_correction
from ungarble.diagnosis.faults.files.structure import find_next_picture

SPARE_UNITS = 4000  # that are decoded beyond half as many again as the picture has
MOST_TRIES, TRIED_UNITS = 600, 40_000  # at placing a run; and those times the units of a row
ROUNDS = 3  # of corrections
PATIENCE = 6  # breaks in a row without a correction, after which the others are not searched
FEWEST_ZEROS = 6  # bytes. A plain unit may be all zeros too, but is shorter
_ZEROS = re.compile(rb"\0{%d,}" % FEWEST_ZEROS)
_PADDING = re.compile(rb"[\x00\xff]*")


@dataclass(frozen=True)
class Scan:
    """The aligned runs of a file's scan, whose data end at byte `end`."""

    data: bytes
    canvas: Canvas
    runs: list[Run]
    joined: list[Run]  # as the canvas has them: without the rows that may be missing between
    end: int

    @classmethod
    def read(cls, data: bytes, has_start: bool = True, tries: int = MOST_TRIES) -> "Scan":
        """Align a file. `has_start` says that its scan begins with the picture's first unit."""
        coding = Coding.read(header := read_header(data))
        picture = data[: find_next_picture(data, header.scan.stop)]
        units = coding.decode(picture, 8 * header.scan.stop, coding.count * 3 // 2 + SPARE_UNITS)
        count, end = _find_end(picture, units, coding.count)
        own = Units(units.coefficients[:count], units.starts[: count + 1], units.flags[:count])
        _flag_zeros(data, own)
        canvas = Canvas(coding, own, ended=end < len(picture))
        joined = find_runs(canvas, has_start, min(tries, TRIED_UNITS // canvas.width + 1))
        return cls(data, canvas, spread_rows(canvas, joined), joined, end)

    @property
    def is_whole(self) -> bool:
        """Tell whether one run fills the picture, and uses all of the data."""
        count = self.canvas.coding.count
        spans = [(run.start, run.stop) for run in self.runs]
        return spans == [(0, count)] and self.canvas.count == count

    def list_breaks(self) -> list[tuple[Run, Run | None]]:
        """List the runs on the two sides of each break. None stands for the end of the data."""
        breaks: list[tuple[Run, Run | None]] = list(itertools.pairwise(self.runs))
        for last in self.runs[-1:]:
            if (last.end, last.stop) != (self.canvas.coding.count, self.canvas.count):
                breaks.append((last, None))
        return breaks

    def locate(self, before: Run, after: Run | None) -> tuple[int, int]:
        """Return the bytes between two runs."""
        starts = self.canvas.units.starts
        return int(starts[before.stop]) // 8, int(starts[after.start]) // 8 if after else self.end

    def find_trailer(self) -> int:
        """Return the byte from which the file holds something other than this picture."""
        if self.canvas.ended:
            return self.end + len(END)
        last = self.runs[-1]
        is_complete = last.end == self.canvas.coding.count  # so only its end marker is damaged
        return (
            min(-(-int(self.canvas.units.starts[last.stop]) // 8), self.end)
            if is_complete
            else self.end
        )

    def tabulate_runs(self) -> tuple[tuple[int, ...], ...]:
        """Describe the runs as `rebuild` takes them, without what lies outside the picture."""
        rows, starts = [], self.canvas.units.starts
        for run in self.runs:
            if (count := min(run.end, self.canvas.coding.count) - run.place) > 0:
                predictors = self.canvas.find_predictors(run, run.start).tolist()
                rows.append((int(starts[run.start]), count, run.place, *predictors))
        return tuple(rows)


def correct_scan(scan: Scan) -> tuple[Scan, list[Splice]]:
    """Undo the small errors of a scan. Return what is left, and the changes to its file."""
    splices: list[Splice] = []
    for _ in range(ROUNDS):
        found, failures = [], 0
        for before, after in replace(scan, runs=scan.joined).list_breaks():
            if failures < PATIENCE and (after or scan.canvas.ended):
                splice = find_correction(
                    scan.data, scan.canvas, scan.joined, before, after, scan.end
                )
                found += [splice] if splice else []
                failures = 0 if splice else failures + 1
        if not found:
            break
        corrected = Scan.read(apply_splices(scan.data, found := sorted(set(found), reverse=True)))
        if len(corrected.list_breaks()) >= len(scan.list_breaks()):
            break
        scan, splices = corrected, splices + found
    return scan, splices


def _flag_zeros(data: bytes, units: Units) -> None:
    """Mark as invalid the units that hold a run of zeros, which decodes without any error."""
    for zeros in _ZEROS.finditer(data, units.starts[0] // 8, units.starts[-1] // 8):
        held = np.diff(units.starts.clip(8 * zeros.start(), 8 * zeros.end()))
        units.flags[held >= 8 * FEWEST_ZEROS] |= INVALID


def _find_end(data: bytes, units: Units, expected: int) -> tuple[int, int]:
    """Return the number of units before the picture's end marker, and the byte at which that lies.

    Damage may leave false markers, and further pictures may follow. The true one comes after a
    whole unit, or is the last thing in the file.
    """
    ends = []
    for count in np.flatnonzero(units.flags & ENDED).tolist():
        byte = data.find(END, units.starts[count] // 8)
        in_step = count and not units.flags[count - 1] & INVALID
        if in_step or _PADDING.fullmatch(data, byte + 2) or data.startswith(b"\xff\xd8", byte + 2):
            ends.append((count, byte))
    # Zeros may pad the data. What is decoded from them is no part of the picture.
    count, byte = min(ends, key=lambda each: abs(each[0] - expected), default=(0, len(data)))
    if byte == len(data):
        count = int(np.searchsorted(units.starts[1:], 8 * len(data), "right"))
    if count > expected and _PADDING.fullmatch(data, units.starts[expected] // 8 + 2, byte):
        return expected, byte
    return count, byte
