"""Bounds that hold whatever the solver's errors, after Neumaier and Shcherbina (2004).

Any multipliers of the rows give a lower bound on the cost. Good ones give the optimum of the
relaxation, and wrong ones give a weak bound, never a false one.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ungarble._core import Array
from ungarble._scipy import sparse
from ungarble.optimize.programs import DIGITS, ROUNDOFF

EPSILON = 2.0**-52  # one rounding


class Rows(NamedTuple):
    """`low <= matrix @ x <= high`."""

    matrix: sparse.csr_array
    low: Array
    high: Array

    def joined(self, other: Rows) -> Rows:
        matrix = sparse.vstack([self.matrix, other.matrix], format="csr")
        return Rows(matrix, np.r_[self.low, other.low], np.r_[self.high, other.high])

    def chosen(self, which: Array) -> Rows:
        return Rows(self.matrix[which], self.low[which], self.high[which])


class Certifier:
    def __init__(self, rows: Rows, integer: Array) -> None:
        self._rows, self._columns = rows, rows.matrix.T.tocsr()
        self._sizes = abs(self._columns)
        self._totals = ROUNDOFF * self._sizes.sum(axis=1)
        self._noise = np.where(integer, ROUNDOFF, DIGITS)

    def bound(
        self, costs: Array, duals: Array, lower: Array, upper: Array, point: Array
    ) -> tuple[float, Array]:
        """The least cost within the rows and the bounds, and the reduced costs that show it.

        A reduced cost that is only the noise of its own sum is taken for zero: its variable counts
        where it is at `point`, and not at a bound that may be infinite.
        """
        sides = np.where(duals > 0, self._rows.low, self._rows.high)
        finite = np.isfinite(sides)
        duals, sides = duals * finite, np.where(finite, sides, 0)
        weights = np.abs(duals)
        slopes, sizes = costs - self._columns @ duals, np.abs(costs) + self._sizes @ weights
        real = np.abs(slopes) > self._noise * sizes
        ends = np.where(real, np.where(slopes > 0, lower, upper), point)
        if (endless := np.isinf(ends)).any():
            noise = DIGITS * sizes + self._totals * weights.max(initial=0)
            if (np.abs(slopes) > noise)[endless].any():
                return -math.inf, np.zeros(len(costs))
            ends[endless], real[endless] = point[endless], False
        error = 4 * EPSILON * (weights @ np.abs(sides) + sizes @ np.abs(ends))
        return float(duals @ sides + slopes @ ends - error), slopes * real

    def refutes(self, ray: Array, lower: Array, upper: Array) -> bool:
        """Whether these multipliers add the rows up to one that cannot be met (Farkas)."""
        nothing = np.zeros(len(lower))
        return self.bound(nothing, ray, lower, upper, nothing.clip(lower, upper))[0] > 0
