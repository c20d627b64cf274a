"""Strides, each from a moment of one swing to the same moment of the next.

The moment is the heel's peak. Where the recording or the walk ends in a swing, what there is of
that swing is matched with the one beside it. A lone swing is also timed between heel strikes.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ungarble._core import Array
from ungarble.motion.strikes import heel_strikes
from ungarble.motion.swings import CLEAR, Swing, find_swings, typical
from ungarble.motion.trajectories import RATE, Trajectory

FULL = 0.75  # of the typical swing's length; the first and the last of a walk have about half
FIDGET = 0.25  # of the same; a heel that is put down this near has not taken a step
PIECE = (0.2, 0.8)  # of how far a part of a swing gets: the stretch that is matched
MISMATCH = 0.03  # of that stretch's variance, which a match may leave
WOBBLE = 0.003  # metres by which two footfalls differ besides, however short the stretch
LEAD_IN = 0.15  # seconds of the stance that are matched together with part of a swing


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
    steps = [move for move in moves if move.length > FIDGET * length]
    if not steps:
        return []
    # The end of a landing may come before the first step, and the start of a rise after the last.
    before, after = moves[: moves.index(steps[0])], moves[moves.index(steps[-1]) + 1 :]
    steps = before[-1:] + steps + [move for move in after[:1] if move.fall <= least]
    full = {s for s in steps if s.has_peak and s.lift > least and s.length >= FULL * length}
    strides = []
    for first, second in pairwise(steps):
        if first in full and second in full:
            strides.append(_between(first.peak, second.peak, first, second))
        elif first in full and second.rise > least:
            strides += _matched(second, first)
        elif first.rise <= least and second in full:
            strides += _matched(first, second)
    if len(full) == 1 and (strikes := heel_strikes(*full)):
        # They time the landing better than a match of its last few centimetres does.
        return [_between(*strikes, *full), *(each for each in strides if each.swings[0] in full)]
    return strides


def count_strides(strides: list[Stride]) -> int:
    """How many strides there are end to end. Those at the ends of a walk overlap the others."""
    count, reached = 0, -np.inf
    for stride in strides:
        if stride.start >= reached:
            count, reached = count + 1, stride.stop
    return count


def _between(start: float, stop: float, *swings: Swing) -> Stride:
    whole = max(swings, key=lambda swing: swing.length)
    return Stride(start, stop, whole.heel.at(stop) - whole.heel.at(start), swings, whole)


def _matched(part: Swing, whole: Swing) -> list[Stride]:
    """The stride from part of a swing to the place where it fits the whole one beside it.

    A landing is matched as a rise, in reversed time.
    """
    way = 1 if part.start > whole.start else -1
    reach = round(LEAD_IN * RATE)
    span = np.arange(min(part.start, whole.start) - reach, max(part.stop, whole.stop) + reach)
    span = span[(span >= 0) & (span < len(part.heel.time))][::way]
    points = part.heel.points[span]
    path = np.column_stack([points[:, :-1] @ whole.travel / whole.length, points[:, -1]])
    own = np.flatnonzero((span >= part.start) & (span <= part.stop))
    # The piece runs from the floor to short of the part's end, where standing may have been added.
    away = np.linalg.norm(path[own] - path[own[0]], axis=1)
    far = int((away > PIECE[1] * min(away.max(), whole.lift)).argmax())
    if not far:  # it moves straight to the side
        return []
    near = int(np.flatnonzero(away[:far] < PIECE[0] * away[far])[-1])
    peak = int(np.abs(span - whole.peak).argmin())
    for lead_in in (reach, reach // 4):  # the recording may not have room for the longer
        start = max(own[near] - lead_in, 1)
        piece = path[start : own[far] + 1].T
        windows = sliding_window_view(path, piece.shape[1], axis=0)[: peak + 1]
        misses = (windows - piece).var(axis=2).sum(axis=1)
        best = int(misses.argmin())
        allowed = MISMATCH * piece.var(axis=1).sum() + WOBBLE**2 + part.heel.noise**2
        if best > 0 and misses[best] < allowed:
            first, second = sorted(span[[best, start]].tolist())
            return [_between(first, second, *(whole, part)[::way])]
    return []
