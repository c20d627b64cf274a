"""PNG, through imagecodecs: it is faster than Pillow, and keeps 16-bit colour."""

import io
import struct
import zlib
from collections.abc import Iterator, Mapping, Sequence

import imagecodecs
import numpy as np
from PIL import PngImagePlugin

from ungarble._core import Array, InputError
from ungarble.datasets.codecs.palettes import reindexed
from ungarble.datasets.codecs.picture import Edited, Picture, exif_orientation, packed_rows
from ungarble.datasets.limits import check_pixels
from ungarble.datasets.source import CannotKeep

PALETTE = 3
COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # the others, by their number of channels
SAMPLES = {b"IHDR", b"IDAT", b"iDOT"}  # chunks that hold the samples or say where they lie
DEPENDENT = {b"PLTE", b"tRNS", b"bKGD", b"sBIT", b"hIST", b"iCCP"}  # on depth and colour type
# A chunk whose name ends in a capital may be copied only by a program that knows it.
KNOWN = SAMPLES | DEPENDENT | {b"IEND", b"gAMA", b"cHRM", b"sRGB", b"cICP", b"mDCV", b"cLLI"}
KNOWN |= {b"sPLT", b"tIME", b"pCAL", b"sCAL", b"sTER"}
# The first row and column of each pass, and its steps.
ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
ADAM7 += [(1, 0, 2, 1)]
_HEAD = struct.Struct(">I4s")  # of a chunk


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each chunk's type and body."""
    start = 8
    while start + 8 <= len(data):
        length, kind = _HEAD.unpack_from(data, start)
        yield kind, data[start + 8 : start + 12 + length][:-4]
        if kind == b"IEND":
            return
        start += 12 + length


def pack_chunk(kind: bytes, body: bytes) -> bytes:
    """Put a length and a name before the body of a chunk, and a CRC after it."""
    return len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)


def count(data: bytes) -> int:
    return 1


def decode(data: bytes, pages: Sequence[int]) -> list[Picture]:
    chunks = dict(_chunks(data))
    if b"IEND" not in chunks:
        raise InputError("the file is cut short")
    width, height = struct.unpack_from(">II", data, 16)
    check_pixels(height, width)
    if b"fdAT" in chunks:
        raise InputError("an animated PNG is not read")
    return [Picture(imagecodecs.png_decode(data), False, exif_orientation(chunks.get(b"eXIf")))]


def rewrite(data: bytes, edits: Mapping[int, Edited]) -> bytes:
    """Every chunk but the samples is kept, and so is whatever follows the last."""
    edit, old = edits[0], list(_chunks(data))
    kinds, chunks = [kind for kind, _ in old], dict(old)
    if unknown := next((k for k in kinds if k[3:].isupper() and k not in KNOWN), None):
        raise CannotKeep(f"its chunk {unknown.decode('latin-1')} depends on the old samples")
    depth, colour_type, _, _, interlaced = data[24:29]
    fresh = {}
    if colour_type == PALETTE:
        indices = np.asarray(PngImagePlugin.PngImageFile(io.BytesIO(data)))
        palette = np.frombuffer(chunks[b"PLTE"], np.uint8).reshape(-1, 3)
        stored, palette = reindexed(edit, indices, palette)
        fresh[b"PLTE"] = palette.tobytes()
    elif depth < 8 or DEPENDENT & chunks.keys():
        edit.check_same_kind()
        stored = np.atleast_3d(edit.new)[..., : -1 if b"tRNS" in chunks else None]
        stored = stored // (np.iinfo(stored.dtype).max // ((1 << depth) - 1))
    elif (stored := np.atleast_3d(edit.new)).dtype in (np.uint8, np.uint16):
        depth, colour_type = 8 * stored.itemsize, COLOUR_TYPES[stored.shape[2]]
    else:
        raise CannotKeep(f"PNG cannot hold samples of {stored.dtype}")
    passes = (stored[y::down, x::right] for y, x, down, right in ADAM7) if interlaced else [stored]
    streams = [_deflated(part, depth) for part in passes if part.size]
    fresh[b"IDAT"] = (
        zlib.compress(b"".join(map(zlib.decompress, streams))) if interlaced else streams[0]
    )
    height, width = stored.shape[:2]
    fresh[b"IHDR"] = struct.pack(">II5B", width, height, depth, colour_type, 0, 0, interlaced)
    new = [
        pack_chunk(kind, fresh.pop(kind, body))
        for kind, body in old
        if kind in fresh or kind not in SAMPLES
    ]
    return b"".join([data[:8], *new, data[8 + sum(len(body) + 12 for _, body in old) :]])


def _deflated(stored: Array, depth: int) -> bytes:
    """The rows, each after a byte that names its filter, as one zlib stream."""
    if depth < 8:
        rows = packed_rows(stored.reshape(stored.shape[:2]), depth)
        return zlib.compress(np.pad(rows, ((0, 0), (1, 0))).tobytes())
    file = bytes(imagecodecs.png_encode(stored.copy()))  # which needs plain strides on every axis
    return b"".join(body for kind, body in _chunks(file) if kind == b"IDAT")
