"""The samples that a lossy rearrangement leaves empty, which must not count as a seam."""

import numpy as np

from ungarble._core import Array
from ungarble.transforms import Blocks, Chain, InView, Transform, steps_of


def keep_moves(transform: Transform) -> Chain:
    """Return the steps of a transform that move samples."""
    return Chain(tuple(step for step in steps_of(transform) if step.moves))


def find_gaps(move: Chain, images: Array) -> Array | None:
    """Return the mask of the samples that the repair of any of these images makes up, if any."""
    return move.lost(images[:1])[0] if move.loss else None


def fill_gaps(repaired: Array, gaps: Array | None, move: Chain) -> Array:
    """Fill each gap from the row that came before it in its buffer, in place where possible."""
    if gaps is None:
        return repaired
    lossy = next(step for step in move.steps if step.loss)
    # A copied row of blocks would have seams, so those gaps are filled as they are stored.
    if isinstance(lossy, InView) and not isinstance(lossy.view, Blocks):
        view, inner = lossy.view, keep_moves(lossy.fault)
        filled = fill_gaps(view.undo(repaired), view.undo(gaps[None])[0], inner)
        return view.restore(filled, repaired)
    for row in np.flatnonzero(gaps[1:].any(axis=(1, 2))) + 1:
        np.copyto(repaired[:, row], repaired[:, row - 1], where=gaps[row])
    return repaired
