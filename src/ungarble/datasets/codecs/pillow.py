"""Pillow's images as samples, and its decoders for the formats that we only write ourselves."""

import io
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from ungarble._core import Array
from ungarble.datasets.codecs.picture import Picture, exif_orientation
from ungarble.datasets.limits import check_pixels


def samples(image: Image.Image) -> Array:
    """A palette is expanded, and a single bit becomes 0 or 255."""
    if image.mode in ("P", "PA"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return np.asarray(image.convert("L") if image.mode == "1" else image)


def count(data: bytes) -> int:
    with Image.open(io.BytesIO(data)) as image:
        return getattr(image, "n_frames", 1)


def decode(data: bytes, pages: Sequence[int], lossy: bool = False) -> Iterator[Picture]:
    with Image.open(io.BytesIO(data)) as image:
        orientation = exif_orientation(image.info.get("exif"))
        for page in pages:
            image.seek(page)
            check_pixels(image.height, image.width)
            yield Picture(samples(image), lossy, orientation)
