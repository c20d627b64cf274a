"""Pictures stored in several passes, coarse ones first, as GIF and PNG interlace them."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ungarble._core import Array, InputError
from ungarble.transforms.protocol import Transform

Pass = tuple[int, int, int, int]
"""The first row, the first column, and the steps down and across."""

ADAM7: tuple[Pass, ...] = (
    *((0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4)),
    *((2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)),
)


def halving(step: int) -> tuple[Pass, ...]:
    """Every `step`th row, and then again and again the rows halfway between. GIF's step is 8."""
    steps = [step >> k for k in range(step.bit_length() - 1)]
    return ((0, 0, step, 1), *((each // 2, 0, each, 1) for each in steps))


def in_turn(count: int) -> tuple[Pass, ...]:
    """Rows dealt out to `count` fields, one field after another."""
    return tuple((first, 0, count, 1) for first in range(count))


@dataclass(frozen=True)
class Passes(Transform):
    """The pixels were stored in passes, as in an interlaced GIF or PNG, and read as plain rows.

    Attributes:
        passes: For each, the first row, the first column, and the steps down and across.
        inverse: A picture that was stored plainly was woven as if it had been stored so.

    Example:
        >>> even_then_odd = Passes(((0, 0, 1, 2), (0, 1, 1, 2)))
        >>> even_then_odd.apply(np.arange(8).reshape(1, 2, 4, 1)).squeeze().tolist()
        [[0, 2, 4, 6], [1, 3, 5, 7]]
    """

    kind: ClassVar[str] = "passes"
    passes: tuple[Pass, ...]
    inverse: bool = False

    def __post_init__(self) -> None:
        period = int(np.lcm.reduce([step for each in self.passes for step in each[2:]]))
        if not 0 < period <= 256 or sorted(self._order(period, period)) != [*range(period**2)]:
            raise InputError(f"the passes {self.passes} must visit every pixel once")

    def _order(self, height: int, width: int) -> Array:
        places = np.arange(height * width).reshape(height, width)
        parts = [places[top::down, left::across] for top, left, down, across in self.passes]
        return np.concatenate([part.ravel() for part in parts])

    def _move(self, images: Array, weave: bool) -> Array:
        given = np.ascontiguousarray(images).view(f"V{images.shape[3] * images.itemsize}")[..., 0]
        moved, start = np.empty_like(given), 0
        picture, stored = (moved, given) if weave else (given, moved)
        for top, left, down, across in self.passes:
            own = picture[:, top::down, left::across]
            run = stored.reshape(len(stored), -1)[:, start : (start := start + own[0].size)]
            if weave:
                own[:] = run.reshape(own.shape)
            else:
                run[:] = own.reshape(run.shape)
        return moved[..., None].view(images.dtype)

    def apply(self, images: Array) -> Array:
        return self._move(images, self.inverse)

    def undo(self, images: Array) -> Array:
        return self._move(images, not self.inverse)

    def describe(self) -> str:
        names = {halving(8): "the four passes of GIF", ADAM7: "the seven passes of PNG (Adam7)"}
        name = names.get(self.passes, f"{len(self.passes)} passes")
        if self.inverse:
            return f"a plain picture was woven as if it had been stored in {name}"
        return f"the picture is stored in {name}, and was never woven together"

    def code(self) -> str:
        undo = "{}" if self.inverse else "np.argsort({})"
        if all(each[3] == 1 for each in self.passes):
            rows = ", ".join(f"{top} : len(x) : {down}" for top, _, down, _ in self.passes)
            return f"x[{undo.format(f'np.r_[{rows}]')}]"
        places = "np.arange(len(x) * x.shape[1]).reshape(x.shape[:2])"
        order = "np.concatenate([places[i::m, j::n].ravel() for i, j, m, n in passes])"
        moved = f"x.reshape(places.size, -1)[{undo.format(order)}].reshape(x.shape)"
        return f"(lambda passes, places: {moved})({list(self.passes)}, {places})"

    @property
    def bits(self) -> float:
        return (8.0 if self.passes in (halving(8), ADAM7) else 14.0) + 2 * self.inverse
