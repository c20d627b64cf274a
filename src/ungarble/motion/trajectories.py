"""A marker's samples on an even clock, and the spells in which it rests.

Nothing here needs to know which way is up, or the unit of length.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ungarble._core import Array, InputError
from ungarble._scipy import interpolate, ndimage

RATE = 200  # samples a second
LONGEST = 3 * 3600  # seconds, which bounds the memory
FEWEST_SAMPLES = 28  # twice the terms of a fit with six harmonics
SMOOTHING = 0.025  # seconds; like the usual 6 Hz filter of gait laboratories
BRIEF_GAP = 0.11  # seconds that a curve bridges to within a centimetre
AT_REST = 0.15  # of the speed of a swing, which even a slow walker's heel exceeds in the air
GLIDING = 0.6  # of the same; what never gets slower, such as a hip, has no rests at all
BRIEFEST_REST = 0.05  # seconds; a runner's heel is down for about twice as long
JUMP = 3  # times the highest speed that lasts; only a mislabelled marker moves so fast


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Smoothed positions at `RATE`, with the gaps bridged."""

    time: Array
    points: Array  # (samples, axes)
    gap: Array  # seconds between the samples on either side; infinite across a jump
    noise: float  # the standard deviation of the samples before smoothing

    @cached_property
    def velocity(self) -> Array:
        return np.gradient(self.points, axis=0) * RATE

    @cached_property
    def speed(self) -> Array:
        return np.linalg.norm(self.velocity, axis=1)

    @cached_property
    def rests(self) -> list[slice]:
        """The spells in which the marker is about as slow as it gets between its moves."""
        lasting = ndimage.minimum_filter1d(self.speed, RATE // 10)
        if not lasting.any():
            return [slice(0, len(self.time))]
        # Weighted so that no amount of standing lowers it.
        swing = np.quantile(self.speed, 0.5, weights=lasting**3, method="inverted_cdf")
        fast = np.flatnonzero(self.speed >= swing)
        slowest = self.speed[fast[0] : fast[-1] + 1].min()
        slowest = slowest if slowest < GLIDING * swing else 0
        return spells(self.speed < slowest + AT_REST * (swing - slowest), BRIEFEST_REST)

    def at(self, sample: float) -> Array:
        """The position at a sample with a fraction."""
        before, after = self.points[[int(np.floor(sample)), int(np.ceil(sample))]]
        return before + sample % 1 * (after - before)

    def moved(self, offsets: Array) -> "Trajectory":
        return replace(self, points=self.points + offsets)


def spells(mask: Array, shortest: float = 0) -> list[slice]:
    """The runs of true samples that last for so many seconds."""
    runs = ndimage.find_objects(ndimage.label(mask)[0])
    return [run for (run,) in runs if run.stop - run.start >= shortest * RATE]


def sound_samples(time: Array, points: Array) -> tuple[Array, Array]:
    """The samples in order of time, less gaps, repeats, and spikes of one or two frames."""
    seen = np.isfinite(time) & np.isfinite(points).all(axis=1)
    time, first = np.unique(time[seen], return_index=True)
    points = points[seen][first]
    if len(time) < FEWEST_SAMPLES:
        raise InputError(f"has {len(time)} samples, which are too few: {FEWEST_SAMPLES} are needed")
    if np.ptp(time) > LONGEST:
        raise InputError(f"lasts {np.ptp(time):.0f} s, and the limit is {LONGEST} s")
    if (interval := np.median(np.diff(time))) > BRIEF_GAP:
        raise InputError(
            f"has a sample every {interval:.2g} s, and 10 a second are needed: "
            "is the unit of time right?"
        )
    if np.ptp(time) < FEWEST_SAMPLES / RATE:
        raise InputError(f"lasts {np.ptp(time):.2g} s, which is too short")
    median = ndimage.median_filter(points, (5, 1), mode="nearest")
    step = np.quantile(np.linalg.norm(np.diff(median, axis=0), axis=1), 0.999)
    sound = np.linalg.norm(points - median, axis=1) <= step
    return time[sound], points[sound]


def resample(time: Array, points: Array) -> Trajectory:
    """The trajectory through samples that `sound_samples` has passed."""
    even = time[0] + np.arange(int(np.ptp(time) * RATE) + 1) / RATE
    gaps = np.diff(time)
    speeds = np.linalg.norm(np.diff(points, axis=0), axis=1) / gaps
    gaps[speeds > JUMP * ndimage.median_filter(speeds, 3).max()] = np.inf
    gap = gaps[np.searchsorted(time, even, side="right").clip(1, len(gaps)) - 1]
    curved = interpolate.PchipInterpolator(time, points)(even)
    smooth = ndimage.gaussian_filter1d(curved, SMOOTHING * RATE, axis=0, mode="nearest")
    # Fourth differences leave next to nothing of a limb's motion, and 8.4 times any white noise.
    noise = np.quantile(np.abs(np.diff(points, 4, axis=0)), 0.68, axis=0).max() / 8.4
    return Trajectory(even, smooth, gap, float(noise))


def main_direction(vectors: Array) -> Array:
    """The unit vector that (samples, axes) lie along most, with its largest part positive."""
    direction = np.linalg.eigh(vectors.T @ vectors)[1][:, -1]
    return direction * np.sign(direction[np.abs(direction).argmax()])
