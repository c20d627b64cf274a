"""Handing a program to HiGHS, in units that suit its absolute tolerances."""

from typing import Any

import highspy
import numpy as np

from ungarble._core import Array, InputError
from ungarble.optimize.mip.certificates import Rows
from ungarble.optimize.programs import extremes

LARGEST_COST = 1e7  # HiGHS's dual simplex loses its way with larger ones


def power_of_two(values: Any) -> Any:
    """The nearest one. To scale by it changes no digit."""
    return np.exp2(np.rint(np.log2(values)))


def row_factors(rows: Rows) -> Array:
    """Factors that centre each row's coefficients on 1, but take none from above 1 to below."""
    smallest, largest = extremes(abs(rows.matrix))
    return power_of_two(np.maximum(1 / np.sqrt(smallest * largest), np.minimum(1, 1 / smallest)))


def cost_factor(costs: Array) -> float:
    """The factor that raises the smallest cost to about 1, as far as the largest allows."""
    sizes = np.abs(costs[costs != 0])
    if not len(sizes):
        return 1.0
    return float(power_of_two(min(max(1 / sizes.min(), 1), LARGEST_COST / sizes.max())))


def new_solver(costs: Array, lower: Array, upper: Array, **options: Any) -> Any:
    """A quiet solver that minimises, with no rows yet."""
    solver = highspy.Highs()
    ranges = {"small_matrix_value": 1e-12, "large_matrix_value": 1e30}
    set_options(solver, output_flag=False, **ranges, **options)
    solver.addVars(len(costs), lower, upper)
    solver.changeColsCost(len(costs), np.arange(len(costs), dtype=np.int32), costs)
    return solver


def set_options(solver: Any, **options: Any) -> None:
    for name, value in options.items():
        solver.setOptionValue(name, value)


def add_rows(solver: Any, rows: Rows) -> Array:
    """Add the rows, scaled, and give their factors."""
    factors, matrix = row_factors(rows), rows.matrix
    status = solver.addRows(
        len(factors),
        rows.low * factors,
        rows.high * factors,
        matrix.nnz,
        matrix.indptr[:-1].astype(np.int32),
        matrix.indices.astype(np.int32),
        matrix.data * factors.repeat(np.diff(matrix.indptr)),
    )
    if status == highspy.HighsStatus.kError:
        raise InputError("a constraint's numbers are too far apart in size to be solved")
    return factors
