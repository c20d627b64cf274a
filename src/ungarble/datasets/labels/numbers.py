"""Read the numbers of label files, and write new ones in the style of those that they replace."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from ungarble._core import Array
from ungarble.datasets.source import CannotKeep

NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+")
DIGITS = 10  # decimals that are written, which drops the error of floating-point arithmetic


def parse_number(value: Any) -> float | None:
    """Return the value of a number or of its text, and None for anything else."""
    if isinstance(value, str):
        word = value.strip()
        spelled = NUMBER.fullmatch(word) or _DECIMAL_COMMA.fullmatch(word)
        return float(word.replace(",", ".")) if spelled else None
    return float(value) if isinstance(value, int | float) and not isinstance(value, bool) else None


def read_numbers(values: Iterable[Any]) -> Array:
    """Convert coordinates to an array, and refuse any that is not a number."""
    numbers = []
    for value in values:
        if (number := parse_number(value)) is None:
            raise CannotKeep(f"have {str(value)[:40]!r} where a number belongs")
        numbers.append(number)
    return np.array(numbers)


def spell_like(old: Any, number: float) -> Any:
    """Return a new number with the type of the old one: text, a float, or if possible an int."""
    number = round(float(number), DIGITS) + 0.0  # adding zero turns -0.0 into 0.0
    if not isinstance(old, str):
        return int(number) if isinstance(old, int) and number.is_integer() else number
    if parse_number(old) == number:
        return old
    word = old.strip()
    fraction = re.search(r"[.,](\d+)$", word)
    text = np.format_float_positional(number, min_digits=len(fraction[1]) if fraction else 0)
    return old.replace(word, text.rstrip(".").replace(".", "," if "," in word else "."))


def spell_all_like(old: Iterable[Any], numbers: Array) -> list[Any]:
    """Apply `spell_like` to each of several numbers."""
    return [spell_like(*pair) for pair in zip(old, numbers.ravel().tolist(), strict=True)]


def replace_numbers(text: str, numbers: Array) -> str:
    """Put new numbers in the places of those in a text, and keep all that lies between them."""
    words = iter(spell_all_like(NUMBER.findall(text), numbers))
    return NUMBER.sub(lambda _: next(words), text)
