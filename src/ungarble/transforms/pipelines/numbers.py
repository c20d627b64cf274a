"""Numbers as they are stored in an image, and as they are written in a script."""

from collections.abc import Sequence

import numpy as np

from ungarble._core import Array

ROUNDINGS = {"round": "np.rint({})", "truncate": "({})", "half-up": "np.floor({} + 0.5)"}
"""The ways from floats to whole numbers, the commonest first."""


def is_float(x: Array) -> bool:
    return x.dtype.kind == "f"


def stored(values: Array, dtype: np.dtype, rounding: str = "round") -> Array:
    """Values as an image of a type. Whole numbers are rounded and clipped, and floats are not."""
    if dtype.kind != "f":
        if rounding != "truncate":
            values = np.rint(values) if rounding == "round" else np.floor(values + 0.5)
        top = np.iinfo(dtype).max
        # As a float, the top of a wide type would round up, to beyond it.
        values = values.clip(np.iinfo(dtype).min, top - (top >> 24))
    return values.astype(dtype)


def stored_code(values: str, dtype: np.dtype, rounding: str = "round") -> str:
    """The line that does as `stored` does, to an expression."""
    if dtype.kind == "f":
        return f"x = {values}"
    limits = f"{np.iinfo(dtype).min}, {np.iinfo(dtype).max}"
    return f"x = {ROUNDINGS[rounding].format(values)}.clip({limits}).astype(np.{dtype.name})"


def rounding_words(rounding: str) -> str:
    return ", truncating" * (rounding == "truncate")


def number(value: float) -> str:
    """A number as a person would write it."""
    return f"{float(value) + 0.0:.12g}"


def numbers(values: Sequence[float] | Array) -> str:
    """A tuple of numbers, or one number if they are all alike."""
    return number(values[0]) if len(set(values)) == 1 else listed(values)


def listed(values: Sequence[float] | Array) -> str:
    """Nested tuples of numbers."""
    return f"({', '.join(listed(v) if np.ndim(v) else number(v) for v in values)})"  # type: ignore[arg-type]


def vector(values: Sequence[float] | Array, array: str = "np.array") -> str:
    """Code for a value of each channel, with which an image can be added or multiplied."""
    return number(values[0]) if len(set(values)) == 1 else f"{array}({listed(values)})"


def plus(values: Sequence[float], array: str) -> str:
    """Code that adds a value to each channel, if any is not zero."""
    return f" + {vector(values, array)}".replace("+ -", "- ") if any(values) else ""


def colour(values: Sequence[float], x: Array) -> Array:
    """A value for each channel of `x`, which its type can hold."""
    return stored(np.resize(np.array(values, np.float64), x.shape[2]), x.dtype)
