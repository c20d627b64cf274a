"""Tours in the TSPLIB format, symmetric or not."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ungarble._core import Array, InputError
from ungarble._scipy import distance
from ungarble._text import number
from ungarble.optimize.tours import Tour

MOST_CITIES = 5000  # the matrix of distances is held whole

Section = list[tuple[int, list[float]]]  # the numbers on each line, after the line's own


def _geographic(places: Array) -> Array:
    """Coordinates are degrees.minutes. The format fixes this value of pi, and this radius."""
    latitude, longitude = (3.141592 * (np.trunc(places) + np.fmod(places, 1) * 5 / 3) / 180).T
    apart, level = (np.cos(np.subtract.outer(each, each)) for each in (longitude, latitude))
    cosine = ((1 + apart) * level - (1 - apart) * np.cos(np.add.outer(latitude, latitude))) / 2
    return np.floor(6378.388 * np.arccos(cosine.clip(-1, 1)) + 1)


def _rounded(metric: str) -> Callable[[Array], Array]:
    return lambda places: np.floor(distance.cdist(places, places, metric) + 0.5)


_METRICS: dict[str, Callable[[Array], Array]] = {
    **{
        f"{kind}_{n}D": _rounded(metric)
        for kind, metric in (("EUC", "euclidean"), ("MAN", "cityblock"), ("MAX", "chebyshev"))
        for n in (2, 3)
    },
    "CEIL_2D": lambda places: np.ceil(distance.cdist(places, places)),
    "ATT": lambda places: np.ceil(np.sqrt(distance.cdist(places, places, "sqeuclidean") / 10)),
    "GEO": _geographic,
}


def read_tour(path: Path, texts: list[str]) -> Tour:
    fields, sections = _parse(path, texts)
    kind, size = fields.get("EDGE_WEIGHT_TYPE", ""), fields.get("DIMENSION", "")
    # Some of the library's files have a remark after the type.
    if not (stated := re.fullmatch(r"(A?TSP)(\s.*)?", fields.get("TYPE", "ATSP"))):
        raise InputError(f"{path} is of the TYPE {fields['TYPE']}, not TSP or ATSP")
    if extra := sorted(sections.keys() - {"NODE_COORD", "EDGE_WEIGHT", "DISPLAY_DATA", "TOUR"}):
        raise InputError(f"{path} has a {extra[0]}_SECTION, which a plain tour cannot keep to")
    if not (size.isdecimal() and 0 < int(size) <= MOST_CITIES):
        raise InputError(f"{path} needs a DIMENSION from 1 to {MOST_CITIES}, not {size!r}")
    if fields.get("TYPE") == "ATSP" and 2 * int(size) > MOST_CITIES:  # each city counts twice
        raise InputError(f"{path} has more than the {MOST_CITIES // 2} cities that an ATSP may")
    if kind == "EXPLICIT":
        weights = [value for _, values in sections.get("EDGE_WEIGHT", []) for value in values]
        matrix = _explicit(path, weights, int(size), fields.get("EDGE_WEIGHT_FORMAT", ""))
        tour = Tour(matrix, numbers=range(1, len(matrix) + 1))
        if stated[1] == "TSP" and not tour.symmetric:
            raise InputError(f"{path} has distances that differ with the direction: is it an ATSP?")
        return tour
    if kind not in _METRICS:
        raise InputError(
            f"{path} has the EDGE_WEIGHT_TYPE {kind!r}, not EXPLICIT or {', '.join(_METRICS)}"
        )
    lines, places = sections.get("NODE_COORD", []), {}
    for line, (city, *coordinates) in lines:
        if len(coordinates) != 2 + kind.endswith("3D") or city in places or city % 1:
            raise InputError(f"{path}, line {line}: expected a new city's number and coordinates")
        places[city] = coordinates
    if len(places) != int(size):
        raise InputError(f"{path} has {len(places)} cities, and a DIMENSION of {size}")
    ordered = np.array([places[city] for city in sorted(places)])
    drawn = ordered[:, ::-1] if kind == "GEO" else ordered
    return Tour(_METRICS[kind](ordered), drawn, sorted(map(int, places)))


def _parse(path: Path, texts: list[str]) -> tuple[dict[str, str], dict[str, Section]]:
    fields: dict[str, str] = {}
    sections: dict[str, Section] = {}
    section = None
    for line, text in enumerate(map(str.upper, texts), 1):
        if text.strip() == "EOF":
            break
        if "FIXED_EDGES" in text and "COMMENT" not in text:  # also written without _SECTION
            raise InputError(f"{path} has fixed edges, which a plain tour cannot keep to")
        if start := re.match(r"\s*(\w+)_SECTION\s*:?", text):
            section, text = sections.setdefault(start[1], []), text[start.end() :]
        if field := re.match(r"\s*([A-Z_]+)\s*[:\s]\s*(.*)", text):
            fields[field[1]] = field[2].strip()
        elif section is not None and text.strip():
            section.append((line, [number(word, path, line) for word in text.split()]))
    return fields, sections


def _explicit(path: Path, weights: list[float], size: int, layout: str) -> Array:
    if not (parts := re.fullmatch(r"FULL_MATRIX|(UPPER|LOWER)(_DIAG)?_(ROW|COL)", layout)):
        raise InputError(f"{path} has the unknown EDGE_WEIGHT_FORMAT {layout!r}")
    given = np.tri(size, k=0 if parts[2] else -1, dtype=bool) | (not parts[1])
    given = given.T if (parts[1] == "UPPER") == (parts[3] == "ROW") else given
    if len(weights) != given.sum():
        raise InputError(f"{path} has {len(weights)} weights, where its format needs {given.sum()}")
    matrix = np.zeros((size, size))
    matrix[given] = weights
    return np.where(given, matrix, matrix.T)
