"""Heel tracks, as people export them."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ungarble._core import Array, InputError, PathLike
from ungarble._text import cells, number, read_text

# The words that may head each column, likeliest first.
_TITLES = {
    "time": ("t", "time", "timestamp"),
    "forward": ("x", "forward", "ap"),
    "height": ("z", "height", "vertical", "up", "y"),
}
_UNITS = {"time": {"s": 1.0, "ms": 1e-3}, "length": {"m": 1.0, "cm": 1e-2, "mm": 1e-3}}
_GAPS = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
LIFT = (0.06, 0.6)  # metres by which a heel may rise; the range is too narrow for two units to fit


@dataclass(frozen=True, eq=False)
class Track:
    """Seconds and metres. A sample that is NaN is a gap."""

    time: Array
    forward: Array
    height: Array
    name: str = "track"


def read_track(path: PathLike) -> Track:
    """A table with a time, a forward position and a height in each row, under a line of titles."""
    file = Path(path)
    lines = read_text(file).splitlines()
    start, separator, columns = _header(file, lines)
    samples = []
    for line, text in enumerate(lines[start + 1 :], start + 2):
        row = cells(text, separator)
        words = [row[k] if k < len(row) else "" for k, _ in columns]
        if text.lstrip().startswith("#") or not any(re.search(r"\d", word) for word in words):
            continue  # a comment, an empty row, a row of units, or the titles again
        if separator == "," and len([*filter(None, row)]) > len(cells(lines[start], ",")):
            raise InputError(
                f"{file}, line {line}: more cells than titles; are these decimal commas?"
            )
        samples.append([_value(word, file, line) for word in words] + [line])
    table = np.array(samples).reshape(-1, 4)
    table = table[np.isfinite(table).all(axis=1)]
    table = table[np.argsort(table[:, 0], kind="stable")]
    if len(table) < 2:
        raise InputError(f"{file} has no samples under its titles")
    repeated = (np.diff(table[:, 0]) == 0) & np.diff(table[:, 1:3], axis=0).any(axis=1)
    if repeated.any():
        raise InputError(
            f"{file}, line {table[repeated.argmax() + 1, 3]:.0f}: a second sample at one time"
        )
    time, forward, height = np.unique(table[:, :3], axis=0).T
    (_, time_unit), (_, forward_unit), (_, height_unit) = columns
    # No one samples a walk less often than once a second, so larger steps are milliseconds.
    seconds = _UNITS["time"].get(time_unit, 1e-3 if np.median(np.diff(time)) >= 1 else 1)
    metres = _UNITS["length"].get(height_unit) or _length_unit(file, height)
    along = _UNITS["length"].get(forward_unit, metres)
    return Track(time * seconds, forward * along, height * metres, file.name)


def _header(path: Path, lines: list[str]) -> tuple[int, str, list[tuple[int, str]]]:
    """The line of titles, its separator, and each column's place and unit."""
    for start, text in enumerate(lines[:200]):
        for separator in "\t;,| ":
            titles = [
                re.findall(r"[^\W_]+", cell.lower()) for cell in cells(text.lstrip("# "), separator)
            ]
            found = [
                next((k for name in names for k, words in enumerate(titles) if name in words), None)
                for names in _TITLES.values()
            ]
            places = [k for k in found if k is not None]
            if len(set(places)) == 3 and (separator != " " or len(titles) < 6):
                return start, separator, [(k, titles[k][-1]) for k in places]
    raise InputError(f"{path} has no line of titles for time, forward and height, such as t,x,z")


def _value(word: str, path: Path, line: int) -> float:
    if word.lower() in _GAPS:
        return np.nan
    plain = re.sub(r"[\s']", "", word.replace("\N{MINUS SIGN}", "-"))
    if "," in plain and "." in plain:  # the first of the two marks groups the thousands
        plain = plain.replace(min(",.", key=plain.index), "")
    return number(plain.replace(",", "."), path, line)


def _length_unit(path: Path, heights: Array) -> float:
    lift = np.ptp(np.quantile(heights, [0.01, 0.99]))
    for metres in _UNITS["length"].values():
        if LIFT[0] <= lift * metres < LIFT[1]:
            return metres
    raise InputError(f"{path}: the heel rises by {lift:.3g}, which fits no unit: title it as z (m)")
