"""WebP, BMP, GIF and the plainer kinds of PNM, through Pillow."""

import io
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image, ImageSequence

from ungarble._core import Array
from ungarble.datasets.codecs.picture import Picture, exif_orientation, palette_indices
from ungarble.datasets.limits import check_pixels

METADATA = ("exif", "icc_profile", "xmp", "dpi", "comment", "loop", "duration")


def _is_lossy_webp(data: bytes) -> bool:
    return data.startswith(b"RIFF") and b"VP8L" not in data


def samples(image: Image.Image) -> Array:
    """A palette is expanded, and a single bit becomes 0 or 255."""
    if image.mode in ("P", "PA"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return np.asarray(image.convert("L") if image.mode == "1" else image)


def count(data: bytes) -> int:
    with Image.open(io.BytesIO(data)) as image:
        return getattr(image, "n_frames", 1)


def decode(data: bytes, pages: Sequence[int]) -> Iterator[Picture]:
    with Image.open(io.BytesIO(data)) as image:
        orientation = exif_orientation(image.info.get("exif"))
        for page in pages:
            image.seek(page)
            check_pixels(image.height, image.width)
            pixels = samples(image).astype(np.uint16) if image.mode == "I" else samples(image)
            yield Picture(pixels, _is_lossy_webp(data), orientation)


def encode(pages: Sequence[Array], like: bytes) -> bytes:
    with Image.open(io.BytesIO(like)) as old:
        options = {key: old.info[key] for key in METADATA if key in old.info}
        if old.format == "WEBP":
            options |= {"lossless": True, "exact": True}
        first, *rest = (in_mode_of(old, pixels) for pixels in pages)
        if rest:
            times = [frame.copy().info.get("duration", 0) for frame in ImageSequence.Iterator(old)]
            options |= {"save_all": True, "append_images": rest, "duration": times}
        file = io.BytesIO()
        first.save(file, old.format, **options)
    return file.getvalue()


def in_mode_of(old: Image.Image, pixels: Array) -> Image.Image:
    """The pixels as an image of the old one's mode and palette, if those can hold them."""
    if old.mode == "1" and pixels.ndim == 2 and np.isin(pixels, (0, 255)).all():
        return Image.fromarray(pixels > 0)
    if old.mode == "P":
        swatch = old.resize((256, 1))
        swatch.frombytes(bytes(range(256)))
        if (indices := palette_indices(pixels, samples(swatch)[0])) is not None:
            image = old.resize(indices.shape[::-1])
            image.frombytes(indices.tobytes())
            return image
    image = Image.fromarray(pixels)
    if old.mode in ("CMYK", "YCbCr", "LAB", "HSV") and len(image.getbands()) == len(old.getbands()):
        return Image.frombytes(old.mode, image.size, pixels.tobytes())
    return image
