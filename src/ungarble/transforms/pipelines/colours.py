"""Stages that change the colour of each pixel: matrices, gains and gamma."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from PIL import ImageEnhance

from ungarble._core import Array
from ungarble.transforms.pipelines.channels import Pointwise
from ungarble.transforms.pipelines.numbers import (
    ROUNDINGS,
    is_float,
    listed,
    number,
    numbers,
    plus,
    rounding_words,
    stored,
    stored_code,
    vector,
)
from ungarble.transforms.pipelines.stage import Dials, Stage
from ungarble.transforms.pipelines.standards import MATRICES

NEAR = 0.002  # how far the weights of a matrix may lie from those whose name it takes


@dataclass(frozen=True)
class Arithmetic(Pointwise):
    """A formula in NumPy. Its precision decides on which side of a whole number a result falls."""

    rounding: str = field(default="round", kw_only=True)
    single: bool = field(default=False, kw_only=True)

    def _floats(self, x: Array) -> Array:
        return x.astype(np.float32 if self.single or x.dtype == np.float32 else np.float64)

    def _floats_code(self, x: Array) -> tuple[str, str]:
        """Code for the image as floats, and the function that makes an array to go with it."""
        single = self.single or x.dtype == np.float32
        floats = "x" if is_float(x) else f"x.astype({'np.float32' if single else 'float'})"
        return floats, "np.float32" if single else "np.array"

    def variants(self, x: Array) -> Iterator[Stage]:
        for rounding in () if is_float(x) else ROUNDINGS:
            yield from (self.but(rounding=rounding, single=single) for single in (False, True))


@dataclass(frozen=True)
class Matrix(Arithmetic):
    """Each new channel is a weighted sum of three old ones, and an offset. `weights` go by rows."""

    name: ClassVar[str] = "matrix"
    role: ClassVar[str] = "colour"
    weights: tuple[float, ...]
    offsets: tuple[float, ...]

    @classmethod
    def of(cls, rows: Array) -> "Matrix":
        return cls(tuple(rows[:, :3].ravel().tolist()), tuple(rows[:, 3].tolist()))

    @property
    def rows(self) -> Array:
        return np.reshape(self.weights, (-1, 3))

    def run(self, x: Array) -> Array:
        self.require(x.shape[2] == 3, "3 channels", x)
        values = self._floats(x)
        rows, offsets = (np.array(each, values.dtype) for each in (self.rows, self.offsets))
        mixed = (values.reshape(-1, 3) @ rows.T + offsets).reshape(*x.shape[:2], -1)
        return stored(mixed, x.dtype, self.rounding)

    def undo(self, y: Array, x: Array) -> Array:
        return unmixed(np.column_stack([self.rows, self.offsets]), y)

    def code(self, x: Array) -> str:
        floats, array = self._floats_code(x)
        weights = listed(self.rows if len(self.rows) > 1 else self.rows[0])
        mixed = f"{floats} @ weights.T{plus(self.offsets, array)}"
        return f"weights = {array}({weights})\n{stored_code(mixed, x.dtype, self.rounding)}"

    @property
    def standard(self) -> str:
        """The words for the one of `MATRICES` that it is, if any."""
        own = np.column_stack([self.rows, np.divide(self.offsets, 255)])
        distances = {
            name: np.abs(own - rows / [1, 1, 1, 255]).max()
            for name, rows in MATRICES.items()
            if rows.shape == own.shape
        }
        name = min(distances, key=distances.__getitem__, default="")
        return name if name and distances[name] < NEAR else ""

    def describe(self) -> str:
        words = f"mix the channels by {listed(self.rows.round(4))}"
        words += f" and add {numbers(np.round(self.offsets, 2))}" * any(self.offsets)
        return (self.standard or words) + rounding_words(self.rounding)

    @property
    def gain(self) -> float:
        return float(np.abs(self.rows).sum(axis=1).max())

    def dials(self, x: Array) -> Dials:
        """None for a standard, which would then stand in for any other change of colours."""
        return {} if self in _STANDARDS else {"weights": 0.02, "offsets": 2}


_STANDARDS = {
    Matrix.of(rows).but(rounding=rounding, single=single)
    for rows, rounding, single in itertools.product(MATRICES.values(), ROUNDINGS, (False, True))
}


def unmixed(rows: Array, y: Array) -> Array:
    """The colours that a matrix, with offsets in its last column, takes to `y`."""
    back = np.linalg.pinv(rows[:, :3]) if len(rows) > 1 else np.ones((3, 1)) / rows[:, :3].sum()
    return stored((y - rows[:, 3]) @ back.T, y.dtype)


@dataclass(frozen=True)
class Gain(Arithmetic):
    """A factor and an offset, for all channels or for each."""

    name: ClassVar[str] = "gain"
    role: ClassVar[str] = "gain"
    factors: tuple[float, ...] = (1.0,)
    offsets: tuple[float, ...] = (0.0,)

    def run(self, x: Array) -> Array:
        self.require(len(self.factors) in (1, x.shape[2]), f"{len(self.factors)} channels", x)
        values = self._floats(x)
        factors, offsets = (np.array(each, values.dtype) for each in (self.factors, self.offsets))
        return stored(values * factors + offsets, x.dtype, self.rounding)

    def undo(self, y: Array, x: Array) -> Array:
        factors = np.where(np.equal(self.factors, 0), np.inf, self.factors)
        return stored((y - np.array(self.offsets)) / factors, x.dtype)

    def code(self, x: Array) -> str:
        floats, array = self._floats_code(x)
        times = f" * {vector(self.factors, array)}" * (set(self.factors) != {1})
        return stored_code(f"{floats}{times}{plus(self.offsets, array)}", x.dtype, self.rounding)

    def describe(self) -> str:
        words = [f"multiply by {numbers(self.factors)}"] * (set(self.factors) != {1})
        words += [f"add {numbers(self.offsets)}"] * (any(self.offsets) or not words)
        return " and ".join(words) + rounding_words(self.rounding)

    @property
    def gain(self) -> float:
        return max(map(abs, self.factors))

    def variants(self, x: Array) -> Iterator[Stage]:
        yield from super().variants(x)
        means = (float(np.mean(self.factors)),), (float(np.mean(self.offsets)),)
        yield self.but(factors=means[0], offsets=means[1])

    def dials(self, x: Array) -> Dials:
        return {"factors": 0.02, "offsets": 2}


@dataclass(frozen=True)
class Gamma(Arithmetic):
    """Values, as shares of `white`, are raised to `exponent`, or with `inverse` to one over it."""

    name: ClassVar[str] = "gamma"
    role: ClassVar[str] = "gamma"
    exponent: float
    white: float = 255.0
    inverse: bool = False

    def _raised(self, x: Array, inverse: bool) -> Array:
        self.require(self.exponent > 0, "an exponent above 0", x)
        power = 1 / self.exponent if inverse else self.exponent
        return (self._floats(x).clip(0) / self.white) ** power * self.white

    def run(self, x: Array) -> Array:
        if x.dtype == np.uint8:
            levels = self._raised(np.arange(256, dtype=np.uint8), self.inverse)
            return stored(levels, x.dtype, self.rounding)[x]
        return stored(self._raised(x, self.inverse), x.dtype, self.rounding)

    def undo(self, y: Array, x: Array) -> Array:
        return stored(self._raised(y, not self.inverse), x.dtype)

    @property
    def _power(self) -> str:
        return f"(1 / {number(self.exponent)})" if self.inverse else number(self.exponent)

    def code(self, x: Array) -> str:
        white, floats = number(self.white), self._floats_code(x)[0] + ".clip(0)" * is_float(x)
        return stored_code(
            f"({floats} / {white}) ** {self._power} * {white}", x.dtype, self.rounding
        )

    def describe(self) -> str:
        return f"apply a gamma of {self._power.strip('()')}{rounding_words(self.rounding)}"

    @property
    def gain(self) -> float:
        power = 1 / self.exponent if self.inverse else self.exponent
        return max(power, 255 ** (1 - power))

    def variants(self, x: Array) -> Iterator[Stage]:
        yield from super().variants(x)
        yield self.but(exponent=1 / self.exponent, inverse=not self.inverse)

    def dials(self, x: Array) -> Dials:
        return {"exponent": 0.03 * self.exponent}


EFFECTS = {"Color": "saturation", "Contrast": "contrast", "Sharpness": "sharpness"}


@dataclass(frozen=True)
class Enhance(Stage):
    """One of the `EFFECTS` of Pillow's `ImageEnhance`."""

    name: ClassVar[str] = "enhance"
    effect: str
    factor: float

    @property
    def role(self) -> str:  # type: ignore[override]
        return {"Color": "colour", "Contrast": "gain", "Sharpness": "filter"}[self.effect]

    def run(self, x: Array) -> Array:
        return self.by_pillow(
            x, lambda im: getattr(ImageEnhance, self.effect)(im).enhance(self.factor)
        )

    def undo(self, y: Array, x: Array) -> Array:
        return self.but(factor=1 / self.factor).run(y) if self.factor else y

    def code(self, x: Array) -> str:
        effect = next(each for each in EFFECTS if each == self.effect)
        enhanced = f"ImageEnhance.{effect}(Image.fromarray(x)).enhance({number(self.factor)})"
        return f"x = np.asarray({enhanced})"

    def describe(self) -> str:
        return f"scale the {EFFECTS[self.effect]} by {number(self.factor)}"

    @property
    def method(self) -> str:
        return "pillow"

    @property
    def pointwise(self) -> bool:
        return self.effect == "Color"

    @property
    def gain(self) -> float:
        return 2 * abs(self.factor) + 1

    def dials(self, x: Array) -> Dials:
        return {"factor": 0.2 if self.effect == "Sharpness" else 0.05}
