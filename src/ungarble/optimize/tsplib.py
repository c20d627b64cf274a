"""Symmetric tours in the TSPLIB format."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from ungarble._core import Array, InputError
from ungarble._text import number, read_text
from ungarble.optimize.tours import Tour

MOST_CITIES = 5000  # the matrix of distances is held whole


def _geographic(places: Array) -> Array:
    """Coordinates are degrees.minutes. The format fixes this value of pi, and this radius."""
    latitude, longitude = (3.141592 * (np.trunc(places) + np.fmod(places, 1) * 5 / 3) / 180).T
    apart, level = (np.cos(np.subtract.outer(each, each)) for each in (longitude, latitude))
    cosine = ((1 + apart) * level - (1 - apart) * np.cos(np.add.outer(latitude, latitude))) / 2
    return np.floor(6378.388 * np.arccos(cosine.clip(-1, 1)) + 1)


def _rounded(metric: str) -> Callable[[Array], Array]:
    return lambda places: np.floor(cdist(places, places, metric) + 0.5)


_METRICS: dict[str, Callable[[Array], Array]] = {
    **{
        f"{kind}_{n}D": _rounded(metric)
        for kind, metric in (("EUC", "euclidean"), ("MAN", "cityblock"), ("MAX", "chebyshev"))
        for n in (2, 3)
    },
    "CEIL_2D": lambda places: np.ceil(cdist(places, places)),
    "ATT": lambda places: np.ceil(np.sqrt(cdist(places, places, "sqeuclidean") / 10)),
    "GEO": _geographic,
}


def read_tour(path: Path) -> Tour:
    fields, sections = _parse(path)
    kind, size = fields.get("EDGE_WEIGHT_TYPE", ""), fields.get("DIMENSION", "")
    if not fields.get("TYPE", "TSP").startswith("TSP"):
        raise InputError(f"{path} is of the TYPE {fields['TYPE']}, and only TSP can be solved")
    if not (size.isdecimal() and 0 < int(size) <= MOST_CITIES):
        raise InputError(f"{path} needs a DIMENSION from 1 to {MOST_CITIES}, not {size!r}")
    if kind == "EXPLICIT":
        weights = [value for _, values in sections.get("EDGE_WEIGHT", []) for value in values]
        return Tour(_explicit(path, weights, int(size), fields.get("EDGE_WEIGHT_FORMAT", "")))
    if kind not in _METRICS:
        raise InputError(
            f"{path} has the EDGE_WEIGHT_TYPE {kind!r}, not EXPLICIT or {', '.join(_METRICS)}"
        )
    lines, places = sections.get("NODE_COORD", []), {}
    for line, (city, *coordinates) in lines:
        if len(coordinates) != 2 + kind.endswith("3D") or city in places:
            raise InputError(f"{path}, line {line}: expected a new city's number and coordinates")
        places[city] = coordinates
    if len(places) != int(size):
        raise InputError(f"{path} has {len(places)} cities, and a DIMENSION of {size}")
    ordered = np.array([places[city] for city in sorted(places)])
    return Tour(_METRICS[kind](ordered), ordered[:, ::-1] if kind == "GEO" else ordered)


def _parse(path: Path) -> tuple[dict[str, str], dict[str, list[tuple[int, list[float]]]]]:
    fields, sections, section = {}, {}, None  # type: ignore[var-annotated]
    for line, text in enumerate(read_text(path).upper().splitlines(), 1):
        if text.strip() == "EOF":
            break
        if start := re.fullmatch(r"\s*(\w+)_SECTION\s*:?\s*", text):
            section = sections.setdefault(start[1], [])
        elif ":" in text:
            key, _, value = text.partition(":")
            fields[key.strip()] = value.strip()
        elif section is not None and text.strip():
            section.append((line, [number(word, path, line) for word in text.split()]))
    if "FIXED_EDGES" in sections:
        raise InputError(f"{path} has fixed edges, which cannot be kept to")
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
    matrix = np.where(given, matrix, matrix.T)
    if (matrix != matrix.T).any():
        raise InputError(f"{path} has distances that differ with the direction")
    return matrix
