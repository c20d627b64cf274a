"""Find the board on which the joins of a jigsaw cost least.

Growth by the surest piece gives a first board. A search of large neighbourhoods then improves it as
a whole: it clears a part, fills that anew, and keeps the result if the total cost falls.
"""

from collections.abc import Callable

import numpy as np

from ungarble._core import Array
from ungarble._scipy import ndimage, optimize
from ungarble.diagnosis.faults.tiles.joins import Jigsaw, Joins
from ungarble.transforms import TURNS, Turn

Rng = np.random.Generator

EMPTY = -1
TURN_LEFT = TURNS.index(Turn("turn-left"))
STARTS = 4
FIRM = -0.7  # the log probability of a join that no other comes near
HOPELESS = 0.2  # the share of such joins, under which no search makes a picture
PATIENCE, MOST_TRIES = 150, 3000  # in a row without a gain, and in all
EFFORT = 600_000  # pieces that are placed again, at the most
MOST_ASSIGNED = 300  # cells


def assemble(jigsaw: Jigsaw) -> Array:
    """Return the piece for each cell."""
    rng, tiles = np.random.default_rng(0), jigsaw.joins.tiles
    board, weights, cost = np.zeros(0), list[Array](), np.inf
    failures = spent = 0
    for attempt in range(MOST_TRIES):
        if attempt < STARTS:
            kept, is_pinned = _draw_seed(jigsaw, rng), False
        else:
            kept, is_pinned = MOVES[attempt % len(MOVES)](jigsaw, board, weights, rng)
        spent += 20 + int(np.count_nonzero(kept == EMPTY))
        trial = jigsaw.complete(kept, is_pinned) if (kept == EMPTY).any() else kept
        trial_weights, trial_cost = jigsaw.weigh(trial)
        failures += 1
        if trial_cost < cost - 1e-3:
            board, weights, cost, failures = trial, trial_weights, trial_cost, 0
        is_solved = all((each > FIRM).all() for each in weights)
        is_hopeless = (
            attempt > 2 * len(MOVES) and np.mean(np.concatenate(weights, None) > FIRM) < HOPELESS
        )
        if (
            is_solved
            or is_hopeless
            or failures > min(PATIENCE + tiles // 4, 2 * tiles)
            or spent > EFFORT
        ):
            break
    return board


def _draw_seed(jigsaw: Jigsaw, rng: Rng) -> Array:
    kept = np.full(jigsaw.shape, EMPTY, np.int32)
    kept[0, 0] = rng.integers(jigsaw.offers.shape[1])
    return kept


def label_segments(weights: list[Array], least: float, needs_loops: bool = False) -> Array:
    """Number the parts of a board that joins of some weight hold together, counting from 1."""
    down, across = (each > least for each in weights)
    if needs_loops:
        loops = np.pad(down[:, 1:] & down[:, :-1] & across[1:] & across[:-1], 1)
        down, across = loops[1:-1, 1:] | loops[1:-1, :-1], loops[1:, 1:-1] | loops[:-1, 1:-1]
    lattice = np.zeros((2 * len(across) - 1, 2 * down.shape[1] - 1), bool)
    lattice[::2, ::2], lattice[1::2, ::2], lattice[::2, 1::2] = True, down, across
    return ndimage.label(lattice)[0][::2, ::2]


def find_weakest(weights: list[Array]) -> Array:
    """Return the weight of each cell's weakest join."""
    down, across = np.pad(weights[0], ((1, 1), (0, 0))), np.pad(weights[1], ((0, 0), (1, 1)))
    return np.min([down[1:], down[:-1], across[:, 1:], across[:, :-1]], axis=0)


def _draw_segments(weights: list[Array], rng: Rng) -> tuple[Array, Array]:
    labels = label_segments(
        weights, -(2 ** rng.uniform(-1, 3.5)), min(map(len, weights)) > 1 and rng.random() < 0.7
    )
    return labels, np.bincount(labels.ravel())


def _keep_segment(
    jigsaw: Jigsaw, board: Array, weights: list[Array], rng: Rng
) -> tuple[Array, bool]:
    """Keep one large segment, round which the frame may settle elsewhere."""
    labels, sizes = _draw_segments(weights, rng)
    kept = np.where(labels == rng.choice(len(sizes), p=sizes**2 / (sizes**2).sum()), board, EMPTY)
    if TURN_LEFT in jigsaw.joins.poses and rng.random() < 0.4:
        # Among rotated tiles, it may have grown across the frame.
        kept = np.rot90(np.where(kept == EMPTY, EMPTY, jigsaw.joins.repose(kept, TURN_LEFT)))
        top, left = (own.min() for own in np.nonzero(kept != EMPTY))
        kept = np.pad(kept[top:, left:], (0, max(board.shape)), constant_values=EMPTY)
        kept = kept[: len(board), : board.shape[1]]
    return (kept, False) if (kept != EMPTY).any() else (board, True)


def _shift_frame(
    jigsaw: Jigsaw, board: Array, weights: list[Array], rng: Rng
) -> tuple[Array, bool]:
    """Move the large segments within the frame, and drop whatever leaves it."""
    labels, sizes = _draw_segments(weights, rng)
    kept = np.where(sizes[labels] >= sizes.max() * rng.choice([0.02, 1]), board, EMPTY)
    axis = int(rng.integers(2)) if min(board.shape) > 1 else int(np.argmax(board.shape))
    seams = np.minimum(weights[axis], 0).sum(axis=1 - axis)
    cut = (
        1 + int(seams.argmin())
        if rng.random() < 0.5
        else int(rng.choice([1, len(seams), len(seams) - 1, 2]))
    )
    shift = -cut if cut <= len(seams) / 2 else len(seams) + 1 - cut
    kept = ndimage.shift(kept, (shift * (1 - axis), shift * axis), order=0, cval=EMPTY)
    return (kept, True) if (kept != EMPTY).any() else (board, True)


def _clear_windows(
    jigsaw: Jigsaw, board: Array, weights: list[Array], rng: Rng
) -> tuple[Array, bool]:
    """Clear the cells round a weak join, and round the pieces that those would like beside them."""
    weakness = np.clip(FIRM - find_weakest(weights), 1e-6, 15).ravel().astype(float)
    cleared = np.zeros(board.shape, bool)
    cleared.flat[rng.choice(board.size, p=weakness / weakness.sum())] = True
    cleared = ndimage.maximum_filter(cleared, rng.integers(2, 2 + 2 ** rng.integers(1, 4), size=2))
    wanted = jigsaw.offers[:, board[cleared]] % jigsaw.joins.tiles
    others = np.isin(board % jigsaw.joins.tiles, wanted) & (
        weakness.reshape(board.shape) > rng.choice([0.01, 1, 4, 10])
    )
    cleared |= ndimage.maximum_filter(others, rng.choice([1, 1, 2]))
    return (board, True) if cleared.all() else (np.where(cleared, EMPTY, board), True)


def _assign_weak(
    jigsaw: Jigsaw, board: Array, weights: list[Array], rng: Rng
) -> tuple[Array, bool]:
    """Deal the pieces of weak cells anew. No two are neighbours, so this is an assignment."""
    is_chosen = (np.indices(board.shape).sum(axis=0) + rng.integers(2)) % 2 == 0
    if rng.random() < 0.6:  # so that pieces can change between the colours of the chequerboard
        is_chosen, draw = np.zeros(board.shape, bool), rng.random(board.shape)
        for _ in range(3):
            draw[ndimage.binary_dilation(is_chosen)] = -1
            is_chosen |= (draw > 0) & (draw == ndimage.grey_dilation(draw, footprint=CROSS))
    cells = np.flatnonzero(is_chosen & (find_weakest(weights) < FIRM))
    most = max(int(MOST_ASSIGNED / len(jigsaw.joins.poses) ** 0.5), 2)
    cells = rng.permutation(cells)[:most]
    return assign(jigsaw.joins, board, cells, board.flat[cells]), True


CROSS = np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]], bool)


def measure_cells(joins: Joins, board: Array, cells: Array, pieces: Array) -> Array:
    """Return the cost of the joins that each piece would have in each cell."""
    costs = np.zeros((len(cells), pieces.shape[-1]), np.float32)
    framed, (rows, columns) = (
        np.pad(board, 1, constant_values=EMPTY),
        np.divmod(cells, board.shape[1]),
    )
    for side, (down, right) in enumerate([(-1, 0), (0, -1), (1, 0), (0, 1)]):
        has = (neighbours := framed[rows + 1 + down, columns + 1 + right]) != EMPTY
        costs[has] += joins.measure(
            side, neighbours[has], pieces[has] if pieces.ndim > 1 else pieces
        )
    return costs


def assign(joins: Joins, board: Array, cells: Array, pieces: Array) -> Array:
    """Put as many pieces into some cells at the least cost, each in its best pose."""
    pieces = pieces % joins.tiles + joins.tiles * np.arange(len(joins.poses))[:, None]
    costs = measure_cells(joins, board, cells, pieces.ravel()).reshape(len(cells), *pieces.shape)
    places, tiles = optimize.linear_sum_assignment(costs.min(axis=1))
    board = board.copy()
    board.flat[cells] = pieces[costs[places, :, tiles].argmin(axis=1), tiles]
    return board


Move = Callable[[Jigsaw, Array, list[Array], Rng], tuple[Array, bool]]
MOVES: list[Move] = [
    _keep_segment,
    _assign_weak,
    *[_clear_windows] * 4,
    _shift_frame,
    _assign_weak,
    *[_clear_windows] * 4,
]
