"""Kernels for `digits.py`, which explains folds and their digits, and for `tokens.py`."""

import cython
import numpy as np
from cython import double
from cython.cimports.libc.math import sqrt, sqrtf
from cython.cimports.ungarble._arithmetic import Index, f32, i32, i64, sum_floats, u32, u64

SLOTS = cython.declare(cython.const[Index], 4096)  # mean steps that are remembered
MIXER = cython.declare(cython.const[u64], 0x5851F42D4C957F2D)  # hashes their keys

# The digits of one axis, least significant first. A position of 31 bits has no more than 31.
Axis = cython.struct(count=Index, strides=i32[32], sizes=i32[32])


@cython.final
@cython.cclass
class Gauge:
    """Measures the roughness of the folds of one buffer, always at the same few places.

    An axis is passed as a (digits, 2) table of strides and sizes, least significant first.
    """

    buffer: cython.const[f32][::1]
    draws: cython.const[double][
        ::1
    ]  # the places; floats, because vector units cannot divide integers
    unrelated: double  # the mean root step between unrelated samples
    keys: u64[::1]
    steps: double[::1]
    places: double[::1]
    roots: f32[::1]
    best_change: double
    best_first: Axis
    best_second: Axis

    def __init__(self, buffer, draws, unrelated):
        if len(buffer) >= 2**31:
            raise ValueError("a buffer to be folded must have fewer than 2^31 samples")
        self.buffer, self.draws, self.unrelated = buffer, np.array(draws, np.float64), unrelated
        self.keys, self.steps = np.zeros(SLOTS, np.uint64), np.zeros(SLOTS)
        self.places, self.roots = np.empty(len(draws)), np.empty(len(draws), np.float32)

    def measure_roughness(
        self, first: cython.const[i64][:, ::1], second: cython.const[i64][:, ::1]
    ):
        """Sum the mean root steps along the two axes of a fold."""
        one, other = _read_axis(first), _read_axis(second)
        with cython.nogil:
            total = self._measure_axis(one) + self._measure_axis(other)
        return total

    def find_best_move(self, first: cython.const[i64][:, ::1], second: cython.const[i64][:, ::1]):
        """Move the digit, or part of one, that smooths most. Return the change and the new axes."""
        one, other = _read_axis(first), _read_axis(second)
        self.best_change, self.best_first, self.best_second = 0, one, other
        with cython.nogil:
            self._try_splits(one, other)
            self._try_splits(other, one)
        return self.best_change, _write_axis(self.best_first), _write_axis(self.best_second)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _try_splits(self, axis: Axis, other: Axis) -> cython.void:
        """Try moving each digit whole, each of its two factors, and each of its inner bits."""
        for rank in range(axis.count):
            self._try_moves(axis, rank, other)
        for rank in range(axis.count):
            size: Index = axis.sizes[rank]
            for root in range(2, cython.cast(Index, sqrt(size) + 1e-6) + 1):
                for larger in range(2 if size % root == 0 else 0):
                    low = size // root if larger else root
                    split = _split_digit(axis, rank, low)
                    self._try_moves(split, rank, other)
                    self._try_moves(split, rank + 1, other)
                    if size // low > 2 and size & (size - 1) == 0:
                        self._try_moves(_split_digit(split, rank + 1, 2), rank + 1, other)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _try_moves(self, axis: Axis, rank: Index, other: Axis) -> cython.void:
        """Try one digit at every other rank, traded across, and traded with all above it.

        Changes are measured from the fold with the digit already split, so that the sampling error
        of every pair that stays cancels.
        """
        before = self._measure_axis(axis) + self._measure_axis(other)
        below, digit = _slice(axis, 0, rank), _slice(axis, rank, rank + 1)
        above = _slice(axis, rank + 1, axis.count)
        rest = _join(below, _slice(axis, 0, 0), above)
        for k in range(axis.count):
            if k != rank:
                moved = _join(_slice(rest, 0, k), digit, _slice(rest, k, rest.count))
                self._keep_if_best(moved, other, before)
        for k in range(other.count + 1):
            low, at = _slice(other, 0, k), _slice(other, k, k + 1)
            high = _slice(other, k + 1, other.count)
            self._keep_if_best(rest, _join(low, digit, _slice(other, k, other.count)), before)
            self._keep_if_best(_join(below, at, above), _join(low, digit, high), before)
            self._keep_if_best(_join(below, at, high), _join(low, digit, above), before)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _keep_if_best(self, first: Axis, second: Axis, before: double) -> cython.void:
        """Remember a fold if it lowers the roughness more than any so far."""
        change = self._measure_axis(first) + self._measure_axis(second) - before
        if change < self.best_change - 1e-12:
            self.best_change, self.best_first, self.best_second = change, first, second

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _measure_axis(self, axis: Axis) -> double:
        """Average the root step along an axis. A step off its end counts as an unrelated one."""
        total = self.unrelated
        length: double = 1.0
        key: u64 = 0
        for rank in range(axis.count):
            stride: u64 = axis.strides[rank]
            size: u64 = axis.sizes[rank]
            key = (key ^ (key >> 29) ^ (stride << 32) ^ size) * MIXER
            slot: Index = (key >> 40) % SLOTS
            if self.keys[slot] != key:
                self.keys[slot], self.steps[slot] = key, self._measure_carry(axis, rank)
            length *= size
            total += (size - 1) / length * (self.steps[slot] - self.unrelated)
        return total

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _measure_carry(self, axis: Axis, top: Index) -> double:
        """Average the root step where the lower digits roll over and the `top` one goes up."""
        draws, places, roots = self.draws, self.places, self.roots
        count = draws.shape[0]
        span: Index = 0
        for k in range(count):
            places[k] = draws[k]
        for rank in range(top + 1):
            stride: double = axis.strides[rank]
            size: double = axis.sizes[rank]
            per_step, per_turn = 1 / stride, 1 / (stride * size)
            if rank < top:  # set the digit to zero
                span += axis.strides[rank] * (axis.sizes[rank] - 1)
                for k in range(count):
                    places[k] -= stride * _extract_digit(draws[k], per_step, per_turn, size)
            else:  # lower the digit if it cannot go up
                for k in range(count):
                    digit = _extract_digit(draws[k], per_step, per_turn, size)
                    places[k] -= stride if digit == size - 1 else 0.0
        for k in range(count):
            place = cython.cast(Index, places[k])
            roots[k] = self.buffer[place + span] - self.buffer[place + axis.strides[top]]
        for k in range(count):
            roots[k] = sqrtf(abs(roots[k]))
        return cython.cast(double, sum_floats(cython.address(roots[0]), count)) / count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _extract_digit(place: double, per_step: double, per_turn: double, size: double) -> double:
    """Compute `place // stride % size` from the reciprocals of `stride` and `stride * size`."""
    middle = place + 0.5
    return cython.cast(i32, middle * per_step) - size * cython.cast(i32, middle * per_turn)


@cython.cfunc
def _read_axis(table: cython.const[i64][:, ::1]) -> Axis:
    """Convert a table to an axis."""
    axis = cython.declare(Axis)
    if table.shape[0] > 31:
        raise ValueError("an axis cannot have more than 31 digits")
    axis.count = table.shape[0]
    for rank in range(axis.count):
        axis.strides[rank], axis.sizes[rank] = table[rank, 0], table[rank, 1]
    return axis


@cython.cfunc
def _write_axis(axis: Axis):
    """Convert an axis to a list of (stride, size)."""
    return [(axis.strides[rank], axis.sizes[rank]) for rank in range(axis.count)]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _append(
    axis: cython.pointer[Axis], source: cython.pointer[Axis], start: Index, stop: Index
) -> cython.void:
    """Append `source[start:stop]` to an axis."""
    for rank in range(start, min(stop, source.count)):
        axis.strides[axis.count], axis.sizes[axis.count] = source.strides[rank], source.sizes[rank]
        axis.count += 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _slice(axis: Axis, start: Index, stop: Index) -> Axis:
    """Return `axis[start:stop]`."""
    part = cython.declare(Axis)
    part.count = 0
    _append(cython.address(part), cython.address(axis), start, stop)
    return part


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _join(first: Axis, second: Axis, third: Axis) -> Axis:
    """Concatenate three lists of digits."""
    _append(cython.address(first), cython.address(second), 0, second.count)
    _append(cython.address(first), cython.address(third), 0, third.count)
    return first


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _split_digit(axis: Axis, rank: Index, low: Index) -> Axis:
    """Replace one digit by two, of which the lower has the size `low`."""
    split = _slice(axis, 0, rank + 1)
    _append(cython.address(split), cython.address(axis), rank, axis.count)
    split.sizes[rank] = low
    split.strides[rank + 1] *= low
    split.sizes[rank + 1] //= low
    return split


def measure_patch_orders(
    planes: cython.const[f32][:, :, ::1],
    table: cython.const[i64][:, ::1],
    draws: cython.const[double][:, ::1],
):
    """Sum the root steps to the sample below and beside, in each candidate's repair of an image.

    A row of `table` is a patch's side, and two orders of the five axes "hwpqc". `draws` are (y, x,
    channel) as fractions. Every other one is moved to the last row and column of a patch, since
    only steps from patch to patch tell the order of the grid.
    """
    channels, height, width = planes.shape[0], planes.shape[1], planes.shape[2]
    result = np.zeros(table.shape[0])
    costs: double[::1] = result
    sizes = cython.declare(u32[5])
    digits = cython.declare(u32[5])
    values = cython.declare(f32[3])
    with cython.nogil:
        for row in range(table.shape[0]):
            side: u32 = table[row, 0]
            sizes[0], sizes[1], sizes[4] = height // side, width // side, channels
            sizes[2] = sizes[3] = side
            for k in range(draws.shape[0]):
                y: u32 = cython.cast(u32, draws[k, 0] * (height - 1))
                x: u32 = cython.cast(u32, draws[k, 1] * (width - 1))
                if k % 2:
                    y, x = max(y // side, 1) * side - 1, max(x // side, 1) * side - 1
                for step in range(3):
                    down: u32 = y + (step == 1)
                    across: u32 = x + (step == 2)
                    digits[0], digits[2] = down // side, down % side
                    digits[1], digits[3] = across // side, across % side
                    digits[4] = cython.cast(u32, draws[k, 2] * channels)
                    place: u32 = 0
                    for rank in range(1, 6):
                        place = place * sizes[table[row, rank]] + digits[table[row, rank]]
                    for rank in range(10, 5, -1):
                        size = sizes[table[row, rank]]
                        place, digits[table[row, rank]] = place // size, place % size
                    down, across = digits[0] * side + digits[2], digits[1] * side + digits[3]
                    values[step] = planes[digits[4], down, across]
                costs[row] += sqrtf(abs(values[1] - values[0])) + sqrtf(abs(values[2] - values[0]))
    return result
