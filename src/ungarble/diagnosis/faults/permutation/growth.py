"""Grow a lattice like a crystal: always fill the cell that is surest.

A *grid* holds a pixel's number in each cell, or -1 where it is empty. A pixel earns a cell by the
2x2 squares that it closes there. Single links are not enough: a chain of them can bend any way, so
growth along links throws out tendrils, while growth by squares stays rigid.
"""

import heapq

import numpy as np

from ungarble._compiled import compiled, inner
from ungarble._core import Array
from ungarble.diagnosis.faults.permutation.neighbours import Graph

EMPTY = -1
FLOOR = 0.005  # the strength of a missing link, so that one miss does not veto a square
UNFINISHED = 0.5  # the worth of a square that still lacks a corner
TORN = 0.5  # the price of leaving a linked pixel out of reach


def grow(grid: Array, graph: Graph) -> Array:
    """Fill the empty cells of `grid`, as far as the links lead."""
    framed = np.pad(grid.astype(np.int32), 1, constant_values=EMPTY)
    _grow(framed, graph.others, graph.strengths)
    return framed[1:-1, 1:-1]


@compiled("changed i4[hw], i4[pk], f4[pk]")
def _grow(grid: Array, others: Array, strengths: Array) -> None:
    height, width = grid.shape
    places = np.full(len(others), EMPTY)
    offered_at = np.zeros(grid.size, np.int64)
    changed = [cell for cell in range(grid.size) if grid.flat[cell] != EMPTY]
    for cell in changed:
        places[grid.flat[cell]] = cell
    offers = [(0.0, 0, 0, 0)]  # a first entry gives the heap its type; it is never current
    clock = 0
    while True:
        clock += 1
        for cell in changed:
            for row in range(max(cell // width - 1, 1), min(cell // width + 2, height - 1)):
                for column in range(max(cell % width - 1, 1), min(cell % width + 2, width - 1)):
                    near = row * width + column
                    if grid[row, column] == EMPTY and offered_at[near] != clock:
                        offered_at[near] = clock
                        sureness, pixel = _offer(grid, row, column, places, others, strengths)
                        if pixel != EMPTY:
                            heapq.heappush(offers, (-sureness, near, pixel, clock))
        changed.clear()
        if not offers:
            return
        _, cell, pixel, time = heapq.heappop(offers)
        if time and time == offered_at[cell]:
            if places[pixel] == EMPTY:
                grid.flat[cell], places[pixel] = pixel, cell
            changed.append(cell)


@inner
def _offer(
    grid: Array, row: int, column: int, places: Array, others: Array, strengths: Array
) -> tuple[float, int]:
    """The best free pixel for a cell, and how sure that is: its merit and its lead, averaged."""
    best, runner_up, winner = -1e9, -1e9, EMPTY
    for down, right in ((0, 1), (1, 0), (0, -1), (-1, 0)):
        beside = grid[row + down, column + right]
        if beside == EMPTY:
            continue
        for k in range(others.shape[1]):
            pixel = int(others[beside, k])
            if strengths[beside, k] > 0 and places[pixel] == EMPTY and pixel != winner:
                merit = _merit(pixel, grid, row, column, places, others, strengths)
                if merit > best:
                    best, runner_up, winner = merit, best, pixel
                else:
                    runner_up = max(runner_up, merit)
    return best - max(runner_up, 0.0) / 2, winner


@inner
def _merit(
    pixel: int, grid: Array, row: int, column: int, places: Array, others: Array, strengths: Array
) -> float:
    """The strength of the squares that `pixel` would close, less the links that it would tear."""
    merit = 0.0
    for down in (-1, 1):
        for right in (-1, 1):
            first, second = grid[row + down, column], grid[row, column + right]
            side, opposite = max(first, second), grid[row + down, column + right]
            if min(first, second) != EMPTY:
                both = _link(pixel, first, others, strengths) * _link(
                    pixel, second, others, strengths
                )
                merit += np.sqrt(both)
            elif side != EMPTY and opposite != EMPTY:
                detour = 0.0  # the best path to the opposite corner through a free pixel
                for k in range(others.shape[1]):
                    via, strength = others[opposite, k], strengths[opposite, k]
                    if strength > 0 and places[via] == EMPTY and via != pixel:
                        detour = max(
                            detour, (strength + FLOOR) * _link(pixel, via, others, strengths)
                        )
                merit += UNFINISHED * np.cbrt(detour * _link(pixel, side, others, strengths))
    width = grid.shape[1]
    for k in range(others.shape[1]):
        place = places[others[pixel, k]]
        if place != EMPTY:
            distance = abs(place // width - row) + abs(place % width - column)
            merit -= TORN * strengths[pixel, k] * min(distance - 1, 2) / 2
    return merit


@inner
def _link(pixel: int, other: int, others: Array, strengths: Array) -> float:
    for k in range(others.shape[1]):
        if others[pixel, k] == other:
            return strengths[pixel, k] + FLOOR
    return FLOOR
