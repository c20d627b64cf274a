"""Measure a heel's strides, and fit them as forward motion with circles within circles on top."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ungarble._core import Array, InputError, PathLike
from ungarble._display import Displayed
from ungarble.motion.bouts import find_bouts
from ungarble.motion.cycloids import Cycloid
from ungarble.motion.departures import find_departures
from ungarble.motion.strides import count_strides
from ungarble.motion.tracks import Track, naming, read_track
from ungarble.motion.trajectories import RATE, resample, sound_samples
from ungarble.motion.treadmill import belt_travel, belt_velocity, levelled
from ungarble.motion.walking import steady_strides
from ungarble.motion.waves import fit_harmonics, fit_wheel, rms, waves

SHAPE_POINTS = 200


@dataclass(frozen=True, eq=False)
class Gait(Displayed):
    """The steady strides of one heel, in metres and seconds.

    Attributes:
        name: Of the track.
        stride_length, stride_time: The medians of the steady strides.
        stride_count: How many those are.
        belt_speed: Of the treadmill, if there is one.
        trochoid: The one rolling wheel that fits best.
        trochoid_rms: Its root mean square error.
        rms: That of six harmonics of the stride.
        strides: The times at which the heel is highest.
        departures: The start and end of each spell in which the track leaves its own gait.

    Example:
        >>> from ungarble.demo.examples import walk
        >>> gait = fit_gait(walk("stumbling", period=1.2, stumble_at=4))
        >>> round(gait.cadence), [round(start) for start, _ in gait.departures]
        (100, [4])
    """

    TITLES = ("track", "stride m", "stride s", "steps/min", "m/s", "cycloid mm", "circles mm")

    name: str
    stride_length: float
    stride_time: float
    stride_count: int
    belt_speed: float | None
    trochoid: Cycloid
    trochoid_rms: float
    rms: float
    strides: tuple[float, ...]
    departures: tuple[tuple[float, float], ...]
    shape: Array = field(repr=False)  # (points, 2): one stride from the heel's peak, less the drift
    time: Array = field(repr=False)
    curves: dict[str, Array] = field(repr=False)  # the track and its two fits, at those times

    @property
    def speed(self) -> float:
        """Metres a second."""
        return self.stride_length / self.stride_time

    @property
    def cadence(self) -> float:
        """Steps a minute; a stride is a step of each foot."""
        return 120 / self.stride_time

    @property
    def row(self) -> tuple[str, ...]:
        """The figures as text, for a table under `TITLES`."""
        stride = f"{self.stride_length:.2f}", f"{self.stride_time:.2f}"
        misses = f"{1000 * self.trochoid_rms:.1f}", f"{1000 * self.rms:.1f}"
        return self.name, *stride, f"{self.cadence:.0f}", f"{self.speed:.2f}", *misses

    @property
    def basis(self) -> str:
        """What the figures rest on, as a sentence."""
        strides = f"{self.stride_count} steady stride{'s' * (self.stride_count > 1)}"
        belt = f", on a treadmill at {self.belt_speed:.2f} m/s" if self.belt_speed else ""
        return f"{self.name}: {strides}{belt}."

    def as_json(self) -> dict[str, Any]:
        """Its entry in what `ungarble gait --json` prints."""
        record = {
            key: value
            for key, value in vars(self).items()
            if key not in ("shape", "time", "curves")
        }
        wheel = vars(self.trochoid) | {"kind": self.trochoid.kind}
        return record | {"speed": self.speed, "cadence": self.cadence, "trochoid": wheel}


def fit_gait(track: Track | PathLike, *, marker: str | None = None) -> Gait:
    """Measure the strides of a heel. An `InputError` names the cause if the track is no walk.

    Args:
        track: A track, or a file that has one heel.
        marker: The marker of the file to follow instead.

    Returns:
        The figures of the steady strides, and the curves that fit them.

    Example:
        >>> from ungarble.demo.examples import walk
        >>> gait = fit_gait(walk("steady", period=1.05, length=1.4))
        >>> round(gait.stride_time, 2), round(gait.stride_length, 2)
        (1.05, 1.4)
    """
    if not isinstance(track, Track):
        track = read_track(track, marker=marker)
    elif marker is not None:
        raise InputError(f"marker={marker!r} chooses from a file, and {track.name} is a track")
    with naming(track.name):
        time, points = sound_samples(np.asarray(track.time, float), track.points)
        heel = resample(time, points)
        belt = levelled(belt_velocity(heel))
        travel = belt_travel(belt)
        heel = heel.moved(travel)
        strides = steady_strides(heel, on_belt=bool(belt.any()))
    points = points + np.column_stack([np.interp(time, heel.time, each) for each in travel.T])
    length, period = np.median([(each.length, each.time) for each in strides], axis=0).tolist()
    belt_speed = np.median([np.linalg.norm(belt[each.span], axis=1).mean() for each in strides])

    bouts = find_bouts(heel, strides, time, points)
    longest = max(bouts, key=lambda bout: np.ptp(bout.time))
    cycle = longest.places - longest.drift
    terms, waved = fit_harmonics(longest.phase, cycle)
    arm, rolled = fit_wheel(longest.phase, cycle)
    shape = waves(np.arange(SHAPE_POINTS) / SHAPE_POINTS) @ terms
    peaks = {swing.peak for each in strides for swing in each.swings if swing.has_peak}
    return Gait(
        name=track.name,
        stride_length=length,
        stride_time=period,
        stride_count=count_strides(strides),
        belt_speed=float(belt_speed) or None,
        trochoid=Cycloid(length / (2 * np.pi), arm),
        trochoid_rms=rms(cycle - rolled),
        rms=rms(cycle - waved),
        strides=tuple(round(float(time[0] + peak / RATE), 3) for peak in sorted(peaks)),
        departures=tuple(
            spell for bout in bouts for spell in find_departures(bout.time, bout.places, period)
        ),
        shape=np.roll(shape - shape.mean(axis=0), -shape[:, 1].argmax(), axis=0),
        time=longest.time,
        curves={
            "track": longest.places,
            "cycloid": rolled + longest.drift,
            "harmonics": waved + longest.drift,
        },
    )


def compare(first: Gait, second: Gait) -> dict[str, float]:
    """Say how one gait differs from another.

    One person's gait changes with speed by as much as people differ, so this says nothing about who
    walked.

    Args:
        first, second: What `fit_gait` gave.

    Returns:
        The second's `stride_length`, `stride_time`, `cadence` and `speed` less the first's, and
        `shape_rms`, the metres between the shapes of their strides.

    Example:
        >>> from ungarble.demo.examples import walk
        >>> short, long = (fit_gait(walk("walk", length=metres)) for metres in (1.2, 1.5))
        >>> round(compare(short, long)["stride_length"], 2)
        0.3
    """
    shifts = (np.roll(second.shape, k, axis=0) for k in range(-20, 21))
    names = ("stride_length", "stride_time", "cadence", "speed")
    differences = {name: getattr(second, name) - getattr(first, name) for name in names}
    return differences | {"shape_rms": min(rms(each - first.shape) for each in shifts)}
