"""AVIF and HEIC, which are read as they are displayed, and are never written."""

import io
from collections.abc import Mapping, Sequence

import imagecodecs
import numpy as np

from ungarble.datasets.codecs.picture import Edited, Picture
from ungarble.datasets.limits import check_pixels
from ungarble.datasets.source import CannotKeep


def count(data: bytes) -> int:
    return 1


def decode(data: bytes, pages: Sequence[int]) -> list[Picture]:
    """Decode the primary picture."""
    import pi_heif  # which takes long to load

    file = pi_heif.open_heif(io.BytesIO(data), convert_hdr_to_8bit=False)
    check_pixels(*file.size[::-1])
    if file.mimetype.startswith("image/avif"):
        return [Picture(imagecodecs.avif_decode(data, index=0), lossy=True)]
    return [Picture(np.array(file), lossy=True)]


def rewrite(data: bytes, edits: Mapping[int, Edited]) -> bytes:
    raise CannotKeep("AVIF and HEIC files are not written: convert it to PNG, and repair that")
