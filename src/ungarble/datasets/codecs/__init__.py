"""Decode an image file to its samples, and encode new samples in the same format.

A file is known by its first bytes, since people misname them.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress

from ungarble._core import Array, InputError
from ungarble.datasets.codecs import jpeg, pillow, png, pnm, tiff
from ungarble.datasets.codecs.picture import Codec
from ungarble.datasets.codecs.picture import Picture as Picture

# The decoders remark on harmless quirks. Without a handler, Python would print every remark.
for _library in ("imagecodecs", "tifffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())

_PAGED = (".tif", ".tiff", ".gif", ".webp")
_SUFFIXES = (
    *_PAGED,
    ".png",
    ".jpg",
    ".jpeg",
    ".jpe",
    ".jfif",
    ".bmp",
    ".pbm",
    ".pgm",
    ".ppm",
    ".pnm",
)
_BY_SIGNATURE: list[tuple[tuple[bytes, ...], Codec]] = [
    ((b"\x89PNG",), png),
    ((b"\xff\xd8\xff",), jpeg),
    ((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), tiff),
    ((b"P5", b"P6"), pnm),
    ((b"RIFF", b"BM", b"GIF8", b"P1", b"P2", b"P3", b"P4"), pillow),
]


def is_image(name: str) -> bool:
    # macOS leaves a "._name.png" of metadata beside each file on a foreign disk or in an archive.
    return name.lower().endswith(_SUFFIXES) and not name.rpartition("/")[2].startswith("._")


def may_have_pages(name: str) -> bool:
    return name.lower().endswith(_PAGED)


def has_signature(data: bytes) -> bool:
    if data.startswith(b"RIFF"):  # as sound and video do too
        return data[8:12] == b"WEBP"
    return any(data.startswith(signatures) for signatures, _ in _BY_SIGNATURE)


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


def decode(data: bytes, pages: Sequence[int] = (0,)) -> Iterator[Picture]:
    """The pages wanted, which are in order, one at a time."""
    codec = _codec(data)
    try:
        for picture in codec.decode(data, pages):
            if picture.pixels.ndim not in (2, 3) or not picture.pixels.size:
                raise InputError(f"its samples have the shape {picture.pixels.shape}")
            yield picture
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
