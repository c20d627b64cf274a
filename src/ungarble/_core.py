"""What every layer shares: the array type, the one error, and the progress callback."""

import os
import re
import struct
import textwrap
import tokenize
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ungarble._shell import quote_word

Array: TypeAlias = NDArray[Any]

Samples: TypeAlias = NDArray[np.number[Any] | np.bool_]
"""An array of numbers. One of objects is a list of images."""

PathLike: TypeAlias = str | os.PathLike[str]

Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with the name of a step, the units of work done, and the units in all."""


LONGEST_CAUSE = 200  # characters; a reader may quote a whole header
# How a reader's own code trips over broken data.
_TRIPPED = (
    *(LookupError, TypeError, AttributeError, ArithmeticError, NameError, SyntaxError, EOFError),
    *(struct.error, tokenize.TokenError),
)
_OF_CODE = re.compile(
    r"<.*>|\w\(\)|buffer|reshape|broadcast|literal|unpack|codec can|returned|array is too|\bstr\b"
)


class InputError(ValueError):
    """The input or the options cannot be used. The message names the cause.

    Example:
        >>> ungarble.scan("nowhere")
        Traceback (most recent call last):
        ungarble._core.InputError: nowhere does not exist
    """


def cause_of(error: Exception) -> str:
    """A reader's complaint about a file. If it tripped, its words are about its own code."""
    words = str(getattr(error, "strerror", None) or error)
    if words and not isinstance(error, _TRIPPED) and not _OF_CODE.search(words):
        return textwrap.shorten(words, LONGEST_CAUSE, placeholder="...")
    return "it is cut short or malformed"


def optional(module: str, extra: str, purpose: str) -> Any:
    """Import a library that one of the package's extras provides."""
    try:
        return import_module(module)
    except ImportError as error:
        advice = f"pip install {quote_word(f'.[{extra}]')} in ungarble's folder"
        raise InputError(f"{purpose} needs the {extra} extra ({error}): {advice}") from error


def silent(step: str, done: int, total: int) -> None:
    """The progress callback that shows nothing."""


def expit(odds: Any) -> Any:
    """The chance for these log odds. Every scan needs it, and SciPy is slow to import."""
    return np.exp(-np.logaddexp(0, np.negative(odds)))


def dimensions(shape: Iterable[int]) -> str:
    """A shape as people write it, such as 32x32x3."""
    return "x".join(map(str, shape))


def counted(count: int, noun: str) -> str:
    """Such as: 1 image, 1,200 images."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that they cannot drive the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
