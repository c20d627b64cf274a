"""Bounds from rows: each term has only the room that the others leave at their least."""

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels
from ungarble._scipy import sparse
from ungarble.optimize.programs import FEASIBLE, INFINITE, ROUNDOFF, Program

_kernels = load_kernels("ungarble.optimize.mip._propagation_kernels")

PROGRESS = 1e-3  # relative; a continuous bound must move this far to be worth a round
SLACK = 10 * FEASIBLE  # by which a row is widened before it rules a whole number out
EXACT = 2.0**52  # sums of whole numbers below this have no roundoff


class Propagator:
    def __init__(self, program: Program) -> None:
        high, low = np.isfinite(program.high), np.isfinite(program.low)
        parts = [program.matrix[high], -program.matrix[low], sparse.csr_array(program.costs[None])]
        rows = sparse.vstack(parts, format="csr")
        self._rows = (
            rows.indptr.astype(np.int64),
            rows.indices.astype(np.int64),
            rows.data.astype(float),
        )
        self._sides = np.r_[program.high[high], -program.low[low], 0.0]
        self._integer = program.integer.astype(np.uint8)

    def narrowed(self, lower: Array, upper: Array, cutoff: float) -> tuple[Array, Array] | None:
        """Bounds for the solutions within these that cost up to `cutoff`; None if there is none."""
        self._sides[-1] = min(cutoff, INFINITE)
        starts = np.maximum(lower, -INFINITE, dtype=float)
        stops = np.minimum(upper, INFINITE, dtype=float)
        arrays = *self._rows, self._sides, self._integer, starts, stops
        if not _kernels.narrow_bounds(*arrays, INFINITE, ROUNDOFF, SLACK, PROGRESS, EXACT):
            return None
        return np.where(starts > -INFINITE, starts, lower), np.where(stops < INFINITE, stops, upper)
