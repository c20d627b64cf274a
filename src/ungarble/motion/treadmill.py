"""A treadmill's belt, seen in the heel that stands on it.

The heel rides back at a constant velocity, and swings forward again. Adding the belt's travel turns
that into a walk over the ground.
"""

import numpy as np

from ungarble._core import Array
from ungarble.motion.trajectories import BRIEF_GAP, RATE, Trajectory, main_direction, spells

CONSTANT = 0.2  # of the belt's speed, by which a heel that rides it may differ
RIDING = 0.4  # of the way back, at least; a pendulum is so steady for about 0.25
LEAST_RIDDEN = 0.1  # of the time in motion; on a treadmill it is about 0.4
SWEEP = 0.2  # of the heel's whole range, which it covers each way
CREEP = 0.05  # rise over run; a heel creeps up by 2 or 3 cm a second while it stands
POOLED = 2  # rides on either side that give a speed together; a belt changes speed slowly
STOPPED = 0.6  # seconds of stillness that mean a stopped belt; a heel turns round in less


def belt_velocity(heel: Trajectory) -> Array:
    """(samples, axes): the velocity of the ground under the heel. It is zero off a treadmill."""
    direction = main_direction(heel.velocity)
    rides = max((_rides(heel, way) for way in (direction, -direction)), key=_duration)
    moving = len(heel.time) - sum(rest.stop - rest.start for rest in heel.rests)
    if _duration(rides) <= LEAST_RIDDEN * moving:
        return np.zeros_like(heel.points)
    middles = [ride.mean() for ride in rides]
    pools = (np.concatenate(rides[max(k - POOLED, 0) : k + POOLED + 1]) for k in range(len(rides)))
    velocities = np.array([_belt_under(heel.velocity[pool]) for pool in pools])
    belt = np.column_stack(
        [np.interp(np.arange(len(heel.time)), middles, each) for each in velocities.T]
    )
    still = (heel.speed < 2 * CONSTANT * np.linalg.norm(belt, axis=1)) & (heel.gap <= BRIEF_GAP)
    for spell in spells(still, STOPPED):
        belt[spell] = 0
    return belt


def levelled(velocity: Array) -> Array:
    """A belt's velocity, whose last axis is up, without an incline that is the heel's own creep."""
    level = velocity.copy()
    if abs(velocity[:, -1].sum()) < CREEP * np.linalg.norm(velocity, axis=1).sum():
        level[:, -1] = 0
    return level


def belt_travel(velocity: Array) -> Array:
    """What to add to positions in the room, to have them on the belt."""
    return -np.cumsum(velocity, axis=0) / RATE


def _belt_under(velocities: Array) -> Array:
    """A standing heel rolls a little forward and never back, so the belt is among its fastest."""
    usual = np.median(velocities, axis=0)
    return usual * np.quantile(velocities @ usual, 0.7) / (usual @ usual)


def _duration(rides: list[Array]) -> int:
    return sum(map(len, rides))


def _rides(heel: Trajectory, way: Array) -> list[Array]:
    """The samples of each sweep this way that is at a constant velocity, and is swung back."""
    place, pace = heel.points @ way, heel.velocity @ way
    least = SWEEP * np.ptp(place)
    there, back = (
        [run for run in spells(sign * pace > 0, 0.1) if np.ptp(place[run]) > least]
        for sign in (1, -1)
    )
    turns = np.array([end for run in back for end in (run.start, run.stop)])
    rides = []
    for run in there:
        usual = np.median(heel.velocity[run], axis=0)
        apart = np.linalg.norm(heel.velocity[run] - usual, axis=1)
        riding = (apart < CONSTANT * np.linalg.norm(usual)) & (heel.gap[run] <= BRIEF_GAP)
        returns = np.abs(turns[:, None] - (run.start, run.stop)) < STOPPED * RATE
        if riding.mean() >= RIDING and returns.any():
            rides.append(run.start + np.flatnonzero(riding))
    return rides
