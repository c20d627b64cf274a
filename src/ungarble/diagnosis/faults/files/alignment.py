"""Split the units of a damaged JPEG scan into intact runs, and put each run in its place.

After an error the Huffman decoder falls back into step. What follows is intact, but it is shifted
by whole units, and each component's DC values are off by a constant. A run is followed until its
units stop fitting those above them. The next is then tried at every column, with the offsets that
suit it there.
"""

from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble._scipy import ndimage
from ungarble.datasets.codecs.jpeg.coefficients import INVALID
from ungarble.diagnosis.faults.files import breaks
from ungarble.diagnosis.faults.files.canvas import LOUDEST, SHORTEST, WEAK, Canvas, Run
from ungarble.diagnosis.faults.files.placing import HEADS, Placer

LEAST_OWN = 100.0  # the log likelihood ratio of the seams inside a run, or half that if it joins
NEAR_ERROR = 20  # units from an invalid one, within which odd ones count as junk


def find_runs(canvas: Canvas, has_start: bool, tries: int) -> list[Run]:
    """Place the runs of a scan, and give up after so many `tries`.

    `has_start` says that the first unit of the data is that of the picture.
    """
    junk, total, start, is_forced = _mark_junk(canvas), canvas.coding.count, 0, False
    false_restarts = canvas.restarts[np.diff(canvas.restarts, prepend=0) != canvas.coding.interval]
    stops = np.union1d(np.flatnonzero(junk), [*false_restarts, canvas.count])
    runs = [Run(0, 0, 0, (0,) * len(canvas.coding.names))] if has_start else []
    while start < canvas.count and tries:
        stop = int(stops[np.searchsorted(stops, start, "right")])
        if junk[start] or (start and stop - start < SHORTEST):
            start += 1
            continue
        previous, tries = runs[-1] if runs else None, tries - 1
        if has_start and not start:
            run = replace(runs[0], stop=stop)
        else:
            run = Placer(canvas, stop, previous, is_forced).place(start)
        if run.place >= total:
            break
        whole = replace(run, stop=min(stop, run.start + total - run.place))
        run = breaks.follow(canvas, whole, _count_untested(canvas, previous, run))
        if run == whole and not is_forced and (is_forced := _has_wrong_count(canvas, run)):
            run = breaks.force_break(canvas, run)
        start = max(run.stop, start + 1) + (run.stop < stop)
        if previous and canvas.continues(previous, run):
            run = replace(runs.pop(), stop=run.stop, evidence=run.evidence)
        elif (run.start or not has_start) and _may_be_junk(canvas, run):
            continue
        elif previous:
            runs[-1], run = breaks.trim(canvas, previous, run)
        runs.append(run)
        canvas.draw(run)
    return [run for run in runs if run.stop > run.start or not run.start]


def spread_rows(canvas: Canvas, runs: list[Run]) -> list[Run]:
    """Share out the rows that are missing at the picture's end among the weakest joins."""
    if not (canvas.ended and runs):
        return runs
    unused = canvas.count - runs[-1].stop
    if unused >= canvas.width and runs[-1].end < canvas.coding.count:
        return runs
    missing = round((canvas.coding.count - runs[-1].end - unused) / canvas.width)
    if missing < 0 and runs[0].fit < np.inf:  # with no start, it was placed too low
        return _raise_runs(canvas, runs, -missing) if missing >= -2 else runs
    joins = sorted((k for k, run in enumerate(runs) if run.fit < np.inf), key=lambda k: runs[k].fit)
    if missing <= 0 or not (weak := [k for k in joins if runs[k].fit < WEAK] or joins[:1]):
        return runs
    shifts = canvas.width * np.bincount(np.resize(weak, missing), minlength=len(runs)).cumsum()
    return [replace(run, place=run.place + int(n)) for run, n in zip(runs, shifts, strict=True)]


def _raise_runs(canvas: Canvas, runs: list[Run], rows: int) -> list[Run]:
    """Move all runs up, let the last go on to the end, and drop what leaves the picture."""
    runs = [*runs[:-1], replace(runs[-1], stop=canvas.count)]
    moved = (replace(run, place=run.place - rows * canvas.width) for run in runs)
    return [canvas.move_start(x, x.start - min(x.place, 0)) for x in moved if x.end > 0]


def _mark_junk(canvas: Canvas) -> Array:
    """Mark the invalid units, and those near them whose blocks do not fit each other."""
    invalid = canvas.units.flags & INVALID > 0
    odd = ndimage.uniform_filter1d(np.where(invalid, -LOUDEST, canvas.own), 5) < 0
    return invalid | (odd & ndimage.maximum_filter1d(invalid, 2 * NEAR_ERROR + 1))


def _may_be_junk(canvas: Canvas, run: Run) -> bool:
    """Test whether too little speaks for a run. Other data can be valid for some units."""
    needed = LEAST_OWN if run.fit < WEAK else LEAST_OWN / 2
    return bool(canvas.own[run.start + 1 : run.stop].sum() < needed)


def _count_untested(canvas: Canvas, previous: Run | None, run: Run) -> int:
    """Count the first units of a run whose upper seams are already known to be poor."""
    if run.fit >= WEAK:
        return 0
    if previous and canvas.continues(previous, run) and not canvas.ends_at_side(previous):
        return min(canvas.width, HEADS[-1])
    return canvas.width


def _has_wrong_count(canvas: Canvas, run: Run) -> bool:
    """Test whether a run reaches the end of the data with a few units too many or too few."""
    surplus = run.place + canvas.count - run.start - canvas.coding.count
    is_last = canvas.ended and canvas.count - run.stop == max(surplus, 0)
    return is_last and 0 < abs(surplus) < canvas.width / 2
