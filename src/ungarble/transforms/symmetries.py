"""Faults after which an image still looks like a picture: turns, channel orders and negatives."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from ungarble._core import Array, InputError
from ungarble.transforms.alpha import keep_alpha, keep_alpha_code
from ungarble.transforms.protocol import Transform, chain, require


class _Turn(NamedTuple):
    move: Callable[[Array], Array]
    inverse: str
    code: str  # of the move itself
    words: str


_TURNS = {
    "as-is": _Turn(lambda x: x, "as-is", "x", "left as they were"),
    "mirror": _Turn(lambda x: x[:, :, ::-1], "mirror", "x[:, ::-1]", "mirrored left to right"),
    "flip": _Turn(lambda x: x[:, ::-1], "flip", "x[::-1]", "stored upside down, last row first"),
    "half-turn": _Turn(
        lambda x: x[:, ::-1, ::-1], "half-turn", "x[::-1, ::-1]", "given a half turn"
    ),
    "transpose": _Turn(
        lambda x: x.swapaxes(1, 2), "transpose", "x.swapaxes(0, 1)", "transposed, rows for columns"
    ),
    "turn-left": _Turn(
        lambda x: np.rot90(x, 1, (1, 2)), "turn-right", "np.rot90(x)", "turned to the left"
    ),
    "turn-right": _Turn(
        lambda x: np.rot90(x, -1, (1, 2)), "turn-left", "np.rot90(x, -1)", "turned to the right"
    ),
    "anti-transpose": _Turn(
        lambda x: x[:, ::-1, ::-1].swapaxes(1, 2),
        "anti-transpose",
        "x[::-1, ::-1].swapaxes(0, 1)",
        "reflected in the diagonal that rises to the right",
    ),
}


@dataclass(frozen=True)
class Turn(Transform):
    """One of the eight symmetries of a square.

    Attributes:
        name: Such as "mirror", "flip", "half-turn", "transpose", "turn-left" or "turn-right".

    Example:
        >>> Turn("turn-left").apply(np.arange(4).reshape(1, 2, 2, 1)).squeeze().tolist()
        [[1, 3], [0, 2]]
    """

    kind: ClassVar[str] = "turn"
    name: str

    def __post_init__(self) -> None:
        if self.name not in _TURNS:
            raise InputError(f"no turn is called {self.name!r}: choose from {', '.join(_TURNS)}")

    @property
    def inverse(self) -> "Turn":
        return Turn(_TURNS[self.name].inverse)

    def apply(self, images: Array) -> Array:
        return _TURNS[self.name].move(images).copy()

    def undo(self, images: Array) -> Array:
        return self.inverse.apply(images)

    def after(self, earlier: Transform) -> Transform:
        return product(earlier, self) if isinstance(earlier, Turn) else chain(earlier, self)

    def describe(self) -> str:
        return f"the images were {_TURNS[self.name].words}"

    def code(self) -> str:
        return _TURNS[self.inverse.name].code

    @property
    def bits(self) -> float:
        return 3.0


@dataclass(frozen=True)
class ChannelOrder(Transform):
    """Red, green and blue were stored in another order. An alpha channel stays last.

    Attributes:
        name: That order, such as "bgr".

    Example:
        >>> ChannelOrder("bgr").apply(np.uint8([[[[10, 20, 30, 255]]]])).ravel().tolist()
        [30, 20, 10, 255]
    """

    kind: ClassVar[str] = "channel-order"
    name: str

    def __post_init__(self) -> None:
        if sorted(self.name) != sorted("rgb"):
            raise InputError(f"{self.name!r} is not an order of r, g and b")

    @property
    def inverse(self) -> "ChannelOrder":
        return ChannelOrder("".join("rgb"[self.name.index(colour)] for colour in "rgb"))

    def apply(self, images: Array) -> Array:
        require(images.shape[3] in (3, 4), self, "three or four channels", images)
        return images[..., [*map("rgb".index, self.name), 3][: images.shape[3]]]

    def undo(self, images: Array) -> Array:
        return self.inverse.apply(images)

    def after(self, earlier: Transform) -> Transform:
        return product(earlier, self) if isinstance(earlier, ChannelOrder) else chain(earlier, self)

    def describe(self) -> str:
        hint = ", as OpenCV reads them" if self.name == "bgr" else ""
        return f"the channels are in the order {self.name.upper()}{hint}"

    def code(self) -> str:
        return f"x[..., {[*map(self.name.index, 'rgb'), 3]}[: x.shape[2]]]"

    def code_for(self, axes: str, channels: int) -> str | None:
        if not channels:
            return super().code_for(axes, channels)
        order = [*map(self.name.index, "rgb"), 3][:channels]
        before = {0: "", 1: ":, ", 2: "..., "}[axes.index("c")]
        return f"x[{before}{'::-1' if order == [2, 1, 0] and axes[-1] == 'c' else order}]"

    @property
    def bits(self) -> float:
        return 3.0


@dataclass(frozen=True)
class Negative(Transform):
    """Each sample was taken from white.

    Attributes:
        white: For floats, and data that does not fill its type. By default the type's largest
            value.
        alpha: Whether the last channel is alpha, which is left alone. By default it is, in images
            of two or four channels.

    Example:
        >>> Negative().apply(np.uint8([[[[0, 55, 255, 128]]]])).ravel().tolist()
        [255, 200, 0, 128]
    """

    kind: ClassVar[str] = "negative"
    name: ClassVar[str] = "negative"
    moves: ClassVar[bool] = False
    white: float | None = None
    alpha: bool | None = None

    @property
    def inverse(self) -> "Negative":
        return self

    def apply(self, images: Array) -> Array:
        require(self.white is not None or images.dtype.kind != "f", self, "whole numbers", images)
        negative = ~images if self.white is None else images.dtype.type(self.white) - images
        return keep_alpha(negative, images, self.alpha)

    def undo(self, images: Array) -> Array:
        return self.apply(images)

    def describe(self) -> str:
        return "the images are negatives, light for dark"

    def code(self) -> str:
        return keep_alpha_code("~x" if self.white is None else f"{self.white!r} - x", self.alpha)

    @property
    def bits(self) -> float:
        return 3.0

    @property
    def loss(self) -> str:
        return "the subtraction rounded off the last bits of each float" if self.white == 1 else ""


TURNS = [Turn(name) for name in _TURNS]
_BY_EXIF = "as-is mirror half-turn flip transpose turn-right anti-transpose turn-left"
EXIF_TURNS = {tag: Turn(name) for tag, name in enumerate(_BY_EXIF.split(), 1)}
"""For each EXIF orientation, the turn that takes the stored image to the one displayed."""
CHANNEL_ORDERS = [ChannelOrder("".join(order)) for order in itertools.permutations("rgb")]

Symmetry = Turn | ChannelOrder | Negative
SYMMETRIES: dict[str, Turn | ChannelOrder] = {turn.name: turn for turn in TURNS}
SYMMETRIES |= {order.name: order for order in CHANNEL_ORDERS}
IDENTITIES = ("as-is", "rgb")


def product(first: Symmetry, second: Symmetry) -> Turn | ChannelOrder:
    """The one symmetry that equals `first` followed by `second`, which is of the same kind."""
    probe = np.arange(12).reshape(1, 2, 2, 3)
    result = second.apply(first.apply(probe))
    family = [each for each in SYMMETRIES.values() if type(each) is type(second)]
    return next(each for each in family if np.array_equal(each.apply(probe), result))
