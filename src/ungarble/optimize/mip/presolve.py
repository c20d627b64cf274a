"""Narrower bounds and smaller coefficients that leave the whole solutions as they are."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble._scipy import sparse
from ungarble.optimize.mip.propagation import EXACT, PROGRESS, Propagator
from ungarble.optimize.programs import FEASIBLE, ROUNDOFF, Program, extremes

DUST = 1e-10  # a term that stays below this is far within any tolerance


def with_whole_bounds(program: Program) -> Program:
    lower = np.where(program.integer, np.ceil(program.lower - FEASIBLE), program.lower)
    upper = np.where(program.integer, np.floor(program.upper + FEASIBLE), program.upper)
    return replace(program, lower=lower + 0.0, upper=upper + 0.0)


def tightened(program: Program, cutoff: float = np.inf) -> Program:
    """A program with the same solutions of a cost up to `cutoff`, and a tighter relaxation.

    A big M shrinks to what the bounds of the row's other variables call for.
    """
    # If the bounds show that there is no solution, the search will soon prove it too.
    if bounds := Propagator(program).narrowed(program.lower, program.upper, cutoff):
        program = replace(program, lower=bounds[0], upper=bounds[1])
    return _with_smaller_coefficients(_without_constants(program))


def _sums(matrix: sparse.coo_array, values: Array) -> Array:
    return np.bincount(matrix.row, values, matrix.shape[0]).astype(float)


def _roundoff(matrix: sparse.coo_array, terms: Array, sides: Array) -> Array:
    """The most that each row's side less its terms can be off by."""
    size = _sums(matrix, np.abs(terms)) + np.abs(sides)
    return ROUNDOFF * size * ((_sums(matrix, terms % 1) + sides % 1 > 0) | (size > EXACT))


def _without_constants(program: Program) -> Program:
    """Move to the sides the terms of fixed variables, and dust such as 1e-17 x."""
    matrix = program.matrix.tocoo()
    fixed = (program.lower == program.upper)[matrix.col]
    terms = matrix.data * np.where(fixed, program.lower[matrix.col], 0)
    reach = np.abs(matrix.data) * np.maximum(-program.lower, program.upper).clip(1)[matrix.col]
    dust = reach < DUST * np.minimum(extremes(program.sizes)[1], 1)[matrix.row]
    slack = _sums(matrix, np.where(dust, reach, 0)) + _roundoff(matrix, terms, np.zeros(1))
    return replace(
        program,
        matrix=sparse.csr_array((matrix.data * ~(dust | fixed), matrix.coords), matrix.shape),
        low=program.low - _sums(matrix, terms) - slack,
        high=program.high - _sums(matrix, terms) + slack,
    )


def _with_smaller_coefficients(program: Program) -> Program:
    """If a row with one side can be overshot by at most some excess, then one step of an integer
    with a larger coefficient makes it idle. The excess does so too, and takes its place.
    A row that cannot be overshot is left out."""
    one_sided = np.isinf(program.low) != np.isinf(program.high)
    signs = np.where(np.isinf(program.high), -1.0, 1.0)
    sides = np.where(one_sided, np.where(signs > 0, program.high, -program.low), 0)
    matrix = program.matrix.tocoo()
    row, column, weight = matrix.row, matrix.col, matrix.data * signs[matrix.row]
    ends = np.where(weight > 0, program.upper[column], program.lower[column])
    usable = one_sided & (_sums(matrix, np.isinf(ends)) == 0)
    ends[np.isinf(ends)] = 0
    most = weight * ends
    excess, roundoff = _sums(matrix, most) - sides, _roundoff(matrix, most, sides)
    needed = ~usable | (excess > -roundoff)
    usable &= excess > np.maximum(1e3 * roundoff, PROGRESS * extremes(program.sizes)[0])
    large = usable[row] & program.integer[column] & (np.abs(weight) > (1 + PROGRESS) * excess[row])
    weight = np.where(large, np.sign(weight) * excess[row], weight)
    changed = _sums(matrix, large) > 0
    sides = _sums(matrix, weight * ends) - excess + roundoff
    return replace(
        program,
        matrix=sparse.csr_array((weight * signs[row], (row, column)), matrix.shape)[needed],
        low=np.where(changed & (signs < 0), -sides, program.low)[needed],
        high=np.where(changed & (signs > 0), sides, program.high)[needed],
    )
