"""Binary PGM and PPM. Pillow rescales their samples and cuts 16-bit colour to 8 bits."""

import re
from collections.abc import Sequence

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets.codecs.picture import Picture
from ungarble.datasets.limits import check_pixels

_GAP = rb"(?:\s|#[^\r\n]*+)++"
_HEADER = re.compile(rb"P([56])(%b)(\d+)%b(\d+)%b(\d+)\s" % (_GAP, _GAP, _GAP))


def _header(data: bytes) -> re.Match[bytes]:
    if not (header := _HEADER.match(data)):
        raise InputError("its PNM header is malformed")
    return header


def count(data: bytes) -> int:
    return 1


def decode(data: bytes, pages: Sequence[int]) -> list[Picture]:
    header = _header(data)
    width, height, top = map(int, header.group(3, 4, 5))
    check_pixels(height, width)
    shape = (height, width, 3) if header[1] == b"6" else (height, width)
    stored = np.dtype(">u2" if top > 255 else "u1")
    samples = np.frombuffer(data, stored, int(np.prod(shape)), header.end())
    return [Picture(samples.reshape(shape).astype(stored.newbyteorder("=")))]


def encode(pages: Sequence[Array], like: bytes) -> bytes:
    (pixels,) = pages
    header = _header(like)
    top = int(header[5]) if pixels.max() <= int(header[5]) else np.iinfo(pixels.dtype).max
    kind = {(): 5, (3,): 6}[pixels.shape[2:]]
    text = b"P%d%b%d %d\n%d\n" % (kind, header[2], pixels.shape[1], pixels.shape[0], top)
    return text + pixels.astype(">u2" if top > 255 else "u1").tobytes()
