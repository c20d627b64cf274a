"""The states that the heads tell apart: which way up a picture is, and how it is coloured.

No picture shows whether it is mirrored, so each of the four turns stands for its mirror image too.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ungarble._core import Array
from ungarble.transforms import CHANNEL_ORDERS, BayerPhase, ChromaSwap, Negative, Transform, Turn

TURNS = [Turn(name) for name in ("as-is", "turn-left", "half-turn", "turn-right")]
MIRRORED = [Turn(name) for name in ("mirror", "transpose", "flip", "anti-transpose")]
COLOURS: list[Transform] = [*CHANNEL_ORDERS, ChromaSwap(), Negative(), BayerPhase("rggb", "grbg")]
BGR, U_FOR_V, NEGATIVE, OUT_OF_PHASE = 5, 6, 7, 8
KINDS = ("photograph", "drawing", "other")
UNKNOWN = -1

PRIOR = np.log(np.outer([1, 0.004, 0.004, 0.004], [1, *[1e-3] * 4, 0.005, 0.003, 0.003, 0.002]))
"""The log odds of each turn and colouring, for a set of which nothing has been seen."""


class State(NamedTuple):
    """Places in TURNS and in COLOURS."""

    turn: int = 0
    colour: int = 0

    @classmethod
    def likeliest(cls, odds: Array) -> "State":
        return cls(*map(int, np.unravel_index(odds.argmax(), PRIOR.shape)))

    def undo(self, picture: Array) -> Array:
        return TURNS[self.turn].undo(COLOURS[self.colour].undo(picture[None]))[0]


AS_IS = State()


def way_up(turn: Turn) -> int:
    """Return the place in TURNS of this turn, or of its mirror image."""
    return (TURNS + MIRRORED).index(turn) % len(TURNS)


@cache
def once_undone(undone: State) -> tuple[Array, Array]:
    """Return what each turn and colouring becomes when these are undone. It may be UNKNOWN."""
    probe = np.tile([[150, 120, 100], [90, 130, 120]], (1, 4, 2, 1)).astype(np.uint8)
    known = [each.apply(probe).astype(int) for each in COLOURS]
    left = [COLOURS[undone.colour].undo(each.astype(np.uint8)) for each in known]
    alike = np.array([[np.abs(x - y).max() <= 1 for y in known] for x in left])
    colours = np.where(alike.any(axis=1), alike.argmax(axis=1), UNKNOWN)
    return (np.arange(len(TURNS)) - undone.turn) % len(TURNS), colours
