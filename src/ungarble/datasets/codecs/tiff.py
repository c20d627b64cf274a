"""TIFF, through tifffile, which reads every sample type and page."""

import io
import struct
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import tifffile
from PIL.TiffImagePlugin import ImageFileDirectory_v2
from tifffile import COMPRESSION, PHOTOMETRIC

from ungarble._core import Array
from ungarble.datasets.codecs.picture import Picture, palette_indices
from ungarble.datasets.limits import check_pixels
from ungarble.datasets.source import NoImage

LOSSY = {COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.WEBP, COMPRESSION.JPEG2000}
WRITABLE = {COMPRESSION.NONE, COMPRESSION.LZW, COMPRESSION.PACKBITS, COMPRESSION.ZSTD}
ORIENTATION = 274
DIRECTORIES = (34665, 34853)  # tags that point to EXIF and to GPS data
INTEROPERABILITY = 40965  # a pointer among the EXIF data, which would dangle
# Description, resolution, software, colour map, and the tables of JPEG compression.
PASSED_OTHERWISE = {270, 282, 283, 296, 305, 320, 347, 530, 532}


def count(data: bytes) -> int:
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        return len(file.pages)


def decode(data: bytes, pages: Sequence[int]) -> Iterator[Picture]:
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        for page in (file.pages[number].aspage() for number in pages):
            if page.imagedepth > 1:
                raise NoImage("it is a volume")
            check_pixels(page.imagelength, page.imagewidth, page.samplesperpixel)
            orientation = page.tags.valueof(ORIENTATION, 1)
            turn = int(orientation) if orientation in range(1, 9) else 1
            yield Picture(_samples(page), page.compression in LOSSY, turn)


def _palette(page: tifffile.TiffPage) -> Array:
    return (np.asarray(page.colormap).T >> 8).astype(np.uint8)


def _samples(page: tifffile.TiffPage) -> Array:
    pixels = page.asarray()
    if page.axes.startswith("S"):
        pixels = np.moveaxis(pixels, 0, -1)
    if page.photometric == PHOTOMETRIC.PALETTE:
        return _palette(page)[pixels.astype(np.intp)]
    if pixels.dtype == bool:
        return (pixels ^ (page.photometric == PHOTOMETRIC.MINISWHITE)) * np.uint8(255)
    return pixels


def encode(pages: Sequence[Array], like: bytes) -> bytes:
    file = io.BytesIO()
    with (
        tifffile.TiffFile(io.BytesIO(like)) as old,
        tifffile.TiffWriter(file, bigtiff=old.is_bigtiff, byteorder=old.byteorder) as writer,
    ):
        for pixels, frame in zip(pages, old.pages, strict=True):
            page = frame.aspage()
            kept = page.tags.values()
            dropped = tifffile.TIFF.TAG_FILTERED | PASSED_OTHERWISE
            writer.write(
                **_laid_out_like(page, _stored_like(page, pixels)),
                compression=page.compression if page.compression in WRITABLE else "zlib",
                description=page.description.encode() or None,
                resolution=page.resolution,
                resolutionunit=page.resolutionunit,
                software=page.software.encode() or False,
                metadata=None,
                extratags=[tag.astuple() for tag in kept if tag.code not in dropped]
                + [(code - 1, "I", 1, 0, False) for code in DIRECTORIES if code in page.tags],
            )
    _add_directories(file, like)
    return file.getvalue()


def _add_directories(file: io.BytesIO, like: bytes) -> None:
    """tifffile writes no EXIF or GPS directory. So Pillow writes each at the end of the file,
    and a tag that was written under the code before the true one is made to point there."""
    file.seek(0)
    with tifffile.TiffFile(io.BytesIO(like)) as old, tifffile.TiffFile(file) as new:
        for was, now in zip(old.pages, new.pages, strict=True):
            for code in (code for code in DIRECTORIES if code in was.aspage().tags):
                header, origin = like[: 16 if old.is_bigtiff else 8], io.BytesIO(like)
                directory = ImageFileDirectory_v2(header, group=code)
                origin.seek(was.aspage().tags[code].valueoffset)
                directory.load(origin)
                directory.pop(INTEROPERABILITY, None)
                file.write(bytes(file.seek(0, io.SEEK_END) % 2))
                file.write(directory.tobytes(start := file.tell()))
                (tag := now.aspage().tags[code - 1]).overwrite(start)
                file.seek(tag.offset)
                file.write(struct.pack(f"{new.byteorder}H", code))


def _laid_out_like(page: tifffile.TiffPage, options: dict[str, Any]) -> dict[str, Any]:
    """Add the old page's tiles and planes."""
    if page.planarconfig == tifffile.PLANARCONFIG.SEPARATE and options["data"].ndim == 3:
        options |= {"data": np.moveaxis(options["data"], 2, 0), "planarconfig": "separate"}
    if page.is_tiled and page.tilelength % 16 == page.tilewidth % 16 == 0:
        options |= {"tile": (page.tilelength, page.tilewidth)}
    return options


def _stored_like(page: tifffile.TiffPage, pixels: Array) -> dict[str, Any]:
    """The samples and their meaning, as near to the old page's as they can be."""
    photometric = page.photometric
    if photometric == PHOTOMETRIC.PALETTE:
        indices = palette_indices(pixels, _palette(page))
        if indices is not None:
            colours = np.zeros((3, 256), np.uint16)
            colours[:, : len(_palette(page))] = np.asarray(page.colormap)
            return {"data": indices, "photometric": photometric, "colormap": colours}
    if page.dtype == bool:
        if np.isin(pixels, (0, 255)).all():
            white = photometric == PHOTOMETRIC.MINISWHITE
            return {"data": (pixels > 0) ^ white, "photometric": photometric}
        photometric = PHOTOMETRIC.MINISBLACK
    if photometric in (PHOTOMETRIC.PALETTE, PHOTOMETRIC.YCBCR):
        photometric = PHOTOMETRIC.RGB
    return {
        "data": pixels,
        "photometric": photometric,
        "planarconfig": "contig" if pixels.ndim == 3 else None,
        "extrasamples": page.extrasamples or None,
    }
