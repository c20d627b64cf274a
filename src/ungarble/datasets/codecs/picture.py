"""What all codecs share."""

import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from PIL import ExifTags, Image

from ungarble._core import Array, dimensions
from ungarble.datasets.source import CannotKeep, Tags

Change = Callable[[Array], Array]
"""Takes one picture of (height, width[, channels]), and gives another."""


@dataclass(frozen=True)
class Picture:
    pixels: Array  # (height, width) or (height, width, channels); a palette is expanded
    lossy: bool = False
    orientation: int = 1
    tags: Tags | None = None
    cmyk: bool = False  # so a fourth channel is black ink, and not alpha


@dataclass(frozen=True)
class Edited:
    """The pixels of a page, before and after a change."""

    old: Array
    new: Array
    change: Change

    def check_same_kind(self) -> None:
        """For a format whose header is kept: the sides may change, and nothing else."""
        if (self.old.shape[2:], self.old.dtype) != (self.new.shape[2:], self.new.dtype):
            shape = dimensions(self.new.shape)
            raise CannotKeep(f"it cannot become {shape} of {self.new.dtype} and keep all else")


class Codec(Protocol):
    """A file holds a list of pictures: its pages or frames."""

    def count(self, data: bytes) -> int: ...

    def decode(self, data: bytes, pages: Sequence[int]) -> Iterable[Picture]: ...

    def rewrite(self, data: bytes, edits: Mapping[int, Edited]) -> bytes:
        """The file with new samples spliced in for some pages. Raises `CannotKeep` if need be."""


def packed_rows(samples: Array, bits: int) -> Array:
    """(rows, samples) of whole numbers as (rows, bytes), with the highest bit first."""
    if samples.size and (samples.min() < 0 or int(samples.max()) >> bits):
        raise CannotKeep(f"the new samples do not fit its {bits} bits")
    size = next(size for size in (1, 2, 4, 8) if 8 * size >= bits)
    words = np.ascontiguousarray(samples, f">u{size}").view(np.uint8)
    if bits == 8 * size:
        return words
    spread = np.unpackbits(words.reshape(*samples.shape, size), axis=2)[..., -bits:]
    return np.packbits(spread.reshape(len(samples), -1), axis=1)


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
