"""The pixel formats of cameras, video and GPUs: one table that both writes and reads."""

from ungarble.transforms.pixel_formats.format import PixelFormat
from ungarble.transforms.pixel_formats.packing import Packing
from ungarble.transforms.pixel_formats.table import FORMATS, known_as, pixel_format, twin

__all__ = ["FORMATS", "Packing", "PixelFormat", "known_as", "pixel_format", "twin"]
