"""TIFF, through tifffile, which reads every sample type and page."""

from ungarble.datasets.codecs.tiff.reading import count, decode
from ungarble.datasets.codecs.tiff.writing import rewrite

__all__ = ["count", "decode", "rewrite"]
