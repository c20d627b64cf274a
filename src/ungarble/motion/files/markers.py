"""A marker as a file gives it, and which markers are heels."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from ungarble._core import Array, InputError

# HEE is Plug-in Gait's name for the heel, CA and CAL are the Rizzoli set's and others', and FCC is
# that of Van Sint Jan's atlas.
_HEEL = re.compile(r"(l|r|lt|rt|left|right)?(heel?|ca|cal|calc|calcn|calcaneus|fcc)(l|r)?")
_NO_POSITION = re.compile(
    r"v|vel|velocity|speed|acc|accel|acceleration|gyro?|force|moment|angles?|rot|rotation|pressure"
)
MOST_LISTED = 60  # names in a message; a full-body set has about 50


@dataclass(frozen=True, eq=False)
class Marker:
    name: str  # of the file, and of the marker if it has one
    time: Array  # seconds
    points: Array  # (samples, 2 or 3) in the file's own axes; a gap is NaN
    units: tuple[str, ...]  # of each axis; empty where the file does not say


def words(title: str) -> list[str]:
    """The words of a title, however they are joined: `RHeel_posX1` has r, heel, pos, x and 1."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", title)
    return re.findall(r"[^\W\d_]+|\d+", parted.lower())


def choose(path: Path, names: Collection[str], wanted: str | None) -> list[str]:
    """The wanted name; or else the heels; or else the only marker, or the one without a name."""
    named = [name for name in names if name]
    listed = ", ".join(named[:MOST_LISTED]) + ", ..." * (len(named) > MOST_LISTED)
    if wanted is not None:
        if found := [name for name in named if name == wanted] or [
            name for name in named if _plain(wanted) in (_plain(name), _plain(_own(name)))
        ]:
            return found
        has = f"it has {listed}" if named else "its columns name none"
        raise InputError(f"{path} has no marker {wanted!r}: {has}")
    if heels := [name for name in named if is_heel(name)]:
        return heels
    if not names:
        raise InputError(f"{path} has no markers")
    if len(names) == 1 or "" in names:
        return [min(names)]
    raise InputError(f"{path} has no marker named as a heel. Choose with --marker from {listed}")


def track_name(path: Path, marker: str) -> str:
    return f"{path.name}#{marker}" if marker else path.name


def _own(name: str) -> str:
    """The name less its subject's, as in `Anna:LHEE`."""
    return name.rpartition(":")[2]


def _plain(name: str) -> str:
    return "".join(words(name))


def is_heel(name: str) -> bool:
    parts = words(_own(name))
    return any(map(_HEEL.fullmatch, parts)) and not any(map(_NO_POSITION.fullmatch, parts))
