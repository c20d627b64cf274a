"""Grow a lattice like a crystal: always fill the cell that is surest.

A *grid* holds a pixel's number in each cell, or -1 where it is empty. A pixel earns a cell by the
2x2 squares that it closes there. Single links are not enough: a chain of them can bend any way, so
growth along links throws out tendrils, while growth by squares stays rigid.
"""

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels
from ungarble.diagnosis.faults.permutation.neighbours import Graph

_kernels = load_kernels("ungarble.diagnosis.faults.permutation._growth_kernels")

EMPTY = -1
FLOOR = 0.005  # the strength of a missing link, so that one miss does not veto a square


def grow(grid: Array, graph: Graph) -> Array:
    """Fill the empty cells of `grid`, as far as the links lead."""
    framed = np.pad(np.ascontiguousarray(grid, np.int32), 1, constant_values=EMPTY)
    others = np.ascontiguousarray(graph.others, np.int32)
    _kernels.fill_grid(framed, others, np.ascontiguousarray(graph.strengths, np.float32), FLOOR)
    return framed[1:-1, 1:-1]
