"""Tiles, rows or columns in a shuffled order."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from einops import rearrange

from ungarble._core import Array, InputError
from ungarble.transforms.protocol import Transform, require

LONGEST_FORMULA = 64  # tiles; a longer list is no longer a line of code


@dataclass(frozen=True)
class Tiles(Transform):
    """The image was cut into a grid, and the tiles were shuffled.

    Attributes:
        rows, columns: Of the grid.
        order: The tile that belongs at place `i` lies at `order[i]`.
        margins: The grid need not divide the sides. The strips left over at the bottom and right
            stay.

    Example:
        >>> Tiles(1, 2, (1, 0)).apply(np.arange(4).reshape(1, 1, 4, 1)).squeeze().tolist()
        [2, 3, 0, 1]
    """

    kind: ClassVar[str] = "tiles"
    rows: int
    columns: int
    order: tuple[int, ...]
    margins: bool = False

    def __post_init__(self) -> None:
        if sorted(self.order) != list(range(self.rows * self.columns)):
            raise InputError(f"the order must name each of {self.rows}x{self.columns} tiles once")

    def apply(self, images: Array) -> Array:
        return self._gather(images, np.argsort(self.order))

    def undo(self, images: Array) -> Array:
        return self._gather(images, np.array(self.order))

    def _gather(self, images: Array, origins: Array) -> Array:
        _, height, width, _ = images.shape
        covered = np.s_[:, : height - height % self.rows, : width - width % self.columns]
        fits = images[covered].size == images.size or (self.margins and images[covered].size > 0)
        require(fits, self, f"sides in multiples of {self.rows}x{self.columns}", images)
        grid = {"a": self.rows, "b": self.columns}
        tiles = rearrange(images[covered], "n (a h) (b w) c -> (a b) n h w c", **grid)
        moved = images.copy()
        moved[covered] = rearrange(tiles[origins], "(a b) n h w c -> n (a h) (b w) c", **grid)
        return moved

    def describe(self) -> str:
        if self.columns == 1:
            return f"{self.rows} rows or bands of rows were shuffled"
        if self.rows == 1:
            return f"{self.columns} columns or bands of columns were shuffled"
        return f"the tiles of a {self.rows}x{self.columns} grid were shuffled"

    def code(self) -> str | None:
        if len(self.order) > LONGEST_FORMULA or self.margins:
            return None
        grid = f"a={self.rows}, b={self.columns}"
        tiles = f"rearrange(x, '(a h) (b w) ... -> (a b) h w ...', {grid})[{list(self.order)}]"
        return f"rearrange({tiles}, '(a b) h w ... -> (a h) (b w) ...', {grid})"

    @property
    def bits(self) -> float:
        return 24 + math.lgamma(len(self.order) + 1) / math.log(2)
