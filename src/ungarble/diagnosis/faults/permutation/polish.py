"""Complete a rough grid and move its misplaced pixels to their places.

Two kinds of move are tried in turn on the cells that fit worst: one optimal assignment of their
pixels, and emptying them to refill them from their rim. A move is kept region by region, where it
lowers the cost of the moved cells and of all those that they help to predict.
"""

from dataclasses import dataclass

import numpy as np

from ungarble._core import Array
from ungarble._scipy import ndimage, optimize, sparse
from ungarble.diagnosis.faults.permutation.growth import EMPTY
from ungarble.diagnosis.faults.permutation.prediction import Predictor, context, template_grams
from ungarble.diagnosis.faults.permutation.template import Template

NEAR, WIDE = 2, 5  # squared reach of the 3x3 context, which is safe, and of the sharper 5x5
ROUNDS = 24
PATIENCE = 5  # rounds without a gain
MOST_CELLS = 1200  # in one assignment
MOST_CHECKS = 200  # close calls that get a second, exact look
CLEAR = 4.0  # bits by which a swap must lose for its cells to count as settled


def polish(grid: Array, signals: Array, template: Template | None) -> tuple[Array, Array]:
    """A full grid with each pixel where it is best predicted, and a mask of the cells in doubt."""
    for reach in (NEAR, WIDE):
        grams = template_grams(template.signals, template.shape, reach) if template else None
        model = _Model(signals, reach, grams, template)
        grid = model.descend(model.fill(grid))
    return grid, model.unsettled(grid)


def unsettled(grid: Array, signals: Array) -> Array:
    """A mask of the cells whose pixel might as well trade places with one nearby."""
    return _Model(signals, WIDE, None, None).unsettled(grid)


@dataclass(frozen=True)
class _Model:
    signals: Array
    reach: int
    grams: Array | None
    template: Template | None

    def fit(self, grid: Array) -> Predictor:
        return Predictor.fit(grid, self.signals, self.reach, self.grams)

    def costs(self, predictor: Predictor, cells: Array, candidates: Array) -> Array:
        costs = predictor.costs(cells, np.ascontiguousarray(candidates))
        return costs + self.template.costs(cells, candidates) if self.template else costs

    def assign(self, grid: Array, predictor: Predictor, cells: Array, pixels: Array) -> Array:
        candidates = np.broadcast_to(pixels, (len(cells), len(pixels)))
        rows, columns = optimize.linear_sum_assignment(self.costs(predictor, cells, candidates))
        grid = grid.copy()
        grid.flat[cells[rows]] = pixels[columns]
        return grid

    def fill(self, grid: Array) -> Array:
        """Hand the spare pixels to the empty cells, the best surrounded cells first."""
        while len(spare := np.setdiff1d(np.arange(grid.size), grid).astype(np.int32)):
            if len(spare) > 5 * MOST_CELLS:  # mostly blank, or lost: nothing to choose by
                grid = grid.copy()
                grid[grid == EMPTY] = spare
                break
            support = (context(grid, NEAR) != EMPTY).sum(axis=1) * (grid.ravel() == EMPTY)
            cells = np.flatnonzero(support >= min(support.max(), 3))[:MOST_CELLS]
            grid = self.assign(grid, self.fit(grid), cells, spare)
        return grid

    def descend(self, grid: Array) -> Array:
        failures = 0
        for attempt in range(ROUNDS):
            if not failures:
                predictor = self.fit(grid)
                margins, _, strain = self.swaps(grid, predictor)
            if failures == PATIENCE or margins.min() > 0:
                break
            restless = (margins < 0) | (strain > np.quantile(strain, 1 - 0.01 * (attempt % 3)))
            distance = ndimage.distance_transform_edt(~restless).ravel()
            cells = np.argsort(distance, kind="stable")[:MOST_CELLS]
            cells = cells[distance[cells] <= attempt % 5]
            if attempt % 2:
                trial = grid.copy()
                trial.flat[cells] = EMPTY
                trial = self.fill(trial)
            else:
                trial = self.assign(grid, predictor, cells, grid.flat[cells])
            better = self.keep_gains(grid, trial, predictor)
            failures = failures + 1 if np.array_equal(better, grid) else 0
            grid = better
        return grid

    def swaps(self, grid: Array, predictor: Predictor) -> tuple[Array, Array, Array]:
        """For each cell: the bits that its best swap would add to the two cells, the other cell
        of that swap, and by how much its own pixel fits worse than those around."""
        cells = np.arange(grid.size)
        nearby = context(cells.reshape(grid.shape), WIDE)
        costs = self.costs(predictor, cells, grid.flat[np.column_stack([cells, nearby])])
        extra = costs[:, 1:] - costs[:, :1]
        # Contexts are listed symmetrically, so the way back from neighbour k is neighbour -1 - k.
        trades = extra + np.take_along_axis(extra[:, ::-1], nearby, axis=0)
        trades[nearby == EMPTY] = np.inf
        own = costs[:, 0].reshape(grid.shape)
        partners = nearby[cells, trades.argmin(axis=1)]
        return trades.min(axis=1).reshape(grid.shape), partners, own - ndimage.median_filter(own, 5)

    def changes(self, grid: Array, trial: Array, predictor: Predictor) -> tuple[Array, Array]:
        """A mask of the cells whose cost differs between two grids, and each one's change."""
        touched = ndimage.maximum_filter(grid != trial, 5)
        cells = np.flatnonzero(touched)
        before = self.costs(predictor, cells, grid.flat[cells][:, None])
        after = self.costs(predictor.rearranged(trial), cells, trial.flat[cells][:, None])
        return touched, (after - before).ravel()

    def keep_gains(self, grid: Array, trial: Array, predictor: Predictor) -> Array:
        touched, change = self.changes(grid, trial, predictor)
        patches, count = ndimage.label(touched)
        moved = grid != trial
        origins = patches.flat[np.argsort(grid.ravel())[trial[moved]]]
        trades = sparse.coo_array(
            (np.ones(moved.sum()), (patches[moved], origins)), [count + 1] * 2
        )
        regions = sparse.csgraph.connected_components(trades, directed=False)[1][patches]
        gains = np.bincount(regions[touched], change, minlength=count + 1) < 0
        return np.where(gains[regions], trial, grid)

    def unsettled(self, grid: Array) -> Array:
        predictor = self.fit(grid)
        margins, partners, _ = self.swaps(grid, predictor)
        close = margins < CLEAR
        if close.sum() <= MOST_CHECKS:
            for cell in np.flatnonzero(close):
                pair, trial = np.array([cell, partners[cell]]), grid.copy()
                trial.flat[pair] = grid.flat[pair[::-1]]
                # Each pair of neighbours is counted from both of its ends.
                close.flat[cell] = self.changes(grid, trial, predictor)[1].sum() < 2 * CLEAR
        return close
