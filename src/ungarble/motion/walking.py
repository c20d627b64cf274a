"""Whether strides are those of a heel in a walk, and which of them are steady.

The limits lie outside what the tuning walks show, which is given beside each.
"""

from collections import Counter

import numpy as np

from ungarble._core import InputError
from ungarble.motion.strides import Stride, find_strides
from ungarble.motion.swings import find_swings
from ungarble.motion.trajectories import BRIEF_GAP, RATE, Trajectory
from ungarble.motion.waves import is_wheel

TIMES = (0.45, 5.0)  # seconds, from a sprint to a shuffle; 0.7 to 4.1
LENGTHS = (0.15, 5.5)  # metres, from a shuffle to a sprint; 0.9 to 1.7
LIFTS = (0.03, 0.9)  # metres; 0.17 to 0.27
PROPORTIONS = (1.5, 20)  # lifts that a stride is long; 4.5 to 8.6
# On a treadmill a shank also goes back steadily, but slower than the belt. It has 12 or more.
LONGEST_ON_A_BELT = 11
STEEPEST = 0.2  # rise over run; stairs have 0.5 or more
STANCE_SPEED = 0.12  # of the walk's speed, over the stillest sixth of a stride; up to 0.06
LATEST_PEAK = 0.6  # of the swing's way; 0.15 to 0.27, a cycloid has 0.5, and a toe 0.9
LEAST_ALOFT = 0.135  # of a stride, over half the lift; 0.15 to 0.3
DETOUR = 1.25  # the swing's way along the floor, over the straight line; up to 1.02
SIDEWAYS = 1.5  # its bulge from that line, over its arch; with more, the wrong axis is up
UNDERSHOOT = 0.2  # of the lift, by which a swing goes below its ends; up to 0.01
LONGEST_GAP = 0.25  # of a stride; a longer one could hide a swing or a stance
TURN = np.cos(np.radians(40))  # between two swings; a circle 4 m across is within it
FEWEST_SOUND = 0.2  # of all strides; fewer may have passed by chance
STEADY = 0.15  # by which a steady stride may differ from the median, in length or in time
FEWEST_STEADY = 0.6  # of the sound strides, so that two paces do not pass for one

_ON_THE_SPOT = "does not move forward, neither over the floor nor against a belt"
_STAIRS = "is no level walk: it climbs or descends, as on stairs, or no axis is vertical"
_NO_STANCE = "never stands on the floor, as a heel does: is it a hip, a knee or a hand?"
# Walks have these too, so they do not count against the other strides.
_PAUSE = "stands between its steps, and shows no stride that repeats"
_TURNING = "turns at every step, and shows no straight stride"
_HIDDEN = "is hidden, or jumps, in every stride: fill its gaps"


def steady_strides(heel: Trajectory, *, on_belt: bool) -> list[Stride]:
    """The strides that make a gait. Raises an `InputError` with the cause if there are none."""
    strides = find_strides(heel)
    if not strides:
        raise InputError(_why_no_stride(heel))
    faults = [_fault(heel, stride, on_belt) for stride in strides]
    sound = [stride for stride, fault in zip(strides, faults, strict=True) if not fault]
    against = [fault for fault in faults if fault not in (None, _PAUSE, _TURNING, _HIDDEN)]
    if len(sound) <= len(against) or len(sound) < FEWEST_SOUND * len(strides):
        raise InputError(Counter(against or filter(None, faults)).most_common(1)[0][0])
    figures = np.array([(stride.length, stride.time) for stride in sound])
    steady = (np.abs(figures / np.median(figures, axis=0) - 1) <= STEADY).all(axis=1)
    if steady.mean() < FEWEST_STEADY:
        low, high = figures.min(axis=0), figures.max(axis=0)
        raise InputError(
            f"has no steady gait: its strides are of {low[0]:.2f} to {high[0]:.2f} m and "
            f"{low[1]:.2f} to {high[1]:.2f} s. Cut out a part at one pace"
        )
    return [stride for stride, keep in zip(sound, steady, strict=True) if keep]


def _why_no_stride(heel: Trajectory) -> str:
    if np.ptp(heel.points, axis=0).max() < LIFTS[0]:
        return "stands still: it moves by less than 3 cm"
    if np.ptp(heel.points[:, :-1], axis=0).max() < LENGTHS[0]:
        return _ON_THE_SPOT
    if heel.gap.max() > BRIEF_GAP:
        return "shows no stride that repeats between its gaps"
    if sum(rest.stop - rest.start for rest in heel.rests) < len(heel.time) / 10:
        return _NO_STANCE
    if max(swing.lift for swing in find_swings(heel)) < LIFTS[0]:
        return "does not rise by 3 cm, as a heel does"
    if len(heel.rests) > 2 and np.ptp(heel.points[:, -1]) > LIFTS[1]:
        return _STAIRS
    seconds = len(heel.time) / RATE
    return f"shows no stride that repeats in its {seconds:.1f} s: is it a heel, for over a stride?"


def _fault(heel: Trajectory, stride: Stride, on_belt: bool) -> str | None:
    """What makes this no stride of a walk, if anything does."""
    swing, run = stride.whole, float(np.linalg.norm(stride.travel[:-1]))
    if _hidden(heel, stride):
        return _HIDDEN
    if abs(stride.travel[-1]) > max(STEEPEST * run, swing.lift / 2):
        return _STAIRS
    if swing.length < max(LENGTHS[0], PROPORTIONS[0] * swing.lift):
        return _ON_THE_SPOT
    long = [each for each in stride.swings if each.length > swing.length / 3]
    if long[0].travel @ long[-1].travel < TURN * long[0].length * long[-1].length:
        return _TURNING
    if not _stands(heel, stride) and not is_wheel(heel.points[stride.span], stride.heading):
        return _NO_STANCE
    if not LIFTS[0] < swing.lift < LIFTS[1] or not LENGTHS[0] < run < LENGTHS[1]:
        return "rises or travels too little or too far for a heel: is the unit of length right?"
    if stride.time < TIMES[0]:
        return f"repeats in under {TIMES[0]} s, too fast for a stride: is the unit of time right?"
    if swing.aloft < LEAST_ALOFT * stride.time and not _peaks_late(stride):
        return _PAUSE
    if stride.time > TIMES[1]:
        return f"takes over {TIMES[1]:.0f} s for a stride: is the unit of time right?"
    if _peaks_late(stride):
        return "is highest late in its swing, as a toe is, or a heel that walks backwards"
    if run > (LONGEST_ON_A_BELT if on_belt else PROPORTIONS[1]) * swing.lift:
        return "rises too little for the length of its stride: is it a heel?"
    if _wanders(stride):
        return "does not swing in one upright arch, as a heel does"
    return None


def _hidden(heel: Trajectory, stride: Stride) -> bool:
    margin = round(BRIEF_GAP * RATE)
    ends = (int(stride.start), int(stride.stop))
    at_ends = max(heel.gap[max(end - margin, 0) : end + margin].max() for end in ends)
    return bool(at_ends > BRIEF_GAP or heel.gap[stride.span].max() > LONGEST_GAP * stride.time)


def _stands(heel: Trajectory, stride: Stride) -> bool:
    points = heel.points[stride.span]
    lag = len(points) // 6 + 1
    stillest = np.linalg.norm(points[lag:] - points[:-lag], axis=1).min(initial=np.inf)
    return bool(stillest < STANCE_SPEED * stride.length / 6)


def _peaks_late(stride: Stride) -> bool:
    swing = stride.whole
    way = swing.heel.points[round(swing.peak), :-1] - swing.points[0, :-1]
    return bool(way @ swing.travel > LATEST_PEAK * swing.length**2)


def _wanders(stride: Stride) -> bool:
    """Whether the swing doubles back, dips under the floor, or bulges more sideways than up."""
    swing = stride.whole
    offsets = swing.points - swing.points[0]
    coarse = offsets[:: max(round(stride.time * RATE / 10), 1), :-1]
    way = np.linalg.norm(np.diff(coarse, axis=0), axis=1).sum()
    bulge = offsets - np.outer(offsets[:, :-1] @ swing.travel / swing.length**2, offsets[-1])
    return bool(
        way > DETOUR * swing.length
        or swing.height[[0, -1]].min() - swing.height.min() > UNDERSHOOT * swing.lift
        or np.linalg.norm(bulge[:, :-1], axis=1).max() > SIDEWAYS * bulge[:, -1].max()
    )
