"""Fit a heel's track as steady forward motion, with circles within circles on top."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import ndimage, optimize

from ungarble._core import Array, InputError, PathLike
from ungarble._display import Displayed
from ungarble.motion.cycloids import Cycloid
from ungarble.motion.tracks import Track, read_track

HARMONICS = 6
STRIDES = (0.45, 4.0)  # seconds, from a sprint to a shuffle
REPEATS = 1.1  # strides that a track must last, to show that it repeats
DEPARTURE = 0.06  # metres; steady walks stray by half of this
SHAPE_POINTS = 200


@dataclass(frozen=True, eq=False)
class Gait(Displayed):
    TITLES = ("track", "stride m", "stride s", "steps/min", "m/s", "cycloid mm", "circles mm")

    name: str
    stride_length: float
    stride_time: float
    trochoid: Cycloid
    trochoid_rms: float
    rms: float  # of the six harmonics
    strides: tuple[float, ...]  # the times at which the heel is highest
    departures: tuple[tuple[float, float], ...]  # spells in which the track leaves its own gait
    shape: Array = field(repr=False)  # (points, 2): one stride from the heel's peak, less the drift
    time: Array = field(repr=False)
    curves: dict[str, Array] = field(repr=False)  # the track and its two fits, at those times

    @property
    def speed(self) -> float:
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

    def as_json(self) -> dict[str, Any]:
        record = {
            key: value
            for key, value in vars(self).items()
            if key not in ("shape", "time", "curves")
        }
        wheel = vars(self.trochoid) | {"kind": self.trochoid.kind}
        return record | {"speed": self.speed, "cadence": self.cadence, "trochoid": wheel}


def _waves(time: Array, period: float, harmonics: int = HARMONICS) -> Array:
    phases = 2 * np.pi / period * np.outer(time, np.arange(1, harmonics + 1))
    return np.column_stack([np.ones(len(time)), np.cos(phases), np.sin(phases)])


@dataclass(frozen=True)
class _Harmonics:
    period: float
    speed: float
    terms: Array  # of the waves, for forward and height

    @classmethod
    def fit(cls, time: Array, places: Array, period: float) -> "_Harmonics":
        waves = _waves(time, period)
        forward = np.linalg.lstsq(np.column_stack([time, waves]), places[:, 0])[0]
        height = np.linalg.lstsq(waves, places[:, 1])[0]
        return cls(period, forward[0], np.column_stack([forward[1:], height]))

    def misses(self, time: Array, places: Array) -> Array:
        return places - _waves(time, self.period) @ self.terms - np.outer(time, (self.speed, 0))


def fit_gait(track: Track | PathLike) -> Gait:
    """Measure the strides of a heel track, or of a file that holds one."""
    track = track if isinstance(track, Track) else read_track(track)
    samples = np.column_stack([track.time, track.forward, track.height]).astype(float)
    samples = np.unique(samples[np.isfinite(samples).all(axis=1)], axis=0)
    if len(samples) < 4 * HARMONICS + 4:
        raise InputError(f"{track.name} has {len(samples)} samples, which are too few")
    began, time = samples[0, 0], samples[:, 0] - samples[0, 0]
    places = samples[:, 1:] * (1 if samples[-1, 1] > samples[0, 1] else -1, 1)
    model = _best_period(time, places, _rough_period(track.name, time, places))
    shape = (
        _waves(np.arange(SHAPE_POINTS) * model.period / SHAPE_POINTS, model.period) @ model.terms
    )
    peak, length = int(shape[:, 1].argmax()), model.speed * model.period
    if length < 0.05:
        raise InputError(f"{track.name}: the heel does not move forward, as on a treadmill")
    arm, rolled = _trochoid(time, places, model.period)
    misses = model.misses(time, places)
    return Gait(
        track.name,
        float(length),
        float(model.period),
        Cycloid(float(length / (2 * np.pi)), arm),
        _rms(places - rolled),
        _rms(misses),
        tuple(
            (began + np.arange(peak * model.period / SHAPE_POINTS, time[-1], model.period))
            .round(3)
            .tolist()
        ),
        tuple(
            (float(began + start), float(began + stop))
            for start, stop in _departures(time, places, model.period)
        ),
        np.roll(shape - shape.mean(axis=0), -peak, axis=0),
        began + time,
        {"track": places, "cycloid": rolled, "harmonics": places - misses},
    )


def _rms(misses: Array) -> float:
    return float(np.sqrt((misses**2).sum(axis=1).mean()))


def _rough_period(name: str, time: Array, places: Array) -> float:
    """The shortest lag at which the heel is again as high, and as much further on each time."""
    even = np.linspace(0, time[-1], min(int(time[-1] * 200) + 2, 20_000))
    track = np.column_stack([np.interp(even, time, each) for each in places.T])
    lags = np.flatnonzero((even >= STRIDES[0]) & (even <= min(STRIDES[1], time[-1] / REPEATS)))
    lift = np.ptp(track[:, 1])
    unlike = np.zeros(len(lags))
    for k, lag in enumerate(lags):
        steps = track[lag:] - track[:-lag]
        # Two spells of standing still are alike at any lag, so only those with movement count.
        moving = np.ptp(track[lag:, 1]) > 0.15 * lift
        unlike[k] = np.abs(steps - (np.median(steps[:, 0]), 0)).mean() if moving else np.inf
    dips = np.flatnonzero(unlike == ndimage.minimum_filter1d(unlike, 41)) if len(lags) else lags
    dips = dips[(dips > 0) & (dips < len(lags) - 1) & (unlike[dips] < 0.25 * lift)]
    if not len(dips):
        raise InputError(f"{name} shows no stride that repeats: is it a heel, for over a stride?")
    return float(even[lags[dips[unlike[dips] < 2 * unlike[dips].min() + 0.01 * lift][0]]])


def _best_period(time: Array, places: Array, rough: float) -> _Harmonics:
    def fitted(period: float) -> _Harmonics:
        return _Harmonics.fit(time, places, period)

    def error(period: float) -> float:
        return _rms(fitted(period).misses(time, places))

    # The longer the track, the narrower the dip at the true period.
    periods = rough * np.linspace(0.96, 1.04, 9 + int(2 * time[-1] / rough))
    best, step = min(periods, key=error), periods[1] - periods[0]
    return fitted(
        optimize.minimize_scalar(
            error, bounds=(best - step, best + step), options={"xatol": 1e-7}
        ).x
    )


def _trochoid(time: Array, places: Array, period: float) -> tuple[float, Array]:
    """The arm of the one rolling wheel that fits best, and where it puts the heel."""
    one, cos, sin = _waves(time, period, 1).T
    forward = np.column_stack([one, time, 0 * one, sin, -cos])
    height = np.column_stack([0 * one, 0 * one, one, cos, sin])
    design = np.concatenate([forward, height])
    terms = np.linalg.lstsq(design, places.T.ravel())[0]
    return float(np.hypot(*terms[3:])), (design @ terms).reshape(2, -1).T


def _departures(time: Array, places: Array, period: float) -> list[tuple[float, float]]:
    """Each stride is held against the one before, allowing for a drift in pace and timing.

    A spell is reported from where the heel first strays to where it is back in step. The stride
    after a stumble is unlike the stumble too, so it is also held against the one before that.
    """
    even = np.arange(0, time[-1], period / 100)
    seen = np.abs(time[np.searchsorted(time, even).clip(max=len(time) - 1)] - even) < period / 25
    track = np.column_stack([np.interp(even, time, each) for each in places.T])
    track[~seen] = np.nan
    moves = np.column_stack([track[10:, 0] - track[:-10, 0], 2 * track[5:-5, 1]])
    misses = np.full(len(moves), np.inf)
    for lag in (*range(96, 105), *range(194, 207)):
        misses[lag:] = np.fmin(misses[lag:], np.hypot(*(moves[lag:] - moves[:-lag]).T) / 2)
    astray = np.isfinite(misses) & (misses > DEPARTURE / 2)
    spells = ndimage.find_objects(ndimage.label(ndimage.maximum_filter1d(astray, 15))[0])
    times = even[5:-5]
    return [
        (round(times[span][astray[span]][0], 3), round(times[span][astray[span]][-1], 3))
        for (span,) in spells
        if astray[span].sum() >= 8
    ]


def compare(first: Gait, second: Gait) -> dict[str, float]:
    """How the second gait differs from the first, in metres and seconds.

    One person's gait changes with speed by as much as people differ, so this says nothing about
    who walked.
    """
    shifts = (np.roll(second.shape, k, axis=0) for k in range(-20, 21))
    names = ("stride_length", "stride_time", "cadence", "speed")
    differences = {name: getattr(second, name) - getattr(first, name) for name in names}
    return differences | {"shape_rms": min(_rms(each - first.shape) for each in shifts)}
