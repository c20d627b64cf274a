"""Tiles, rows or columns in a shuffled order."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from ungarble._core import Array, InputError
from ungarble.transforms.protocol import Transform, require
from ungarble.transforms.symmetries import CHANNEL_ORDERS, TURNS, Negative

LONGEST_FORMULA = 64  # tiles; a longer list is no longer a line of code
POSES = len(TURNS) * len(CHANNEL_ORDERS)

Window = tuple[slice, slice, slice]


@dataclass(frozen=True)
class Tiles(Transform):
    """The image was cut into a grid, and the tiles were shuffled.

    Attributes:
        rows, columns: Of the grid.
        order: The tile that belongs at place `i` lies at `order[i]`.
        margins: The grid need not divide the sides. The strips left over at the bottom and right
            stay.
        heights, widths: Those of the grid's rows and columns in the damaged image, if they differ.
        poses: What the repair does to the tile for each place: 8 times its index in
            `CHANNEL_ORDERS`, plus that in `TURNS`. It is empty if tiles were only moved.
        doubtful: The places whose tiles the search was not sure of.

    Example:
        >>> Tiles(1, 2, (1, 0)).apply(np.arange(4).reshape(1, 1, 4, 1)).squeeze().tolist()
        [2, 3, 0, 1]
    """

    kind: ClassVar[str] = "tiles"
    rows: int
    columns: int
    order: tuple[int, ...]
    margins: bool = False
    heights: tuple[int, ...] = ()
    widths: tuple[int, ...] = ()
    poses: tuple[int, ...] = ()
    doubtful: tuple[int, ...] = field(default=(), compare=False, repr=False)

    def __post_init__(self) -> None:
        if sorted(self.order) != list(range(self.rows * self.columns)):
            raise InputError(f"the order must name each of {self.rows}x{self.columns} tiles once")
        if len(self.poses) not in (0, len(self.order)) or not {*self.poses} <= {*range(POSES)}:
            raise InputError(f"each tile needs one pose from 0 to {POSES - 1}")
        bands = np.divmod(np.reshape(self.order, (self.rows, self.columns)), self.columns)
        for sizes, own in ((self.heights, bands[0]), (self.widths, bands[1].T)):
            is_whole = len(sizes) == len(own) and min(sizes) > 0
            if sizes and not (is_whole and not np.ptp(np.take(sizes, own), axis=1).any()):
                raise InputError("tiles of these sizes do not make a grid in this order")

    def apply(self, images: Array) -> Array:
        moved = images.copy()
        for home, stored, pose in self._list_moves(images):
            moved[stored] = pose_tiles(images[home], pose, inverse=True)
        return moved

    def undo(self, images: Array) -> Array:
        moved = images.copy()
        for home, stored, pose in self._list_moves(images):
            moved[home] = pose_tiles(images[stored], pose)
        return moved

    def locate_places(self, images: Array) -> list[Window]:
        """Return the part of the repaired images that each place of the grid covers."""
        return [home for home, _, _ in self._list_moves(images)]

    def _list_moves(self, images: Array) -> Iterator[tuple[Window, Window, int]]:
        _, height, width, _ = images.shape
        heights = self.heights or (height // self.rows,) * self.rows
        widths = self.widths or (width // self.columns,) * self.columns
        fits = (sum(heights), sum(widths)) == (height, width)
        fits |= self.margins and 0 < sum(heights) <= height and 0 < sum(widths) <= width
        needs = f"sides in multiples of {self.rows}x{self.columns}"
        if self.heights and self.widths:
            needs = f"images of {sum(heights)}x{sum(widths)}"
        require(fits, self, needs, images)
        stored = _list_windows(heights, widths)
        homes = _list_windows(
            tuple(heights[k // self.columns] for k in self.order[:: self.columns]),
            tuple(widths[k % self.columns] for k in self.order[: self.columns]),
        )
        for home, origin, pose in itertools.zip_longest(homes, self.order, self.poses, fillvalue=0):
            assert isinstance(home, tuple)
            if pose:
                tile = images[:1][stored[origin]]
                require(pose_tiles(tile, pose).shape == tile.shape, self, "square tiles", images)
            yield home, stored[origin], pose

    def describe(self) -> str:
        turned = {TURNS[pose % len(TURNS)].name for pose in self.poses}
        verbs = ["shuffled"]
        if turned & {"half-turn", "turn-left", "turn-right"}:
            verbs.append("rotated")
        if turned - {"as-is", "half-turn", "turn-left", "turn-right"}:
            verbs.append("mirrored")
        if max(self.poses, default=0) >= len(TURNS):
            verbs.append("given other orders of channels")
        done = " and ".join(filter(None, [", ".join(verbs[:-1]), verbs[-1]]))
        if self.columns == 1:
            return f"{self.rows} rows or bands of rows were {done}"
        if self.rows == 1:
            return f"{self.columns} columns or bands of columns were {done}"
        ragged = ", counting its margins," * bool(self.heights or self.widths)
        return f"the tiles of a {self.rows}x{self.columns} grid{ragged} were {done}"

    def code(self) -> str | None:
        if len(self.order) > LONGEST_FORMULA or self.margins or self.poses:
            return None
        if self.heights or self.widths:
            return self._write_uneven_code()
        grid = f"a={self.rows}, b={self.columns}"
        tiles = f"rearrange(x, '(a h) (b w) ... -> (a b) h w ...', {grid})[{list(self.order)}]"
        return f"rearrange({tiles}, '(a b) h w ... -> (a h) (b w) ...', {grid})"

    def _write_uneven_code(self) -> str:
        downs, acrosses = (
            np.cumsum(sizes[:-1]).tolist() if sizes else count
            for sizes, count in ((self.heights, self.rows), (self.widths, self.columns))
        )
        tiles = f"[t for band in np.split(x, {downs}) for t in np.split(band, {acrosses}, 1)]"
        board = np.reshape(self.order, (self.rows, self.columns)).tolist()
        joined = f"np.vstack([np.hstack([tiles[k] for k in row]) for row in {board}])"
        return f"(lambda tiles: {joined})({tiles})"

    @property
    def bits(self) -> float:
        poses = len(self.poses) * math.log2(len({*self.poses}) or 1)
        cuts = 6 * (len({*self.heights}) + len({*self.widths}))
        return 24 + math.lgamma(len(self.order) + 1) / math.log(2) + poses + cuts


@dataclass(frozen=True)
class NegatedTiles(Transform):
    """Some tiles of a grid were replaced by their negatives.

    Attributes:
        heights, widths: Those of the grid's rows and columns.
        negated: The numbers of those tiles, counted row by row.

    Example:
        >>> NegatedTiles((1,), (1, 1), (1,)).apply(np.uint8([[[[5], [5]]]])).ravel().tolist()
        [5, 250]
    """

    kind: ClassVar[str] = "negated-tiles"
    moves: ClassVar[bool] = False
    heights: tuple[int, ...]
    widths: tuple[int, ...]
    negated: tuple[int, ...]

    def apply(self, images: Array) -> Array:
        size = sum(self.heights), sum(self.widths)
        require(images.shape[1:3] == size, self, "images of {}x{}".format(*size), images)
        marks = np.isin(np.arange(len(self.heights) * len(self.widths)), self.negated)
        marks = marks.reshape(len(self.heights), -1).repeat(self.heights, 0).repeat(self.widths, 1)
        return np.where(marks[..., None], Negative().apply(images), images)

    def undo(self, images: Array) -> Array:
        return self.apply(images)

    def describe(self) -> str:
        return f"{len(self.negated):,} tiles were replaced by their negatives"

    def code(self) -> None:
        return None

    @property
    def bits(self) -> float:
        return len(self.heights) * len(self.widths)


def pose_tiles(tiles: Array, pose: int, inverse: bool = False) -> Array:
    """Turn (n, height, width, channels) tiles and reorder their channels, as `Tiles.poses` says."""
    order, turn = divmod(pose, len(TURNS))
    for symmetry in [TURNS[turn]] * bool(turn) + [CHANNEL_ORDERS[order]] * bool(order):
        tiles = symmetry.undo(tiles) if inverse else symmetry.apply(tiles)
    return tiles


def _list_windows(heights: tuple[int, ...], widths: tuple[int, ...]) -> list[Window]:
    downs, acrosses = (
        [slice(*ends) for ends in itertools.pairwise(itertools.accumulate(sizes, initial=0))]
        for sizes in (heights, widths)
    )
    return list(itertools.product([slice(None)], downs, acrosses))
