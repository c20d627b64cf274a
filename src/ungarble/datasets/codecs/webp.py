"""WebP. Pillow reads it, and new frames are coded without loss in the place of the old ones."""

import io
from collections.abc import Iterator, Mapping, Sequence

from PIL import Image

from ungarble._core import Array
from ungarble.datasets.codecs import pillow
from ungarble.datasets.codecs.picture import Edited, Picture
from ungarble.datasets.codecs.pillow import count as count

HEADER, FRAME_HEADER = 12, 16  # bytes before the chunks of a file, and of a frame
UNBLENDED = 0x02  # a frame's flag

Chunk = tuple[bytes, bytes]


def _chunks(data: bytes) -> Iterator[Chunk]:
    stream = io.BytesIO(data)
    while len(head := stream.read(8)) == 8:
        size = int.from_bytes(head[4:], "little")
        yield head[:4], stream.read(size + size % 2)[:size]


def _packed(kind: bytes, body: bytes) -> bytes:
    return kind + len(body).to_bytes(4, "little") + body + bytes(len(body) % 2)


def _end(data: bytes) -> int:
    return 8 + int.from_bytes(data[4:8], "little")


def decode(data: bytes, pages: Sequence[int]) -> Iterator[Picture]:
    chunks = list(_chunks(data[HEADER : _end(data)]))
    chunks += [c for kind, body in chunks if kind == b"ANMF" for c in _chunks(body[FRAME_HEADER:])]
    return pillow.decode(data, pages, lossy=b"VP8 " in dict(chunks))


def rewrite(data: bytes, edits: Mapping[int, Edited]) -> bytes:
    """Later frames may be drawn over a changed one, so each becomes a whole picture too."""
    for edit in edits.values():
        edit.check_same_kind()
    later, page, chunks = range(min(edits), count(data)), 0, []
    pictures = zip(later, pillow.decode(data, later), strict=True)
    coded = {k: _coded(edits[k].new if k in edits else each.pixels) for k, each in pictures}
    sides = b"".join((n - 1).to_bytes(3, "little") for n in edits[later[0]].new.shape[1::-1])
    for kind, body in _chunks(data[HEADER : _end(data)]):
        if kind == b"VP8X":
            body = body[:4] + sides
        elif kind in (b"VP8 ", b"VP8L"):
            kind, body = coded[0]
        elif kind == b"ANMF":
            if page in coded:
                duration = body[12:15]
                body = bytes(6) + sides + duration + bytes([UNBLENDED]) + _packed(*coded[page])
            page += 1
        chunks += [_packed(kind, body)] * (kind != b"ALPH")  # alpha is part of a lossless picture
    return _packed(b"RIFF", b"".join([b"WEBP", *chunks])) + data[_end(data) :]


def _coded(pixels: Array) -> Chunk:
    Image.fromarray(pixels).save(file := io.BytesIO(), "WEBP", lossless=True, exact=True)
    return b"VP8L", dict(_chunks(file.getvalue()[HEADER:]))[b"VP8L"]
