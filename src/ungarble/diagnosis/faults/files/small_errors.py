"""Undo outright the error between two runs of a JPEG, if it is one flipped bit or one lost CR.

Only a few of the possible corrections give just the number of units that are missing there. Of
those, the one is taken whose units cost the fewest bits to code, given their neighbours.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ungarble._core import Array
from ungarble.datasets.codecs.jpeg.coefficients import INVALID, ZIGZAG
from ungarble.diagnosis.faults.files.canvas import Canvas, Run
from ungarble.diagnosis.faults.files.patches import Splice
from ungarble.diagnosis.faults.files.seams import ACROSS, DOWN, Seams, estimate_cost

MARGINS = (2, 6, 16)  # units on each side of a break in which the error is sought, in turn
MOST_WORK = 40_000_000  # the bytes that are searched, times those that are decoded for each bit
MOST_UNITS = 80
MOST_CANDIDATES = 1500
# These are log likelihood ratios, set on damaged calibration photographs.
WRONG_LEVEL = 6.0  # by which a correction's offsets may fit worse than the estimated ones
MISFIT = -8.0  # under which one of its units does not fit its neighbours

_STEPS = np.abs(ZIGZAG[:, None] - ZIGZAG).sum(axis=2)
_EARLIER = np.triu((_STEPS <= 2) / np.maximum(_STEPS, 1) ** 2, 1).astype(np.float32)[1:, 1:]
"""The weight of each AC coefficient in predicting the size of each later one."""


@dataclass(frozen=True)
class _Window:
    """The units round a break. Those of the picture start at `place`, and are `count` in number."""

    start: int  # bits
    searched: int  # the bit before which the error lies. The decoder may take long to recover
    stop: int
    place: int
    count: int
    predictors: Array  # the true DC values before it
    following: Run | None  # the rest of the next run


def find_correction(
    data: bytes, canvas: Canvas, runs: list[Run], before: Run, after: Run | None, end: int
) -> Splice | None:
    """Find the small change that joins two runs, or a run and the end of the scan at byte `end`."""
    for margin in MARGINS:
        window = _open_window(canvas, before, after, end, margin)
        work = (window.searched - window.start) * (window.stop - window.start) // 64
        if work > MOST_WORK or not 0 < window.count <= MOST_UNITS:
            return None
        if candidates := list(_decode_candidates(data, canvas, window)):
            splices, units = zip(*candidates, strict=True)
            if (best := _choose(canvas, runs, window, np.array(units))) is not None:
                return splices[best]
    return None


def _open_window(canvas: Canvas, before: Run, after: Run | None, end: int, margin: int) -> _Window:
    first, starts = max(before.stop - margin, before.start), canvas.units.starts
    place, predictors = before.place + first - before.start, canvas.find_predictors(before, first)
    stop, stop_place, rest = 8 * end, canvas.coding.count, None
    if after:
        rest = canvas.move_start(after, min(after.start + margin, after.stop - 1))
        stop, stop_place = int(starts[rest.start]), rest.place
    searched = min(int(starts[min(before.stop + 2 * margin, canvas.count)]), stop)
    return _Window(int(starts[first]), searched, stop, place, stop_place - place, predictors, rest)


def _decode_candidates(
    data: bytes, canvas: Canvas, window: _Window
) -> Iterator[tuple[Splice, Array]]:
    """Yield each change that fills the window with valid units, and those units."""
    coding, base = canvas.coding, window.start // 8
    own = data[base : window.stop // 8 + 2]
    flips, finals = coding.find_flips(
        data, range(window.start, window.searched), window.stop, window.count, window.predictors
    )
    costs = _weigh_levels(canvas, window, finals)
    flips = flips[
        np.argsort(costs, kind="stable")[: min((costs < WRONG_LEVEL).sum(), MOST_CANDIDATES)]
    ]
    changes = [(k // 8, k // 8 + 1, bytes([data[k // 8] ^ 128 >> k % 8])) for k in flips.tolist()]
    changes += [(base + each.start(),) * 2 + (b"\r",) for each in re.finditer(b"\n", own)]
    for start, stop, new in changes:
        changed = own[: start - base] + new + own[stop - base :]
        units = coding.decode(changed, window.start % 8, window.count, window.predictors)
        in_step = stop > start or units.starts[-1] + 8 * base == window.stop + 8
        if in_step and len(units.flags) == window.count and not (units.flags & INVALID).any():
            yield (start, stop, new.hex()), units.coefficients


def _choose(canvas: Canvas, runs: list[Run], window: _Window, units: Array) -> int | None:
    """Pick the best of (candidates, count, blocks, 64) units, if it fits well enough."""
    level_costs = _weigh_levels(canvas, window, units[:, -1, canvas.last_blocks, 0])
    if not len(rows := np.flatnonzero(level_costs < WRONG_LEVEL)):
        return None
    seams = Seams(canvas.coding, canvas.units.coefficients, terms=8)
    borders, places = seams.measure(units[rows]), window.place + np.arange(window.count)
    costs, fits = seams.estimate_cost_within(borders), seams.compare_within(borders)
    sizes, width = [], canvas.width
    for axis, lag in ((DOWN, -width), (DOWN, width), (ACROSS, -1), (ACROSS, 1)):
        others = places + lag
        inside = (others >= places[0]) & (others <= places[-1])
        known, neighbours = canvas.get_units(runs, others)
        known &= ~inside
        sizes.append(np.abs(neighbours[known]))
        beside = np.where(
            inside[:, None, None, None, None], np.roll(borders, -lag, 1), seams.measure(neighbours)
        )
        meet = (known | inside) & ((axis == DOWN) | (np.maximum(places, others) % width > 0))
        pair = (beside, borders) if lag < 0 else (borders, beside)
        costs += seams.estimate_cost(*pair, axis) * meet * np.where(inside, 0.5, 1)
        fits += seams.compare(*pair, axis) * meet
    totals = costs.sum(axis=1) + level_costs[rows]
    totals += _code_details(canvas, units[rows], np.concatenate(sizes))
    return int(rows[totals.argmin()]) if fits[totals.argmin()].min() > MISFIT else None


def _weigh_levels(canvas: Canvas, window: _Window, finals: Array) -> Array:
    """Return how much worse the next run fits with the DC values that each candidate leaves."""
    if not (run := window.following) or not len(finals):
        return np.zeros(len(finals))
    head = run.place + np.arange(
        min(canvas.width, run.stop - run.start, canvas.count_offset(run.start))
    )
    head = head[(head >= canvas.width) & canvas.known[head - canvas.width]]
    steps, spreads = canvas.seams.measure_steps(
        canvas.placed[head - canvas.width], canvas.placed[head]
    )
    errors = finals - canvas.find_predictors(run, run.start)
    distinct, which = np.unique(errors, axis=0, return_inverse=True)
    raised = distinct[:, None, canvas.coding.components[canvas.seams.first[DOWN]]]
    costs = estimate_cost(steps - raised, spreads) - estimate_cost(steps, spreads)
    return costs.sum(axis=(1, 2))[which.ravel()] / 2  # the blocks of a row are not independent


def _code_details(canvas: Canvas, units: Array, nearby: Array) -> Array:
    """Return each candidate's code length for its AC coefficients, under geometric distributions.

    The size of each is predicted from the blocks nearby, and from the earlier ones of its block.
    """
    components, sample = canvas.coding.components, canvas.units.coefficients
    whole = np.abs(sample[:: len(sample) // 500 + 1]).mean(axis=0)
    sums = nearby.sum(axis=0) + whole
    usual = np.array([sums[components == own].mean(axis=0) for own in components])[:, 1:]
    usual = (usual / (len(nearby) + 1) + 0.002).astype(np.float32)
    sizes = np.abs(units[..., 1:]).astype(np.float32)
    weights = _EARLIER + 0.04 * np.tri(63, k=-1, dtype=np.float32).T
    means = usual * (sizes @ weights + 0.5) / (usual @ weights + 0.5)
    return (np.log1p(means) + sizes * np.log1p(1 / means)).sum(axis=(1, 2, 3))
