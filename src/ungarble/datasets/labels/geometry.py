"""Move the points, boxes and angles of labels in the way that a transform moves pixels.

Coordinates are (x, y) in pixels, with whole numbers on the edges between pixels. Sizes are
(height, width). Whatever cannot be moved exactly raises `CannotKeep`, with a message that completes
the sentence "the labels in this file ...".
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ungarble._core import Array
from ungarble.datasets.source import CannotKeep

Size = tuple[int, int]
OVERSHOOT = 0.05  # share of a side by which a label may leave its image, as hand-drawn ones do
TINY = 16  # pixels a side; only in such an image is a shape within the first pixel plausible
_ROUNDING = 1e-3  # pixels


@dataclass(frozen=True, eq=False)
class Frame:
    """A rearrangement of whole pixels, seen in one coordinate system."""

    old: Size
    move: Callable[[Array], Array]  # acts on an array of (height, width[, channels])

    @cached_property
    def sources(self) -> Array:
        """Return, for each new pixel, the flat index of the old pixel that it comes from."""
        return self.move(np.arange(self.old[0] * self.old[1], dtype=np.int32).reshape(self.old))

    @property
    def new(self) -> Size:
        return self.sources.shape[0], self.sources.shape[1]

    @cached_property
    def _destinations(self) -> Array:
        """Return the new (x, y) of each old pixel, as an array of (height, width, 2)."""
        flat = np.empty(self.sources.size, np.int32)
        flat[self.sources.ravel()] = np.arange(flat.size)
        rows, columns = np.divmod(flat.reshape(self.old), self.new[1])
        return np.dstack([columns, rows])

    @cached_property
    def matrix(self) -> Array:
        """Return the linear part of the movement, which acts as `points @ matrix`."""
        # The median step between neighbours is not upset by a seam among them.
        lines = (self._destinations[0, :9], self._destinations[:9, 0])
        if min(self.old) < 2:
            raise CannotKeep("belong to an image of one row or column")
        return np.array([np.median(np.diff(line, axis=0), axis=0) for line in lines]).astype(int)

    @property
    def reflects(self) -> bool:
        return bool(np.linalg.det(self.matrix) < 0)

    @property
    def exchanges_axes(self) -> bool:
        return not self.matrix[0, 0]

    @cached_property
    def _is_rigid(self) -> bool:
        return self._stays_together(self._destinations)

    def _stays_together(self, part: Array) -> bool:
        across, down = np.diff(part, axis=1), np.diff(part[:, 0], axis=0)
        steps_agree = (across == self.matrix[0]).all() and (down == self.matrix[1]).all()
        return bool(steps_agree and np.abs(self.matrix).sum() == 2)

    def move_points(self, points: Array) -> Array:
        """Move the (n, 2) points of one shape, whose pixels must stay together."""
        if not lie_within(points, self.old):
            raise CannotKeep("have a shape that does not lie in the image")
        if 0 < points.max() < 1 and min(self.old) > TINY:
            raise CannotKeep("have coordinates that may be shares of the image, and not pixels")
        size = np.array(self.old[::-1])
        start = np.floor(points.min(axis=0) + _ROUNDING).clip(0, size - 1).astype(int)
        stop = np.ceil(points.max(axis=0) - _ROUNDING).clip(start + 1, size).astype(int)
        part = self._destinations[start[1] : stop[1], start[0] : stop[0]]
        if not (self._is_rigid or self._stays_together(part)):
            raise CannotKeep("have a shape that would be cut in two")
        return points @ self.matrix + np.rint(part[0, 0] + 0.5 - (start + 0.5) @ self.matrix)

    def move_key_points(self, points: Array) -> Array:
        """Move points that each have a meaning, such as "left eye"."""
        if self.reflects:
            raise CannotKeep("have key points, whose left and right a reflection would exchange")
        return np.concatenate([self.move_points(point[None]) for point in points])

    def move_box(self, corners: Array) -> Array:
        """Move a box that is given as left, top, right and bottom."""
        return np.sort(self.move_points(corners.reshape(2, 2)), axis=0).ravel()


@dataclass(frozen=True, eq=False)
class Movement:
    """How one image moves. With an EXIF orientation, its labels may be in either of two frames."""

    stored: Frame
    displayed: Frame | None = None  # None if the orientation makes no difference

    def choose_frame(self, stated: tuple[float, float] | None = None) -> Frame:
        """Return the frame that labels were drawn in, given any size that they state."""
        frames = [frame for frame in (self.stored, self.displayed) if frame]
        fitting = [frame for frame in frames if stated in (None, frame.old)]
        if stated and not fitting:
            height, width = self.stored.old
            raise CannotKeep(
                f"state a width of {stated[1]:g} and a height of {stated[0]:g}, but the image has "
                f"{width} and {height}"
            )
        if len(fitting) > 1:
            raise CannotKeep(
                "do not show whether they were drawn before or after the image's EXIF orientation "
                "was applied"
            )
        return fitting[0]


def lie_within(points: Array, size: Size) -> bool:
    """Test whether (n, 2) points lie in an image, allowing for a small overshoot."""
    sides = np.array(size[::-1])
    margin = np.maximum(OVERSHOOT * sides, 1)
    return bool(((points >= -margin) & (points <= sides + margin)).all())


@dataclass(frozen=True)
class BoxLayout:
    """One way to write a box as four numbers."""

    name: str
    to_corners: Array  # `numbers @ to_corners` gives left, top, right and bottom

    def read(self, numbers: Array) -> Array:
        return numbers @ self.to_corners

    def write(self, corners: Array) -> Array:
        return corners @ np.linalg.inv(self.to_corners)


def _make_layout(name: str, matrix: list[list[float]]) -> BoxLayout:
    return BoxLayout(name, np.kron(matrix, np.eye(2)))


CORNERS = _make_layout("two corners", [[1, 0], [0, 1]])
CORNER_AND_SIZE = _make_layout("a corner and a size", [[1, 1], [0, 1]])
CENTRE_AND_SIZE = _make_layout("a centre and a size", [[1, 1], [-0.5, 0.5]])
