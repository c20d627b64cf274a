"""Kernels for `fault.py` and `jigsaw.py`. A place with no tile holds -1."""

import cython
import numpy as np
from cython import double
from cython.cimports.libc.math import sqrt
from cython.cimports.ungarble._arithmetic import Index, f32, i32, i64, single, sum_distances


def average_distances(ours: cython.const[f32][:, ::1], theirs: cython.const[f32][:, ::1]):
    """Return the mean absolute difference between each row of `ours` and each of `theirs`."""
    length = ours.shape[1]
    result = np.empty((ours.shape[0], theirs.shape[0]))
    means: double[:, ::1] = result
    with cython.nogil:
        for i in range(ours.shape[0]):
            for j in range(theirs.shape[0]):
                total: double = sum_distances(
                    cython.address(ours[i, 0]), cython.address(theirs[j, 0]), length
                )
                means[i, j] = total / length
    return result


def find_cheapest_swap(
    order: cython.const[i64][:, ::1],
    misfits: cython.const[f32][:, :, ::1],
    contents: cython.const[i64][::1],
):
    """Find the two places, as flat indices, whose different tiles cost least to swap."""
    board: i64[:, ::1] = np.array(order)
    columns = board.shape[1]
    cheapest: double = 1e30
    one: Index = 0
    other: Index = 1
    with cython.nogil:
        for first in range(board.shape[0] * columns):
            y1, x1 = first // columns, first % columns
            own = _sum_joins(board, y1, x1, misfits)
            for second in range(first):
                y2, x2 = second // columns, second % columns
                if contents[board[y1, x1]] == contents[board[y2, x2]]:
                    continue
                before = own + _sum_joins(board, y2, x2, misfits)
                board[y1, x1], board[y2, x2] = board[y2, x2], board[y1, x1]
                after = _sum_joins(board, y1, x1, misfits) + _sum_joins(board, y2, x2, misfits)
                board[y1, x1], board[y2, x2] = board[y2, x2], board[y1, x1]
                if after - before < cheapest:
                    cheapest, one, other = after - before, first, second
    return one, other


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sum_joins(
    board: cython.const[i64][:, ::1],
    row: Index,
    column: Index,
    misfits: cython.const[f32][:, :, ::1],
) -> double:
    """Sum the misfits of one tile of a full board with its neighbours."""
    tile = board[row, column]
    total: double = 0
    if row > 0:
        total += misfits[0, board[row - 1, column], tile]
    if row + 1 < board.shape[0]:
        total += misfits[0, tile, board[row + 1, column]]
    if column > 0:
        total += misfits[1, board[row, column - 1], tile]
    if column + 1 < board.shape[1]:
        total += misfits[1, tile, board[row, column + 1]]
    return total


def complete_jigsaw(
    kept: cython.const[i64][:, ::1],
    doubts: cython.const[f32][:, :, ::1],
    rows: Index,
    columns: Index,
):
    """Add the least doubtful tile to those `kept`, wherever it fits the frame, until that is full.

    `doubts[side, a, b]` is the cost of tile b with tile a above it, left, below or right.
    """
    result = np.full((2 * rows + 1, 2 * columns + 1), -1, np.int64)
    board: i64[:, ::1] = result
    taken: f32[::1] = np.zeros(
        rows * columns, np.float32
    )  # a prohibitive cost for each placed tile
    totals: f32[::1] = np.empty(rows * columns, np.float32)
    top: Index = rows - kept.shape[0] + 1
    left: Index = columns - kept.shape[1] + 1
    bottom: Index = rows
    right: Index = columns
    with cython.nogil:
        for y in range(kept.shape[0]):
            for x in range(kept.shape[1]):
                board[top + y, left + x], taken[kept[y, x]] = kept[y, x], 1e9
        for _ in range(rows * columns - kept.shape[0] * kept.shape[1]):
            least: double = 1e30
            row: Index = 0
            column: Index = 0
            tile: Index = 0
            for y in range(max(top - 1, bottom - rows + 1), min(bottom + 2, top + rows)):
                for x in range(max(left - 1, right - columns + 1), min(right + 2, left + columns)):
                    if board[y, x] >= 0:
                        continue
                    sides = _sum_doubts(board, y, x, doubts, taken, totals)
                    best = _find_least_up_to(totals, single(least * sqrt(sides))) if sides else -1
                    if best >= 0 and totals[best] / sqrt(sides) < least:
                        least, row, column, tile = totals[best] / sqrt(sides), y, x, best
            board[row, column], taken[tile] = tile, 1e9
            top, bottom = min(top, row), max(bottom, row)
            left, right = min(left, column), max(right, column)
    return result[top : bottom + 1, left : right + 1].copy()


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sum_doubts(
    board: cython.const[i64][:, ::1],
    y: Index,
    x: Index,
    doubts: cython.const[f32][:, :, ::1],
    taken: cython.const[f32][::1],
    totals: f32[::1],
) -> Index:
    """Fill in the cost of each tile at one place, and return how many neighbours the place has."""
    others: i64[4] = [board[y - 1, x], board[y, x - 1], board[y + 1, x], board[y, x + 1]]
    sides: Index = 0
    for side in range(4):
        other = others[side]
        if other < 0:
            continue
        if sides:
            for tile in range(totals.shape[0]):
                totals[tile] += doubts[side, other, tile]
        else:
            for tile in range(totals.shape[0]):
                totals[tile] = taken[tile] + doubts[side, other, tile]
        sides += 1
    return sides


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find_least_up_to(values: cython.const[f32][::1], limit: f32) -> Index:
    """Return the index of the least value, or -1 if all exceed the limit, as they mostly do."""
    within: i32 = 0
    for k in range(values.shape[0]):
        within += values[k] <= limit
    if not within:
        return -1
    best: Index = 0
    least: f32 = values[0]
    for k in range(values.shape[0]):
        if values[k] < least:
            best, least = k, values[k]
    return best
