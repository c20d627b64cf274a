"""Decode an image file to its samples, and splice new samples into it.

A file is known by its first bytes, since people misname them.
"""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ungarble._core import Array, InputError, cause_of
from ungarble.datasets.codecs import bmp, dds, dicom, gif, heif, jpeg, png, pnm, tga, tiff, webp
from ungarble.datasets.codecs.picture import Change as Change
from ungarble.datasets.codecs.picture import Codec, Edited
from ungarble.datasets.codecs.picture import Picture as Picture
from ungarble.datasets.source import CannotKeep, NoImage

# The decoders remark on harmless quirks. Without a handler, Python would print every remark.
for _library in ("imagecodecs", "tifffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())

DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")
_PAGED = (
    *(".tif", ".tiff", ".btf", ".tf8", ".gif", ".webp", ".pbm", ".pgm", ".ppm", ".pnm"),
    *DICOM_SUFFIXES,
)
JPEG_SUFFIXES, BMP_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"), (".bmp", ".dib")
_SUFFIXES = (
    *_PAGED,
    *JPEG_SUFFIXES,
    *BMP_SUFFIXES,
    ".png",
    ".avif",
    ".heic",
    ".heif",
    ".tga",
    ".dds",
)
_FORMATS: dict[str, tuple[bytes, Codec | None]] = {
    # It comes first, since its preamble may be a TIFF header. Old files have no preamble.
    "DICOM": (rb".{128}DICM|(?:[\x02\x08]\0.\0|\0\x08\0.)(?:UL|OB|CS|UI|[\x04-\x40]\0\0\0)", dicom),
    "PNG": (rb"\x89PNG", png),
    "JPEG": (rb"\xff\xd8\xff", jpeg),
    "TIFF": (rb"II[*+]\0|MM\0[*+]", tiff),
    "PNM": (rb"P[1-6]\s+[\d#]", pnm),
    "GIF": (rb"GIF8[79]a", gif),
    "WebP": (rb"RIFF....WEBP", webp),
    "BMP": (rb"BM.{13}\0\0\0", bmp),
    "AVIF or HEIC": (rb"....ftyp(?:avi[fs]|hei[cx]|m[is]f1)", heif),
    "DDS": (rb"DDS \x7c\0\0\0", dds),
    # Those without a codec are known, so that they do not pass for labels.
    "MP4": (rb"....ftyp(?:iso.|mp4.|avc1|qt  )", None),
    "JPEG 2000": (rb"\0\0\0\x0cjP  |\xffO\xffQ", None),
    "JPEG XL": (rb"\0\0\0\x0cJXL ", None),
    "OpenEXR": (rb"v/1\x01", None),
    # It comes last, since it has no signature: these are the kinds of image, and the depth.
    "TGA": (
        rb".(?:\0[\x02\x03\n\v]\0{4}|\x01[\x01\t].{4})[\0\x0f\x10\x18 ].{8}[\x08\x0f\x10\x18 ]",
        tga,
    ),
}
_SIGNATURE = re.compile(b"|".join(b"(%b)" % each for each, _ in _FORMATS.values()), re.DOTALL)
_NAMES = list(_FORMATS)


def is_image(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES) and not is_apple_double(name)


def is_apple_double(name: str) -> bool:
    """macOS leaves a "._name.png" of metadata beside each file on a foreign disk."""
    return name.rpartition("/")[2].startswith("._")


def may_have_pages(name: str) -> bool:
    return name.lower().endswith(_PAGED)


def has_signature(data: bytes) -> bool:
    return bool(_SIGNATURE.match(data))


def is_dicom(data: bytes) -> bool:
    return bool(re.match(_FORMATS["DICOM"][0], data, re.DOTALL))


def _codec(data: bytes) -> tuple[str, Codec]:
    if not (found := _SIGNATURE.match(data)):
        raise InputError("not in a known image format" if data else "the file is empty")
    name = _NAMES[(found.lastindex or 0) - 1]
    if not (codec := _FORMATS[name][1]):
        raise InputError(f"{name} is not read{' under such a name' * (name == 'MP4')}")
    return name, codec


def count(data: bytes) -> int:
    """The pages or frames of a file. A broken one counts as one, and decoding it says why."""
    try:
        return max(_codec(data)[1].count(data), 1)
    except Exception as error:
        return int(not isinstance(error, NoImage))


def decode(data: bytes, pages: Sequence[int] = (0,)) -> Iterator[Picture]:
    """The pages wanted, which are in order, one at a time."""
    name, codec = _codec(data)
    try:
        for picture in codec.decode(data, pages):
            if picture.pixels.ndim not in (2, 3) or not picture.pixels.size:
                raise InputError(f"its samples have the shape {picture.pixels.shape}")
            if picture.pixels.dtype.kind not in "uif":
                raise InputError(f"its samples are {picture.pixels.dtype}, not real numbers")
            yield picture
    except InputError:
        raise
    except Exception as error:  # each decoder has its own errors, and broken data finds new ones
        raise InputError(f"cannot be decoded as {name}: {cause_of(error)}") from error


def rewrite(data: bytes, changes: Mapping[int, Change]) -> tuple[bytes, list[int]]:
    """The file with some pages changed, and those of them that a lossy format altered further.

    The new file is read back. `CannotKeep` is raised unless it shows the change and no other.
    """
    (name, codec), pages = _codec(data), sorted(changes)
    edits = {
        page: Edited(old.pixels, changes[page](old.pixels), changes[page])
        for page, old in zip(pages, decode(data, pages), strict=True)
    }
    try:
        new = codec.rewrite(data, edits)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # readers forgive much that we cannot write again
        if getattr(error, "errno", None):  # the machine's doing, and not the file's
            raise
        raise CannotKeep(f"this kind of {name} file cannot be written with the change") from error
    return new, _altered(data, new, edits)


def _altered(old: bytes, new: bytes, edits: Mapping[int, Edited]) -> list[int]:
    pages = range(count(old))
    kept = decode(old, [page for page in pages if page not in edits])
    altered = []
    if count(new) != len(pages):
        raise CannotKeep("its pages cannot all be kept")
    for page, written in zip(pages, decode(new, pages), strict=True):
        wanted = edits[page].new if page in edits else next(kept).pixels
        if _same(wanted, written.pixels):
            continue
        if page not in edits:
            raise CannotKeep("its format cannot change one frame and keep the others")
        if not written.lossy or wanted.shape != written.pixels.shape:
            raise CannotKeep("it cannot hold the new samples in the way that it holds the old")
        altered.append(page)
    return altered


def _same(first: Array, second: Array) -> bool:
    return first.dtype == second.dtype and np.array_equal(first, second, first.dtype.kind == "f")
