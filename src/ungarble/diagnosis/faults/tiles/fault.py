"""Shuffled tiles, strips, rows or columns: find the grid from its seams, and solve the jigsaw."""

from collections.abc import Iterator, Sequence

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence.levels import compact_levels, to_colours
from ungarble.diagnosis.faults.layout.fault import grid_transposed
from ungarble.diagnosis.faults.tiles.edges import INSIDE, Grid, cut_lines
from ungarble.diagnosis.faults.tiles.grids import find_grids, find_inner
from ungarble.diagnosis.faults.tiles.lines import are_shuffled, propose_orders
from ungarble.diagnosis.faults.tiles.solving import Puzzle
from ungarble.diagnosis.faults.tiles.steps import is_in_order, measure_steps, share_order
from ungarble.diagnosis.hypothesis import Fault, Hypothesis, Planted, Suspects
from ungarble.transforms import Tiles

ASKED = 100  # tiles, on which the quick tests are made
LUMA = np.array([[0.299], [0.587], [0.114]], np.float32)  # JPEG blurs colours across a seam
MOST_POOLED, POOLING = 12, 100_000  # peers, and the pixels along one side of all their tiles


class Jigsaws(Fault):
    name = "tiles"
    needs_views = False

    def propose(self, suspects: Suspects) -> Iterator[Hypothesis]:
        image, *others = suspects.images
        planes = compact_levels(image[None])[0]
        peers = [each for each in others if each.shape == image.shape]
        if are_shuffled(planes) or are_shuffled(planes.mT):
            yield from propose_orders(planes, [compact_levels(each[None])[0] for each in peers])
        for grid in find_grids(planes):
            found = [*puzzle.solve()] if (puzzle := _gather_puzzle(image, peers, grid)) else []
            if found and not _is_roll(found[0]):
                yield from _name_transposed_grid(found[0], image) or found

    def plant(self, images: Array, rng: np.random.Generator) -> Planted:
        _, height, width, _ = images.shape
        rows, columns = (
            int(
                rng.choice([n for n in (2, 3, 4, 4, 5, 6, 7, 8, 8, 14, 16) if 4 * n <= side] or [2])
            )
            for side in (height, width)
        )
        grids = [(rows, columns), *[(min(rows, columns),) * 2] * 4, (rows, 1), (1, columns)]
        rows, columns = [*grids, (height, 1), (1, width)][rng.integers(len(grids) + 2)]
        order = tuple(rng.permutation(rows * columns).tolist())
        whole = images[:, : height - height % rows, : width - width % columns]
        return Planted.by(Tiles(rows, columns, order), whole)


FAULT = Jigsaws()


def _gather_puzzle(image: Array, peers: Sequence[Array], grid: Grid) -> Puzzle | None:
    """Pool an image with the peers that share its order, unless its tiles are in order."""
    if (inner := find_inner(grid)).size < 3 or (1 in inner.shape and inner.size < grid.size):
        return None
    asked = np.unique(np.linspace(0, inner.size - 1, ASKED).astype(int))

    def measure(picture: Array) -> list[Array]:
        misfits = []
        for side in (axis for axis in (0, 1) if inner.shape[axis] > 1):
            ours, theirs = (
                cut_lines(picture, grid, k, INSIDE - 1)[inner.ravel(), 0] for k in (side, side + 2)
            )
            misfits.append(measure_steps(ours[asked] @ LUMA, theirs @ LUMA))
            misfits[-1][np.arange(len(asked)), asked] = np.inf
        return misfits

    own = measure(picture := to_colours(image))
    if not grid.has_uneven_strips and is_in_order(
        own, asked, inner
    ):  # most of their cuts are false
        return None
    pictures, most = [picture], min(MOST_POOLED, POOLING // (len(image) * grid.shape[1]))
    for other in map(to_colours, peers):
        if len(pictures) <= most and share_order(own, measure(other)):
            pictures.append(other)
    return Puzzle(image, pictures, grid, inner)


def _is_roll(hypothesis: Hypothesis) -> bool:
    """Test whether uneven strips have joined into two at the most, which another family names."""
    return isinstance(tiles := hypothesis.transform, Tiles) and len(tiles.order) < 3


def _name_transposed_grid(hypothesis: Hypothesis, image: Array) -> list[Hypothesis]:
    """Name square patches on a square grid that was transposed, which are a layout."""
    tiles, (height, width, _) = hypothesis.transform, image.shape
    if not isinstance(tiles, Tiles) or height != width or tiles.rows != tiles.columns:
        return []
    transposed = np.arange(len(tiles.order)).reshape(tiles.rows, -1).T.ravel()
    is_named = tiles == Tiles(tiles.rows, tiles.columns, tuple(transposed.tolist()))
    return [grid_transposed(height // tiles.rows)] if is_named else []
