"""The samples of a text table, as people and their spreadsheets save them."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ungarble._core import Array, InputError
from ungarble._text import cells, number, read_text
from ungarble.motion.files.headers import Column, Layout, find_layout
from ungarble.motion.files.markers import Marker, choose, track_name

_GAPS = {"", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-"}
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([,.]\d{3})+")
_HUNDREDS = re.compile(r"-?\d{3}")
_SECONDS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "msec": 1e-3, "milliseconds": 1e-3}
_SECONDS |= {"us": 1e-6, "\N{MICRO SIGN}s": 1e-6, "ns": 1e-9}


def read_table(path: Path, wanted: str | None) -> list[Marker]:
    lines = read_text(path).splitlines()
    try:
        layout = find_layout(path, lines)
        names = choose(path, layout.markers, wanted)
        return [_marker(path, lines, layout, name) for name in names]
    except csv.Error as error:
        raise InputError(f"{path} is not a table ({error})") from error


def _marker(path: Path, lines: list[str], layout: Layout, name: str) -> Marker:
    columns = layout.markers[name]
    table = _samples(path, lines, layout, [layout.time, *columns])
    if len(table) < 2:
        raise InputError(f"{path} has no samples under its titles")
    if len(columns) == 3 and np.isnan(table[:, 2]).all():  # a table of t, x, y and z, with no y
        table, columns = np.delete(table, 2, axis=1), columns[::2]
    seen = table[np.isfinite(table).all(axis=1)]
    seen = seen[np.argsort(seen[:, 0], kind="stable")]
    repeated = (np.diff(seen[:, 0]) == 0) & np.diff(seen[:, 1:-1], axis=0).any(axis=1)
    if repeated.any():
        line = seen[repeated.argmax() + 1, -1]
        raise InputError(f"{path}, line {line:.0f}: a second sample at one time")
    table = table[np.isfinite(table[:, 0])]
    table = table[np.argsort(table[:, 0], kind="stable")]
    units = tuple(column.unit for column in columns)
    return Marker(
        track_name(path, name), _seconds(path, layout, table[:, 0]), table[:, 1:-1], units
    )


def _samples(path: Path, lines: list[str], layout: Layout, columns: list[Column]) -> Array:
    """(samples, columns + 1): the values, and last the number of their line."""
    rows, numbers = [], []
    for index in layout.rows:
        row, line = cells(lines[index], layout.separator), index + 1
        chosen = [row[each.index] if each.index < len(row) else "" for each in columns]
        if lines[index].lstrip().startswith("#") or not any(re.search(r"\d", c) for c in chosen):
            continue  # a comment, an empty row, a row of units, or the titles again
        if layout.separator == "," and len([*filter(None, row)]) > layout.width:
            raise InputError(
                f"{path}, line {line}: more cells than titles; are these decimal commas?"
            )
        if layout.separator == " " and len(row) < layout.width and index != layout.rows[-1]:
            raise InputError(f"{path}, line {line}: fewer cells than titles; write gaps as NaN")
        rows.append(chosen)
        numbers.append(line)
    values = [
        [_value(word, path, line) for word, line in zip(_ungrouped(column), numbers, strict=True)]
        for column in zip(*rows, strict=True)
    ]
    return np.array([*values, numbers], float).T.reshape(-1, len(columns) + 1)


def _ungrouped(column: Sequence[str]) -> Sequence[str]:
    """A column of whole numbers that passes from 999 to 1,000 or 1.000, without those marks."""
    marked = (word for word in column if "," in word or "." in word)
    if all(map(_GROUPED.fullmatch, marked)) and any(map(_HUNDREDS.fullmatch, column)):
        return [re.sub("[,.]", "", word) for word in column]
    return column


def _value(word: str, path: Path, line: int) -> float:
    if word.lower() in _GAPS:
        return np.nan
    if ":" in word:
        raise InputError(f"{path}, line {line}: {word!r} is a clock's time, and seconds are needed")
    plain = re.sub(r"[\s']", "", word.replace("\N{MINUS SIGN}", "-"))
    if "," in plain and "." in plain:  # the first of the two marks groups the thousands
        plain = plain.replace(min(",.", key=plain.index), "")
    return number(plain.replace(",", "."), path, line)


def _seconds(path: Path, layout: Layout, time: Array) -> Array:
    if layout.frame_rate:
        return (time - 1) / layout.frame_rate
    if unit := layout.time.unit:
        if unit not in _SECONDS:
            raise InputError(f"{path} gives its time in {unit!r}, and s or ms is needed")
        return time * _SECONDS[unit]
    # No one samples a walk less often than once a second, so larger steps are milliseconds.
    step = np.median(np.diff(np.unique(time))) if len(time) and np.ptp(time) else 0
    if step == 1:
        raise InputError(
            f"{path}: its time counts in ones, as frames do. Give seconds, or title it as t (ms)"
        )
    return time / 1000 if step > 1 else time
