"""Narrower bounds and smaller coefficients that leave the whole solutions as they are."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from ungarble._core import Array
from ungarble.optimize.mip.certificates import EPSILON, Rows
from ungarble.optimize.programs import FEASIBLE, ROUNDOFF, Program, extremes

ROUNDS = 20  # of passing bounds from row to row; they can creep for ever
PROGRESS = 1e-3  # relative; a continuous bound must move this far to be worth a round
LARGEST_BOUND = 1e8  # a derived bound beyond this helps nothing, and strains the solver


def with_whole_bounds(program: Program) -> Program:
    lower = np.where(program.integer, np.ceil(program.lower - FEASIBLE), program.lower)
    upper = np.where(program.integer, np.floor(program.upper + FEASIBLE), program.upper)
    return replace(program, lower=lower + 0.0, upper=upper + 0.0)


def tightened(program: Program, cutoff: float = np.inf) -> Program:
    """A program with the same solutions of a cost up to `cutoff`, and a tighter relaxation.

    A big M shrinks to what the bounds of the row's other variables call for.
    """
    rows = Rows(program.matrix, program.low, program.high).joined(
        Rows(sparse.csr_array(program.costs[None]), np.array([-np.inf]), np.array([cutoff]))
    )
    matrix = sparse.vstack([rows.matrix, -rows.matrix], format="csr")
    sides = np.r_[rows.high, -rows.low]
    matrix, sides = matrix[np.isfinite(sides)].tocoo(), sides[np.isfinite(sides)]
    lower, upper = program.lower, program.upper
    for _ in range(ROUNDS):
        narrower = _propagated(matrix, sides, lower, upper, program.integer)
        settled = np.array_equal(narrower, (lower, upper))
        if settled or (narrower[0] > narrower[1]).any():  # the search will prove it infeasible
            break
        lower, upper = narrower
    return _with_smaller_coefficients(replace(program, lower=lower, upper=upper))


def _sums(matrix: sparse.coo_array, values: Array) -> Array:
    return np.bincount(matrix.row, values, matrix.shape[0]).astype(float)


def _propagated(
    matrix: sparse.coo_array, sides: Array, lower: Array, upper: Array, integer: Array
) -> tuple[Array, Array]:
    """In `matrix @ x <= sides`, each term has the room that the others leave at their least."""
    row, column, weight = matrix.row, matrix.col, matrix.data
    least = weight * np.where(weight > 0, lower[column], upper[column])
    endless = np.isinf(least)
    least[endless] = 0
    size = (_sums(matrix, np.abs(least)) + np.abs(sides))[row]
    exact = (_sums(matrix, least % 1) + sides % 1 == 0)[row] & (size < 1 / EPSILON)
    margin = np.where(integer[column], 10 * FEASIBLE + ROUNDOFF * size, ROUNDOFF * size * ~exact)
    limit = ((sides - _sums(matrix, least))[row] + least + margin) / weight
    known = (_sums(matrix, endless)[row] == endless) & (np.abs(limit) < LARGEST_BOUND)
    ends = []
    for sign, old in ((-1, lower), (1, upper)):
        new, mine = np.full(len(old), np.inf), known & (sign * weight > 0)
        np.minimum.at(new, column[mine], sign * limit[mine])
        new = np.where(integer, np.floor(new), new)
        better = new + ~integer * PROGRESS * (1 + np.abs(new).clip(0, LARGEST_BOUND)) < sign * old
        ends.append(np.where(better, sign * new + 0.0, old))
    return ends[0], ends[1]


def _with_smaller_coefficients(program: Program) -> Program:
    """If a row with one side can be overshot by at most some excess, then one step of an integer
    with a larger coefficient makes it idle. The excess does so too, and takes its place."""
    one_sided = np.isinf(program.low) != np.isinf(program.high)
    signs = np.where(np.isinf(program.high), -1.0, 1.0)
    sides = np.where(one_sided, np.where(signs > 0, program.high, -program.low), 0)
    matrix = program.matrix.tocoo()
    row, column, weight = matrix.row, matrix.col, matrix.data * signs[matrix.row]
    ends = np.where(weight > 0, program.upper[column], program.lower[column])
    usable = one_sided & (_sums(matrix, np.isinf(ends)) == 0)
    ends[np.isinf(ends)] = 0
    most = weight * ends
    size = _sums(matrix, np.abs(most)) + np.abs(sides)
    roundoff = ROUNDOFF * size * ((_sums(matrix, most % 1) + sides % 1 > 0) | (size > 1 / EPSILON))
    excess = _sums(matrix, most) - sides
    usable &= excess > np.maximum(1e3 * roundoff, PROGRESS * extremes(program.sizes)[0])
    large = usable[row] & program.integer[column] & (np.abs(weight) > (1 + PROGRESS) * excess[row])
    weight = np.where(large, np.sign(weight) * excess[row], weight)
    changed = _sums(matrix, large) > 0
    sides = _sums(matrix, weight * ends) - excess + roundoff
    return replace(
        program,
        matrix=sparse.csr_array((weight * signs[row], (row, column)), matrix.shape),
        low=np.where(changed & (signs < 0), -sides, program.low),
        high=np.where(changed & (signs > 0), sides, program.high),
    )
