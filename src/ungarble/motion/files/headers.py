"""The lines above a table's samples: which columns hold the time, and each marker's axes."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from ungarble._core import InputError
from ungarble._text import cells, number
from ungarble.motion.files.markers import is_heel, words

SEPARATORS = "\t;,| "
DEEPEST = 200  # lines in which a plain table's titles are looked for
_TIMES = ("t", "time", "timestamp", "seconds")
# The words for each axis, in the order of a marker's columns. The last is up until shown otherwise.
_AXES = (("x", "forward", "ap"), ("y", "lateral", "ml"), ("z", "height", "vertical", "up"))
_FILLERS = {"pos", "position", "coord", "coordinate", "in"}
_UNITS = {"m", "cm", "mm", "inch", "inches", "ft", "px", "pixels", "s", "ms", "us", "ns"}
_UNITS |= {"sec", "msec"}
_BRACKETS = re.compile(r"[(\[]\s*([^()\[\]\s]+)\s*[)\]]\s*$")  # around one word, at the end


@dataclass(frozen=True)
class Column:
    index: int
    unit: str = ""


@dataclass(frozen=True)
class Layout:
    rows: range  # the lines that may hold samples
    separator: str
    width: int  # of the titles, in cells
    time: Column
    markers: dict[str, list[Column]]
    frame_rate: float | None = None  # if the time is a frame's number, counted from 1


def find_layout(path: Path, lines: list[str]) -> Layout:
    heads = [re.split(r"[\t;,]", line[:40])[0].strip(' "') for line in lines]
    if heads and heads[0].startswith("PathFileType"):
        return _trc(path, lines)
    if "Trajectories" in heads:
        return _vicon(path, lines, heads.index("Trajectories"))
    for start, text in enumerate(lines[:DEEPEST]):
        for separator in SEPARATORS if re.search(r"[^\W\de]", text) else "":
            if layout := _plain(path, lines, start, separator):
                return layout
    if any(head == "Frame" for head in heads) and {"Devices", "Model Outputs"} & {*heads}:
        raise InputError(f"{path} has no section of Trajectories: export the markers too")
    raise InputError(f"{path} has no line of titles for time, forward and height, such as t,x,z")


def _trc(path: Path, lines: list[str]) -> Layout:
    """Two lines of keys and values, the markers' names, and a line that numbers their axes."""
    separator = next((each for each in SEPARATORS if each in lines[0]), "\t")
    keys, values, titles = (
        [*filter(None, cells(line, separator))] for line in [*lines, "", "", ""][1:4]
    )
    if len(titles) < 3 or titles[1].lower() != "time":
        raise InputError(f"{path}, line 4: a TRC file has Frame#, Time and its markers here")
    unit = dict(zip(keys, values, strict=False)).get("Units", "").lower()
    markers = {
        name: [Column(2 + 3 * k + axis, unit) for axis in range(3)]
        for k, name in enumerate(titles[2:])
    }
    return Layout(range(5, len(lines)), separator, 3 * len(titles) - 4, Column(1, "s"), markers)


def _vicon(path: Path, lines: list[str], start: int) -> Layout:
    """A section of Nexus's export: its name, the rate, markers, axes, units, and then frames."""
    head = [*lines[start + 1 : start + 5], "", "", "", ""][:4]
    separator = max(SEPARATORS[:3], key=head[2].count)
    rate, names, axes, units = (cells(line, separator) for line in head)
    if axes[:1] != ["Frame"] or not rate:
        raise InputError(f"{path}, line {start + 4}: Vicon's export has Frame, Sub Frame, X here")
    if (frame_rate := number(rate[0].replace(",", "."), path, start + 2)) <= 0:
        raise InputError(f"{path}, line {start + 2}: {rate[0]} is no frame rate")
    units += [""] * len(axes)
    markers: dict[str, list[Column]] = {}
    for k, name in enumerate(names):
        if name and axes[k : k + 3] == ["X", "Y", "Z"]:  # velocities are X', Y' and Z'
            markers.setdefault(name, [Column(k + axis, units[k]) for axis in range(3)])
    sections = (k for k in range(start + 5, len(lines)) if lines[k].lstrip('"')[:1].isalpha())
    rows = range(start + 5, next(sections, len(lines)))
    return Layout(rows, separator, len(axes), Column(0), markers, frame_rate)


def _plain(path: Path, lines: list[str], start: int, separator: str) -> Layout | None:
    """The layout, if this line has titles for a time and for two or three axes of some marker."""
    text = lines[start].lstrip("# ")
    titles = cells(re.sub(r" +(?=[(\[])", "", text) if separator == " " else text, separator)
    below, second, *_ = (cells(line, separator) for line in [*lines[start + 1 : start + 3], "", ""])
    if _has_row_numbers(len(titles), below, second):
        titles = ["", *titles]
    if separator == " " and len(below) != len(titles) and len(titles) > 5:
        return None  # a sentence
    units = [cell.strip("()[]").lower() for cell in below] + [""] * len(titles)
    parsed = [_title(title, unit) for title, unit in zip(titles, units, strict=False)]
    times = [
        Column(k, unit)
        for alone in (True, False)  # `time` comes before `step time` and `t_norm`
        for word in _TIMES
        for k, (name, axis, unit) in enumerate(parsed)
        if axis is None and (words(name) == [word] if alone else word in words(name))
    ]
    if not times:
        return None
    placed = [(k, name, axis, unit) for k, (name, axis, unit) in enumerate(parsed) if axis]
    if len({(name, axis) for _, name, axis, _ in placed}) < len(placed):
        above = _names_above(lines[:start], separator, [(k, axis) for k, _, axis, _ in placed])
        if above is None:
            raise InputError(f"{path}, line {start + 1}: columns share a title: name each marker")
        placed = [(k, above[k], axis, unit) for k, _, axis, unit in placed]
    markers = _grouped(placed) or _grouped([(k, "", axis, unit) for k, _, axis, unit in placed])
    rows = range(start + 1, len(lines))
    return Layout(rows, separator, len(titles), times[0], markers) if markers else None


def _has_row_numbers(width: int, first: list[str], second: list[str]) -> bool:
    """Whether a column without a title counts the rows, as R and pandas write it."""
    wider = all(len(row) == width + 1 and row[-1] and row[0].isdecimal() for row in (first, second))
    return wider and int(second[0]) == int(first[0]) + 1


def _title(title: str, unit_below: str) -> tuple[str, str | None, str]:
    """A title's marker, axis and unit: `L.Heel X (mm)` has L.Heel, x and mm."""
    unit = unit_below if unit_below in {*_UNITS, "in"} else ""
    if (found := _BRACKETS.search(title)) and not _axis(words(found[1])) and not is_heel(found[1]):
        title, unit = title[: found.start()], found[1].lower()
    elif len(parts := words(title)) > 1 and parts[-1] in _UNITS:
        title, unit = title[: title.lower().rindex(parts[-1])], parts[-1]
    title = re.sub(r"(?<=HEE)(?=[XYZ]$)|(?<=heel)(?=[xyz]$)", " ", title)
    axis = _axis(words(title))
    name, rest = "", title
    for word in words(title):  # keep the name as it is spelled, less the words that are no name
        end = rest.lower().find(word) + len(word)
        name, rest = name + (rest[:end] if word not in (axis, *_FILLERS) else ""), rest[end:]
    return name.strip(" _.:-/(["), axis, unit


def _axis(parts: list[str]) -> str | None:
    return next((word for word in parts[::-1] if any(word in axis for axis in _AXES)), None)


def _names_above(
    lines: list[str], separator: str, axes: list[tuple[int, str]]
) -> dict[int, str] | None:
    """The markers' names by column, from the first line above that tells equal titles apart."""
    for line in lines:
        row = cells(line, separator) + [""] * (axes[-1][0] + 1)
        names = row[:1]
        for cell in row[1:]:  # a name may stand over the first of its columns alone
            names.append(cell or names[-1])
        if len({(names[k], axis) for k, axis in axes}) == len(axes):
            return {k: names[k] for k, _ in axes}
    return None


def _grouped(placed: list[tuple[int, str, str, str]]) -> dict[str, list[Column]]:
    """The columns of each marker that has more than one axis."""
    groups: dict[str, dict[str, Column]] = defaultdict(dict)
    for k, name, axis, unit in placed:
        groups[name].setdefault(axis, Column(k, unit))
    markers = {
        name: [found[0] for axis in _AXES if (found := [group[w] for w in axis if w in group])]
        for name, group in groups.items()
    }
    return {name: columns for name, columns in markers.items() if len(columns) > 1}
