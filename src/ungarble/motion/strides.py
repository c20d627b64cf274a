"""Strides, each from a moment of one swing to the same moment of the next.

The moment is the heel's peak. Where the recording or the walk ends in a swing, what there is of
that swing is matched with the one beside it.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ungarble._core import Array
from ungarble.motion.swings import CLEAR, Swing, find_swings, typical
from ungarble.motion.trajectories import RATE, Trajectory

FULL = 0.75  # of the typical swing's length; the first and the last of a walk have about half
FIDGET = 0.25  # of the same; a heel that is put down this near has not taken a step
PIECE = (0.2, 0.8)  # of how far a part of a swing gets: the stretch that is matched
MISMATCH = 0.03  # of that stretch's variance, which a match may leave
LEAD_IN = 0.15  # seconds of the stance that are matched together with part of a swing

# A heel that strikes the floor sinks into its pad, and comes up again.
DIP = 0.002  # metres, at least; the slow tuning walks have 4 to 9 mm
DIP_TIME = 0.12  # seconds, each way
LANDED = 0.5  # swings' lengths a second; a heel is this slow only within 30 ms of the strike
USUAL_ALOFT = (0.23, 0.31)  # of a stride, over half the lift, as in tuning walks at natural speed


@dataclass(frozen=True, eq=False)
class Stride:
    start: float  # samples of the trajectory, with their fractions
    stop: float
    travel: Array  # (axes,), the last of which is up
    swings: tuple[Swing, ...]  # those that it is measured on
    whole: Swing  # the one of them that is seen best

    @property
    def time(self) -> float:
        return (self.stop - self.start) / RATE

    @property
    def length(self) -> float:
        return float(np.linalg.norm(self.travel))

    @property
    def heading(self) -> Array:
        return self.travel[:-1] / max(float(np.linalg.norm(self.travel[:-1])), 1e-12)

    @property
    def span(self) -> slice:
        return slice(int(self.start), int(self.stop) + 1)


def find_strides(heel: Trajectory) -> list[Stride]:
    """Every stretch of a trajectory, in metres with its last axis up, that may be a stride."""
    swings = find_swings(heel)
    peaked = [swing for swing in swings if swing.has_peak]
    if not peaked:
        return []
    length, lift = typical([s.length for s in peaked]), typical([s.lift for s in peaked])
    least = CLEAR * lift
    moves = [swing for swing in swings if max(swing.length, swing.lift) > least]
    # The first move may be the end of a landing, and the last the start of a rise.
    landing = next((swing for swing in moves[:1] if swing.rise <= least), None)
    rise = next((swing for swing in moves[-1:] if swing.fall <= least), None)
    steps = [s for s in moves if s.length >= FIDGET * length or s in (landing, rise)]
    full = {s for s in steps if s.has_peak and s.lift > least and s.length >= FULL * length}
    strides = []
    for first, second in pairwise(steps):
        if first in full and second in full:
            strides.append(_between(first.peak, second.peak, first, second))
        elif first in full and second.rise > least:
            strides += _matched(second, first)
        elif first is landing and second in full:
            strides += _matched(first, second)
    if len(full) == 1 and not any(stride.swings[0] is landing for stride in strides):
        strides = _strike_to_strike(*full) + strides
    return strides


def _between(start: float, stop: float, *swings: Swing) -> Stride:
    whole = max(swings, key=lambda swing: swing.length)
    return Stride(start, stop, whole.heel.at(stop) - whole.heel.at(start), swings, whole)


def _matched(part: Swing, whole: Swing) -> list[Stride]:
    """The stride from part of a swing to the place where it fits the whole one beside it.

    A landing is matched as a rise, in reversed time.
    """
    way = 1 if part.start > whole.start else -1
    reach = round(LEAD_IN * RATE)
    span = np.arange(max(min(part.start, whole.start) - reach, 0), max(part.stop, whole.stop) + reach)
    span = span[span < len(part.heel.time)][::way]
    points = part.heel.points[span]
    path = np.column_stack([points[:, :-1] @ whole.travel / whole.length, points[:, -1]])
    own = np.flatnonzero((span >= part.start) & (span <= part.stop))
    # The piece runs from the floor to short of the part's end, where standing may have been added.
    away = np.linalg.norm(path[own] - path[own[0]], axis=1)
    far = int((away > PIECE[1] * min(away.max(), whole.lift)).argmax())
    near = int(np.flatnonzero(away[:far] < PIECE[0] * away[far])[-1])
    for lead_in in (reach, reach // 4):  # the recording may not have room for the longer
        start = max(own[near] - lead_in, 1)
        piece = path[start : own[far] + 1].T
        windows = sliding_window_view(path[: own[0] + piece.shape[1]], piece.shape[1], axis=0)[: int(np.abs(span - whole.peak).argmin()) + 1]
        misses = (windows - piece).var(axis=2).sum(axis=1)
        best = int(misses.argmin())
        if best > 0 and misses[best] < MISMATCH * piece.var(axis=1).sum():
            first, second = sorted(span[[best, start]].tolist())
            return [_between(first, second, *(whole, part)[::way])]
    return []


def _strike_to_strike(swing: Swing) -> list[Stride]:
    """The stride around a swing, if the heel strikes the floor on either side of it."""
    height, lag = swing.height, round(DIP_TIME * RATE)
    least, top = max(DIP, 3 * swing.heel.noise), int(height.argmax())
    start = int(np.flatnonzero(height[:top] <= height[0] + DIP / 10)[-1])
    stop = top + int((height[top:] <= height[-1] + DIP / 10).argmax())
    landed = swing.heel.speed[swing.stop] < LANDED * swing.length
    if start + 2 * lag > top or not landed:
        return []
    rebound, creep = np.diff(height[start::lag][:3])
    if rebound < least or creep > rebound / 2:
        return []
    stride = _between(swing.start + start, swing.start + stop, swing)
    sinking = swing.heel.points[max(swing.start + start - lag, 0), -1] - height[start]
    # Without the sinking, this may be the end of standing, unless the swing takes its usual share.
    usual = USUAL_ALOFT[0] < swing.aloft / stride.time < USUAL_ALOFT[1]
    return [stride] if sinking > least or usual else []
