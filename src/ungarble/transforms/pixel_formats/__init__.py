"""The pixel formats of cameras, video and GPUs: one table that both writes and reads."""

from ungarble.transforms.pixel_formats.compressed import Compressed
from ungarble.transforms.pixel_formats.format import PixelFormat
from ungarble.transforms.pixel_formats.packing import Packing
from ungarble.transforms.pixel_formats.table import (
    COMPRESSED,
    FORMATS,
    known_as,
    pixel_format,
    twin,
)

__all__ = [
    "COMPRESSED",
    "FORMATS",
    "Compressed",
    "Packing",
    "PixelFormat",
    "known_as",
    "pixel_format",
    "twin",
]
