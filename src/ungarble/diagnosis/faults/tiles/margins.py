"""Complete a solved grid with the smaller tiles at its borders, which may be shuffled too."""

import math

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.faults.tiles.doubts import CLEAR, find_swaps
from ungarble.diagnosis.faults.tiles.edges import Grid
from ungarble.diagnosis.faults.tiles.joins import Joins
from ungarble.diagnosis.faults.tiles.placement import EMPTY, assign
from ungarble.diagnosis.faults.tiles.poses import ALL

SWEEPS = 6


def order_margins(
    pictures: list[Array], grid: Grid, inner: Array, contents: Array
) -> tuple[Array, Array]:
    """Order the margins of pictures whose `inner` tiles are in place.

    Returns:
        The tile for each place of the grid, and the places that are in doubt.
    """
    board = np.arange(grid.size, dtype=np.int32).reshape(grid.shape)
    joins, doubtful = Joins.of(pictures, grid, ALL[:1], board.ravel()), [np.zeros(0, int)]
    rows, columns = np.divmod(inner, grid.shape[1])
    strips = [board[k, columns[0]] for k in np.setdiff1d(range(len(board)), rows)]
    strips += [board[rows[:, 0], k] for k in np.setdiff1d(range(board.shape[1]), columns)]
    for cells in strips:
        trial = board.copy()
        trial.flat[cells] = EMPTY  # so that at first only the inner tiles count
        trial = assign(joins, trial, cells, cells)
        for sweep in range(SWEEPS):
            trial = assign(joins, trial, some := cells[sweep % 2 :: 2], trial.flat[some])
        kept, moved = (sum(x.sum() for x in joins.measure_board(each)) for each in (board, trial))
        if moved + math.lgamma(len(cells) + 1) < kept:  # an order costs that much to state
            board = trial
            doubtful.append(find_swaps(joins, board, cells, contents)[0])
        elif moved + CLEAR < kept:
            doubtful.append(cells[trial.flat[cells] != cells])
    return board, np.concatenate(doubtful)
