"""Kernels for `steps.py` and `joins.py`: the cost of a join, and growth by the surest tile.

An edge is described at each of its positions by 8 means and then 8 variances. A board holds a piece
in each cell, or -1. Sides are numbered bottom, right, top, left, so `side ^ 2` is the opposite one.
"""

import cython
import numpy as np
from cython import double
from cython.cimports.libc.math import exp, log
from cython.cimports.ungarble._arithmetic import (
    Index,
    f32,
    i32,
    quick_log2,
    sum_distances,
    sum_floats,
    u8,
)

FEW_LEFT = cython.declare(Index, 400)  # pieces, all of which are tried where no candidate is left
UNKNOWN = cython.declare(double, -1e9)  # the priority of such a cell while more are left
CLOSED = cython.declare(double, -1e18)  # that of a cell that needs no piece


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


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _join(
    one: cython.p_const_float,
    other: cython.p_const_float,
    length: Index,
    terms: cython.p_const_float,
) -> f32:
    """Sum the negative log densities of Student's t for the differences of two edges.

    `terms` are 8 signs for the other's means, 8 weights of the misfit, and 8 of the variance.
    """
    lanes: f32[8] = [0, 0, 0, 0, 0, 0, 0, 0]
    for place in range(length):
        for k in range(8):
            step: f32 = one[16 * place + k] - terms[k] * other[16 * place + k]
            variance: f32 = one[16 * place + 8 + k] + other[16 * place + 8 + k]
            misfit: f32 = quick_log2(variance + step * step)
            lanes[k] += terms[8 + k] * misfit - terms[16 + k] * quick_log2(variance)
    return sum_floats(lanes, 8)


def measure_joins(
    edges: cython.const[f32][:, :, ::1],
    terms: cython.const[f32][::1],
    ours: cython.const[i32][:],
    theirs: cython.const[i32][:, :],
):
    """Return the cost of joining edge `ours[i]` to each of the edges `theirs[i]`."""
    result = np.empty((theirs.shape[0], theirs.shape[1]), np.float32)
    costs: f32[:, ::1] = result
    with cython.nogil:
        for start in range(0, theirs.shape[1], 64):  # so that shared edges stay in the cache
            for i in range(theirs.shape[0]):
                for j in range(start, min(start + 64, theirs.shape[1])):
                    costs[i, j] = _join(
                        cython.address(edges[ours[i], 0, 0]),
                        cython.address(edges[theirs[i, j], 0, 0]),
                        edges.shape[1],
                        cython.address(terms[0]),
                    )
    return result


@cython.final
@cython.cclass
class Grower:
    """Completes boards. Piece `p` is tile `p % tiles` in one of its poses.

    `edge_of[side, p]` is a row of `edges`, `offers[side, p]` are the likeliest neighbours there,
    and the log probability of a join is the `biases` of its two edges less its cost.
    """

    edges: cython.const[f32][:, :, ::1]
    terms: cython.const[f32][::1]
    edge_of: cython.const[i32][:, ::1]
    offers: cython.const[i32][:, :, ::1]
    biases: cython.const[f32][:, ::1]
    tiles: Index
    outside: double  # the weight of there being no right piece for a cell
    board: i32[::1]
    steps: Index[4]  # from a cell to its neighbour on each side
    used: u8[::1]
    left: Index  # tiles that are not used
    tried: i32[::1]  # the number of the last rating in which each piece took part
    rating: i32
    priorities: double[::1]
    choices: i32[:, ::1]  # the best two pieces of each cell
    front: i32[::1]
    fronts: Index

    def __init__(self, edges, terms, edge_of, offers, biases, tiles, outside):
        self.edges, self.terms, self.edge_of = edges, terms, edge_of
        self.offers, self.biases, self.tiles, self.outside = offers, biases, tiles, outside

    def complete(self, kept, is_pinned: cython.bint):
        """Fill a board, which has at least one piece. Its frame may move unless it `is_pinned`."""
        rows: Index = kept.shape[0]
        columns: Index = kept.shape[1]
        down: Index = 1 if is_pinned else rows
        across: Index = 1 if is_pinned else columns
        width: Index = columns + 2 * across
        canvas = np.full((rows + 2 * down, width), -1, np.int32)
        canvas[down:-down, across:-across] = kept
        self._prepare(canvas)
        ys, xs = np.nonzero(canvas >= 0)
        top: Index = down if is_pinned else ys.min()
        bottom: Index = down + rows - 1 if is_pinned else ys.max()
        left: Index = across if is_pinned else xs.min()
        right: Index = across + columns - 1 if is_pinned else xs.max()
        cell: Index
        with cython.nogil:
            for y in range(max(top - 1, bottom - rows + 1), min(bottom + 2, top + rows)):
                for x in range(max(left - 1, right - columns + 1), min(right + 2, left + columns)):
                    self._open(y * width + x)
            while self.left:
                cell = self._pop_surest()
                row, column = cell // width, cell % width
                if not (
                    bottom - rows < row < top + rows and right - columns < column < left + columns
                ):
                    continue
                if self.choices[cell, 0] < 0:
                    self._rate(cell, True)
                self.board[cell] = self.choices[cell, 0]
                self.used[self.board[cell] % self.tiles] = 1
                self.left -= 1
                top, bottom = min(top, row), max(bottom, row)
                left, right = min(left, column), max(right, column)
                for side in range(4):
                    y, x = divmod(cell + self.steps[side], width)
                    if bottom - rows < y < top + rows and right - columns < x < left + columns:
                        self._open(y * width + x)
        return canvas[top : bottom + 1, left : right + 1].copy()

    def _prepare(self, canvas):
        used = np.zeros(self.tiles, np.uint8)
        used[canvas[canvas >= 0] % self.tiles] = 1
        self.board, self.used, self.left = canvas.ravel(), used, self.tiles - int(used.sum())
        self.steps = [canvas.shape[1], 1, -canvas.shape[1], -1]
        self.tried, self.rating = np.zeros(self.edge_of.shape[1], np.int32), 0
        self.priorities = np.full(canvas.size, CLOSED)
        self.choices = np.empty((canvas.size, 2), np.int32)
        self.front, self.fronts = np.empty(canvas.size, np.int32), 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _open(self, cell: Index) -> cython.void:
        """Rate an empty cell that has a neighbour, and list it if it is new."""
        neighbours: Index = 0
        for side in range(4):
            neighbours += self.board[cell + self.steps[side]] >= 0
        if self.board[cell] < 0 and neighbours:
            if self.priorities[cell] == CLOSED:
                self.front[self.fronts] = cell
                self.fronts += 1
            self._rate(cell, False)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _pop_surest(self) -> Index:
        """Take the cell with the highest priority off the list, after any stale ones are rated."""
        best: Index = 0
        for k in range(self.fronts):
            cell = self.front[k]
            first, second = self.choices[cell, 0], self.choices[cell, 1]
            is_stale: cython.bint = first >= 0 and self.used[first % self.tiles]
            if is_stale or (second >= 0 and self.used[second % self.tiles]):
                self._rate(cell, False)
            if self.priorities[cell] > self.priorities[self.front[best]]:
                best = k
        cell = self.front[best]
        self.fronts -= 1
        self.front[best] = self.front[self.fronts]
        return cell

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _rate(self, cell: Index, tries_all: cython.bint) -> cython.void:
        """Find the best two pieces for a cell, and the log-odds that the first is right."""
        scores: double[3] = [CLOSED, CLOSED, CLOSED]  # of those two, and the log sum of the rest
        self.rating += 1
        self.choices[cell, 0] = self.choices[cell, 1] = -1
        for side in range(4):
            neighbour = self.board[cell + self.steps[side]]
            for k in range(self.offers.shape[2] if neighbour >= 0 else 0):
                self._try(cell, self.offers[side ^ 2, neighbour, k], scores)
        is_few: cython.bint = self.left * self.edge_of.shape[1] <= FEW_LEFT * self.tiles
        if tries_all or (is_few and self.choices[cell, 0] < 0):
            for piece in range(self.edge_of.shape[1]):
                self._try(cell, piece, scores)
        rest = _add_logs(_add_logs(scores[1], scores[2]), self.outside)
        self.priorities[cell] = max(scores[0] - rest, UNKNOWN)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _try(self, cell: Index, piece: i32, scores: cython.p_double) -> cython.void:
        """Score a piece in a cell: its prior of one in all tiles, times each join's evidence."""
        if self.tried[piece] == self.rating or self.used[piece % self.tiles]:
            return
        self.tried[piece] = self.rating
        chance: double = log(self.tiles)
        score: double = -chance
        for side in range(4):
            neighbour = self.board[cell + self.steps[side]]
            if neighbour >= 0:
                score += chance + self.biases[side, piece] + self.biases[side ^ 2, neighbour]
                score -= _join(
                    cython.address(self.edges[self.edge_of[side, piece], 0, 0]),
                    cython.address(self.edges[self.edge_of[side ^ 2, neighbour], 0, 0]),
                    self.edges.shape[1],
                    cython.address(self.terms[0]),
                )
        scores[2] = _add_logs(scores[2], min(score, scores[1]))
        if score > scores[0]:
            scores[0], scores[1] = score, scores[0]
            self.choices[cell, 0], self.choices[cell, 1] = piece, self.choices[cell, 0]
        elif score > scores[1]:
            scores[1], self.choices[cell, 1] = score, piece


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_logs(one: double, other: double) -> double:
    gap: double = abs(one - other)
    return max(one, other) + (log(1 + exp(-gap)) if gap < 8 else 0)
