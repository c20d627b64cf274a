"""Faults that treat odd and even rows differently, as video and scanners do."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ungarble._core import Array
from ungarble.transforms.protocol import Transform

_PARITY = ("even", "odd")


@dataclass(frozen=True)
class FieldSwap(Transform):
    """Each even row changed places with the one below it.

    Example:
        >>> FieldSwap().apply(np.arange(4).reshape(1, 4, 1, 1)).squeeze().tolist()
        [1, 0, 3, 2]
    """

    kind: ClassVar[str] = "fields"

    def apply(self, images: Array) -> Array:
        rows = np.arange(images.shape[1])
        return images[:, np.minimum(rows ^ 1, rows[-1])]

    def undo(self, images: Array) -> Array:
        return self.apply(images)

    def describe(self) -> str:
        return "the two video fields were swapped, odd rows for even"

    def code(self) -> str:
        return "x[np.minimum(np.arange(len(x)) ^ 1, len(x) - 1)]"

    @property
    def bits(self) -> float:
        return 6.0


@dataclass(frozen=True)
class Interlace(Transform):
    """Every other row was stored first, and then the rest.

    Attributes:
        first: 0 if the even rows came first, and 1 if the odd.

    Example:
        >>> Interlace().apply(np.arange(6).reshape(1, 6, 1, 1)).squeeze().tolist()
        [0, 2, 4, 1, 3, 5]
    """

    kind: ClassVar[str] = "interlace"
    first: int = 0

    def _order(self, height: int) -> Array:
        return np.r_[self.first : height : 2, 1 - self.first : height : 2]

    def apply(self, images: Array) -> Array:
        return images[:, self._order(images.shape[1])]

    def undo(self, images: Array) -> Array:
        return images[:, np.argsort(self._order(images.shape[1]))]

    def describe(self) -> str:
        return f"the video fields were never woven: all {_PARITY[self.first]} rows come first"

    def code(self) -> str:
        return f"x[np.argsort(np.r_[{self.first} : len(x) : 2, {1 - self.first} : len(x) : 2])]"

    @property
    def bits(self) -> float:
        return 6.0 + self.first


@dataclass(frozen=True)
class AlternateRows(Transform):
    """Every other row was rolled, or runs backwards.

    Attributes:
        parity: 0 for the even rows, and 1 for the odd.
        shift: Pixels to the right. With 0, the rows run backwards.
        wrapped: If not, what was pushed out of a row is gone.

    Example:
        >>> AlternateRows(1, 0).apply(np.arange(6).reshape(1, 2, 3, 1)).squeeze().tolist()
        [[0, 1, 2], [5, 4, 3]]
    """

    kind: ClassVar[str] = "alternate-rows"
    parity: int
    shift: int
    wrapped: bool = True

    def _move(self, images: Array, shift: int) -> Array:
        moved, rows = images.copy(), images[:, self.parity :: 2]
        moved[:, self.parity :: 2] = np.roll(rows, shift, axis=2) if shift else rows[:, :, ::-1]
        return moved

    def apply(self, images: Array) -> Array:
        return self._move(images, self.shift)

    def undo(self, images: Array) -> Array:
        return self._move(images, -self.shift)

    def describe(self) -> str:
        how = f"are shifted by {self.shift} pixels" if self.shift else "run backwards"
        return f"the {_PARITY[self.parity]} rows {how}, as from a scanner that sweeps both ways"

    def code(self) -> str:
        moved = f"np.roll(x, {-self.shift}, 1)" if self.shift else "x[:, ::-1]"
        return f"np.where(np.indices(x.shape)[0] % 2 == {self.parity}, {moved}, x)"

    @property
    def bits(self) -> float:
        return 9 - self.parity + 2 * float(np.log2(abs(self.shift) + 1))

    @property
    def loss(self) -> str:
        return "" if self.wrapped else "the ends of the shifted rows were pushed out"

    def lost(self, images: Array) -> Array:
        lost = np.zeros(images.shape, bool)
        lost[:, self.parity :: 2, : abs(self.shift)] = not self.wrapped
        return lost[:, :, ::-1] if self.shift > 0 else lost
