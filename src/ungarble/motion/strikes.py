"""Heel strikes, which time a stride that has only one swing.

A heel that strikes the floor sinks into its pad by a few millimetres, and comes up again.
"""

import numpy as np

from ungarble.motion.swings import CLEAR, Swing
from ungarble.motion.trajectories import RATE

DIP = 0.002  # metres, at least; the slow tuning walks have 4 to 9 mm
DIP_TIME = 0.12  # seconds, each way
SETTLED = 0.04  # of its swing, which a heel has yet to go 30 ms before it is lowest
USUAL_ALOFT = (0.23, 0.31)  # of a stride, over half the lift, as in tuning walks at natural speed


def heel_strikes(swing: Swing) -> tuple[int, int] | None:
    """The samples at which the heel is lowest before and after a swing, if both are strikes."""
    height, lag = swing.height, round(DIP_TIME * RATE)
    least, top = max(DIP, 3 * swing.heel.noise), int(height.argmax())
    start = int(np.flatnonzero(height[:top] <= height[0] + DIP / 10)[-1])
    stop = top + int((height[top:] <= height[-1] + DIP / 10).argmax())
    if start + 2 * lag > top or abs(swing.rise - swing.fall) > CLEAR / 2 * swing.lift:
        return None
    # The second strike ends the swing: the heel is neither cut off in the air nor long at rest.
    to_go = np.linalg.norm(
        swing.points[[stop - 2 * lag, stop - lag // 4]] - swing.points[-1], axis=1
    )
    if to_go[0] < SETTLED / 2 * swing.length or to_go[1] > SETTLED * swing.length:
        return None
    sinking = swing.heel.points[max(swing.start + start - lag, 0), -1] - height[start]
    rebound, creep = np.diff(height[start::lag][:3])
    # Where the sinking was not recorded, the rebound must level off, as the start of a lift does
    # not, and the swing must take its usual share of the time.
    usual = USUAL_ALOFT[0] < swing.aloft * RATE / (stop - start) < USUAL_ALOFT[1]
    if rebound > least and (sinking > least or (creep < rebound / 2 and usual)):
        return swing.start + start, swing.start + stop
    return None
