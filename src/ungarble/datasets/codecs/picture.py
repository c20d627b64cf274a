"""What all codecs share."""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from PIL import ExifTags, Image

from ungarble._core import Array


@dataclass(frozen=True)
class Picture:
    pixels: Array  # (height, width) or (height, width, channels); a palette is expanded
    lossy: bool = False
    orientation: int = 1


class Codec(Protocol):
    """A file holds a list of pictures: its pages or frames."""

    def count(self, data: bytes) -> int: ...

    def decode(self, data: bytes, pages: Sequence[int]) -> Iterable[Picture]: ...

    def encode(self, pages: Sequence[Array], like: bytes) -> bytes: ...


def palette_indices(pixels: Array, palette: Array) -> Array | None:
    """Each pixel's place in a palette of (colours, channels), or None if one has no place."""
    if pixels.shape[2:] != palette.shape[1:] or len(palette) > 256:
        return None
    places = 256 ** np.arange(pixels.shape[2], dtype=np.int64)
    colours, first = np.unique(palette @ places, return_index=True)
    found = first[np.searchsorted(colours, pixels @ places).clip(max=len(colours) - 1)]
    return found.astype(np.uint8) if np.array_equal(palette[found], pixels) else None


def exif_orientation(block: bytes | None) -> int:
    if not block:
        return 1
    exif = Image.Exif()
    try:
        exif.load(block)
        orientation = exif.get(ExifTags.Base.Orientation, 1)
    except (SyntaxError, struct.error):  # broken metadata do not spoil a picture
        return 1
    return orientation if orientation in range(1, 9) else 1
