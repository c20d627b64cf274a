"""What is known of a buffer besides its bytes. A hint is an order, and a file name is evidence."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ungarble._core import InputError
from ungarble.datasets import Hints
from ungarble.diagnosis.buffers.indexed import load_palette
from ungarble.transforms import Raw
from ungarble.transforms.colour_tables import ColourTable
from ungarble.transforms.pixel_formats import (
    COMPRESSED,
    FORMATS,
    Packing,
    PixelFormat,
    known_as,
    pixel_format,
)
from ungarble.transforms.pixel_formats.colours import MATRICES, RANGES
from ungarble.transforms.pixel_formats.table import ARRAYS, RARE

SIZES = {"qcif": (144, 176), "cif": (288, 352), "qvga": (240, 320), "vga": (480, 640)}
SIZES |= {"720p": (720, 1280), "1080p": (1080, 1920), "2160p": (2160, 3840)}


@dataclass(frozen=True)
class Clues:
    hints: Hints
    name: str = ""
    packing: Packing | None = None  # the samples must lie as in this one, which is the only plane

    def from_start(self) -> "Clues":
        """Return the clues for the bytes from the hinted offset on, if there is one."""
        return replace(self, hints=replace(self.hints, offset=0)) if self.hints.offset else self

    def in_format(self, name: str) -> "Clues":
        """Return the clues for bytes that are known to have a format, and no palette."""
        return replace(self, hints=replace(self.hints, pixel_format=name, palette=None))

    def for_rows(self, raw: Raw) -> "Clues":
        """Return the clues for bytes that are the rows of a reading, in a format like its own."""
        first = raw.planes[0]
        hints = replace(self.hints, shape=raw.shape[:2], offset=0, stride=first.stride, tiling=None)
        return Clues(replace(hints, frames=1), self.name, first.packing)

    @cached_property
    def told_palette(self) -> ColourTable | None:
        return load_palette(self.hints.palette) if self.hints.palette else None

    @property
    def may_be_indices(self) -> bool:
        return self.told_format.name == "pal8" if self.told_format else not self.hints.dtype

    @property
    def may_have_records(self) -> bool:
        """Tell whether the hints leave room for frames with headers of their own."""
        return self.hints.offset is None and self.hints.frames != 1 and not self.hints.tiling

    @cached_property
    def compressed_formats(self) -> list[PixelFormat]:
        """List the compressed formats that the hints allow."""
        if self.told_format or self.hints.dtype or self.packing:
            return [form for form in COMPRESSED.values() if form is self.told_format]
        return list(COMPRESSED.values())

    @cached_property
    def _words(self) -> list[str]:
        return re.findall(r"[a-z0-9]+", self.name.rpartition("/")[2].lower())

    @cached_property
    def named_size(self) -> tuple[int, int] | None:
        """Height and width. A name gives the width first."""
        if found := re.search(
            r"(?<!\d)([1-9]\d{0,4})[x*]([1-9]\d{0,4})(?!\d)", " ".join(self._words)
        ):
            return int(found[2]), int(found[1])
        return next((SIZES[word] for word in self._words if word in SIZES), None)

    @cached_property
    def named_formats(self) -> list[PixelFormat]:
        pairs = ("_".join(pair) for pair in zip(self._words, self._words[1:], strict=False))
        found = map(known_as, [*self._words, *pairs])
        return [form for form in found if form and form.name not in RARE | COMPRESSED]

    @property
    def named(self) -> object:
        """All that the name says. Buffers that differ in this share no reading."""
        return self.named_size, tuple(form.name for form in self.named_formats)

    @cached_property
    def told_format(self) -> PixelFormat | None:
        name = self.hints.pixel_format
        return pixel_format(name.partition(":")[0]) if name else None

    @cached_property
    def told_colours(self) -> tuple[str, str]:
        """The matrix and the range, as in `nv12:bt709:full`. Either may be empty."""
        words = (self.hints.pixel_format or "").lower().split(":")[1:]
        if unknown := set(words) - {*MATRICES, *RANGES}:
            options = ", ".join([*MATRICES, *RANGES])
            raise InputError(f"{min(unknown)!r} is no matrix or range: choose from {options}")
        return next((w for w in words if w in MATRICES), ""), next(
            (w for w in words if w in RANGES), ""
        )

    @cached_property
    def formats(self) -> list[PixelFormat]:
        """Those that the hints allow."""
        if self.told_format:
            return [self.told_format]
        forms = [*FORMATS.values(), *(ARRAYS.values() if self.hints.dtype else ())]
        return [form for form in forms if self._allows(form)]

    def _allows(self, form: PixelFormat) -> bool:
        shape, dtype, axes = self.hints.shape or (), self.hints.dtype, self.hints.axes or ""
        first = form.planes[0]
        if self.packing:
            own = (first.block, first.pixels, first.stride_rows, len(form.planes))
            if own != (self.packing.block, self.packing.pixels, self.packing.stride_rows, 1):
                return False
        types = [np.dtype(first.word)] + [form.dtype] * (not first.is_plain)
        if shape[2:] and shape[2] != form.channels:
            return False
        if dtype and np.dtype(dtype) not in types:
            return False
        ordered = "c" in axes and form.channels > 1
        return not ordered or axes.endswith("chw") == (len(form.planes) > 1)
