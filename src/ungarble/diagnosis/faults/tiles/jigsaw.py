"""Put tiles into a frame, given the cost of each one below and to the right of each other."""

from collections.abc import Iterator

import numpy as np

from ungarble._compiled import compiled, inner
from ungarble._core import Array

EFFORT = 2e7  # tile-by-cell comparisons for one jigsaw, roughly
MOST_TRIES = 300
FREE = -1


def total_misfit(order: Array, misfits: Array) -> float:
    below = misfits[0, order[:-1], order[1:]].sum()
    return float(below + misfits[1, order[:, :-1], order[:, 1:]].sum())


def assemble(misfits: Array, rows: int, columns: int) -> Array:
    """The tile for each place. Growth starts afresh, or from a part of the best result so far."""
    rng, count = np.random.default_rng(0), rows * columns
    misfits = misfits + 1e3 * np.eye(count, dtype=np.float32)
    # A join is convincing when both tiles have no other offer that is nearly as good.
    rivals = [np.partition(misfits, 1, axis=axis).take([1], axis=axis) for axis in (1, 2)]
    doubts = misfits - (rivals[0] + rivals[1]) / 2
    doubts = np.concatenate([doubts, doubts.mT])  # from above, left, below and right
    best = np.arange(count).reshape(rows, columns)
    work = count**2 * (2 if min(rows, columns) == 1 else rows + columns)
    for attempt in range(int(np.clip(EFFORT / work, 3, min(MOST_TRIES, 4 * count)))):
        top, left = rng.integers(rows), rng.integers(columns)
        height, width = (rng.integers(n) + 1 if attempt % 3 else 1 for n in (rows, columns))
        kept = best[max(top - height + 1, 0) : top + 1, max(left - width + 1, 0) : left + 1]
        order = _grow(np.ascontiguousarray(kept), doubts, rows, columns)
        best = min(best, order, key=lambda each: total_misfit(each, misfits))
    return best


def nearest_rivals(order: Array, misfits: Array, contents: Array) -> Iterator[Array]:
    """The best other arrangements by a roll and by a swap, for the judge to see if they tie.

    Tiles with equal `contents` are the same, so swapping them makes no other arrangement.
    """
    rolls = [np.roll(order, k, axis) for axis in (0, 1) for k in range(1, order.shape[axis])]
    yield min(rolls, key=lambda each: total_misfit(each, misfits))
    first, second = _cheapest_swap(order.copy(), misfits, contents)
    swapped = order.copy()
    swapped.flat[[first, second]] = order.flat[[second, first]]
    yield swapped


@compiled("changed i8[hw], f4[2tt], i8[t]")
def _cheapest_swap(order: Array, misfits: Array, contents: Array) -> tuple[int, int]:
    cheapest, pair, columns = 1e30, (0, 1), order.shape[1]
    for first in range(order.size):
        for second in range(first):
            change = 0.0
            for sign in (-1, 1):
                for cell in (first, second):
                    row, column = cell // columns, cell % columns
                    change += sign * _cost_at(order, row, column, order[row, column], misfits)
                order.flat[first], order.flat[second] = order.flat[second], order.flat[first]
            if change < cheapest and contents[order.flat[first]] != contents[order.flat[second]]:
                cheapest, pair = change, (first, second)
    return pair


@inner
def _cost_at(board: Array, row: int, column: int, tile: int, costs: Array) -> float:
    total = 0.0
    if row > 0 and board[row - 1, column] != FREE:
        total += costs[0, board[row - 1, column], tile]
    if row + 1 < board.shape[0] and board[row + 1, column] != FREE:
        total += costs[0, tile, board[row + 1, column]]
    if column > 0 and board[row, column - 1] != FREE:
        total += costs[1, board[row, column - 1], tile]
    if column + 1 < board.shape[1] and board[row, column + 1] != FREE:
        total += costs[1, tile, board[row, column + 1]]
    return total


@compiled("i8[hw], f4[4tt], i8, i8")
def _grow(kept: Array, doubts: Array, rows: int, columns: int) -> Array:
    """Add the least doubtful tile again and again, wherever the frame can still hold it."""
    board = np.full((2 * rows + 1, 2 * columns + 1), FREE)
    top, left = rows - kept.shape[0] + 1, columns - kept.shape[1] + 1
    bottom, right = rows, columns
    board[top : bottom + 1, left : right + 1] = kept
    taken, totals = np.zeros(rows * columns, np.float32), np.zeros(rows * columns, np.float32)
    taken[kept.ravel()] = 1e9
    for _ in range(rows * columns - kept.size):
        least, choice = 1e30, (0, 0, 0)
        for row in range(max(top - 1, bottom - rows + 1), min(bottom + 2, top + rows)):
            for column in range(max(left - 1, right - columns + 1), min(right + 2, left + columns)):
                if board[row, column] != FREE:
                    continue
                sides = 0
                for side in range(4):
                    other = board[row + (-1, 0, 1, 0)[side], column + (0, -1, 0, 1)[side]]
                    if other != FREE:
                        np.add(totals if sides > 0 else taken, doubts[side, other], totals)
                        sides += 1
                if sides and totals.min() / np.sqrt(sides) < least:
                    least, choice = (
                        totals.min() / np.sqrt(sides),
                        (row, column, int(totals.argmin())),
                    )
        row, column, tile = choice
        board[row, column], taken[tile] = tile, 1e9
        top, bottom = min(top, row), max(bottom, row)
        left, right = min(left, column), max(right, column)
    return board[top : bottom + 1, left : right + 1].copy()
