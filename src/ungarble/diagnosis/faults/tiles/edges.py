"""Cut the edges out of a grid of tiles, and describe them with the bundled network `joins`.

The network predicts what lies on the seam beside an edge, and how surely. It also sees some lines
beyond the edge, since JPEG lets the colours of the tile that was stored there bleed across.
"""

from typing import NamedTuple

import numpy as np

from ungarble._core import Array
from ungarble.models import model

INSIDE, OUTSIDE = 8, 3  # lines of pixels
RUN = 48  # positions that stay together
AT_ONCE = 10_000  # positions that the network is given


class Grid(NamedTuple):
    """The lines at which a picture is cut, with its own borders first and last."""

    downs: tuple[int, ...]
    acrosses: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.downs) - 1, len(self.acrosses) - 1

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def has_uneven_strips(self) -> bool:
        return 1 in self.shape and len({*np.diff(max(self, key=len)).tolist()}) > 2


class Edges(NamedTuple):
    """One side of some tiles."""

    lines: Array  # (tiles, lines, length, 3) bytes, from the inside outwards
    context: Array  # (tiles, 8): where it lies in JPEG's blocks, and how sharp all seams are

    def select(self, tiles: Array | slice) -> "Edges":
        return Edges(self.lines[tiles], self.context[tiles])


def cut_lines(colours: Array, grid: Grid, side: int, numbers: Array | int) -> Array:
    """Cut (tiles, lines, length, 3) out of one side of each tile: bottom, right, top or left.

    Lines are numbered from the inside outwards. A short one repeats its last pixel.
    """
    if side % 2:
        colours, grid = colours.swapaxes(0, 1), Grid(grid.acrosses, grid.downs)
    downs, acrosses, depths = *map(np.array, grid), np.atleast_1d(numbers) - INSIDE
    starts, stops = downs[:-1, None], downs[1:, None]
    if side < 2:
        lines = (stops + depths).clip(starts, len(colours) - 1)
    else:
        lines = (starts - 1 - depths).clip(0, stops - 1)
    places = acrosses[:-1, None] + np.arange(np.diff(acrosses).max())
    places = np.minimum(places, acrosses[1:, None] - 1)
    cut = colours[lines[:, None, :, None], places[None, :, None, :]]
    return (cut.swapaxes(0, 1) if side % 2 else cut).reshape(grid.size, *cut.shape[2:])


def cut_edges(colours: Array, grid: Grid, side: int) -> Edges:
    """Cut out one side of each tile, with all that the network is told of it."""
    lines, cuts = (
        cut_lines(colours, grid, side, np.arange(INSIDE + OUTSIDE)),
        np.array(grid[side % 2]),
    )
    seams = (cuts[1:] if side < 2 else -cuts[:-1])[np.indices(grid.shape)[side % 2].ravel()]
    is_inner = ~np.isin(seams, (0, cuts[-1]))
    sharpness = _measure_sharpness(lines[is_inner] if is_inner.any() else lines)
    phases, angles = seams % 16, seams * np.pi / 8
    context = [phases % 2 == 0, phases % 8 == 0, phases == 0, np.sin(angles), np.cos(angles)]
    columns = np.broadcast_arrays(*context, np.sin(2 * angles), *sharpness)
    return Edges(lines, np.stack(columns, 1, dtype=np.float32))


def _measure_sharpness(lines: Array) -> tuple[float, float]:
    """Compare the steps beside the seams with those farther inside, in green and in chroma."""
    some = lines[:: lines.size // 1_000_000 + 1].astype(np.float32)
    steps = np.diff(some[:, INSIDE - 4 : INSIDE], axis=1)
    parts = (steps[..., 1:2], steps[..., ::2] - steps[..., 1:2])
    roots = (np.sqrt(np.abs(part)).sum(axis=(0, 2, 3)) + 1 for part in parts)
    green, chroma = (3 * float(np.log(each[-1] / each[0])) for each in roots)
    return green, chroma


def describe_edges(edges: Edges, length: int) -> tuple[Array, Array]:
    """Describe edges at up to `length` of their positions, for `_placement_kernels`.

    Returns:
        The descriptions (edges, length, 16), and the terms of the cost. Any spare positions are
        filled so that they cost nothing.
    """
    runs = np.arange(edges.lines.shape[2]) // RUN  # of which a long edge needs only some
    edges = edges._replace(lines=edges.lines[:, :, runs % (len(runs) // (3 * length) + 1) == 0])
    count, _, whole, _ = edges.lines.shape
    places = np.unique(np.linspace(0, whole - 1, length).round().astype(int))
    described = np.zeros((count, length, 16), np.float32)
    described[..., 8:] = 0.5
    for start in range(0, count, step := AT_ONCE // whole + 1):
        lines, context = edges.select(slice(start, start + step))
        inputs = {"lines": lines.astype(np.float32), "context": context}
        outputs, terms = model("joins").run(None, inputs)
        described[start : start + step, : len(places)] = outputs[:, places]
    return described, terms
