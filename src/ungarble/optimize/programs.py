"""Mixed integer programs, and the check that a point solves one."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ungarble._core import Array, InputError
from ungarble._scipy import sparse

INFINITE = 1e20  # from here on, solvers and their files mean infinity
FEASIBLE = 1e-7  # how far a row may be off, in units of its smallest number, or of 1 if less
ROUNDOFF = 1e-14  # relative to the terms of a sum: some tens of roundings in 64 bits
DIGITS = 1e-9  # relative to the terms of continuous variables, which a solver has computed
NEGLIGIBLE = 1e-5  # a number this much smaller than a row's largest, or than 1, sets no unit


@dataclass(frozen=True, eq=False)
class Program:
    """A mixed integer program, as `program` makes it: the best `costs @ x + offset`.

    Attributes:
        costs: One for each variable.
        matrix: (rows, variables).
        low, high: The limits of `matrix @ x`, for each row.
        lower, upper: The limits of `x`, for each variable.
        integer: Whether each variable is a whole number.
        maximise: The largest objective is the best.
        offset: A constant of the objective.
        names: Of the variables, if they have any.

    Example:
        >>> model = program([21, 11], [7, 4], high=13)
        >>> model.holds(np.array([1, 1])), model.holds(np.array([2, 0]))
        (True, False)
    """

    costs: Array
    matrix: sparse.csr_array
    low: Array
    high: Array
    lower: Array
    upper: Array
    integer: Array
    maximise: bool = False
    offset: float = 0.0
    names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        numbers = np.concatenate([self.costs, self.matrix.data, [self.offset]])
        if not (np.abs(numbers) < INFINITE).all():
            raise InputError(f"the program has a coefficient that is NaN, or {INFINITE:g} or more")
        starts, stops = np.r_[self.low, self.lower], np.r_[self.high, self.upper]
        if not ((starts < np.inf).all() and (stops > -np.inf).all()):
            raise InputError("the program has a limit that is NaN, or infinite on the wrong side")
        if not (self.matrix.has_canonical_format and self.matrix.data.all()):
            object.__setattr__(self, "matrix", self.matrix.copy())
            self.matrix.sum_duplicates()  # or SciPy would sort it later, under a view of its data
            self.matrix.eliminate_zeros()

    def describe(self) -> dict[str, Any]:
        """Its kind, size and sense."""
        return {
            "kind": "integer program" if self.integer.any() else "linear program",
            "variables": len(self.costs),
            "integers": int(self.integer.sum()),
            "binaries": int((self.integer & (self.lower == 0) & (self.upper == 1)).sum()),
            "constraints": len(self.low),
            "sense": "maximise" if self.maximise else "minimise",
        }

    @cached_property
    def sizes(self) -> sparse.csr_array:
        """The coefficients without their signs."""
        return abs(self.matrix)

    @property
    def spread(self) -> float:
        """The most that one coefficient of a row is times another."""
        smallest, largest = extremes(self.sizes)
        return float((largest / smallest).max(initial=1))

    @cached_property
    def _units(self) -> Array:
        smallest, largest = extremes(self.sizes)
        for side in np.abs([self.low, self.high]):
            smallest = np.where(side > 0, np.minimum(smallest, side), smallest)
        return np.clip(smallest, NEGLIGIBLE * np.minimum(largest, 1), 1)

    def tolerances(self, point: Array) -> Array:
        """How far each row may be off. A large coefficient of an integer widens it by roundoff."""
        relative = np.where(self.integer, ROUNDOFF, DIGITS)
        return FEASIBLE * self._units + self.sizes @ (relative * np.abs(point))

    def broken(self, point: Array) -> Array:
        """Whether the point breaks each row."""
        activity = self.matrix @ point
        return np.maximum(self.low - activity, activity - self.high) > self.tolerances(point)

    def holds(self, point: Array) -> bool:
        """Whether the point is a solution: exactly whole, within its bounds, and on every row."""
        inside = (self.lower <= point) & (point <= self.upper) & np.isfinite(point)
        return bool(inside.all() and not (point[self.integer] % 1).any()) and not (
            self.broken(point).any()
        )


def extremes(sizes: sparse.csr_array) -> tuple[Array, Array]:
    """The smallest and the largest stored number in each row; 1 for an empty row."""
    smallest, largest = np.ones((2, sizes.shape[0]))
    filled = np.flatnonzero(np.diff(sizes.indptr))
    smallest[filled] = np.minimum.reduceat(sizes.data, sizes.indptr[filled])
    largest[filled] = np.maximum.reduceat(sizes.data, sizes.indptr[filled])
    return smallest, largest


def program(
    costs: ArrayLike,
    matrix: ArrayLike | sparse.sparray,
    *,
    low: ArrayLike = -np.inf,
    high: ArrayLike = np.inf,
    lower: ArrayLike = 0,
    upper: ArrayLike = np.inf,
    integer: ArrayLike = True,
    maximise: bool = False,
) -> Program:
    """Make a mixed integer program from arrays. One number stands for all rows or variables.

    Args:
        costs: Of each variable in the objective, `costs @ x`.
        matrix: (rows, variables), dense or sparse.
        low, high: The limits of `matrix @ x`.
        lower, upper: The limits of `x`, which by default is not negative.
        integer: Whether each variable is a whole number, as by default all are.
        maximise: Seek the largest objective, not the smallest.

    Returns:
        The program, which `solve` takes.

    Example:
        >>> solve(program([21, 11], [7, 4], high=13, maximise=True)).objective
        33.0
    """
    try:
        weights = np.asarray(costs, float)
        rows = sparse.csr_array(
            matrix if sparse.issparse(matrix) else np.atleast_2d(np.asarray(matrix)), dtype=float
        )
        sides = [np.broadcast_to(np.asarray(each, float), rows.shape[0]) for each in (low, high)]
        ends = [np.broadcast_to(np.asarray(each, float), rows.shape[1]) for each in (lower, upper)]
        whole = np.broadcast_to(np.asarray(integer, bool), rows.shape[1])
    except (TypeError, ValueError) as error:
        raise InputError(f"the arrays do not make a program: {error}") from error
    if weights.shape != whole.shape:
        raise InputError(f"{weights.size} costs do not fit a matrix of {rows.shape[1]} columns")
    return Program(weights, rows, sides[0], sides[1], ends[0], ends[1], whole, maximise)
