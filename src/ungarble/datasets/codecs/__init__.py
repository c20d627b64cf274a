"""Decode an image file to its samples, and encode new samples in the same format.

A file is known by its first bytes, since people misname them.
"""

import logging
from collections.abc import Sequence
from contextlib import suppress

from ungarble._core import Array, InputError
from ungarble.datasets.codecs import jpeg, pillow, png, pnm, tiff
from ungarble.datasets.codecs.picture import Codec, Picture

# The decoders remark on harmless quirks. Without a handler, Python would print every remark.
for _library in ("imagecodecs", "tifffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())

SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in (
        *("png", "jpg", "jpeg", "jpe", "jfif", "tif", "tiff", "webp"),
        *("bmp", "gif", "pbm", "pgm", "ppm", "pnm"),
    )
)
PAGED = frozenset({".tif", ".tiff", ".gif", ".webp"})
_BY_SIGNATURE: list[tuple[tuple[bytes, ...], Codec]] = [
    ((b"\x89PNG",), png),
    ((b"\xff\xd8\xff",), jpeg),
    ((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), tiff),
    ((b"P5", b"P6"), pnm),
    ((b"RIFF", b"BM", b"GIF8", b"P1", b"P2", b"P3", b"P4"), pillow),
]


def _codec(data: bytes) -> Codec:
    for signatures, codec in _BY_SIGNATURE:
        if data.startswith(signatures):
            return codec
    raise InputError("not in a known image format" if data else "the file is empty")


def count(data: bytes) -> int:
    """The pages or frames of a file. A broken one counts as one, and decoding it says why."""
    with suppress(Exception):
        return max(_codec(data).count(data), 1)
    return 1


def decode(data: bytes) -> list[Picture]:
    codec = _codec(data)
    try:
        return codec.decode(data)
    except InputError:
        raise
    except Exception as error:  # each decoder has its own errors, and broken data finds new ones
        raise InputError(f"cannot be decoded: {error}") from error


def encode(pages: Sequence[Array], *, like: bytes) -> bytes:
    """A file with the format and metadata of the file `like`."""
    try:
        return _codec(like).encode(pages, like)
    except (OSError, TypeError, ValueError, RuntimeError, KeyError) as error:
        what = f"shape {pages[0].shape} and type {pages[0].dtype}"
        raise InputError(f"its format cannot hold an image of {what}: {error}") from error
