"""The repair of one file: changes to its bytes, and perhaps a rebuilding from what survives."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

Splice = tuple[int, int, str]
"""The start and stop of some bytes, and in hexadecimal those that take their place."""

RETURNS_ADDED = "the file was copied in text mode, which put a CR before each line feed"
RETURNS_LOST = "the file was copied in text mode, which removed the CR before each line feed"


class Patch(NamedTuple):
    """A recipe that is small enough to save, and needs no search to be run again."""

    fault: str
    story: str  # what happened and at which byte, as a clause
    splices: tuple[Splice, ...] = ()  # each applies to the result of the one before
    has_returns: bool = False  # before the splices, each CR LF becomes LF
    rebuilds: bool = False  # after them, a new file is written from the intact data
    runs: tuple[tuple[int, ...], ...] = ()  # the intact data of a JPEG, as `rebuild` takes them
    end: int = 0  # the byte after that JPEG's picture
    lost: float = 0.0  # the share of the picture that is made up
    doubt: str = ""  # why the repair is not certain, as a clause
    evidence: float = float("inf")  # the log-odds of damage, for a file that breaks no rule
    is_shaky: bool = False  # the repair may well do more harm than good
    digest: str = ""  # of the damaged file


def digest_file(data: bytes) -> str:
    """Compute the fingerprint by which a patch knows its file."""
    return hashlib.sha256(data).hexdigest()[:16]


def apply_splices(data: bytes, splices: Iterable[Splice]) -> bytes:
    """Replace some runs of bytes, one after another."""
    for start, stop, new in splices:
        data = data[:start] + bytes.fromhex(new) + data[stop:]
    return data


def list_places(places: Iterable[str], most: int = 3) -> str:
    """Join the first few of some places in a file, and count the others."""
    *first, last = some = list(places)
    if len(some) > most:
        first, last = some[:most], f"{len(some) - most} more"
    return f"{', '.join(first)} and {last}" if first else last
