"""Put tiles into a frame, given the cost of each one below and to the right of each other."""

from collections.abc import Iterator

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels

_kernels = load_kernels("ungarble.diagnosis.faults.tiles._jigsaw_kernels")

EFFORT = 2e7  # tile-by-cell comparisons for one jigsaw, roughly
MOST_TRIES = 300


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
    # From above, from the left, from below and from the right.
    doubts = np.ascontiguousarray(np.concatenate([doubts, doubts.mT]), np.float32)
    best = np.arange(count).reshape(rows, columns)
    work = count**2 * (2 if min(rows, columns) == 1 else rows + columns)
    for attempt in range(int(np.clip(EFFORT / work, 3, min(MOST_TRIES, 4 * count)))):
        top, left = rng.integers(rows), rng.integers(columns)
        height, width = (rng.integers(n) + 1 if attempt % 3 else 1 for n in (rows, columns))
        kept = best[max(top - height + 1, 0) : top + 1, max(left - width + 1, 0) : left + 1]
        order = _kernels.complete_jigsaw(
            np.ascontiguousarray(kept, np.int64), doubts, rows, columns
        )
        best = min(best, order, key=lambda each: total_misfit(each, misfits))
    return best


def nearest_rivals(order: Array, misfits: Array, contents: Array) -> Iterator[Array]:
    """The best other arrangements by a roll and by a swap, for the judge to see if they tie.

    Tiles with equal `contents` are the same, so swapping them makes no other arrangement.
    """
    rolls = [np.roll(order, k, axis) for axis in (0, 1) for k in range(1, order.shape[axis])]
    yield min(rolls, key=lambda each: total_misfit(each, misfits))
    board, kinds = (np.ascontiguousarray(each, np.int64) for each in (order, contents))
    costs = np.ascontiguousarray(misfits, np.float32)
    first, second = _kernels.find_cheapest_swap(board, costs, kinds)
    swapped = order.copy()
    swapped.flat[[first, second]] = order.flat[[second, first]]
    yield swapped
