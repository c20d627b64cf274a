"""What a transform does to the places of pixels, whatever it does to their values."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ungarble._core import Array
from ungarble.transforms.pipelines.pipeline import Pipeline
from ungarble.transforms.pipelines.placing import Placing
from ungarble.transforms.protocol import Mismatch, Transform, chain
from ungarble.transforms.resampling.linear import Linear
from ungarble.transforms.symmetries import ChannelOrder, Turn
from ungarble.transforms.views import list_moves

MOST_SEAMS = 3  # of a picture's height and width together, in one that still looks like a picture


def _moving(transform: Transform) -> Iterator[Transform]:
    return filter(_moves, list_moves(transform))


def _moves(step: Transform) -> bool:
    if isinstance(step, Pipeline):
        return any(isinstance(stage, Placing) for stage in step.stages)
    return not isinstance(step, ChannelOrder)


def moves_pixels(transform: Transform) -> bool:
    return any(_moving(transform))


def geometry(transform: Transform, shape: tuple[int, ...]) -> Transform | None:
    """The steps that move pixels, if they do so alike for a damaged image of this shape and for a
    mask of one channel, and lose none."""
    steps = [*_moving(transform)]
    if not steps or any(step.loss or step.span != 1 for step in steps):
        return None
    moves = chain(*steps)
    with suppress(Mismatch):
        if (_sources(moves, shape) == _sources(moves, (*shape[:2], 1))).all():
            return moves
    return None


def _sources(moves: Transform, shape: tuple[int, ...]) -> Array:
    pixels = np.arange(shape[0] * shape[1], dtype=np.int32).reshape(1, *shape[:2], 1)
    return moves.undo(pixels.repeat(shape[2], axis=3))[0]


def leaves_a_picture(transform: Transform, shape: tuple[int, ...]) -> bool:
    """Whether somebody could have drawn on the damaged image, or on what it was before it was
    garbled: after a turn, a roll, a resize or the like."""
    if any(isinstance(step, Turn | Linear | Pipeline) for step in _moving(transform)):
        return True
    if not (steps := [*_moving(transform)]) or transform.span != 1:
        return False
    with suppress(Mismatch):
        rows, columns = np.divmod(_sources(chain(*steps), shape)[..., 0], shape[1])
        steps_apart = (
            np.abs(np.diff(rows, axis=k)) + np.abs(np.diff(columns, axis=k)) for k in (0, 1)
        )
        return sum(int((each > 1).sum()) for each in steps_apart) <= MOST_SEAMS * sum(shape[:2])
    return False
