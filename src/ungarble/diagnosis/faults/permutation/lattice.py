"""Search for the grid whose squares the neighbour graph supports best.

Growth is greedy, and one early slip bends all that follows. So the search grows freely, cuts out
the best window of the right shape, and then repeatedly tears out the weak parts and regrows them.
"""

from collections.abc import Sequence

import numpy as np

from ungarble._core import Array
from ungarble._scipy import ndimage
from ungarble.diagnosis.faults.permutation.growth import EMPTY, FLOOR, grow
from ungarble.diagnosis.faults.permutation.neighbours import Graph

Shape = tuple[int, int]

STARTS = 3
PATIENCE = 8  # regrowths without a gain before a start is given up
EFFORT = 400_000  # cells regrown for one start, at the most
MARGIN = 6  # room for a regrowth to find that the frame lies elsewhere
FIRM = 0.08  # a true square has a strength near 0.25, and one with a missing link under 0.1


def find_lattice(graph: Graph, shapes: Sequence[Shape], rng: np.random.Generator) -> Array:
    """The best grid found, in one of `shapes`. It may have empty cells."""
    frames = sorted({frame for shape in shapes for frame in (shape, shape[::-1])})
    reach = max(max(frame) for frame in frames) + MARGIN
    grids = []
    for seed in _seeds(graph, rng):
        free = grow(np.pad(seed, reach, constant_values=EMPTY), graph)
        grids.append(_improve(_best_window(free, graph, frames), graph, frames, rng))
        if _flawless(grids[-1], graph):
            break
    best = max(grids, key=lambda grid: square_strengths(grid, graph).sum())
    return best if best.shape in shapes else best.T


def square_strengths(grid: Array, graph: Graph) -> Array:
    """The geometric mean of the four links of each 2x2 square: (height - 1, width - 1)."""
    down = graph.between(grid[:-1], grid[1:]) + FLOOR
    across = graph.between(grid[:, :-1], grid[:, 1:]) + FLOOR
    return (down[:, :-1] * down[:, 1:] * across[:-1] * across[1:]) ** 0.25 - FLOOR


def largest_patch(squares: Array) -> Array:
    """Mark the cells of the largest connected patch of the marked squares."""
    labels, count = ndimage.label(squares)
    patch = labels == 1 + np.bincount(labels.ravel(), minlength=count + 2)[1:].argmax()
    return _at_cells(patch) > 0


def _at_cells(squares: Array) -> Array:
    """For each cell, the mean over the four squares that meet there."""
    padded = np.pad(squares.astype(np.float32), 1)
    return (padded[1:, 1:] + padded[:-1, 1:] + padded[1:, :-1] + padded[:-1, :-1]) / 4


def _flawless(grid: Array, graph: Graph) -> bool:
    return bool((square_strengths(grid, graph) > FIRM).all())


def _seeds(graph: Graph, rng: np.random.Generator) -> list[Array]:
    """Strong 2x2 squares with no link across them, each the best of its own draw of corners."""
    seeds = []
    for _ in range(STARTS):
        corner = rng.integers(len(graph), size=(200, 1, 1, 1))
        right = graph.others[corner.ravel(), :4][:, :, None, None]
        below = right.transpose(0, 2, 1, 3)
        opposite = graph.others[right[..., 0], :4]
        corner, right, below, opposite = np.broadcast_arrays(corner, right, below, opposite)
        sides = [(corner, right), (corner, below), (right, opposite), (below, opposite)]
        merit = np.min([graph.between(*side) for side in sides], axis=0)
        merit -= graph.between(corner, opposite) + graph.between(right, below)
        squares = np.stack([corner, right, below, opposite], axis=-1).reshape(-1, 4)
        distinct = (np.diff(np.sort(squares), axis=1) > 0).all(axis=1)
        if distinct.any():
            seeds.append(squares[distinct][merit.ravel()[distinct].argmax()].reshape(2, 2))
    return seeds or [np.arange(4).reshape(2, 2)]


def _best_window(grid: Array, graph: Graph, frames: Sequence[Shape]) -> Array:
    """The part of `grid`, in the shape of one of `frames`, that holds the most strength."""
    strength = _at_cells(square_strengths(grid, graph)).astype(np.float64)
    sums = np.pad(strength.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
    windows = []
    for height, width in frames:
        held = sums[height:, width:] - sums[:-height, width:]
        held = held - sums[height:, :-width] + sums[:-height, :-width]
        if held.size:
            top, left = np.unravel_index(held.argmax(), held.shape)
            windows.append((held.max(), grid[top : top + height, left : left + width]))
    return max(windows, key=lambda window: window[0])[1]


def _improve(grid: Array, graph: Graph, frames: Sequence[Shape], rng: np.random.Generator) -> Array:
    """Keep a strong core, regrow the rest, and accept the result when it is stronger."""
    squares = square_strengths(grid, graph)
    failures = 0
    for attempt in range(max(4, EFFORT // grid.size)):
        if failures == PATIENCE or (squares > FIRM).all() or not (squares > FIRM).any():
            break
        jitter = 0.1 * ndimage.gaussian_filter(rng.normal(size=squares.shape), 2)
        local = ndimage.uniform_filter(squares, 2) + jitter
        sound = squares > FLOOR
        core = sound & (local >= np.quantile(local[sound], rng.uniform(0.02, 0.7)))
        trial = np.where(largest_patch(core), grid, EMPTY)
        if attempt % 2:
            loose = grow(np.pad(trial, MARGIN, constant_values=EMPTY), graph)
            trial = _best_window(loose, graph, frames)
        trial = grow(trial, graph)
        trial_squares = square_strengths(trial, graph)
        failures += 1
        if trial_squares.sum() > squares.sum() + 1e-3:
            grid, squares, failures = trial, trial_squares, 0
    return grid
