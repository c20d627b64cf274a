"""YOLO: a text file for each image, with a class and then shares of its sides on each line.

The format does not say what its numbers mean. Four are a box, and five a box with a score. More may
be an outline, but also a box that is followed by key points or by a track id. Such a line moves
only if it cannot be one of those.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from ungarble._core import Array
from ungarble.datasets.labels.formats.base import Labels, Surroundings
from ungarble.datasets.labels.geometry import CENTRE_AND_SIZE, Frame, Movement
from ungarble.datasets.labels.numbers import NUMBER, read_numbers, replace_numbers
from ungarble.datasets.source import CannotKeep

_LINE = re.compile(rf"(\s*\d+(?:\.0*|\.\d+e\+\d+)?)((?:[ \t]+{NUMBER.pattern}){{4,}}\s*)")
SLACK = 0.01  # share of the image by which rounded numbers may be off
POSE_MARGIN = 0.1  # share of a box by which key points may lie outside it
POSE_SHARE = 0.5  # of the key points of a pose that lie in its box, and of lines that look so


class Yolo(Labels):
    sidecar = True
    references = ("",)

    def __init__(self, text: str, surroundings: Surroundings) -> None:
        self._lines, self._surroundings = text.splitlines(keepends=True), surroundings

    @staticmethod
    def fits(text: str) -> bool:
        return any(map(_LINE.fullmatch, text.splitlines()))

    def move(self, entry: int, movement: Movement) -> None:
        frame, lines = movement.choose_frame(), []
        for number, line in enumerate(self._lines, 1):
            if found := _LINE.fullmatch(line):
                new = self._move_numbers(found[2].split(), frame)
                lines.append(found[1] + replace_numbers(found[2], new))
            elif line.strip():
                raise CannotKeep(f"have a line that is neither a box nor an outline: line {number}")
            else:
                lines.append(line)
        self._lines = lines

    def dump(self) -> str:
        return "".join(self._lines)

    def _move_numbers(self, words: Sequence[str], frame: Frame) -> Array:
        shares = read_numbers(words)
        old, new = np.array(frame.old[::-1]), np.array(frame.new[::-1])
        if len(shares) == 5 and (_is_box(shares[1:]) or not _is_box(shares[:4])):
            raise CannotKeep("have five numbers on a line, of which the first may be a score")
        if len(shares) <= 5:
            corners = frame.move_box(CENTRE_AND_SIZE.read(shares[:4]) * np.tile(old, 2))
            return np.append(CENTRE_AND_SIZE.write(corners) / np.tile(new, 2), shares[4:])
        if not self._is_outline(words, shares):
            raise CannotKeep(
                "have a line that may be a box with key points or a track id, and not an outline"
            )
        return frame.move_points(shares.reshape(-1, 2) * old) / new

    def _is_outline(self, words: Sequence[str], shares: Array) -> bool:
        if len(shares) % 2 or any("kpt_shape" in x for x in self._surroundings.read_settings()):
            return False
        if len(shares) == 6 and _is_box(shares[:4]) and any(map(str.isdigit, words[4:])):
            return False  # a score and a track id
        if _is_oriented_box(shares):
            return True
        if not self._neighbours_are_outlines:
            return False
        # In an outline, the pair that would be the size of a box lies among the other pairs, or in
        # line with the first.
        is_vertex = _lie_in_box(shares[None, 2:4], shares[:4])[0] or any(shares[:2] == shares[2:4])
        return bool(is_vertex) or not _may_be_pose(shares)

    @cached_property
    def _neighbours_are_outlines(self) -> bool:
        """Test the long lines of this folder: poses have one length, and fit their boxes."""
        lines = list(_read_long_lines([self.dump(), *self._surroundings.read_neighbours()]))
        if len({len(shares) for shares in lines}) > 1:
            return True
        return bool(np.mean([_may_be_pose(shares) for shares in lines]) < POSE_SHARE)


def _read_long_lines(texts: Iterable[str]) -> Iterable[Array]:
    matches = (_LINE.fullmatch(line) for text in texts for line in text.splitlines())
    lines = (found[2].split() for found in matches if found)
    return (np.array(words, float) for words in lines if len(words) > 5)


def _is_box(shares: Array, slack: float = SLACK) -> bool:
    corners = CENTRE_AND_SIZE.read(shares)
    return bool(corners.min() >= -slack and corners.max() <= 1 + slack and shares[2:].min() > 0)


def _is_oriented_box(shares: Array) -> bool:
    """Test for four corners whose diagonals have one midpoint."""
    if len(shares) != 8:
        return False
    first, second, third, fourth = shares.reshape(4, 2)
    return bool(np.abs(first + third - second - fourth).max() < SLACK / 10)


def _lie_in_box(points: Array, box: Array) -> Array:
    return (np.abs(points - box[:2]) <= (0.5 + POSE_MARGIN) * box[2:]).all(axis=1)


def _may_be_pose(shares: Array) -> bool:
    """Test for a box that holds key points, each with or without a third number."""
    box, rest = shares[:4], shares[4:]
    for width in (2, 3):
        if width == 3 and len(rest) % 3 == 0 and set(rest[2::3]) <= {0, 1, 2}:
            return True  # the third numbers say whether each point is visible
        if _is_box(box, POSE_MARGIN) and len(rest) % width == 0:
            points = rest.reshape(-1, width)[:, :2]
            unmarked = ~points.any(axis=1)
            if np.mean(_lie_in_box(points, box) | unmarked) >= POSE_SHARE:
                return True
    return False
