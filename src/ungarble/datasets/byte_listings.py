"""Bytes that are written out as text: an array in C, C++ or Python source, or a hex dump."""

import ast
import re

import numpy as np

from ungarble._core import InputError
from ungarble._text import decode

LISTINGS = (".h", ".hpp", ".c", ".cc", ".cpp", ".ino", ".xbm", ".py", ".hex", ".xxd", ".hexdump")
LONGEST_LISTING = 1 << 26  # bytes of text, and of what a dump's repeated lines stand for
FEWEST = 16  # numbers
_COMMENT = re.compile(r"/\*.*?\*/|//[^\r\n]*|#[^\r\n]*", re.S)
_NUMBER = r"-?(?:0[xX][\da-fA-F]+|0?[bB][01]+|\d+)"
_ARRAY = re.compile(rf"[{{\[(](?:[\s,{{}}\[\]()]*+{_NUMBER}[uUlL]*+(?![\w.])){{{FEWEST},}}+")
_STRINGS = re.compile(r"""(?:(?:b'(?:[^'\\\n]|\\.)*+'|b"(?:[^"\\\n]|\\.)*+")[\s\\]*+)++""")
_TYPES = {
    1: "char|byte|[ui](?:nt)?8|int8",
    2: "short|[ui](?:nt)?16|int16",
    4: "[ui](?:nt)?32|int32",
}
_DUMP_LINE = re.compile(r"(?:0x)?([\da-f]{4,16})(:?)((?: {1,2}(?:[\da-f]{2})+(?!\S))*).*", re.I)


def read_listing(text: bytes) -> bytes:
    """Return the bytes that a hex dump shows, or else those of the longest array in some source."""
    if len(text) > LONGEST_LISTING:
        raise InputError(f"a listing of bytes may take up to {LONGEST_LISTING >> 20} MiB")
    source = decode(text, "it").text
    if data := _read_dump(source) or max(_read_strings(source), _read_numbers(source), key=len):
        return data
    raise InputError(f"it holds no hex dump, and no array of {FEWEST} or more whole numbers")


def _read_strings(source: str) -> bytes:
    """Read the longest run of Python's bytes literals."""
    longest = max(_STRINGS.findall(source), key=len, default="b''").strip("\\ \t\r\n")
    try:
        return ast.literal_eval(f"({longest})") if len(longest) > FEWEST else b""
    except (SyntaxError, ValueError):
        return b""


def _read_numbers(source: str) -> bytes:
    """Read the longest array as a little-endian machine holds it, by its type or its values."""
    source = _COMMENT.sub(" ", source)
    if not (array := max(_ARRAY.finditer(source), key=lambda x: len(x[0]), default=None)):
        return b""
    words = (word.lower() for word in re.findall(_NUMBER, array[0]))
    values = [
        int(x, 16) if "x" in x else int(x.partition("b")[2], 2) if "b" in x else int(x)
        for x in words
    ]
    declaration = re.split(r"[;}]", source[max(array.start() - 200, 0) : array.start()])[-1]
    sizes = [size for size, names in _TYPES.items() if re.search(rf"\b(?:{names})", declaration)]
    needed = max(max(values).bit_length(), (2 * min(min(values), 0) + 1).bit_length())
    if not (size := next((n for n in (*sizes, 1, 2, 4) if 8 * n >= needed), 0)):
        raise InputError("its array has numbers of over 32 bits")
    return np.array(values).astype(f"<u{size}").tobytes()


def _read_dump(source: str) -> bytes:
    """Read the output of xxd, hexdump or od, or bare hexadecimal. Return nothing for other text."""
    lines = [line.strip() for line in source.splitlines() if line.strip()]
    rows = [_DUMP_LINE.fullmatch(line) for line in lines if line != "*"]
    places = [int(row[1], 16) for row in rows if row]
    if (
        not (all(rows) and len(places) > 2 and places == sorted(set(places)))
        or not rows[0]
        or not rows[0][3]
    ):
        return bytes.fromhex(source) if re.fullmatch(r"(?:\s*+[\da-fA-F]{2})++\s*", source) else b""
    if places[-1] - places[0] > LONGEST_LISTING:
        raise InputError(f"a hex dump may stand for up to {LONGEST_LISTING >> 20} MiB")
    parts = []
    for row, start, stop in zip(filter(None, rows), places, [*places[1:], None], strict=True):
        # Without a colon, words are numbers of a little-endian machine, as hexdump prints them.
        order = 1 if row[2] else -1
        own = b"".join(bytes.fromhex(word)[::order] for word in row[3].split())
        if stop is None:
            parts.append(own[: places[1] - places[0]])
        elif len(own) < stop - start and not ("*" in lines and own):
            raise InputError(f"its line at {start:x} does not reach the next")
        else:
            parts.append(np.resize(np.frombuffer(own, np.uint8), stop - start).tobytes())
    return b"".join(parts)
