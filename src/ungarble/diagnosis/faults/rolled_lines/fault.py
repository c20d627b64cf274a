"""Propose a start for each row or column, where those match their neighbours only when rolled."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence.levels import to_colours
from ungarble.diagnosis.faults.rolled_lines.alignment import find_starts, match_rows, start_at
from ungarble.diagnosis.hypothesis import Fault, Hypothesis, Planted, Suspects
from ungarble.transforms import Transform
from ungarble.transforms.protocol import require

SHORTEST, MOST_PIXELS = 24, 5_000_000
INFERRED = "each shift is inferred from the neighbouring lines, so some may be off"
TESTED = 24  # pairs of rows that show whether any are rolled


@dataclass(frozen=True)
class RolledLines(Transform):
    """Each row was rolled to the right by its own amount, or each column downwards.

    Attributes:
        axis: Along which they were rolled: 1 for rows, and 0 for columns.
        shifts: One for each row or column, in pixels.
    """

    kind: ClassVar[str] = "rolled-lines"
    axis: int
    shifts: tuple[int, ...]

    def apply(self, images: Array) -> Array:
        return self._roll(images, -np.array(self.shifts))

    def undo(self, images: Array) -> Array:
        return self._roll(images, np.array(self.shifts))

    def _roll(self, images: Array, starts: Array) -> Array:
        lines = images.swapaxes(2, 1 + self.axis)
        require(lines.shape[1] == len(starts), self, f"{len(starts)} {self._lines}", images)
        return np.ascontiguousarray(start_at(lines, starts).swapaxes(2, 1 + self.axis))

    @property
    def _lines(self) -> str:
        return "rows" if self.axis else "columns"

    def describe(self) -> str:
        return f"each of {len(self.shifts)} {self._lines} was rolled by its own amount"

    def code(self) -> None:
        return None

    @property
    def bits(self) -> float:
        return 24 + len(self.shifts) * math.log2(1 + len({*self.shifts}))


class LineRolls(Fault):
    name = "rolled-lines"
    commonness = 0.3
    work = 0.3
    needs_views = False

    def propose(self, suspects: Suspects) -> Iterator[Hypothesis]:
        height, width, _ = (image := suspects.images[0]).shape
        if min(height, width) < SHORTEST or height * width > MOST_PIXELS:
            return
        picture = to_colours(image)
        for axis, rows in ((1, picture), (0, picture.swapaxes(0, 1))):
            if _are_rolled(rows):
                starts = tuple(find_starts(rows).tolist())
                yield Hypothesis(RolledLines(axis, starts), doubt=INFERRED)

    def plant(self, images: Array, rng: np.random.Generator) -> Planted:
        axis = int(rng.random() < 0.7)
        reach = max(images.shape[1 + axis] // rng.choice([1, 1, 8]), 6)
        shifts = rng.integers(reach, size=images.shape[2 - axis]) % images.shape[1 + axis]
        return Planted.by(RolledLines(axis, tuple(shifts.tolist())), images)


FAULT = LineRolls()


def _are_rolled(rows: Array) -> bool:
    """Test whether rows match best at shifts that vary, as under no fault of stride or order."""
    some, width = np.linspace(0, len(rows) - 2, TESTED).astype(int), rows.shape[1]
    shifts = match_rows(rows[some], rows[some + 1])
    gaps = np.abs((shifts[:, None] - shifts + width // 2) % width - width // 2)
    moved = start_at(rows[some + 1], shifts)
    before, after = (
        np.abs(rows[some] - x.astype(np.float32)).mean() for x in (rows[some + 1], moved)
    )
    return bool((gaps == 0).mean(axis=1).max() < 0.45 and after < 0.85 * before)
