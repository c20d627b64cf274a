"""DDS. Pillow reads the largest level of its first surface, and it is never written."""

from collections.abc import Iterator, Mapping, Sequence

from ungarble.datasets.codecs import pillow
from ungarble.datasets.codecs.picture import Edited, Picture
from ungarble.datasets.codecs.pillow import count as count
from ungarble.datasets.source import CannotKeep

FLAGS, COMPRESSED = 80, 4  # the byte with the flags of the pixel format, and one of those


def decode(data: bytes, pages: Sequence[int]) -> Iterator[Picture]:
    return pillow.decode(data, pages, lossy=bool(data[FLAGS] & COMPRESSED))


def rewrite(data: bytes, edits: Mapping[int, Edited]) -> bytes:
    raise CannotKeep("DDS files are not written: convert it to PNG, and repair that")
