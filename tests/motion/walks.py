"""Walks as laboratories record them, and things that are no walk. A recording is (time, points)."""

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from tests.files import read_csv
from ungarble.motion import fit_gait
from ungarble.motion.files import Marker
from ungarble.motion.tracks import to_track

# These people's tracks played no part in choosing the methods or their limits.
HELD_OUT = {"2014004", "2014014", "2014019", "2014025", "2014030", "2015007", "2015032", "2015043"}


def measure(time, points, unit=""):
    """The gait of a recording, as if read from a file."""
    return fit_gait(to_track(Marker("walk", time, points, (unit,) * points.shape[1])))


def real_walks(data, settle=0.2):
    """Each track's row of the list, its recording, and its reference length and time.

    A stride that is listed from the first sample runs between landings, where a hundredth of a
    second is 2 cm. Its length is read `settle` of a stride later, between the two footprints.
    """
    for row in read_csv(data / "gait_strides.csv"):
        time, x, z = np.loadtxt(data / "gait" / row["file"], delimiter=",", skiprows=1).T
        ends = np.array([row["stride_start_s"], row["stride_end_s"]], float)
        later = 0 if ends[0] else settle * ends[1]
        stride = np.ptp(np.interp(ends + later, time, x)), np.ptp(ends)
        yield row, (time, np.column_stack([x, 0 * x, z])), stride


def turned(time, points, rng):
    """With sway, at any angle, anywhere, with any axis up or down, in m, cm or mm."""
    sway = np.outer(0.012 * np.sin(5 * time + rng.uniform(0, 7)), (0, 1, 0))
    points = Rotation.from_euler("z", rng.uniform(0, 7)).apply(points + sway)
    points = (points + rng.uniform(-3, 3, 3))[:, rng.permutation(3)] * rng.choice([-1, 1], 3)
    return time, points * rng.choice([1, 100, 1000])


def with_standing(time, points, rng):
    """The first and last place held for up to five seconds, with half a millimetre of noise."""
    step, counts = time[1] - time[0], rng.integers(50, 500, 2)
    before, after = (
        points[end] + rng.normal(0, 0.0005, (count, 3))
        for end, count in zip((0, -1), counts, strict=True)
    )
    return step * np.arange(len(time) + counts.sum()), np.vstack([before, points, after])


def on_treadmill(time, points, speed):
    return time, points - np.outer(time, (speed * np.sign(points[-1, 0] - points[0, 0]), 0, 0))


def with_gaps(time, points, rng, longest=8):
    """Three gaps of up to so many samples."""
    points = points.copy()
    for start in rng.integers(0, len(time), 3):
        points[start : start + rng.integers(1, longest + 1)] = np.nan
    return time, points


def stepping(footfalls, period=1.1, lift=0.22, rate=100, peak=0.8):
    """A heel that goes from each of (steps, 3) to the next, or stands where one is repeated."""
    footfalls = np.asarray(footfalls, float)
    time = np.arange(round(period * (len(footfalls) - 1) * rate)) / rate
    count, phase = np.divmod(time / period, 1)
    here, there = footfalls[count.astype(int)], footfalls[count.astype(int) + 1]
    swing, rise = ((phase - 0.55) / 0.45).clip(0), ((phase - 0.4) / 0.6).clip(0)
    points = here + (there - here) * ((1 - np.cos(np.pi * swing)) / 2)[:, None]
    points[:, 2] += 0.03 + lift * np.sin(np.pi * rise**peak) ** 2 * (here != there).any(axis=1)
    return time, points


def along(places):
    """Footfalls at these distances along a line."""
    return np.outer(places, (1, 0, 0))


def no_walks(rng):
    """One recording of each kind that must be refused, by name."""
    time = np.arange(0, rng.uniform(2, 12), 0.01)
    period, speed, size = rng.uniform(0.8, 1.5), rng.uniform(0.7, 1.6), rng.uniform(0.7, 1.4)
    angle, zero, steps = 2 * np.pi * time / period, 0 * time, np.arange(rng.integers(4, 10))
    noise, length = rng.normal(0, 1, (len(time), 3)), speed * period
    drift = ndimage.gaussian_filter1d(noise, rng.uniform(5, 30), axis=0)
    hop = 0.2 * size * np.sin(angle).clip(0)
    curves = {
        "standing": 0.001 * noise.T,
        "jumping on the spot": (0.02 * np.sin(angle / 3), zero, hop),
        "arm waving": (0.4 * size * np.sin(angle), zero, 1.2 + 0.1 * size * np.cos(2 * angle)),
        "cycling": (0.17 * np.sin(angle), zero, 0.3 + 0.17 * np.cos(angle)),
        "a hip": (speed * time + 0.015 * np.sin(2 * angle), zero, 0.9 + 0.025 * np.cos(2 * angle)),
        "a wrist": (speed * time + 0.13 * np.sin(angle), zero, 0.8 + 0.05 * np.sin(angle + 0.3)),
        "white noise": 0.05 * noise.T,
        "smooth noise": (drift / drift.std(axis=0) * (0.3, 0.1, 0.06) * size).T,
        "a random walk": (np.cumsum(drift / drift.std(), axis=0) * (0.01, 0.003, 0.002)).T,
    }
    return {name: (time, np.column_stack(list(axes))) for name, axes in curves.items()} | {
        "a toe": stepping(along(length * steps), period, 0.12 * size, peak=3.5),
        "stairs": stepping(np.outer(steps, (0.56, 0, rng.choice([-0.34, 0.34]))), period),
        "a step forth and back": stepping(along(0.6 * size * (steps % 2)), period),
        "marching on the spot": stepping(rng.normal(0, 0.02, (8, 3)) * (1, 1, 0), period),
    }
