"""Text files, in whatever encoding people saved them."""

import csv
import math
from pathlib import Path

from ungarble._core import InputError


def decoded(path: Path, called: str) -> tuple[str, str]:
    """A file's text, and the name of its encoding."""
    from charset_normalizer import from_path  # no scan of images needs it

    if (match := from_path(path).best()) is None:
        raise InputError(f"{called} is not a text file")
    return str(match), match.encoding


def read_text(path: Path) -> str:
    """The file's text, with every kind of line end as a newline."""
    if not path.is_file():
        raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")
    return "\n".join(decoded(path, str(path))[0].splitlines())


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
