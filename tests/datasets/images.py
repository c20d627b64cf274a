"""Image files as people's programs write them, and readers that are not ours."""

import io
import struct

import numpy as np
import tifffile
from PIL import Image, ImageSequence

from ungarble.datasets import codecs


def flip(pixels):
    return pixels[::-1]


def transpose(pixels):
    return pixels.swapaxes(0, 1)


def changed(data, change=flip, pages=None):
    pages = range(codecs.count(data)) if pages is None else pages
    return codecs.rewrite(data, dict.fromkeys(pages, change))[0]


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def tiff(samples, **options):
    tifffile.imwrite(file := io.BytesIO(), samples, **options)
    return file.getvalue()


def retagged(data, **values):
    with tifffile.TiffFile(file := io.BytesIO(data)) as opened:
        for name, value in values.items():
            opened.pages[0].tags[name].overwrite(value)
    return file.getvalue()


def mask(indices):
    """A label mask in which the classes 1 and 2 have one colour, and 3 is not used."""
    image = Image.fromarray(np.where(indices == 3, 4, indices).astype("u1"))
    colours = np.random.default_rng(0).integers(256, size=(16, 3))
    colours[2] = colours[1]
    image.putpalette(colours.ravel().tolist())
    return image


def by_pillow(data):
    """Each page's samples, which for a palette are its indices, and all else that Pillow sees."""
    pages, rest = [], []
    with Image.open(io.BytesIO(data)) as image:
        for page in ImageSequence.Iterator(image):
            pages.append(np.asarray(page))
            tags = dict(getattr(page, "tag_v2", {}))
            placed = (273, 279, 324, 325)  # where strips and tiles lie
            info = {key: value for key, value in page.info.items() if "offset" not in key}
            info.pop("mp", None), info.pop("extension", None)
            tags = {code: value for code, value in tags.items() if code not in placed}
            rest.append((page.mode, page.getpalette(), info, tags))
    return pages, rest


def by_imagej(data, count, dtype="u1"):
    """As ImageJ does: the first directory, and then slice after slice from its first strip."""
    with Image.open(io.BytesIO(data)) as image:
        start, (width, height) = image.tag_v2[273][0], image.size
        assert f"images={count}\n" in image.tag_v2[270]
    return np.frombuffer(data, dtype, count * height * width, start).reshape(count, height, width)


def bmp_rows(data):
    """The bytes of each pixel of a plain BMP, top row first."""
    (start,), (width, height, _, bits) = (
        struct.unpack_from("<I", data, 10),
        struct.unpack_from("<iiHH", data, 18),
    )
    rows = np.frombuffer(data, "u1", height * width * bits // 8, start)
    return rows.reshape(height, width, -1)[::-1]
