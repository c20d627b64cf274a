"""JPEG of 8 to 16 bits, through imagecodecs. Pillow reads and writes Adobe's CMYK."""

import io
import re
import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import imagecodecs
import numpy as np
from PIL import Image, JpegImagePlugin

from ungarble._core import Array, InputError
from ungarble.datasets.codecs.picture import Edited, Picture, exif_orientation
from ungarble.datasets.limits import check_pixels
from ungarble.datasets.source import CannotKeep

START, END = b"\xff\xd8", b"\xff\xd9"
FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}  # markers that give the size and the coding
PROGRESSIVE, LOSSLESS, SCAN = 0xC2, 0xC3, 0xDA
METADATA = {*range(0xE0, 0xF0), 0xFE}  # application segments and comments
MODES = {1: "L", 3: "RGB", 4: "CMYK"}
MP_ENTRIES = 0xB002  # the tag in which a file of several pictures lists them
_MARKER = re.compile(rb"\xff([^\x00\x01\xd0-\xd8\xff])")


class _Segment(NamedTuple):
    marker: int
    body: bytes
    stop: int  # in the file


def _segments(data: bytes) -> Iterator[_Segment]:
    """Those of the first picture, to its end marker. The coded samples between are passed over."""
    position = len(START)
    while found := _MARKER.search(data, position):
        if found[0] == END:
            yield _Segment(END[1], b"", found.end())
            return
        position = found.end() + int.from_bytes(data[found.end() : found.end() + 2])
        yield _Segment(found[1][0], data[found.end() + 2 : position], position)


def _head(data: bytes) -> tuple[_Segment, list[_Segment]]:
    """The frame header, and all segments before the first scan."""
    head: list[_Segment] = []
    for segment in _segments(data):
        if segment.marker == SCAN:
            return next(each for each in head if each.marker in FRAMES), head
        head.append(segment)
    raise InputError("the file is cut short")


def _end(data: bytes) -> int | None:
    return next((each.stop for each in _segments(data) if each.marker == END[1]), None)


def count(data: bytes) -> int:
    return 1


def decode(data: bytes, pages: Sequence[int]) -> list[Picture]:
    frame, head = _head(data)
    _, height, width, channels = struct.unpack_from(">BHHB", frame.body)
    check_pixels(height, width)
    # Of a file without its end, imagecodecs would make up the rest. Pillow refuses it.
    if channels != 4 and (data.endswith(END) or _end(data)):
        pixels = imagecodecs.jpeg8_decode(data)
    else:
        pixels = np.asarray(JpegImagePlugin.JpegImageFile(io.BytesIO(data)))
    exif = next((each.body for each in head if each.body.startswith(b"Exif\0")), None)
    cmyk = pixels.shape[2:] == (4,)
    return [Picture(pixels, frame.marker != LOSSLESS, exif_orientation(exif), cmyk=cmyk)]


def rewrite(data: bytes, edits: Mapping[int, Edited]) -> bytes:
    """The metadata are kept, and so is all that follows: further pictures, or a clip."""
    edits[0].check_same_kind()
    frame, _ = _head(data)
    coded = _encoded(edits[0].new, frame)
    own = [each for each in _head(coded)[1] if each.marker in METADATA]
    adobe = next((each.body[11] for each in own if each.body.startswith(b"Adobe")), None)
    transform = int(frame.body[5] == 3) if adobe is None else adobe  # 1 says YCbCr
    kept = [each for each in _segments(data) if each.marker in METADATA]
    samples, end = coded[own[-1].stop if own else len(START) :], _end(data) or len(data)
    size = len(START) + sum(len(each.body) + 4 for each in kept) + len(samples)
    file = bytearray(START)
    for marker, body, stop in kept:
        if body.startswith(b"Adobe"):
            body = body[:11] + bytes([transform]) + body[12:]
        elif body.startswith(b"MPF\0"):
            moved = len(file) + 4 + len(body) - stop
            body = body[:4] + _relisted(body[4:], size - end, moved)
        file += bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2) + body
    return bytes(file) + samples + data[end:]


def _encoded(pixels: Array, frame: _Segment) -> bytes:
    """At the best quality, with the depth and the coding of the old frame."""
    bits, channels = frame.body[0], frame.body[5]
    if int(pixels.max()) >> bits:
        raise CannotKeep(f"the new samples do not fit its {bits} bits")
    if bits > 8 or frame.marker == LOSSLESS:
        options = {"lossless": frame.marker == LOSSLESS, "bitspersample": bits}
        samples = np.ascontiguousarray(pixels)
        return bytes(imagecodecs.jpeg8_encode(samples, 100, subsampling="444", **options))  # type: ignore[arg-type]
    image = Image.frombytes(MODES[channels], pixels.shape[1::-1], pixels.tobytes())
    file = io.BytesIO()
    image.save(file, "JPEG", quality=100, subsampling=0, progressive=frame.marker == PROGRESSIVE)
    return file.getvalue()


def _relisted(index: bytes, growth: int, moved: int) -> bytes:
    """The index of a file's pictures, after the first grew and the index itself moved.

    It is a TIFF directory. Each picture has a size, and an offset from the start of the index.
    """
    order, new = "<" if index.startswith(b"II") else ">", bytearray(index)
    (directory,) = struct.unpack_from(f"{order}I", index, 4)
    for entry in range(struct.unpack_from(f"{order}H", index, directory)[0]):
        tag, _, length, start = struct.unpack_from(
            f"{order}HHII", index, directory + 2 + 12 * entry
        )
        for place in range(start + 4, start + length, 16) if tag == MP_ENTRIES else ():
            size, offset = struct.unpack_from(f"{order}II", index, place)
            row = (size, offset + growth - moved) if offset else (size + growth, 0)
            struct.pack_into(f"{order}II", new, place, *row)
    return bytes(new)
