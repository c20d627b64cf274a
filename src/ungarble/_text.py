"""Text files, in whatever encoding people saved them."""

import csv
import math
from pathlib import Path

from charset_normalizer import from_bytes

from ungarble._core import InputError


def read_text(path: Path) -> str:
    """The file's text, with every kind of line end as a newline."""
    if not path.is_file():
        raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")
    if (decoded := from_bytes(path.read_bytes()).best()) is None:
        raise InputError(f"{path} is not a text file")
    return "\n".join(str(decoded).lstrip("\ufeff").splitlines())


def cells(line: str, separator: str) -> list[str]:
    """The cells of one line of a table. A run of spaces is one separator."""
    rows = csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in next(rows, [])]


def number(word: str, path: Path, line: int) -> float:
    try:
        if math.isfinite(value := float(word)):
            return value
    except ValueError:
        pass
    raise InputError(f"{path}, line {line}: {word!r} is not a number")
