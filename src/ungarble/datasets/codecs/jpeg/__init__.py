"""JPEG of 8 to 16 bits. A file whose image data is corrupt or missing is refused.

simplejpeg decodes ordinary files, since it passes on libjpeg's warnings. imagecodecs decodes the
others. Pillow writes files of 8 bits.
"""

import io
import struct
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import imagecodecs
import numpy as np
from PIL import Image, JpegImagePlugin

from ungarble._core import Array
from ungarble.datasets.codecs.jpeg.integrity import check_image_data, decode_strictly
from ungarble.datasets.codecs.jpeg.segments import (
    END,
    LOSSLESS,
    METADATA,
    PROGRESSIVE,
    START,
    Header,
    Segment,
    find_end,
    pack_segment,
    read_header,
    read_segments,
)
from ungarble.datasets.codecs.picture import Edited, Picture, exif_orientation
from ungarble.datasets.limits import check_pixels
from ungarble.datasets.source import CannotKeep

MODES = {1: "L", 3: "RGB", 4: "CMYK"}
MP_ENTRIES = 0xB002  # the tag in which a file of several pictures lists them


def count(data: bytes) -> int:
    return 1


def decode(data: bytes, pages: Sequence[int]) -> list[Picture]:
    frame, head, _ = header = read_header(data)
    check_pixels(*struct.unpack_from(">HH", frame.body, 1))
    pixels = _decode_samples(data, header)
    exif = next((each.body for each in head if each.body.startswith(b"Exif\0")), None)
    cmyk = pixels.shape[2:] == (4,)
    return [Picture(pixels, frame.marker != LOSSLESS, exif_orientation(exif), cmyk=cmyk)]


def _decode_samples(data: bytes, header: Header) -> Array:
    """Decode a file once if libjpeg has no warning, and otherwise check its image data first."""
    bits, channels = header.frame.body[0], header.frame.body[5]
    if bits == 8 and header.frame.marker != LOSSLESS and channels in MODES:
        with suppress(ValueError):
            pixels = decode_strictly(data, header)
            if channels == 4:
                return np.invert(pixels, out=pixels)  # Adobe stores CMYK inverted
            return pixels[..., 0] if channels == 1 else pixels
    check_image_data(data)
    # Of a file without its end, imagecodecs would make up the rest. Pillow refuses it.
    if channels != 4 and (data.endswith(END) or find_end(data)):
        return imagecodecs.jpeg8_decode(data)
    return np.asarray(JpegImagePlugin.JpegImageFile(io.BytesIO(data)))


def rewrite(data: bytes, edits: Mapping[int, Edited]) -> bytes:
    """The metadata are kept, and so is all that follows: further pictures, or a clip."""
    edits[0].check_same_kind()
    frame = read_header(data).frame
    coded = _encoded(edits[0].new, frame)
    own = (each.body for each in read_header(coded).segments if each.marker in METADATA)
    adobe = next((body[11] for body in own if body.startswith(b"Adobe")), None)
    transform = int(frame.body[5] == 3) if adobe is None else adobe  # 1 says YCbCr
    return splice_samples(data, coded, find_end(data) or len(data), transform)


def splice_samples(data: bytes, coded: bytes, end: int, transform: int | None = None) -> bytes:
    """Put the picture of a new file in place of a file's first, which ends at byte `end`.

    `transform` is Adobe's number for the colour space, if the picture was coded anew. Otherwise
    the old scans may be damaged, so only the metadata before them are kept.
    """
    own = [each for each in read_header(coded).segments if each.marker in METADATA]
    old = read_header(data).segments if transform is None else read_segments(data)
    kept = [each for each in old if each.marker in METADATA]
    samples = coded[own[-1].stop if own else len(START) :]
    size = len(START) + sum(len(each.body) + 4 for each in kept) + len(samples)
    file = bytearray(START)
    for marker, body, _, stop in kept:
        if body.startswith(b"Adobe") and transform is not None:
            body = body[:11] + bytes([transform]) + body[12:]
        elif body.startswith(b"MPF\0") and (transform is not None or START in data[end:]):
            moved = len(file) + 4 + len(body) - stop
            growth = size - end
            if transform is None:  # bytes may have been lost since the index was written
                second = data.find(START + b"\xff", end) + growth - len(file) - 8
                growth = second - _find_second_picture(body[4:], second) + moved
            body = body[:4] + _relisted(body[4:], growth, moved)
        file += pack_segment(marker, body)
    return bytes(file) + samples + data[end:]


def _encoded(pixels: Array, frame: Segment) -> bytes:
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
    new = bytearray(index)
    for layout, place in _find_entries(index):
        size, offset = layout.unpack_from(index, place)
        layout.pack_into(
            new, place, *((size, offset + growth - moved) if offset else (size + growth, 0))
        )
    return bytes(new)


def _find_second_picture(index: bytes, default: int) -> int:
    """Return the offset that the index gives for the picture after the first."""
    offsets = (layout.unpack_from(index, place)[1] for layout, place in _find_entries(index))
    return min(filter(None, offsets), default=default)


def _find_entries(index: bytes) -> Iterator[tuple[struct.Struct, int]]:
    """Yield the layout and the place of each picture's size and offset."""
    order = "<" if index.startswith(b"II") else ">"
    (directory,) = struct.unpack_from(f"{order}I", index, 4)
    for entry in range(struct.unpack_from(f"{order}H", index, directory)[0]):
        tag, _, length, start = struct.unpack_from(
            f"{order}HHII", index, directory + 2 + 12 * entry
        )
        for place in range(start + 4, start + length, 16) if tag == MP_ENTRIES else ():
            yield struct.Struct(f"{order}II"), place
