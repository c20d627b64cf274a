"""The pages of a TIFF file, and what their samples mean."""

import io
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC

from ungarble._core import Array, InputError
from ungarble.datasets.codecs.jpeg.integrity import check_image_data
from ungarble.datasets.codecs.jpeg.segments import END, START
from ungarble.datasets.codecs.picture import Picture
from ungarble.datasets.limits import check_pixels

LOSSY = {COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.WEBP, COMPRESSION.JPEG2000}
ORIENTATION = 274
SHALLOW = (1, 2, 4)  # depths that are stretched to 8 bits


@dataclass(frozen=True)
class Page:
    """A directory, and one image that it describes.

    A large stack may have only one directory, after whose samples the other slices follow.
    """

    directory: tifffile.TiffPage
    slice: int = 0
    slices: int = 1

    @property
    def spans(self) -> list[tuple[int, int]]:
        """Where each strip or tile starts and stops."""
        page, shift = self.directory, self.slice * self.directory.nbytes
        pairs = zip(page.dataoffsets, page.databytecounts, strict=True)
        return [(start + shift, start + shift + size) for start, size in pairs]

    def stored(self) -> Array:
        """(height, width[, channels]), as numbers of the file."""
        page = self.directory
        if page.imagedepth > 1:
            raise InputError("a TIFF volume is not read")
        check_pixels(page.imagelength, page.imagewidth, page.samplesperpixel)
        if max(stop for _, stop in self.spans) > page.parent.filehandle.size:
            raise InputError("the file is cut short")
        starts = tuple(start for start, _ in self.spans)
        shifted = tifffile.TiffFrame(
            page.parent, 0, keyframe=page, dataoffsets=starts, databytecounts=page.databytecounts
        )
        samples = (shifted if self.slice else page).asarray()
        samples = samples.astype(np.uint8) if samples.dtype == bool else samples
        return np.moveaxis(samples, 0, -1) if page.axes.startswith("S") else samples

    def pixels(self) -> Array:
        page, stored = self.directory, self.stored()
        if page.photometric == PHOTOMETRIC.PALETTE:
            return palette_of(page)[0][stored.astype(np.intp)]
        samples = inverted(page, stored)
        return samples * np.uint8(step_of(page)) if step_of(page) > 1 else samples


def palette_of(page: tifffile.TiffPage) -> tuple[Array, int]:
    """(entries, 3) of bytes, and the factor to the file's numbers. Some programs store bytes."""
    colours = np.asarray(page.colormap).T
    wide = colours.max() > 255
    return (colours >> 8 * int(wide)).astype(np.uint8), 257 if wide else 1


def step_of(page: tifffile.TiffPage) -> int:
    """The grey levels that lie between two samples of a page."""
    return 255 // ((1 << page.bitspersample) - 1) if page.bitspersample in SHALLOW else 1


def inverted(page: tifffile.TiffPage, samples: Array) -> Array:
    """Light for dark, on a page that stores white as zero. Alpha is left alone."""
    if page.photometric != PHOTOMETRIC.MINISWHITE or samples.dtype.kind != "u":
        return samples
    np.atleast_3d(samples := samples.copy())[..., 0] ^= (1 << page.bitspersample) - 1
    return samples


def opened(data: bytes) -> tifffile.TiffFile:
    # Without these flags, tifffile would look for the other files of a microscope's data set.
    return tifffile.TiffFile(io.BytesIO(data), is_ome=False, is_mmstack=False, is_ndtiff=False)


def pages_of(file: tifffile.TiffFile) -> list[Page]:
    directories, slices = [each.aspage() for each in file.pages], {}
    alone = len(directories) == 1 and (file.is_imagej or file.is_stk)
    if alone or any('"truncated": true' in page.description for page in directories):
        stacks = (series for series in file.series if series.is_truncated)
        slices = {each.keyframe.offset: each.size // each.keyframe.size for each in stacks}
    room = (file.filehandle.size // max(page.nbytes, 1) + 1 for page in directories)
    counts = [min(slices.get(p.offset, 1), most) for p, most in zip(directories, room, strict=True)]
    return [Page(d, k, n) for d, n in zip(directories, counts, strict=True) for k in range(n)]


def count(data: bytes) -> int:
    """If pages are missing, one more stands for them. tifffile would pass over the loss."""
    with opened(data) as file:
        pages = pages_of(file)
        stated = (file.imagej_metadata or {}).get("images", 1) // pages[0].directory.samplesperpixel
        link = file.pages.next_page_offset or 0
        (following,) = struct.unpack_from(file.tiff.offsetformat, data, link)
        return len(pages) + (following >= len(data) or stated > len(pages))


def decode(data: bytes, pages: Sequence[int]) -> Iterator[Picture]:
    with opened(data) as file:
        every = pages_of(file)
        for number in pages:
            if number >= len(every):
                raise InputError("the file is cut short")
            page = every[number].directory
            orientation = page.tags.valueof(ORIENTATION, 1)
            turn = int(orientation) if orientation in range(1, 9) else 1
            pixels = every[number].pixels()
            if page.compression == COMPRESSION.JPEG:
                _check_jpeg(data, every[number])
            cmyk = page.photometric == PHOTOMETRIC.SEPARATED
            yield Picture(pixels, page.compression in LOSSY, turn, cmyk=cmyk)


def _check_jpeg(data: bytes, page: Page) -> None:
    """Check each strip or tile, which is a JPEG file whose tables may lie in the directory."""
    tables = (page.directory.jpegtables or START).removesuffix(END)
    for start, stop in page.spans:
        if data.startswith(START, start, stop):
            check_image_data(tables + data[start + len(START) : stop])
