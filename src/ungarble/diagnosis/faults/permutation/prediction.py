"""How well does a pixel fit a cell? As well as the pixels around that cell predict it.

The predictor is linear, and is learnt from the grid itself. With a template it is also learnt cell
by cell from clean images, which matters where the corners of a picture differ from its middle.
"""

from dataclasses import dataclass, replace

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels
from ungarble.diagnosis.faults.permutation.growth import EMPTY
from ungarble.diagnosis.faults.permutation.neighbours import difference_grams

_kernels = load_kernels("ungarble.diagnosis.faults.permutation._regression_kernels")

RIDGE = 0.003
POOLED_CELLS = 600  # cells enough to learn the 20 weights that all cells share


def context(grid: Array, reach: int) -> Array:
    """The contents of the cells within a squared distance `reach` of each cell: (cells, k)."""
    height, width = grid.shape
    padded = np.pad(grid, 2, constant_values=EMPTY)
    shifted = [
        padded[2 + down : 2 + down + height, 2 + right : 2 + right + width].ravel()
        for down in range(-2, 3)
        for right in range(-2, 3)
        if 0 < down**2 + right**2 <= reach
    ]
    return np.stack(shifted, axis=1)


def template_grams(template: Array, shape: tuple[int, int], reach: int) -> Array:
    """What clean signals say about each cell and its context."""
    cells = np.arange(len(template), dtype=np.int32)
    grams = difference_grams(template, cells, context(cells.reshape(shape), reach))
    return grams.astype(np.float64)


@dataclass(frozen=True)
class Predictor:
    """The expected signal of each cell of one grid."""

    signals: Array
    reach: int
    pixels: Array  # (cells,) the grid, flat
    around: Array  # (cells, k) the pixels of each context
    weights: Array  # (cells, k); they sum to one, or to zero where a context is empty

    @classmethod
    def fit(cls, grid: Array, signals: Array, reach: int, grams: Array | None) -> "Predictor":
        pixels, around = grid.ravel(), context(grid, reach)
        present = around != EMPTY
        fullness = present.sum(axis=1) * (pixels != EMPTY)
        full = np.flatnonzero(fullness == fullness.max())
        full = full[:: len(full) // POOLED_CELLS + 1]
        pooled = difference_grams(signals, pixels[full], around[full]).mean(axis=0, dtype=float)
        if grams is None:
            keys = present @ (1 << np.arange(present.shape[1]))
            _, first, kinds = np.unique(keys, return_index=True, return_inverse=True)
            weights = fit_weights(pooled[None], present[first])[kinds]
        else:
            share = 10 / signals.shape[1]  # the pooled estimate counts for a few images
            weights = fit_weights(grams + share * pooled, present)
        return cls(signals, reach, pixels, around, weights.astype(np.float32))

    def rearranged(self, grid: Array) -> "Predictor":
        """The same weights, for another arrangement of a full grid."""
        return replace(self, pixels=grid.ravel(), around=context(grid, self.reach))

    def costs(self, cells: Array, candidates: Array) -> Array:
        """The bits that each cell needs to code each of its candidates, which are (cells, m)."""
        signals, weights = (
            np.ascontiguousarray(each, np.float32) for each in (self.signals, self.weights)
        )
        indices = self.pixels, self.around, cells, candidates
        pixels, around, cells, candidates = (
            np.ascontiguousarray(each, np.int32) for each in indices
        )
        return _kernels.code_candidates(signals, pixels, around, weights, cells, candidates)


def fit_weights(grams: Array, present: Array) -> Array:
    """Return the least-squares weights, with a sum of one, of the context that is present."""
    size = present.shape[1]
    system = grams * (present[:, :, None] & present[:, None, :])
    ridge = RIDGE * np.trace(system, axis1=1, axis2=2) / size + 1e-9
    system = system + ridge[:, None, None] * np.eye(size)
    weights = np.linalg.solve(system, present[..., None].astype(float))[..., 0]
    return weights / (weights.sum(axis=1, keepdims=True) + 1e-30)
