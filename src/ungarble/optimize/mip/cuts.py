"""Cutting planes: rows that every whole solution obeys, and the relaxation's optimum does not.

All are Gomory's mixed integer cut of some weighted sum of the rows. Weights from the simplex
tableau give his classic cuts. One row, divided by one of its coefficients, gives the mixed integer
rounding cuts of Marchand and Wolsey. Any weights give a valid cut, so the solver's errors in them
do no harm.
"""

import numpy as np

from ungarble._core import Array
from ungarble._scipy import sparse
from ungarble.optimize.mip.certificates import Rows
from ungarble.optimize.mip.relaxation import Relaxation
from ungarble.optimize.programs import ROUNDOFF, Program

AWAY = 1e-4  # how far from whole a value must be to give a cut; nearer ones magnify roundoff
MOST_NUMBERS = 500_000  # in the dense table of one round's candidates
MOST_CUTS = 60  # in one round
SPREAD = 1e5  # between a cut's largest and smallest coefficient
LARGEST_SUM = 1e8  # of a weighted sum's terms: beyond it, too few digits of the fractions are left
DEPTH = 1e-4  # the least distance by which a cut must pass the optimum
DENSE = 20, 0.3  # a cut with more terms than 20 and 0.3 of the variables slows every node
PARALLEL = 0.9  # the cosine above which two cuts count as one


def cuts(program: Program, relaxation: Relaxation, point: Array) -> Rows:
    """The deepest cuts for the optimum that `relaxation` has just found. There may be none."""
    rows, parts = relaxation.rows, np.abs(point - np.rint(point)) * program.integer
    most = max(MOST_NUMBERS // sum(rows.matrix.shape), 2) // 2
    fractional = np.argsort(-parts, kind="stable")[: min((parts > AWAY).sum(), most)]
    weights = np.vstack(
        [relaxation.tableau(fractional), _divided_rows(rows, len(program.low), fractional, most)]
    )
    matrix, low = _cleaned(*_gomory(program, rows, point, weights), program)
    chosen = _deepest(matrix, low, point)
    return Rows(sparse.csr_array(matrix[chosen]), low[chosen], np.full(len(chosen), np.inf))


def _divided_rows(rows: Rows, given: int, fractional: Array, most: int) -> Array:
    """Weights that divide one of the `given` rows by a fractional variable's coefficient."""
    entries = rows.matrix[:given][:, fractional].tocoo()
    plain = abs(rows.matrix[:given]).sum(axis=1) == np.diff(rows.matrix.indptr)[:given]
    pairs = np.unique(np.c_[entries.row, np.abs(entries.data)][~plain[entries.row]], axis=0)
    pairs = np.vstack([pairs, pairs / (1, 2), pairs / (1, 4)])[:most]
    weights = np.zeros((len(pairs), len(rows.low)))
    weights[np.arange(len(pairs)), pairs[:, 0].astype(int)] = 1 / pairs[:, 1]
    return weights


def _gomory(program: Program, rows: Rows, point: Array, weights: Array) -> tuple[Array, Array]:
    """The cuts `matrix @ x >= low`, for the weights that give one.

    Each row's activity is a variable too, and every variable is measured from its nearer bound.
    """
    count, sizes = len(point), abs(rows.matrix)
    broken = (rows.matrix.data % 1 != 0) | ~program.integer[rows.matrix.indices]
    owners = np.arange(len(rows.low)).repeat(np.diff(rows.matrix.indptr))
    whole = np.r_[program.integer, np.bincount(owners, broken, len(rows.low)) == 0]
    values = np.r_[point, rows.matrix @ point]
    lower, upper = np.append(program.lower, rows.low), np.append(program.upper, rows.high)
    signs = np.where(values - lower <= upper - values, 1.0, -1.0)
    origins = np.where(signs > 0, lower, upper)
    free = np.isinf(origins)
    origins[free] = 0
    whole &= origins % 1 == 0
    terms = np.hstack([weights @ rows.matrix, -weights])
    noise = np.hstack([np.abs(weights) @ sizes, np.abs(weights)])
    terms[np.abs(terms) < ROUNDOFF * noise] = 0
    part, size = -(terms @ origins) % 1, noise @ (np.abs(origins) + np.abs(values) + 1)
    usable = (np.abs(part - 0.5) < 0.5 - AWAY) & (size < LARGEST_SUM) & ~terms[:, free].any(axis=1)
    terms, part = terms[usable] * signs, part[usable, None]
    above = np.where(whole, terms % 1, terms)
    gains = np.where(
        whole,
        np.minimum(above / part, (1 - above) / (1 - part)),
        np.maximum(above / part, -above / (1 - part)),
    )
    gains *= signs * (lower < upper)
    matrix = gains[:, :count] + gains[:, count:] @ rows.matrix
    error = ROUNDOFF * (
        size[usable] / np.minimum(part, 1 - part)[:, 0] + np.abs(gains) @ np.abs(origins)
    )
    return matrix, 1 + gains @ origins - error


def _cleaned(matrix: Array, low: Array, program: Program) -> tuple[Array, Array]:
    """Each cut with 1 as its largest coefficient, and its tiny terms moved out at their largest."""
    largest = np.abs(matrix).max(axis=1, initial=0)
    kept = largest > DEPTH / SPREAD
    matrix, low = matrix[kept] / largest[kept, None], low[kept] / largest[kept]
    matrix[np.abs(matrix) < ROUNDOFF] = 0
    tiny = (np.abs(matrix) < 1 / SPREAD) & (matrix != 0)
    ends = np.where(tiny, np.where(matrix > 0, program.upper, program.lower), 0)
    return matrix * ~tiny, low - (matrix * ends).sum(axis=1)


def _deepest(matrix: Array, low: Array, point: Array) -> list[int]:
    lengths = np.linalg.norm(matrix, axis=1)
    depths, directions = (low - matrix @ point) / lengths, matrix / lengths[:, None]
    depths[(matrix != 0).sum(axis=1) > DENSE[0] + DENSE[1] * len(point)] = 0
    chosen: list[int] = []
    while len(chosen) < MOST_CUTS and depths.max(initial=0) > DEPTH:
        chosen.append(int(depths.argmax()))
        depths[directions @ directions[chosen[-1]] > PARALLEL] = 0
    return chosen
