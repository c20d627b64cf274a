"""PNG, through imagecodecs: it is faster than Pillow, and keeps 16-bit colour."""

import io
import struct
import zlib
from collections.abc import Iterator, Mapping, Sequence

import imagecodecs
import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets.codecs.picture import Picture, exif_orientation, palette_indices
from ungarble.datasets.limits import check_pixels
from ungarble.datasets.source import NoImage

PALETTE = 3
CHANNELS = {0: 1, 2: 3, 4: 2, 6: 4}  # of the other colour types
SAMPLES = {b"IHDR", b"IDAT", b"iDOT"}  # chunks that hold the samples or say where they lie
DEPENDENT = {b"PLTE", b"tRNS", b"bKGD", b"sBIT", b"hIST"}  # on the depth and the colour type


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each chunk's type and body."""
    stream = io.BytesIO(data)
    stream.seek(8)
    while len(head := stream.read(8)) == 8:
        yield head[4:], stream.read(int.from_bytes(head[:4]) + 4)[:-4]
        if head[4:] == b"IEND":
            return


def _packed(kind: bytes, body: bytes) -> bytes:
    return len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)


def count(data: bytes) -> int:
    return 1


def decode(data: bytes, pages: Sequence[int]) -> list[Picture]:
    width, height = struct.unpack_from(">II", data, 16)
    check_pixels(height, width)
    chunks = dict(_chunks(data))
    if b"IEND" not in chunks:
        raise InputError("the file is cut short")
    if b"fdAT" in chunks:
        raise NoImage("an animated PNG is not examined")
    return [Picture(imagecodecs.png_decode(data), False, exif_orientation(chunks.get(b"eXIf")))]


def encode(pages: Sequence[Array], like: bytes) -> bytes:
    """With the old depth, palette and colour key, if those can hold the new pixels."""
    (pixels,) = pages
    old = list(_chunks(like))
    depth, colour_type = like[24:26]
    stored = _as_stored(np.atleast_3d(pixels), depth, colour_type, dict(old))
    if stored is not None and (colour_type == PALETTE or depth < 8):
        size = struct.pack(">II", pixels.shape[1], pixels.shape[0])
        header, samples = size + bytes([depth, colour_type, 0, 0, 0]), [_deflated(stored, depth)]
    else:
        plain = np.ascontiguousarray(pixels if stored is None else stored)
        header, *samples, _ = (body for _, body in _chunks(bytes(imagecodecs.png_encode(plain))))
    dropped = SAMPLES | DEPENDENT if stored is None else SAMPLES
    split = [kind for kind, _ in old].index(b"IDAT")
    before, after = (
        [c for c in part if c[0] not in dropped] for part in (old[:split], old[split:])
    )
    chunks = [(b"IHDR", header), *before, *((b"IDAT", body) for body in samples), *after]
    return like[:8] + b"".join(_packed(*chunk) for chunk in chunks)


def _as_stored(
    pixels: Array, depth: int, colour_type: int, chunks: Mapping[bytes, bytes]
) -> Array | None:
    """The numbers that a file of this kind holds for these pixels, if there are such."""
    if pixels.dtype != (np.uint16 if depth == 16 else np.uint8):
        return None
    if colour_type == PALETTE:
        palette = np.frombuffer(chunks[b"PLTE"], np.uint8).reshape(-1, 3)
        if b"tRNS" in chunks:
            alpha = chunks[b"tRNS"].ljust(len(palette), b"\xff")[: len(palette)]
            palette = np.column_stack([palette, np.frombuffer(alpha, np.uint8)])
        return palette_indices(pixels, palette[: 1 << depth])
    channels, white = CHANNELS[colour_type], np.iinfo(pixels.dtype).max
    if pixels.shape[2] != channels + (b"tRNS" in chunks):
        return None
    stored, rest = np.divmod(pixels[..., :channels], white // ((1 << depth) - 1))
    if b"tRNS" in chunks:
        opaque = (stored != np.frombuffer(chunks[b"tRNS"], ">u2")).any(axis=2)
        if (pixels[..., -1] != white * opaque).any():
            return None
    return None if rest.any() else stored


def _deflated(stored: Array, depth: int) -> bytes:
    """Rows of small numbers, packed into bytes, each after a zero that says "no filter"."""
    bits = np.unpackbits(stored.reshape(*stored.shape[:2], 1), axis=2)[..., 8 - depth :]
    return zlib.compress(np.pad(np.packbits(bits.reshape(len(bits), -1), 1), ((0, 0), (1, 0))).data)
