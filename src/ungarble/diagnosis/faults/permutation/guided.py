"""Grow a grid outwards from its core, with clean images of the same kind as a guide.

Where the pictures of a set all have an outline in one place, as faces do, a pixel is most like the
next one along that outline, and a lattice of such links is sheared. The clean images show how each
cell really follows from those round it.
"""

from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble._scipy import ndimage, optimize
from ungarble.diagnosis.faults.permutation.growth import EMPTY
from ungarble.diagnosis.faults.permutation.lattice import largest_patch, square_strengths
from ungarble.diagnosis.faults.permutation.neighbours import neighbour_graph
from ungarble.diagnosis.faults.permutation.polish import NEAR, WIDE
from ungarble.diagnosis.faults.permutation.prediction import (
    Predictor,
    context,
    fit_weights,
    template_grams,
)
from ungarble.diagnosis.faults.permutation.template import Template

PLAIN = 0.12  # the strength of the clean images' own squares, where a lattice can be trusted
MISLEADING = 0.25  # the share of their varying cells outside that, from which a guide is needed
CANDIDATES = 24  # for each cell
SUREST, CLEAR = 0.3, 60.0  # the share of a rim that is placed at once; the bits of a clear lead
UNLISTED = 1e4


def find_core(template: Template) -> Array | None:
    """Mark the cells in which a lattice can be trusted, unless those are nearly all that vary."""
    cells = np.arange(len(template.signals)).reshape(template.shape)
    squares = square_strengths(cells, neighbour_graph(template.signals))
    core = largest_patch(ndimage.minimum_filter(squares, 3) > PLAIN)
    return core if core.any() and (squares[squares > 0] < PLAIN).mean() > MISLEADING else None


def grow_from_core(grid: Array, signals: Array, template: Template) -> Array:
    """Fill the empty cells of a grid, the surest of its rim first."""
    pixels, cells = grid.ravel().astype(np.int32), np.arange(grid.size).reshape(grid.shape)
    near, wide = context(cells, NEAR), context(cells, WIDE)
    grams, energies = template_grams(template.signals, grid.shape, WIDE), (signals**2).sum(axis=1)
    predictor = Predictor(signals, WIDE, pixels, wide, np.zeros(wide.shape, np.float32))
    while len(spare := np.setdiff1d(cells, pixels)):
        held = np.r_[pixels, EMPTY].astype(np.int32)  # which the index EMPTY gives too
        support = (held[near] != EMPTY).sum(axis=1) * (pixels == EMPTY)
        rim, around = np.flatnonzero(support >= min(support.max(), 3)), held[wide]
        predictor.weights[rim] = fit_weights(grams[rim], around[rim] != EMPTY)
        expected = np.einsum("ck,ckn->cn", predictor.weights[rim], signals[around[rim]])
        distances = energies[spare] - 2 * expected @ signals[spare].T
        nearest = spare[np.argpartition(distances, min(CANDIDATES, len(spare)) - 1)[:, :CANDIDATES]]
        costs = replace(predictor, around=around).costs(rim, nearest) + template.costs(rim, nearest)
        listed, columns = np.unique(nearest, return_inverse=True)
        table = np.full((len(rim), len(listed)), UNLISTED)
        np.put_along_axis(
            table, columns.reshape(nearest.shape), costs - costs.min(axis=1)[:, None], 1
        )
        rows, columns = optimize.linear_sum_assignment(table)
        own, table[rows, columns] = table[rows, columns], UNLISTED
        leads = table[rows].min(axis=1) - own
        sure = leads >= min(np.quantile(leads, 1 - SUREST), CLEAR)
        pixels[rim[rows[sure]]] = listed[columns[sure]]
    return pixels.reshape(grid.shape)
