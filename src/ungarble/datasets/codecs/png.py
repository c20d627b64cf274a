"""PNG, through imagecodecs: it is faster than Pillow, and keeps 16-bit colour."""

import io
import struct
from collections.abc import Iterator, Sequence

import imagecodecs
import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets.codecs import pillow
from ungarble.datasets.codecs.picture import Picture, check_size, exif_orientation

PALETTE = 3
# Chunks that hold the samples, or whose meaning depends on how those are stored.
STORAGE = {b"IHDR", b"PLTE", b"IDAT", b"IEND", b"tRNS", b"bKGD", b"sBIT", b"hIST"}


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each chunk's type, and the whole chunk."""
    stream = io.BytesIO(data[8:])
    while len(head := stream.read(8)) == 8:
        yield head[4:], head + stream.read(int.from_bytes(head[:4]) + 4)
        if head[4:] == b"IEND":
            return


def count(data: bytes) -> int:
    return 1


def decode(data: bytes) -> list[Picture]:
    width, height = struct.unpack_from(">II", data, 16)
    check_size(height, width)
    chunks = dict(_chunks(data))
    if b"IEND" not in chunks:
        raise InputError("the file is cut short")
    pixels = imagecodecs.png_decode(data)
    orientation = exif_orientation(chunks.get(b"eXIf", b"")[8:-4])
    return [Picture(pixels, orientation=orientation)]


def encode(pages: Sequence[Array], like: bytes) -> bytes:
    (pixels,) = pages
    depth, colour_type = like[24:26]
    if colour_type == PALETTE or depth == 1:
        fresh = pillow.encode(pages, like)
    else:
        fresh = bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels)))
    old = list(_chunks(like))
    split = [kind for kind, _ in old].index(b"IDAT")
    before, after = (
        [chunk for kind, chunk in part if kind not in STORAGE]
        for part in (old[:split], old[split:])
    )
    header, *samples, end = (chunk for kind, chunk in _chunks(fresh) if kind in STORAGE)
    return b"".join([fresh[:8], header, *before, *samples, *after, end])
