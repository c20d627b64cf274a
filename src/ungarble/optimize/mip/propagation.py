"""Bounds from rows: each term has only the room that the others leave at their least."""

import numpy as np

from ungarble._compiled import compiled
from ungarble._core import Array
from ungarble._scipy import sparse
from ungarble.optimize.programs import FEASIBLE, INFINITE, ROUNDOFF, Program

ROUNDS = 20  # of passing bounds from row to row; they can creep for ever
PROGRESS = 1e-3  # relative; a continuous bound must move this far to be worth a round
LARGEST_BOUND = 1e8  # a derived bound beyond this helps nothing, and strains the solver
SLACK = 10 * FEASIBLE  # by which a row is widened before it rules a whole number out
EXACT = 2.0**52  # sums of whole numbers below this have no roundoff


class Propagator:
    def __init__(self, program: Program) -> None:
        high, low = np.isfinite(program.high), np.isfinite(program.low)
        parts = [program.matrix[high], -program.matrix[low], sparse.csr_array(program.costs[None])]
        rows = sparse.vstack(parts, format="csr")
        self._rows = rows.indptr.astype(np.int64), rows.indices.astype(np.int64), rows.data
        self._sides = np.r_[program.high[high], -program.low[low], 0.0]
        self._integer = program.integer.copy()

    def narrowed(self, lower: Array, upper: Array, cutoff: float) -> tuple[Array, Array] | None:
        """Bounds for the solutions within these that cost up to `cutoff`; None if there is none."""
        self._sides[-1] = min(cutoff, INFINITE)
        starts, stops = np.maximum(lower, -INFINITE), np.minimum(upper, INFINITE)
        if not _narrow(*self._rows, self._sides, self._integer, starts, stops):
            return None
        return np.where(starts > -INFINITE, starts, lower), np.where(stops < INFINITE, stops, upper)


@compiled("i8[r], i8[e], f8[e], f8[r], b1[c], changed f8[c], changed f8[c]")
def _narrow(
    starts: Array,
    columns: Array,
    weights: Array,
    sides: Array,
    integer: Array,
    lower: Array,
    upper: Array,
) -> bool:
    """Narrow the bounds in place by the rows `matrix @ x <= sides`, unless one cannot be met."""
    for _ in range(ROUNDS):
        moved = False
        for row in range(len(sides) - (sides[-1] >= INFINITE)):
            room, size, endless = sides[row], abs(sides[row]), 0
            exact = room == np.floor(room)
            for k in range(starts[row], starts[row + 1]):
                end = lower[columns[k]] if weights[k] > 0 else upper[columns[k]]
                term = weights[k] * end if abs(end) < INFINITE else 0.0
                room, size, endless = (
                    room - term,
                    size + abs(term),
                    endless + (abs(end) >= INFINITE),
                )
                exact = exact and term == np.floor(term)
            roundoff = 0.0 if exact and size < EXACT else ROUNDOFF * size
            if not endless and room + roundoff + SLACK < 0:
                return False
            for k in range(starts[row], starts[row + 1] if endless < 2 else 0):
                # A variable with a negative weight is mirrored, so that `far` is what falls.
                column, sign = columns[k], 1.0 if weights[k] > 0 else -1.0
                near = lower[column] if sign > 0 else -upper[column]
                far = upper[column] if sign > 0 else -lower[column]
                if endless and near > -INFINITE:
                    continue
                limit = (room + roundoff + SLACK * integer[column]) / abs(weights[k])
                limit += 0.0 if endless else near
                if integer[column]:
                    limit = np.floor(limit + ROUNDOFF * abs(limit))
                elif limit < near or limit + PROGRESS * (1 + abs(limit)) > far:
                    continue
                if limit < far and abs(limit) < LARGEST_BOUND:
                    (upper if sign > 0 else lower)[column], moved = sign * limit + 0.0, True
        if not moved:
            break
    return True
