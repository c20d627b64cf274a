"""Find the column, and the offsets of the DC values, at which a run fits the rows above it."""

from dataclasses import dataclass, replace

import numpy as np

from ungarble._core import Array
from ungarble.datasets.codecs.jpeg.coefficients import INVALID
from ungarble.diagnosis.faults.files.canvas import BREAK, GOOD, SHORTEST, WEAK, Canvas, Run
from ungarble.diagnosis.faults.files.seams import DOWN, weigh_errors

# These are log likelihood ratios, set on damaged calibration photographs.
CONTINUES = 15.0  # for a run that needs neither a shift nor an offset
ANCHORED = 25.0  # for a column at which a restart marker, or the end of the data, falls in place

SKIPS = (2, 4, 8, 16)  # units after a break, at which the next run is tried in turn
HEADS = (160, 48, 16)  # units at the start of a run, for which a place is sought in turn
OVERLAP = 4  # units by which a run may reach back over the end of the one before
WRAPPED_ROWS = 8  # of a later run, in which the seam between the picture's two sides is sought
FRAME_ROWS = 2
FAR = 0.02  # the weight of a level that lies two rows up


@dataclass(frozen=True)
class Placer:
    """Places a run that may go on to the unit `stop`, after the `previous` one."""

    canvas: Canvas
    stop: int
    previous: Run | None
    is_last: bool = False  # it must end with the picture

    def place(self, start: int) -> Run:
        """Place the run. If it joins weakly, its first units may be junk, and are left out."""
        options = [first := self._place_from(start)]
        if not self.previous or self.canvas.continues(self.previous, first):
            return first
        for later in (start + skip for skip in SKIPS if start + skip < self.stop - SHORTEST):
            if options[-1].fit < GOOD:
                options.append(self._place_from(later))
        if (best := max(options, key=lambda run: run.fit - 0.02 * run.start)).fit >= WEAK:
            return best
        head = self.canvas.own[start + 1 : max(min(start + SKIPS[-1], self.stop - SHORTEST), 0)]
        odd = np.flatnonzero(head < -BREAK).tolist()
        return self._place_from(start + odd[-1] + 2) if len(odd) > 1 else first

    def _place_from(self, start: int) -> Run:
        """Place the run by as long a head as fits well, since a long one may span a break."""
        options, longest = [], min(self.canvas.width, self.stop - start)
        for count in dict.fromkeys(min(each, longest) for each in HEADS):
            options.append(self._place_head(start, count))
            if not self.previous or options[-1].fit >= GOOD:
                return options[-1]
        return options[0]

    def _place_head(self, start: int, count: int) -> Run:
        canvas, previous, width = self.canvas, self.previous, self.canvas.width
        end, head = previous.end if previous else 0, canvas.borders[start : start + count]
        places = max(end - OVERLAP, 0) + np.arange(width)
        above = places[:, None] + np.arange(count) - width
        touching = canvas.known[above] & (above >= 0)
        above = np.where(touching, above, above - width)
        weights = (canvas.known[above] & (above >= 0)) * np.where(touching, 1, FAR)
        shared, tops = np.arange(count) < canvas.count_offset(start), canvas.placed[above.clip(0)]
        offsets = _estimate_offsets(canvas, tops, head, weights * shared)
        canvas.seams.raise_levels(tops, -offsets[:, None] * shared[:, None])
        fits = (canvas.compare(tops, head) * touching).sum(axis=1)
        columns = self._weigh_columns(start, places) - np.log1p(np.abs(places - end))
        best = int((scores := fits.clip(0) + columns).argmax())
        usual = canvas.measure_usual(np.s_[max(start - 2 * width, 0) : start + 2 * width])
        usual_fits = (touching.sum(axis=1) + 2) * usual
        # To reach back is to undo a part of the last run, which speaks against a place.
        fit = fits[best] / usual_fits[best] - 0.1 * max(end - places[best], 0)
        run = Run(start, self.stop, int(places[best]), tuple(offsets[best].tolist()), float(fit))
        if not previous or (row := end + start - previous.stop - places[0]) >= width:
            return run

        same = replace(canvas.move_start(previous, start), stop=start + count)
        own = canvas.compare(canvas.placed[above[row].clip(0)], canvas.level_borders(same))
        same = replace(same, stop=self.stop, fit=float(own @ touching[row] / usual_fits[row]))
        score = own @ touching[row]
        if (run.fit < WEAK or (best == row and self._may_be_frame(previous))) and self._may_be_edge(
            previous, start
        ):
            score = max(score, fits[best], 0) + CONTINUES
        return same if columns[row] + score + CONTINUES > scores[best] else run

    def _may_be_frame(self, previous: Run) -> bool:
        """Test whether a step in level lies where a frame round the picture would end or begin."""
        width, left = self.canvas.width, self.canvas.coding.count - previous.end
        is_near_end = min(previous.end, left) <= FRAME_ROWS * width + 1
        return left <= width or (is_near_end and self.canvas.ends_at_side(previous))

    def _may_be_edge(self, previous: Run, start: int) -> bool:
        """Test whether a break may be an edge in the picture, which lies between two rows."""
        canvas, near = self.canvas, slice(max(previous.stop - 1, 0), start + 1)
        if (canvas.units.flags[near] & INVALID).any() or self.is_last:
            return False
        return (
            canvas.ends_at_side(previous)
            or self._may_be_frame(previous)
            or bool(canvas.own[near].min() > -BREAK)
        )

    def _weigh_columns(self, start: int, places: Array) -> Array:
        """Score the places of a run by what it shows itself: the picture's sides, and markers."""
        canvas, width, interval = self.canvas, self.canvas.width, self.canvas.coding.interval
        stop = min(self.stop, start + WRAPPED_ROWS * width) if self.previous else self.stop
        scores = _weigh_wrapping(canvas, start, stop)[places % width]
        if canvas.ended and self.stop == canvas.count:
            ends_row = (places + self.stop - start) % width == 0
            scores += ANCHORED * (10 if self.is_last else 1) * ends_row
        if interval and (count := canvas.count_offset(start)) < self.stop - start:
            for period in (np.gcd(interval, width), interval):
                scores += ANCHORED * ((places + count) % period == 0)
        return scores


def is_out_of_line(canvas: Canvas, run: Run) -> bool:
    """Test whether the picture's two sides plainly meet within the rows of a placed run."""
    scores = _weigh_wrapping(
        canvas, run.start, min(run.stop, run.start + WRAPPED_ROWS * canvas.width)
    )
    return bool(scores[run.place % canvas.width] < 0 and scores.max() > ANCHORED)


def _weigh_wrapping(canvas: Canvas, start: int, stop: int) -> Array:
    """Score each column for a run's start, by the seam where the picture's two sides meet."""
    seams = canvas.beside[start + 1 : stop]
    columns = -np.arange(1, len(seams) + 1) % canvas.width
    return np.bincount(columns, canvas.usual / 2 - seams, canvas.width) / 2


def _estimate_offsets(canvas: Canvas, tops: Array, head: Array, weights: Array) -> Array:
    """Estimate, for each place, the offset of each component that levels the seam best."""
    steps, spreads = canvas.seams.measure_steps(tops, head)
    steps, offsets = steps * (weights[..., None] > 0), []
    components = canvas.coding.components[canvas.seams.first[DOWN]]
    for component in range(len(canvas.coding.names)):
        own, widths = (each[..., components == component] for each in (steps, spreads))
        mean = np.zeros((len(own), 1, 1))
        for widening in (1000, 8, 4, 2, 1, 1):
            shares = weigh_errors(own - mean, widening * widths) * weights[..., None] + 1e-30
            mean = np.average(own, (1, 2), shares, keepdims=True)
        offsets.append(mean.ravel())
    return np.transpose(offsets).round().astype(int)
