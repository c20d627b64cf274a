"""Find the tiles of a solved jigsaw that might as well lie elsewhere."""

from typing import NamedTuple

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.faults.tiles.joins import Jigsaw, Joins
from ungarble.diagnosis.faults.tiles.placement import (
    FIRM,
    find_weakest,
    label_segments,
    measure_cells,
)

CLEAR = 8.0  # nats by which any other arrangement must lose
LOOSE, BROKEN = -2.0, -25.0  # log probabilities: of a join that holds, and of one that cannot be
POOR = -7.0  # a right board may have one or two such joins, where an edge runs along a seam
MOST_SWAPPED = 500  # cells


class Doubts(NamedTuple):
    cells: Array
    may_be_rolled: bool
    has_blanks: bool
    has_poor_joins: bool  # as round a part that has traded places with another as a whole
    rivals: list[Array]  # boards


def find_doubts(jigsaw: Jigsaw, board: Array, contents: Array) -> Doubts:
    """Test a board against swaps and rolls. Tiles with equal `contents` are interchangeable."""
    joins, (weights, _) = jigsaw.joins, jigsaw.weigh(board)
    weakest, kinds = find_weakest(weights).ravel(), contents[board.ravel() % joins.tiles]
    labels = label_segments(weights, LOOSE).ravel()
    is_common = np.bincount(contents)[kinds] > 2  # blank tiles fit anywhere, and so hold nothing
    main = np.bincount(labels[~is_common], minlength=1).argmax()
    weak = np.flatnonzero(weakest < FIRM)
    weak = weak[np.lexsort((weakest[weak], is_common[weak]))]
    swappable, rivals = find_swaps(joins, board, weak[:MOST_SWAPPED], contents)
    is_doubtful = ((labels != main) & ~is_common) | (weakest < BROKEN)
    is_doubtful[swappable] = True
    is_doubtful[weak[MOST_SWAPPED:]] |= ~is_common[weak[MOST_SWAPPED:]]
    rolls = _list_close_rolls(joins, board)
    flags = bool(rolls), bool(is_common.any()), sum((x < POOR).sum() for x in weights) > 2
    return Doubts(np.flatnonzero(is_doubtful), *flags, rolls + rivals)


def find_swaps(
    joins: Joins, board: Array, cells: Array, contents: Array
) -> tuple[Array, list[Array]]:
    """Return those cells whose tiles could trade places, and the board after the cheapest swap."""
    if len(cells) < 2:
        return cells[:0], []
    pieces = board.flat[cells]
    costs = measure_cells(joins, board, cells, pieces)
    extra = costs - costs.diagonal()[:, None]
    kinds = contents[pieces % joins.tiles]
    extra = np.where(kinds[:, None] == kinds, np.inf, extra + extra.T)
    pair, swapped = cells[[*divmod(extra.argmin(), len(cells))]], board.copy()
    swapped.flat[pair] = board.flat[pair[::-1]]
    return cells[extra.min(axis=1) < CLEAR], [swapped] * bool(extra.min() < CLEAR)


def _list_close_rolls(joins: Joins, board: Array) -> list[Array]:
    """List the best roll along each axis, if the picture's borders fit nearly as well as a seam."""
    rolls = []
    for axis, costs in enumerate(joins.measure_board(board)):
        last, first = board.take(-1, axis), board.take(0, axis)
        seams = costs.sum(axis=1 - axis)
        if len(seams) and joins.measure(axis, last, first[:, None]).sum() < seams.max() + CLEAR:
            rolls.append(np.roll(board, -1 - seams.argmax(), axis))
    return rolls
