"""Bouts of walking, between stops and turns, each laid out straight and level."""

from dataclasses import dataclass

import numpy as np

from ungarble._core import Array
from ungarble._scipy import interpolate
from ungarble.motion.strides import Stride
from ungarble.motion.trajectories import RATE, Trajectory
from ungarble.motion.walking import TURN

OVERHANG = 0.3  # of a stride: a swing lasts about so long on either side of its peak
LEVEL = 0.02  # rise over run; the peaks of a level walk differ by as much


@dataclass(frozen=True, eq=False)
class Bout:
    time: Array
    places: Array  # (samples, 2): the way along the walk, and the height
    phase: Array  # in strides, and whole at each peak, so that it keeps up with a change of pace
    drift: Array  # (samples, 2): the forward motion, which is steady from peak to peak


def find_bouts(heel: Trajectory, strides: list[Stride], time: Array, points: Array) -> list[Bout]:
    """Deal a trajectory's own samples out to the bouts that its steady strides make."""
    groups = [[strides[0]]]
    for stride in strides[1:]:
        if _walks_on(heel, groups[-1][-1], stride):
            groups[-1].append(stride)
        else:
            groups.append([stride])
    return [_bout(heel, group, time, points) for group in groups]


def _walks_on(heel: Trajectory, first: Stride, second: Stride) -> bool:
    """Whether the heel neither stops nor turns between two strides. It may stumble."""
    between = (rest for rest in heel.rests if first.stop < rest.start < second.start)
    stops = any(rest.stop - rest.start > first.time * RATE for rest in between)
    return bool(first.heading @ second.heading > TURN) and not stops


def _bout(heel: Trajectory, strides: list[Stride], time: Array, points: Array) -> Bout:
    length, period = np.median([(each.length, each.time) for each in strides], axis=0)
    ticks = (time - heel.time[0]) * RATE
    start, stop = _extent(heel, strides, period)
    inside = (ticks >= start) & (ticks <= stop)
    ticks, points = ticks[inside], points[inside]

    # The heel changes its heading while it stands, so that a bend is laid out straight.
    swings = [swing for each in strides for swing in each.swings if swing.length > length / 3]
    swings = sorted(set(swings), key=lambda swing: swing.start)
    within = np.searchsorted([swing.start for swing in swings[1:]], ticks)
    headings = np.array([swing.travel / swing.length for swing in swings])[within]
    steps = np.diff(points[:, :-1], axis=0, prepend=points[:1, :-1])
    forward = np.cumsum((steps * headings).sum(axis=1))
    slope = np.median([each.travel[-1] / each.length for each in strides])
    height = points[:, -1] - (slope * forward if abs(slope) > LEVEL else 0)

    # The knots are the peaks, and one more stride at either end.
    whole = {swing.peak for each in strides for swing in each.swings if swing.has_peak}
    peaks = np.array(sorted(peak for peak in whole if start <= peak <= stop))
    advance = np.pad(np.interp(peaks, ticks, forward), 1, mode="edge")
    advance[[0, -1]] += (-length, length)
    knots = np.concatenate([[peaks[0] - period * RATE], peaks, [peaks[-1] + period * RATE]])
    counts = np.cumsum((np.diff(knots, prepend=knots[0]) / (period * RATE)).round())
    line = interpolate.make_interp_spline(knots, np.column_stack([counts, advance]), k=1)
    phase, drift = line(ticks).T
    return Bout(time[inside], np.column_stack([forward, height]), phase, np.outer(drift, (1, 0)))


def _extent(heel: Trajectory, strides: list[Stride], period: float) -> tuple[float, float]:
    """The first and last sample: the strides, and the rest of the swings that they end in."""
    first, last = strides[0], strides[-1]
    moving = np.ones(len(heel.time), bool)
    for rest in heel.rests:
        moving[rest] = False
    earliest, latest = np.flatnonzero(moving)[[0, -1]]
    overhang = OVERHANG * period * RATE
    start = max(first.start - overhang * (first.start == first.swings[0].peak), earliest)
    stop = min(last.stop + overhang * (last.stop == last.swings[-1].peak), latest)
    return min(start, first.start), max(stop, last.stop)
