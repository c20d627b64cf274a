"""YOLO's labels: a line for each object, with a class and then shares of the width and height."""

import re

import numpy as np

from ungarble._core import Array
from ungarble.datasets.labels.geometry import Movement, moved_box, moved_points, tidy
from ungarble.datasets.source import CannotKeep

_LINE = re.compile(rb"(\d+(?:\.0*)?)((?:[ \t]+[-+]?[\d.]+(?:[eE][-+]?\d+)?){4,})")
BOM = b"\xef\xbb\xbf"


def is_labels(text: bytes) -> bool:
    """An empty file has nothing to move, and a caption is not of this form."""
    return any(_LINE.fullmatch(line.strip()) for line in text.removeprefix(BOM).splitlines())


def has_only_boxes(text: bytes) -> bool:
    return all(len(found[2].split()) < 6 for found in _LINE.finditer(text))


def moved(text: bytes, movement: Movement) -> bytes:
    """A line is a box's centre and size, perhaps with a confidence, or an outline's corners."""
    destinations = movement.destinations()
    old, new = np.array(movement.old[::-1]), np.array(movement.new[::-1])

    def line(found: re.Match[bytes]) -> bytes:
        words = found[2].split()
        count = 4 if len(words) < 6 else len(words)
        try:
            shares: Array = np.array([*map(float, words[:count])]).reshape(-1, 2)
        except ValueError:
            raise CannotKeep("have a line that is neither a box nor an outline") from None
        if shares.max() > 1.5:
            raise CannotKeep("have numbers that are no shares of the picture")
        points = shares * old
        if count == 4:
            corners = moved_box(destinations, points[0] + np.outer([-0.5, 0.5], points[1]))
            points = np.array([corners[:2] + corners[2:], 2 * (corners[2:] - corners[:2])]) / 2
        else:
            points = moved_points(destinations, points)
        numbers = (np.format_float_positional(tidy(x), trim="0") for x in (points / new).ravel())
        return b" ".join([found[1], *map(str.encode, numbers), *words[count:]])

    return _LINE.sub(line, text)
