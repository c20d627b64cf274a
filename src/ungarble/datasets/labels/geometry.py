"""Where a repair takes the points of a picture."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ungarble._core import Array
from ungarble.datasets.source import CannotKeep


@dataclass(frozen=True)
class Movement:
    """One that moves whole pixels. `move` does so to an array of (height, width)."""

    old: tuple[int, int]  # height and width
    new: tuple[int, int]
    move: Callable[[Array], Array]

    def destinations(self) -> Array:
        """For each old pixel, its new column and row: (height, width, 2)."""
        sources = self.move(np.arange(self.old[0] * self.old[1]).reshape(self.old))
        rows, columns = np.divmod(np.argsort(sources.ravel()), self.new[1])
        return np.dstack([columns.reshape(self.old), rows.reshape(self.old)])


def rigid(destinations: Array, points: Array) -> tuple[Array, Array]:
    """The matrix and the shift that move a shape with its pixels: `points @ matrix + shift`.

    Points are (x, y), with whole numbers on the edges of pixels. Raises `CannotKeep` if the pixels
    in their bounds do not stay together.
    """
    if not np.isfinite(points).all():
        raise CannotKeep("hold a number that is no place")
    size = np.array(destinations.shape[1::-1])
    start = np.floor(points.min(axis=0) + 1e-3).clip(0, size - 1).astype(int)
    stop = np.ceil(points.max(axis=0) - 1e-3).clip(start + 1, size).astype(int)
    part = destinations[start[1] : stop[1], start[0] : stop[0]]
    # A shape of one pixel has no steps of its own, and most steps of a picture are alike.
    lines = (destinations[0], destinations[:, 0])
    matrix = np.array([np.median(np.diff(line[:9], axis=0), axis=0) for line in lines])
    offsets = np.indices(part.shape[1::-1]).T
    if abs(np.linalg.det(matrix)) != 1 or (part != part[0, 0] + offsets @ matrix).any():
        raise CannotKeep("have a shape that the repair would cut in two")
    return matrix.astype(int), np.rint(part[0, 0] + 0.5 - (start + 0.5) @ matrix).astype(int)


def moved_points(destinations: Array, points: Array) -> Array:
    matrix, shift = rigid(destinations, points)
    return points @ matrix + shift


def moved_box(destinations: Array, corners: Array) -> Array:
    """Given and returned as left, top, right and bottom."""
    return np.sort(moved_points(destinations, corners.reshape(2, 2)), axis=0).ravel()


def tidy(number: float) -> int | float:
    """Without the error that arithmetic leaves in the last places of a float."""
    return int(rounded) if (rounded := round(float(number), 10)).is_integer() else rounded
