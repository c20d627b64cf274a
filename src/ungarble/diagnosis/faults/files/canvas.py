"""The units of a JPEG scan as they were decoded, and the picture that is put together from them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ungarble._core import Array
from ungarble.datasets.codecs.jpeg.coefficients import INVALID, RESTARTED, Coding, Units
from ungarble.diagnosis.faults.files.seams import ACROSS, DOWN, Seams

# These are log likelihood ratios, set on damaged calibration photographs.
LOUDEST = 25.0  # that one seam may give
BREAK = 12.0  # against a seam or a row of them, from which it counts as broken

GOOD, WEAK = 0.65, 0.45  # of the usual fit: from which a join is believed, and under which not
SHORTEST = 5  # units of a run
AT_ONCE = 4096  # units


@dataclass(frozen=True)
class Run:
    """Units that follow each other both in the data and in the picture."""

    start: int  # the number of the first unit, as decoded
    stop: int
    place: int  # of the first unit, in the picture's reading order
    offsets: tuple[int, ...]  # for each component's DC values, up to the next restart marker
    fit: float = np.inf  # how well it joins the rows above, as a share of the usual
    evidence: float = 0.0  # the log likelihood ratio of the break that ends it

    @property
    def end(self) -> int:
        """Return the place after its last unit."""
        return self.place + self.stop - self.start


class Canvas:
    """Measures decoded units, and keeps the borders of those that have been placed.

    Attributes:
        ended: The last unit of the data is that of the picture.
        borders: Those of each decoded unit.
        beside: How well each unit fits the one before it.
        own: That, and how well its own blocks fit each other.
        placed: The borders at each place of the picture, where `known` marks it.
    """

    def __init__(self, coding: Coding, units: Units, ended: bool) -> None:
        self.coding, self.units, self.ended, self.width = coding, units, ended, coding.grid[1]
        self.count, self.restarts = len(units.flags), np.flatnonzero(units.flags & RESTARTED)
        self.last_blocks = np.cumsum(np.bincount(coding.components)) - 1  # of each component
        self.seams = Seams(coding, units.coefficients)
        parts = np.split(units.coefficients, range(AT_ONCE, self.count, AT_ONCE))
        self.borders = borders = np.concatenate([*map(self.seams.measure, parts)])
        self.beside = np.r_[0, self.compare(borders[:-1], borders[1:], ACROSS)][: self.count]
        self.own = self.beside + self.seams.compare_within(borders).clip(-LOUDEST, LOUDEST)
        self._below = self.compare(borders[: -self.width], borders[self.width :], DOWN)
        self.usual = self.measure_usual(slice(None))
        self.placed = np.ones((coding.count + 3 * self.width, *borders.shape[1:]), np.float32)
        self.known = np.zeros(len(self.placed), bool)

    @cached_property
    def plain(self) -> Array:
        """Mark the units that have no AC coefficients."""
        return ~np.asarray(self.units.coefficients[..., 1:].any(axis=(1, 2)))

    def compare(self, earlier: Array, later: Array, axis: int = DOWN) -> Array:
        """Return the log likelihood ratio that pairs of units are neighbours, within limits."""
        return self.seams.compare(earlier, later, axis).clip(-LOUDEST, LOUDEST)

    def measure_usual(self, units: slice) -> float:
        """Return how well some units fit those a row below, where they fit at all."""
        fits = self._below[units]
        return max(float(fits[fits > 0].sum()) / max((fits > -BREAK / 2).sum(), 1), 1)

    def draw(self, run: Run) -> None:
        """Place a run, and forget all that lay after it."""
        self.placed[run.place : run.end] = self.level_borders(run)
        self.known[run.place : run.end], self.known[run.end :] = True, False

    def level_borders(self, run: Run) -> Array:
        """Return the borders of a run, with its offsets applied."""
        borders = self.borders[run.start : run.stop].copy()
        self.seams.raise_levels(borders[: self.count_offset(run.start)], np.array(run.offsets))
        return borders

    def get_own_fits(self, run: Run) -> Array:
        """Return `own` for the units of a run, or 0 for those that begin a row of the picture."""
        return self.own[run.start : run.stop] * (np.arange(run.place, run.end) % self.width > 0)

    def count_offset(self, start: int) -> int:
        """Count the units from one on that share its offsets: those up to the next restart."""
        later = self.restarts[np.searchsorted(self.restarts, start) :]
        return int(later[0] if len(later) else self.count) - start

    def move_start(self, run: Run, start: int) -> Run:
        """Return a run as it would be if it began at a later unit."""
        reaches = start - run.start < self.count_offset(run.start)
        offsets = run.offsets if reaches else (0,) * len(run.offsets)
        return replace(run, start=start, place=run.place + start - run.start, offsets=offsets)

    def continues(self, previous: Run, run: Run) -> bool:
        """Test whether a run needs neither a shift nor an offset against the one before it."""
        same = self.move_start(previous, run.start)
        is_valid = not (self.units.flags[previous.stop : run.start] & INVALID).any()
        return is_valid and (run.place, run.offsets) == (same.place, same.offsets)

    def ends_at_side(self, run: Run) -> bool:
        """Test whether a run ends with a row of the picture, give or take a unit."""
        return (run.end + 1) % self.width <= 2

    def find_predictors(self, run: Run, start: int) -> Array:
        """Return the true DC values of each component before one of a run's units."""
        decoded = self.units.coefficients[start - 1, self.last_blocks, 0] * (start > 0)
        return decoded + np.array(self.move_start(run, max(start - 1, run.start)).offsets)

    def get_units(self, runs: list[Run], places: Array) -> tuple[Array, Array]:
        """Return which of some places the runs fill, and the coefficients there."""
        known = np.zeros(len(places), bool)
        units = np.zeros((len(places), *self.units.coefficients.shape[1:]), np.int16)
        for run in runs:
            for row in np.flatnonzero((places >= run.place) & (places < run.end)).tolist():
                own = self.move_start(run, run.start + places[row] - run.place)
                known[row], units[row] = True, self.units.coefficients[own.start]
                units[row, :, 0] += np.take(own.offsets, self.coding.components).astype(np.int16)
        return known, units
