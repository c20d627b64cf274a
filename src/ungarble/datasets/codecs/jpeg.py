"""JPEG. Pillow knows its metadata and Adobe's CMYK, and imagecodecs decodes the rest faster."""

import io
from collections.abc import Sequence

import imagecodecs
import numpy as np
from PIL import Image, JpegImagePlugin

from ungarble._core import Array
from ungarble.datasets.codecs.picture import Picture, exif_orientation
from ungarble.datasets.limits import check_pixels

END = b"\xff\xd9"
MODES = {1: "L", 3: "RGB", 4: "CMYK"}
# Segments that the encoder writes itself, or that point at data which is no longer there.
REWRITTEN = (b"JFIF", b"Adobe", b"MPF")


def count(data: bytes) -> int:
    return 1


def decode(data: bytes, pages: Sequence[int]) -> list[Picture]:
    with JpegImagePlugin.JpegImageFile(io.BytesIO(data)) as image:
        check_pixels(image.height, image.width)
        # Of a file without its end, imagecodecs would make up the rest. Pillow refuses it.
        plain = image.mode != "CMYK" and data.endswith(END)
        pixels = imagecodecs.jpeg8_decode(data) if plain else np.asarray(image)
        return [Picture(pixels, True, exif_orientation(image.info.get("exif")))]


def encode(pages: Sequence[Array], like: bytes) -> bytes:
    (pixels,) = pages
    with JpegImagePlugin.JpegImageFile(io.BytesIO(like)) as old:
        metadata = b"".join(
            bytes([0xFF, 0xFE if name == "COM" else 0xE0 + int(name[3:])])
            + (len(body) + 2).to_bytes(2)
            + body
            for name, body in old.applist
            if not body.startswith(REWRITTEN)
        )
        resolution = {"dpi": old.info["dpi"]} if "dpi" in old.info else {}
    height, width = pixels.shape[:2]
    mode = MODES[pixels.size // (height * width)]
    samples = pixels.astype(np.uint8, casting="safe").tobytes()
    file = io.BytesIO()
    Image.frombytes(mode, (width, height), samples).save(
        file, "JPEG", quality=100, subsampling=0, extra=metadata, **resolution
    )
    return file.getvalue()
