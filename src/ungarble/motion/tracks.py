"""Heel tracks: a file's markers in metres, with the vertical found."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ungarble._core import Array, InputError, PathLike
from ungarble.motion.files import Marker, read_markers
from ungarble.motion.swings import find_vertical
from ungarble.motion.trajectories import JUMP, main_direction, resample, sound_samples
from ungarble.motion.treadmill import belt_travel, belt_velocity

_METRIC = {"m": 1.0, "cm": 1e-2, "mm": 1e-3}
_IMPERIAL = {"in": 0.0254, "ft": 0.3048}
_METRES = _METRIC | _IMPERIAL | {"inch": 0.0254, "inches": 0.0254, "feet": 0.3048}
_METRES |= {
    prefix + word: metres
    for prefix, metres in (("", 1.0), ("centi", 1e-2), ("milli", 1e-3))
    for word in ("metre", "metres", "meter", "meters")
}
LIFT = (0.06, 0.6)  # metres by which a heel may rise; too narrow for two metric units to fit
USUAL_LIFT = (0.15, 0.3)  # metres; the tuning walks have 0.17 to 0.27


@dataclass(frozen=True, eq=False)
class Track:
    """A heel's positions, in seconds and metres. A sample that is NaN is a gap.

    Attributes:
        time: Of each sample.
        forward: The place along the walk.
        height: The place upwards.
        name: What results and errors call it.
        sideways: The other horizontal axis, which a walk with turns needs.

    Example:
        >>> time = np.arange(0, 6, 0.01)
        >>> turn = 2 * np.pi * time
        >>> Track(time, 0.2 * (turn - np.sin(turn)), 0.1 * (1 - np.cos(turn))).points.shape
        (600, 2)
    """

    time: Array
    forward: Array
    height: Array
    name: str = "track"
    sideways: Array | None = None

    @property
    def points(self) -> Array:
        """(samples, 2 or 3), with the height last."""
        axes = (self.forward, self.sideways, self.height)
        return np.column_stack([each for each in axes if each is not None]).astype(float)


def read_tracks(path: PathLike, *, marker: str | None = None) -> list[Track]:
    """Read the heels of a file, and find their unit and their vertical.

    Args:
        path: A C3D file, a TRC file or a table.
        marker: The name of the marker to follow instead.

    Returns:
        A track for each heel.

    Example:
        >>> from ungarble.demo.examples import walk
        >>> heel = walk("steady")
        >>> np.savetxt("walk.txt", np.c_[heel.time, heel.points], header="time x z", comments="")
        >>> [track.time.shape for track in read_tracks("walk.txt")]
        [(800,)]
    """
    return [to_track(each) for each in read_markers(Path(path), marker)]


def read_track(path: PathLike, *, marker: str | None = None) -> Track:
    """Read the one heel of a file. It is an error if there are several.

    Args:
        path: A C3D file, a TRC file or a table.
        marker: The name of the marker to follow instead.

    Returns:
        Its track, in metres whatever the file's unit.

    Example:
        >>> from ungarble.demo.examples import walk
        >>> heel = walk("steady")
        >>> millimetres = np.c_[heel.time, 1000 * heel.points]
        >>> np.savetxt("walk.txt", millimetres, header="time x z", comments="")
        >>> np.allclose(read_track("walk.txt").height, heel.height)
        True
    """
    first, *others = markers = read_markers(Path(path), marker)
    if others:
        names = ", ".join(each.name for each in markers)
        raise InputError(f"{path} has several heels ({names}): give marker=, or use read_tracks")
    return to_track(first)


def to_track(marker: Marker) -> Track:
    """Find a marker's unit and vertical, and turn the floor so that it moves mostly forward."""
    with naming(marker.name):
        stated = _stated_units(marker)
        points = _without_placeholders(marker.points) * (1 if stated is None else stated)
        heel = resample(*sound_samples(marker.time, points))
        axis, sign, lift = find_vertical(heel.moved(belt_travel(belt_velocity(heel))))
        points = points * (_likely_unit(lift) if stated is None else 1)
    seen = np.flatnonzero(np.isfinite(points).all(axis=1))
    time, first = np.unique(marker.time[seen], return_index=True)
    points = points[seen][first]
    height, floor = sign * points[:, axis], np.delete(points, axis, axis=1)
    if floor.shape[1] == 1:
        return Track(time, floor[:, 0], height, marker.name)
    cos, sin = main_direction(floor - floor.mean(axis=0))
    return Track(time, floor @ (cos, sin), height, marker.name, floor @ (-sin, cos))


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put a track's name before what is said of it, as in `stands still`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name} {error}") from None


def _without_placeholders(points: Array) -> Array:
    """Many systems write a hidden marker with one number on every axis, such as 0 or -9999.

    Those that it jumps to become gaps.
    """
    alike: Array = np.ptp(points, axis=1) == 0
    steps = np.nan_to_num(np.linalg.norm(np.diff(points, axis=0), axis=1))
    into, others = steps[alike[1:] != alike[:-1]], steps[~alike[1:] & ~alike[:-1]]
    hidden = not len(others) or into.max(initial=0) > JUMP * np.quantile(others, 0.99)
    return np.where((alike & hidden)[:, None], np.nan, points)


def _stated_units(marker: Marker) -> Array | None:
    """Metres to the unit of each axis. One that is not given is that of the others."""
    stated = [unit for unit in marker.units if unit]
    for unit in stated:
        if unit not in _METRES:
            raise InputError(f"is in {unit!r}, and m, cm, mm, in or ft is needed")
    return np.array([_METRES[unit or stated[-1]] for unit in marker.units]) if stated else None


def _likely_unit(lift: float) -> float:
    """Metres to the metric unit in which a heel can rise so far, unless another is as likely."""
    fits = [unit for unit, metres in _METRIC.items() if LIFT[0] <= lift * metres < LIFT[1]]
    rivals = [u for u, metres in _IMPERIAL.items() if USUAL_LIFT[0] < lift * metres < USUAL_LIFT[1]]
    if len(fits) == 1 and not rivals:
        return _METRIC[fits[0]]
    if not fits + rivals:
        raise InputError(
            f"rises by {lift:.3g}, which fits a walking heel in no unit: "
            "if it is one, title it as z (m)"
        )
    units = fits + rivals
    raise InputError(
        f"rises by {lift:.3g}, which may be {' or '.join(units)}: title it as z ({units[0]})"
    )
