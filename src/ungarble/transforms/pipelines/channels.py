"""Stages that reorder, add or take away channels."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ungarble._core import Array
from ungarble.transforms.pipelines.numbers import (
    ROUNDINGS,
    numbers,
    rounding_words,
    stored,
    stored_code,
    vector,
)
from ungarble.transforms.pipelines.stage import Dials, Stage


class Pointwise(Stage):
    """A stage that works on each pixel alone."""

    @property
    def pointwise(self) -> bool:
        return True


@dataclass(frozen=True)
class Channels(Pointwise):
    """The channels in `order`, which may leave some out."""

    name: ClassVar[str] = "channels"
    role: ClassVar[str] = "channel order"
    computes: ClassVar[bool] = False
    order: tuple[int, ...]

    def run(self, x: Array) -> Array:
        self.require(max(self.order) < x.shape[2], f"{max(self.order) + 1} channels", x)
        return x[..., list(self.order)]

    def undo(self, y: Array, x: Array) -> Array:
        return y[..., [self.order.index(c) if c in self.order else 0 for c in range(x.shape[2])]]

    def code(self, x: Array) -> str:
        order = [int(channel) for channel in self.order]
        if order == list(range(x.shape[2]))[::-1]:
            return "x = x[..., ::-1]"
        return f"x = x[..., {order if len(order) > 1 else order[0]}]"

    def describe(self) -> str:
        if len(self.order) == 1:
            return f"keep channel {self.order[0]} alone"
        return f"put the channels in the order {''.join('RGBA'[c] for c in self.order)}"


@dataclass(frozen=True)
class Rgb(Pointwise):
    """Three channels from any number: grey is repeated, and alpha dropped."""

    name: ClassVar[str] = "rgb"
    role: ClassVar[str] = "three channels"
    computes: ClassVar[bool] = False

    def run(self, x: Array) -> Array:
        return x[..., :3] if x.shape[2] > 2 else x[..., :1].repeat(3, axis=2)

    def undo(self, y: Array, x: Array) -> Array:
        return _with_channels(y, x)

    def code(self, x: Array) -> str:
        if x.dtype == np.uint8:
            return 'x = np.asarray(Image.fromarray(x).convert("RGB"))'
        return "x = np.atleast_3d(x)\nx = x[..., :3] if x.shape[2] > 2 else x[..., [0, 0, 0]]"

    def describe(self) -> str:
        return "make three channels, repeating grey and dropping alpha"


@dataclass(frozen=True)
class Flatten(Pointwise):
    """An image is laid over a background by its alpha, if it has any, and comes out as RGB."""

    name: ClassVar[str] = "flatten"
    role: ClassVar[str] = "three channels"
    background: tuple[float, ...]
    rounding: str = "round"

    def run(self, x: Array) -> Array:
        self.require_bytes(x)
        alpha = x[..., -1:] / 255 if x.shape[2] in (2, 4) else 1.0
        blend = Rgb().run(x) * alpha + np.array(self.background) * (1 - alpha)
        return stored(blend, x.dtype, self.rounding)

    def undo(self, y: Array, x: Array) -> Array:
        return _with_channels(y, x)

    def code(self, x: Array) -> str:
        blend = f"x[..., :3] * alpha + {vector(self.background)} * (1 - alpha)"
        lines = ['x = np.asarray(Image.fromarray(x).convert("RGBA"))', "alpha = x[..., 3:] / 255"]
        return "\n".join([*lines, stored_code(blend, x.dtype, self.rounding)])

    def describe(self) -> str:
        background = numbers(self.background)
        return f"lay it over a background of {background}{rounding_words(self.rounding)}"

    def variants(self, x: Array) -> Iterator[Stage]:
        yield from self.each("rounding", ROUNDINGS)
        yield Rgb()

    @property
    def needs_bytes(self) -> bool:
        return True

    def dials(self, x: Array) -> Dials:
        return {"background": 4}


@dataclass(frozen=True)
class AddAlpha(Pointwise):
    name: ClassVar[str] = "add-alpha"
    role: ClassVar[str] = "alpha"
    computes: ClassVar[bool] = False

    def run(self, x: Array) -> Array:
        return self.by_pillow(x, lambda image: image.convert("RGBA"))

    def undo(self, y: Array, x: Array) -> Array:
        return y if x.shape[2] == 4 else _with_channels(y[..., :3], x)

    def code(self, x: Array) -> str:
        return 'x = np.asarray(Image.fromarray(x).convert("RGBA"))'

    def describe(self) -> str:
        return "make it RGBA"


def _with_channels(y: Array, x: Array) -> Array:
    """An RGB image with the channels of `x`. An alpha among them is opaque."""
    colours = y if x.shape[2] > 2 else y[..., :1]
    opaque = np.full_like(y[..., :1], 1 if y.dtype.kind == "f" else np.iinfo(y.dtype).max)
    return np.concatenate([colours, *[opaque] * (x.shape[2] - colours.shape[2])], axis=2)
