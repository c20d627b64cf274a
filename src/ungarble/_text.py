"""Text files, in whatever encoding people saved them."""

import codecs
import csv
import math
from dataclasses import dataclass
from pathlib import Path

from ungarble._core import InputError

# Short files fit many rare code pages, so the choice is limited to those that are in common use.
ENCODINGS = [
    *("ascii", "utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be"),
    *("cp1252", "cp1250", "cp1251", "gb18030", "cp932", "cp949", "mac_roman"),
]


@dataclass(frozen=True)
class Text:
    """The text of a file, and how it was stored."""

    text: str
    encoding: str
    mark: bytes = b""  # the byte order mark, if the file has one

    def encode(self, text: str) -> bytes:
        """Encode new text in the way that this text was stored."""
        return self.mark + text.encode(self.encoding)


def decode(data: bytes, called: str) -> Text:
    """Decode the bytes of a text file, which an error refers to as `called`."""
    from charset_normalizer import from_bytes  # no scan of images needs it

    if (match := from_bytes(data, cp_isolation=ENCODINGS).best()) is None:
        raise InputError(f"{called} is not a text file")
    encoding = match.encoding
    if encoding in ("utf_16", "utf_32"):  # these codecs would write the machine's byte order
        encoding += "_le" if data.startswith(codecs.BOM_UTF16_LE) else "_be"
    return Text(str(match), encoding, "\ufeff".encode(encoding) if match.bom else b"")


def read_text(path: Path) -> str:
    """The file's text, with every kind of line end as a newline."""
    if not path.is_file():
        raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")
    return "\n".join(decode(path.read_bytes(), str(path)).text.splitlines())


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
