"""The stages that make a tensor of an image: its scale, its type and the order of its axes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ungarble._core import Array
from ungarble.transforms.pipelines.channels import Pointwise
from ungarble.transforms.pipelines.numbers import (
    ROUNDINGS,
    is_float,
    number,
    numbers,
    rounding_words,
    stored,
    stored_code,
    vector,
)
from ungarble.transforms.pipelines.stage import Dials, Stage
from ungarble.transforms.pipelines.standards import RECIPES


@dataclass(frozen=True)
class Cast(Pointwise):
    """A change of type that keeps the scale. Floats are rounded and clipped to whole numbers."""

    name: ClassVar[str] = "cast"
    role: ClassVar[str] = "type"
    dtype: str
    rounding: str = "round"

    def _rounds(self, x: Array) -> bool:
        return is_float(x) and np.dtype(self.dtype).kind != "f"

    def run(self, x: Array) -> Array:
        if self._rounds(x):
            return stored(x, np.dtype(self.dtype), self.rounding)
        return x.astype(self.dtype, copy=False)

    def undo(self, y: Array, x: Array) -> Array:
        return stored(y * 1.0, x.dtype)

    def code(self, x: Array) -> str:
        if self._rounds(x):
            return stored_code("x", np.dtype(self.dtype), self.rounding).replace("= (x)", "= x")
        return f"x = x.astype(np.{np.dtype(self.dtype).name})"

    def describe(self) -> str:
        return f"make it {self.dtype}{rounding_words(self.rounding)}"

    def with_halves_up(self) -> Stage:
        return self.but(rounding="half-up") if self.rounding == "round" else self

    @property
    def truncates_floats(self) -> bool:
        return self.rounding == "truncate"

    def variants(self, x: Array) -> Iterator[Stage]:
        return self.each("rounding", ROUNDINGS if self._rounds(x) else ())


@dataclass(frozen=True)
class Clip(Pointwise):
    name: ClassVar[str] = "clip"
    role: ClassVar[str] = "clip"
    computes: ClassVar[bool] = False
    white: float = 255.0

    def run(self, x: Array) -> Array:
        self.require(is_float(x), "floats", x)
        return x.clip(0, self.white)

    def code(self, x: Array) -> str:
        return f"x = x.clip(0, {number(self.white)})"

    def describe(self) -> str:
        return f"clip to the range 0 to {number(self.white)}"


@dataclass(frozen=True)
class Normalise(Pointwise):
    """(x / `divisor` - `mean`) / `deviation`, in double precision."""

    name: ClassVar[str] = "normalise"
    role: ClassVar[str] = "normalisation"
    divisor: float
    mean: tuple[float, ...]
    deviation: tuple[float, ...]

    @classmethod
    def recipes(cls, channels: int) -> dict[str, "Normalise"]:
        """The known ones for so many channels, by name."""
        return {
            name: cls(divisor, *(tuple(np.resize(each, channels).tolist()) for each in constants))
            for name, (divisor, *constants) in RECIPES.items()
            if len(constants[0]) in (1, channels)
        }

    @property
    def is_idle(self) -> bool:
        return not any(self.mean) and {self.divisor * each for each in self.deviation} == {1}

    def over(self, divisor: float) -> "Normalise":
        """The same, written with another divisor."""
        mean, deviation = (np.array([self.mean, self.deviation]) * self.divisor / divisor).round(12)
        return Normalise(divisor, tuple(mean.tolist()), tuple(deviation.tolist()))

    def run(self, x: Array) -> Array:
        fits = len(self.mean) in (1, x.shape[2]) and all(self.deviation)
        self.require(fits, f"{len(self.mean)} channels", x)
        return (x / np.float64(self.divisor) - self.mean) / self.deviation

    def undo(self, y: Array, x: Array) -> Array:
        return stored((y * np.array(self.deviation) + self.mean) * self.divisor, x.dtype)

    def code(self, x: Array) -> str:
        lines = [f"x = x / {number(self.divisor)}" if self.divisor != 1 else "x = x.astype(float)"]
        lines += [f"x = x - {vector(self.mean)}".replace("- -", "+ ")] * any(self.mean)
        lines += [f"x = x / {vector(self.deviation)}"] * (set(self.deviation) != {1})
        return "\n".join(lines)

    def describe(self) -> str:
        words = [f"divide by {number(self.divisor)}"] * (self.divisor != 1)
        words += [f"subtract {numbers(self.mean)}"] * any(self.mean)
        factors = [float(f"{1 / each:.7g}") for each in self.deviation]
        scalings = f"divide by {numbers(self.deviation)}", f"multiply by {numbers(factors)}"
        words += [min(scalings, key=len)] * (set(self.deviation) != {1})
        known = self.recipes(len(self.mean)).items()
        names = [name for name, each in known if each == self]
        return ", ".join(words or ["keep the scale"]) + "".join(f" ({n})" for n in names if n)

    def variants(self, x: Array) -> Iterator[Stage]:
        yield from self.recipes(len(self.mean)).values()
        yield self.over(255 if self.divisor == 1 else 1)

    def dials(self, x: Array) -> Dials:
        return {"mean": 1 / self.divisor, "deviation": [abs(each) / 200 for each in self.deviation]}


@dataclass(frozen=True)
class Arrange(Pointwise):
    """The order of the axes in which the result is handed over, such as "chw" or "nhwc".

    It shows in code alone: within the library, every image is (height, width, channels).
    """

    name: ClassVar[str] = "arrange"
    role: ClassVar[str] = "axes"
    computes: ClassVar[bool] = False
    axes: str

    def run(self, x: Array) -> Array:
        return x

    def code(self, x: Array) -> str:
        code = "np.atleast_3d(x)" if "c" in self.axes and x.shape[2] == 1 else "x"
        order = tuple("hwc".index(axis) for axis in self.axes if axis != "n")
        code += f".transpose{order}" * (order != tuple(sorted(order)))
        return f"x = {code}{'[None]' * self.axes.count('n')}"

    def describe(self) -> str:
        return f"order the axes as {self.axes.upper()}"


@dataclass(frozen=True)
class Upright(Pointwise):
    """A photograph is turned as its EXIF tag says, as OpenCV does when it reads one.

    It shows in code alone, since an array has no tags.
    """

    name: ClassVar[str] = "upright"
    role: ClassVar[str] = "EXIF orientation"
    computes: ClassVar[bool] = False

    def run(self, x: Array) -> Array:
        return x

    def code(self, x: Array) -> str:
        return "x = np.asarray(ImageOps.exif_transpose(x) if isinstance(x, Image.Image) else x)"

    def describe(self) -> str:
        return "turn it as its EXIF tag says"
