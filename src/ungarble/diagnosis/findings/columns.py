"""Columns for pandas, which stay small for a million images."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ungarble._core import Array, optional


def pandas_module() -> Any:
    return optional("pandas", "tables", "a data frame")


def texts(values: Sequence[str]) -> Any:
    """As pandas' own strings, unless a file's name has bytes that those cannot hold."""
    try:
        return pandas_module().Index(list(values))
    except UnicodeEncodeError:
        return pandas_module().Index(list(values), dtype=object)


def categories(values: Sequence[str], places: Array) -> Any:
    """`values[places]` as a categorical, in which the place -1 is a missing value."""
    codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
    table = np.array([*(codes[value] for value in values), -1])
    return pandas_module().Categorical.from_codes(table[places], texts(list(codes)))
