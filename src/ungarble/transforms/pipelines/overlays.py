"""A picture that is laid over every image: an added pattern, or a blended watermark."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ungarble._core import Array
from ungarble.transforms.pipelines.numbers import number, stored, stored_code
from ungarble.transforms.pipelines.placing import size_of
from ungarble.transforms.pipelines.stage import Stage
from ungarble.transforms.resampling.operators import Size
from ungarble.transforms.responses import Pattern

ANCHORS = {
    "top left": (0, 0),
    "bottom right": (2, 2),
    "top right": (0, 2),
    "bottom left": (2, 0),
    "centre": (1, 1),
}
"""For each axis, in halves of its length."""


def anchored(anchor: str, size: Size) -> Array:
    return np.multiply(size, ANCHORS[anchor]) // 2


@dataclass(frozen=True, eq=False)
class Overlay(Stage):
    """Within a box, x becomes x * (1 - `opacity`) + `added`.

    The box has the size of those arrays, and its corner lies `offset` rows and columns from one of
    the `ANCHORS`. A pattern has no opacity. `unknown` marks the values that no pair revealed.
    """

    name: ClassVar[str] = "overlay"
    role: ClassVar[str] = "overlay"
    anchor: str
    offset: tuple[int, int]
    added: Array
    opacity: Array
    unknown: Array

    def box(self, x: Array) -> tuple[slice, slice]:
        top, left = (anchored(self.anchor, size_of(x)) + self.offset).tolist()
        bottom, right = top + self.added.shape[0], left + self.added.shape[1]
        inside = min(top, left, x.shape[0] - bottom, x.shape[1] - right) >= 0
        self.require(inside and x.shape[2] == self.added.shape[2], "an image that can hold it", x)
        return np.s_[top:bottom, left:right]

    def run(self, x: Array) -> Array:
        result, box = x.copy(), self.box(x)
        result[box] = stored(x[box] * (1 - self.opacity) + self.added, x.dtype)
        return result

    def undo(self, y: Array, x: Array) -> Array:
        result, box = y.copy(), self.box(y)
        result[box] = stored((y[box] - self.added) / (1 - self.opacity).clip(0.01), y.dtype)
        return result

    def as_pattern(self, x: Array) -> Pattern:
        """What it adds, over the whole of an image like `x`."""
        offsets, unknown = np.zeros(x.shape), np.zeros(x.shape, bool)
        offsets[self.box(x)], unknown[self.box(x)] = self.added, self.unknown
        return Pattern(offsets, unknown)

    @property
    def tables(self) -> Mapping[str, Array]:
        tables = {"ADDED": self.added, "OPACITY": self.opacity}
        kept = list(tables.items())[: 1 + bool(self.opacity.any())]
        return {name: each[..., 0] if self.added.shape[2] == 1 else each for name, each in kept}

    def code(self, x: Array) -> str:
        def start(axis: int) -> str:
            base = ["", f"x.shape[{axis}] // 2 + ", f"x.shape[{axis}] + "][
                ANCHORS[self.anchor][axis]
            ]
            return f"{base}{self.offset[axis]:d}".replace("+ -", "- ")

        height, width = size_of(self.added)
        blend = f"x[box]{' * (1 - OPACITY)' * bool(self.opacity.any())} + ADDED"
        lines = [f"top, left = {start(0)}, {start(1)}"]
        lines += [f"box = np.s_[top : top + {height}, left : left + {width}]", "x = x.copy()"]
        return "\n".join([*lines, stored_code(blend, x.dtype).replace("x =", "x[box] =", 1)])

    def describe(self) -> str:
        height, width = size_of(self.added)
        where = f"{height}x{width} pixels, {self.offset} from the {self.anchor}"
        if self.opacity.any():
            most = number(round(float(np.quantile(self.opacity[self.opacity > 0], 0.9)), 2))
            return f"blend in a watermark of {where}, with an opacity of up to {most}"
        seen = self.added[~self.unknown]
        span = f", from {seen.min():.4g} to {seen.max():.4g}," if seen.size else ""
        return f"add a fixed pattern{span} over {where}"
