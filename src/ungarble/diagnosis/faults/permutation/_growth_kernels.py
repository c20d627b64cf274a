"""Kernels for `growth.py`, which explains the method. An empty cell or a free pixel is -1."""

import cython
import numpy as np
from cython import double
from cython.cimports.libc.math import cbrt, sqrt
from cython.cimports.ungarble._arithmetic import Index, absolute, f32, i32

# The worth of a square that still lacks a corner.
UNFINISHED = cython.declare(cython.const[double], 0.5)
TORN = cython.declare(cython.const[double], 0.5)  # the price of leaving a linked pixel out of reach
NO_OFFER = cython.declare(cython.const[double], -1e300)


def fill_grid(
    grid: i32[:, ::1],
    others: cython.const[i32][:, ::1],
    strengths: cython.const[f32][:, ::1],
    floor: double,
):
    """Fill the empty cells of a grid in place, surest first. Its outermost cells stay empty.

    `others` and `strengths` are those of a `Graph`, and `floor` is added to every link.
    """
    growth: _Growth = _Growth(grid, others, strengths, floor)
    with cython.nogil:
        growth.fill()


@cython.final
@cython.cclass
class _Growth:
    """A grid, with the best offer for each of its cells."""

    grid: i32[:, ::1]
    others: cython.const[i32][:, ::1]
    strengths: cython.const[f32][:, ::1]
    floor: double
    places: i32[::1]  # the cell of each pixel
    offers: i32[::1]  # the best pixel for each cell
    sureness: double[::1]  # of that offer
    # A tournament tree. Node k holds the surer cell of nodes 2k and 2k + 1, so node 1 holds the
    # surest of all. The second half are the leaves.
    winners: i32[::1]

    def __init__(self, grid, others, strengths, floor):
        self.grid, self.others, self.strengths, self.floor = grid, others, strengths, floor
        cells = self.grid.shape[0] * self.grid.shape[1]
        self.places = np.full(len(others), -1, np.int32)
        self.offers, self.sureness = np.full(cells, -1, np.int32), np.full(cells, NO_OFFER)
        self.winners = np.zeros(2 * cells, np.int32)  # cell 0 is in the frame, and has no offer

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def fill(self) -> cython.void:
        """Accept the surest offer and renew those round it, until none is left."""
        height, width = self.grid.shape[0], self.grid.shape[1]
        for row in range(height):
            for column in range(width):
                if self.grid[row, column] >= 0:
                    self.places[self.grid[row, column]] = row * width + column
        self._renew_offers(0, height, 0, width)
        while self.sureness[self.winners[1]] > NO_OFFER:
            cell: Index = self.winners[1]
            row, column, pixel = cell // width, cell % width, self.offers[cell]
            if self.places[pixel] < 0:
                self.grid[row, column], self.places[pixel] = pixel, cell
                self._rank_offer(cell, NO_OFFER)
            self._renew_offers(row - 1, row + 2, column - 1, column + 2)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _renew_offers(self, top: Index, bottom: Index, left: Index, right: Index) -> cython.void:
        """Make a new offer for each empty cell in a box."""
        height, width = self.grid.shape[0], self.grid.shape[1]
        for row in range(max(top, 1), min(bottom, height - 1)):
            for column in range(max(left, 1), min(right, width - 1)):
                if self.grid[row, column] < 0:
                    sureness, pixel = self._choose_pixel(row, column)
                    self.offers[row * width + column] = pixel
                    self._rank_offer(row * width + column, sureness if pixel >= 0 else NO_OFFER)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _rank_offer(self, cell: Index, sureness: double) -> cython.void:
        """Set a cell's sureness, and update the tree above it. The earlier cell wins a tie."""
        if sureness == self.sureness[cell]:
            return
        node: Index = self.sureness.shape[0] + cell
        self.sureness[cell], self.winners[node] = sureness, cell
        while node > 1:
            node //= 2
            one, other = self.winners[2 * node], self.winners[2 * node + 1]
            first, second = min(one, other), max(one, other)
            self.winners[node] = second if self.sureness[second] > self.sureness[first] else first

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _choose_pixel(self, row: Index, column: Index) -> tuple[double, i32]:
        """Choose the best free pixel for a cell. Its sureness averages its merit and its lead."""
        best: double = -1e9
        runner_up: double = -1e9
        winner: i32 = -1
        downs: Index[4] = [0, 1, 0, -1]
        rights: Index[4] = [1, 0, -1, 0]
        for side in range(4):
            beside = self.grid[row + downs[side], column + rights[side]]
            for k in range(self.others.shape[1] if beside >= 0 else 0):
                pixel: i32 = self.others[beside, k]
                if self.strengths[beside, k] > 0 and self.places[pixel] < 0 and pixel != winner:
                    merit = self._rate_pixel(pixel, row, column)
                    if merit > best:
                        best, runner_up, winner = merit, best, pixel
                    else:
                        runner_up = max(runner_up, merit)
        return best - max(runner_up, 0.0) / 2, winner

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _rate_pixel(self, pixel: i32, row: Index, column: Index) -> double:
        """Sum the strength of the squares that a pixel closes, less the links that it tears."""
        merit: double = 0
        for down in range(-1, 2, 2):
            for right in range(-1, 2, 2):
                first, second = self.grid[row + down, column], self.grid[row, column + right]
                side, opposite = max(first, second), self.grid[row + down, column + right]
                if min(first, second) >= 0:
                    merit += sqrt(self._get_link(pixel, first) * self._get_link(pixel, second))
                elif side >= 0 and opposite >= 0:
                    detour = self._find_detour(pixel, opposite)
                    merit += UNFINISHED * cbrt(detour * self._get_link(pixel, side))
        width = self.grid.shape[1]
        for k in range(self.others.shape[1]):
            place = self.places[self.others[pixel, k]]
            if place >= 0:
                distance = absolute(place // width - row) + absolute(place % width - column)
                merit -= TORN * self.strengths[pixel, k] * min(distance - 1, 2) / 2
        return merit

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _find_detour(self, pixel: i32, opposite: i32) -> double:
        """Return the strength of the best path between two pixels through a free one."""
        best: double = 0
        for k in range(self.others.shape[1]):
            via, strength = self.others[opposite, k], self.strengths[opposite, k]
            if strength > 0 and self.places[via] < 0 and via != pixel:
                best = max(best, (strength + self.floor) * self._get_link(pixel, via))
        return best

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _get_link(self, pixel: i32, other: i32) -> double:
        """Look up the strength of a link, and add the floor."""
        for k in range(self.others.shape[1]):
            if self.others[pixel, k] == other:
                return self.strengths[pixel, k] + self.floor
        return self.floor
