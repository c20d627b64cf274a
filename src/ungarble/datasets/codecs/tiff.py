"""TIFF, through tifffile, which reads every sample type and page."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC

from ungarble._core import Array
from ungarble.datasets.codecs.picture import Picture, check_size, palette_indices

LOSSY = {COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.WEBP, COMPRESSION.JPEG2000}
WRITABLE = {COMPRESSION.NONE, COMPRESSION.LZW, COMPRESSION.PACKBITS, COMPRESSION.ZSTD}
ORIENTATION = 274
# Description, resolution, software, colour map, and the tables of JPEG compression.
PASSED_OTHERWISE = {270, 282, 283, 296, 305, 320, 347, 530, 532}


def count(data: bytes) -> int:
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        return len(file.pages)


def decode(data: bytes) -> list[Picture]:
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        pages = [page.aspage() for page in file.pages]
        check_size(sum(page.imagelength for page in pages), pages[0].imagewidth)
        return [
            Picture(_samples(page), page.compression in LOSSY, page.tags.valueof(ORIENTATION, 1))
            for page in pages
        ]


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
                **_stored_like(page, pixels),
                compression=page.compression if page.compression in WRITABLE else "zlib",
                description=page.description.encode() or None,
                resolution=page.resolution,
                resolutionunit=page.resolutionunit,
                software=page.software.encode() or False,
                metadata=None,
                extratags=[tag.astuple() for tag in kept if tag.code not in dropped],
            )
    return file.getvalue()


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
