"""Find where a run of a JPEG's units ends.

After a break, a whole row of units fails to fit the row above: they are shifted, or a component's
level has a step. Further on, the units above lie after the break too, and fit again.
"""

from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.faults.files.canvas import BREAK, LOUDEST, SHORTEST, Canvas, Run
from ungarble.diagnosis.faults.files.seams import DOWN, estimate_cost

STEP = 20.0  # the log likelihood ratio of a step along a row, from which it is a break
STEPS = np.array([2, -2, 5, -5, 12, -12, 30, -30, 100, -100], np.float32)  # levels
DETAIL, CROSSING = 6.0, 0.25  # the size of a border's terms, and the share of a row that has such
FIRST_ROWS = 6  # of a run, which are searched before any others
TRIMMED = 5  # units on each side of a break, which may be junk


def follow(canvas: Canvas, run: Run, untested: int) -> Run:
    """End a run at its first break. The seams above its `untested` first units do not count."""
    length, width = FIRST_ROWS * canvas.width, canvas.width
    while True:
        part = replace(run, stop=min(run.stop, run.start + length))
        gains = _weigh_alternatives(canvas, part, untested)
        evidence = _sum_ahead(gains, width) - np.r_[BREAK, [STEP] * (gains.shape[1] - 1)]
        evidence[: SHORTEST * bool(run.start)] = -np.inf
        alarms = np.flatnonzero((evidence > 0).any(axis=1))
        if len(alarms) and (part == run or alarms[0] + 3 * width < length):
            return _cut(canvas, part, gains, evidence, int(alarms[0]))
        if part == run:
            return run
        length *= 4


def force_break(canvas: Canvas, run: Run) -> Run:
    """End a run where it fits worst. This is for one that must have a break, but shows none."""
    misfits = _weigh_alternatives(canvas, run, 0)[:, 0]
    scores = _sum_ahead(misfits + (misfits != 0) * canvas.usual / 2, canvas.width)
    return replace(run, stop=run.start + int((scores - canvas.get_own_fits(run)).argmax()))


def trim(canvas: Canvas, before: Run, after: Run) -> tuple[Run, Run]:
    """Drop the units on each side of a break, as far as the last that does not fit."""
    tail = canvas.move_start(before, max(before.stop - TRIMMED, min(before.start + 1, before.stop)))
    head = replace(after, stop=min(after.start + TRIMMED, max(after.stop - 1, after.start)))
    last, first = (
        _weigh_alternatives(canvas, each, 0)[:, 0] - canvas.get_own_fits(each) > BREAK / 2
        for each in (tail, head)
    )
    before = replace(before, stop=tail.start + int(np.r_[last, True].argmax()))
    after = canvas.move_start(after, head.stop - int(np.r_[first[::-1], True].argmax()))
    if (excess := before.end + 1 - after.place) > 0:  # the unit in which the break lies is lost
        before = replace(before, stop=max(before.stop - excess, before.start))
    canvas.known[before.end :] = False
    return before, after


def crosses_detail(canvas: Canvas, run: Run) -> bool:
    """Test whether detail continues across the seam above a placed run, as it does after an error.

    A drawing has steps in level too, but they part plain areas or unrelated ones.
    """
    places = np.arange(max(run.place, canvas.width), min(run.end, run.place + canvas.width))
    places = places[canvas.known[places - canvas.width]]
    pair = canvas.seams.pair(canvas.placed[places - canvas.width], canvas.placed[places], DOWN)
    above, below = (each[:, 0, 0, 1:] for each in pair)
    common, apart = ((above + sign * below) ** 2 @ np.ones(above.shape[1]) for sign in (1, -1))
    return bool(np.sum(common > 3 * apart + DETAIL**2) > max(CROSSING * len(places), 2))


def weigh_step(canvas: Canvas, run: Run) -> float:
    """Return the mean log likelihood ratio of the seams above a run as placed, and as decoded.

    Drawings have steps in level too, so seams between two perfectly plain blocks do not count.
    """
    places = np.arange(max(run.place, canvas.width), min(run.end, run.place + canvas.width))
    places = places[canvas.known[places - canvas.width] & (places < canvas.count)]
    above, seams = places - canvas.width, canvas.seams
    plain = canvas.plain[above] & canvas.plain[places]
    placed, decoded = (
        seams.estimate_cost(borders[above], borders[places], DOWN)
        for borders in (canvas.placed, canvas.borders)
    )
    return float((decoded - placed).clip(-LOUDEST, LOUDEST) @ ~plain) / canvas.width


def _weigh_alternatives(canvas: Canvas, run: Run, untested: int) -> Array:
    """Return the log likelihood ratios against each unit's upper seam.

    The first is for a stranger above it, and the others for each step in each component.
    """
    borders, width, seams = canvas.level_borders(run), canvas.width, canvas.seams
    above = np.arange(run.place, min(run.end, run.place + width)) - width
    tops = np.concatenate([canvas.placed[above.clip(0)], borders[:-width]])
    known = np.r_[canvas.known[above] & (above >= 0), np.ones(len(borders) - len(above), bool)]
    known[:untested] = False
    (steps, spreads), blocks = seams.measure_steps(tops, borders), seams.first[DOWN]
    sizes = np.multiply.outer(STEPS, 8 / seams.quantisers[blocks, 0])[:, None]
    gains = estimate_cost(steps, spreads) - estimate_cost(steps - sizes, spreads + abs(sizes) / 4)
    by_component = gains @ np.eye(3, dtype=np.float32)[canvas.coding.components[blocks]]
    return np.column_stack([-canvas.compare(tops, borders), *by_component]) * known[:, None]


def _cut(canvas: Canvas, run: Run, gains: Array, evidence: Array, alarm: int) -> Run:
    """Locate the break that lies within a row of the first alarm."""
    near, own = slice(max(alarm - 2, 0), alarm + canvas.width), canvas.get_own_fits(run)
    strengths = evidence[near].max(axis=0)
    peak = near.start + int((evidence[near, strengths.argmax()] - own[near].clip(max=0)).argmax())
    # Of several breaks in one row, the first is where some kind of evidence sets in.
    strong = gains[near.start : peak + canvas.width // 2, strengths > strengths.max() / 3]
    sums = np.pad(np.cumsum(strong - 0.5, axis=0), ((1, 0), (0, 0)))
    length = min(peak, near.start + int(sums.argmin(axis=0).min()))
    return replace(run, stop=run.start + max(length, 1), evidence=float(strengths.max()))


def _sum_ahead(values: Array, count: int) -> Array:
    """Sum each row of values with those that follow it, to `count` in all or to the end."""
    sums = np.cumsum(values[::-1], axis=0, dtype=float)[::-1]
    sums[:-count] -= sums[count:].copy()
    return sums
