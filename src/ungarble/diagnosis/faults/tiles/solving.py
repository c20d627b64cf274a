"""Solve the jigsaw of one grid, and state the result as a transform."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.faults.tiles.doubts import find_doubts
from ungarble.diagnosis.faults.tiles.edges import Grid, cut_edges
from ungarble.diagnosis.faults.tiles.joins import Jigsaw, Joins, choose_poses
from ungarble.diagnosis.faults.tiles.margins import order_margins
from ungarble.diagnosis.faults.tiles.placement import assemble
from ungarble.diagnosis.faults.tiles.poses import ALL, list_groups
from ungarble.diagnosis.hypothesis import Hypothesis, OwnOdds
from ungarble.diagnosis.thresholds import SUSPECTED
from ungarble.transforms import CHANNEL_ORDERS, TURNS, NegatedTiles, Tiles, Transform, chain
from ungarble.transforms.tiles import POSES

FEWEST_POSED = 9  # tiles, among which other poses are looked for
MOST_PIECES = 100_000
SETTLED = 4.0  # standard deviations by which tiles that kept their pose must outnumber chance
SOLVED, PER_DOUBT, UNSOLVED = 5.0, 18.0, -0.5
"""Of 189 calibration jigsaws with no tile in doubt, 188 had nine in ten right. So had 27 of 29
with up to a tenth in doubt, 10 of 16 with up to a third, and 1 of 61 with more."""
HOPELESS = 0.9  # the share in doubt from which an arrangement is of no use even as a start
FEWEST_RATED, SMALLEST_RATED = 16, 8  # tiles, and pixels along one, that those jigsaws had
BLANK = "blank tiles fit anywhere, so the parts between them may lie otherwise"
POOR_JOINS = "several joins fit poorly, so a group of tiles may lie elsewhere"
ROLLED = "the picture's borders fit together, so the place where it starts is a guess"
FAINT_CUT = "a faint cut between two strips may have been missed"
NEGATIVE = "the picture may be the negative of this one"


@dataclass(frozen=True)
class Puzzle:
    """Pictures that share one order of their tiles.

    Attributes:
        image: The first of them, as it is stored.
        pictures: All of them, as bytes in three channels.
        inner: The numbers of the grid's whole tiles, in their rows and columns.
    """

    image: Array
    pictures: Sequence[Array]
    grid: Grid
    inner: Array

    def solve(self) -> Iterator[Hypothesis]:
        """Yield the best arrangement, and then any that fit nearly as well."""
        joins = Joins.of(self.pictures, self.grid, self._choose_poses(), self.inner.ravel())
        jigsaw = Jigsaw(joins, self.inner.shape)
        board, open_poses = self._orient(joins, assemble(jigsaw))
        found = find_doubts(jigsaw, board, self._contents[self.inner.ravel()])
        order = np.arange(self.grid.size)
        doubtful = self.inner.flat[found.cells]
        if self.inner.size < self.grid.size:
            repaired = self._state(joins, board, order).undo(np.array(self.pictures))
            order, more = order_margins([*repaired], self.grid, self.inner, self._contents)
            doubtful = np.union1d(doubtful, more)
        count = f"the places of {len(doubtful):,} of {self.grid.size:,} tiles are in doubt"
        # Most cuts between uneven strips are false and are joined again, so a count says little.
        is_counted = len(doubtful) and not self.grid.has_uneven_strips
        doubts = [count] * bool(is_counted) + [ROLLED] * found.may_be_rolled
        doubts += [FAINT_CUT] * self.grid.has_uneven_strips
        doubts += [NEGATIVE] * (POSES in open_poses)
        names = [TURNS[pose].name for pose in open_poses if 0 < pose < len(TURNS)]
        if len(TURNS) in open_poses:
            names += [each.name for each in CHANNEL_ORDERS[1:]]
        doubts += [BLANK] * bool(found.has_blanks and not doubts)
        doubts += [POOR_JOINS] * bool(found.has_poor_joins and not doubts)
        restores = self._estimate_odds(len(doubtful) / self.grid.size + found.may_be_rolled / 4)
        for number, each in enumerate((board, *found.rivals)):
            transform = self._state(joins, each, order, tuple(doubtful.tolist()))
            own = (
                None
                if restores is None
                else OwnOdds(restores - 0.1 * bool(number), max(restores, SUSPECTED))
            )
            yield Hypothesis(transform, tuple(names), "; ".join(doubts), own_odds=own)

    def _estimate_odds(self, doubtful: float) -> float | None:
        """Return the log-odds that nine tiles in ten are right, given the share in doubt."""
        if (
            self.inner.size < FEWEST_RATED
            or doubtful > HOPELESS
            or 1 in self.inner.shape
            or min(map(max, self._sizes)) < SMALLEST_RATED
        ):
            return None
        return max(SOLVED - PER_DOUBT * doubtful, UNSOLVED)

    @cached_property
    def _contents(self) -> Array:
        """Number the tiles so that equal ones have the same number."""
        plain = Tiles(*self.grid.shape, tuple(range(self.grid.size)), False, *self._sizes)
        hashes = [
            hash(self.image[window[1:]].tobytes())
            for window in plain.locate_places(self.image[None])
        ]
        return np.unique(hashes, return_inverse=True)[1]

    @property
    def _sizes(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        heights, widths = (tuple(np.diff(cuts).tolist()) for cuts in self.grid)
        return heights, widths

    def _choose_poses(self) -> Array:
        if self.inner.size < FEWEST_POSED or 1 in self.inner.shape:
            return ALL[:1]
        picture, (height, width) = self.pictures[0], map(max, self._sizes)
        has_colours = self.image.shape[2] in (3, 4) and bool(
            np.ptp(picture[::4, ::4], axis=2).any()
        )
        groups = list_groups(height == width, has_colours, self.image.dtype == np.uint8)
        groups = [each for each in groups if len(each) * self.inner.size <= MOST_PIECES]
        return choose_poses(picture, self.grid, self.inner.ravel(), groups)

    def _orient(self, joins: Joins, board: Array) -> tuple[Array, list[int]]:
        """Choose a pose for the whole board, and list those that nothing rules out."""
        boards = {}
        for pose in joins.poses.tolist():
            turned = TURNS[pose % len(TURNS)].apply(joins.repose(board, pose)[None, ..., None])
            if turned.shape[1:3] == board.shape:
                boards[pose] = turned[0, ..., 0]
        if len(boards) > 1 and self.inner.size < self.grid.size:
            return min(boards.values(), key=lambda each: self._measure_margins(joins, each)), []
        best = max(boards.values(), key=lambda each: (each < joins.tiles).sum())
        chance = board.size / len(joins.poses)
        if len(boards) == 1 or (best < joins.tiles).sum() > chance + SETTLED * chance**0.5 + 2:
            return best, []
        if POSES in boards:  # most pictures have a few bright parts on a darker ground
            repaired = self._state(joins, best, np.arange(self.grid.size)).undo(
                self.pictures[0][None]
            )
            best = joins.repose(best, POSES) if np.mean(repaired > repaired.mean()) > 0.5 else best
        return best, list(boards)

    def _measure_margins(self, joins: Joins, board: Array) -> float:
        """Sum the steps from the inner tiles to the margins round them."""
        (repaired,) = self._state(joins, board, np.arange(self.grid.size)).undo(
            self.pictures[0][None]
        )
        rims = self.inner[-1], self.inner[:, -1], self.inner[0], self.inner[:, 0]
        lines = (cut_edges(repaired, self.grid, side).lines[rim] for side, rim in enumerate(rims))
        return sum(float(np.abs(np.diff(each.astype(int), axis=1)).sum()) for each in lines)

    def _state(
        self, joins: Joins, board: Array, order: Array, doubtful: tuple[int, ...] = ()
    ) -> Transform:
        """Turn a board of the inner tiles, and an `order` of the others, into a transform."""
        order, poses = order.ravel().copy(), np.zeros(self.grid.size, int)
        order[self.inner] = self.inner.flat[board % joins.tiles]
        poses[self.inner] = joins.poses[board // joins.tiles]
        tiles = Tiles(
            *self.grid.shape, tuple(order.tolist()), False, *self._sizes, doubtful=doubtful
        )
        if (poses % POSES).any():
            tiles = replace(tiles, poses=tuple((poses % POSES).tolist()))
        if not (negated := np.flatnonzero(poses >= POSES).tolist()):
            return _simplify(tiles)
        return chain(NegatedTiles(*self._sizes, tuple(negated)), _simplify(tiles))


def _simplify(tiles: Tiles) -> Tiles:
    """Leave out sizes that are all equal, and join the uneven strips that stay together."""
    if len({*tiles.heights}) == len({*tiles.widths}) == 1:
        return replace(tiles, heights=(), widths=())
    if 1 not in (tiles.rows, tiles.columns):
        return tiles
    order, sizes = np.array(tiles.order), max(tiles.heights, tiles.widths, key=len)
    is_first = np.diff(order, prepend=-2) != 1
    joined = tuple(np.add.reduceat(sizes, np.sort(order[is_first])).tolist())
    ranks = tuple(order[is_first].argsort().argsort().tolist())
    doubtful = tuple(np.unique(is_first.cumsum()[[*tiles.doubtful]] - 1).tolist())
    heights, widths = (tiles.heights, joined) if tiles.rows == 1 else (joined, tiles.widths)
    if len({*joined}) == 1:
        return Tiles(len(heights), len(widths), ranks, doubtful=doubtful)
    return Tiles(len(heights), len(widths), ranks, False, heights, widths, doubtful=doubtful)
