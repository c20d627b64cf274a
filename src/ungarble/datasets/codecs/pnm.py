"""PBM, PGM and PPM, plain or binary. Pillow would rescale their samples."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets.codecs.picture import Edited, Picture, packed_rows
from ungarble.datasets.limits import check_pixels
from ungarble.datasets.source import CannotKeep

_GAP = rb"(?:\s|#[^\r\n]*+)++"
_HEADER = re.compile(
    rb"\s*P(?P<kind>(?P<bitmap>[14])|[2356])%b(?P<width>\d+)%b(?P<height>\d+)" % (_GAP, _GAP)
    + rb"(?(bitmap)|%b(?P<top>\d+))\s" % _GAP
)
_COMMENT = re.compile(rb"#[^\r\n]*")
PER_LINE = 11  # plain samples, which keeps a line within the format's 70 characters


@dataclass(frozen=True)
class _Image:
    """One of the images that follow each other in a file."""

    header: re.Match[bytes]

    @property
    def plain(self) -> bool:
        return self.header["kind"] in b"123"

    @property
    def bits(self) -> int:
        return 1 if self.header["bitmap"] else 16 if int(self.header["top"]) > 255 else 8

    @property
    def shape(self) -> tuple[int, ...]:
        sides = (int(self.header["height"]), int(self.header["width"]))
        check_pixels(*sides)
        return (*sides, 3) if self.header["kind"] in b"36" else sides

    def stop(self) -> int:
        """Where its samples end, which may be past the end of the file."""
        data, start, (height, *row) = self.header.string, self.header.end(), self.shape
        if not self.plain:
            return start + height * math.ceil(math.prod(row) * self.bits / 8)
        sample = rb"[01]" if self.bits == 1 else rb"\d++"
        every = re.compile(rb"(?:(?:%b)?+%b){%d}+" % (_GAP, sample, math.prod(self.shape)))
        return found.end() if (found := every.match(data, start)) else len(data) + 1

    def pixels(self) -> Array:
        if (stop := self.stop()) > len(self.header.string):
            raise InputError("the file is cut short")
        stored, size = self.header.string[self.header.end() : stop], math.ceil(self.bits / 8)
        if self.plain:
            words = _COMMENT.sub(b"", stored).split()
            samples = np.array(list(b"".join(words).decode()) if self.bits == 1 else words, int)
            if samples.max() >> self.bits:
                raise InputError("it has samples above the maximum that its header states")
        elif self.bits == 1:
            rows = np.frombuffer(stored, np.uint8).reshape(self.shape[0], -1)
            samples = np.unpackbits(rows, axis=1, count=self.shape[1])
        else:
            samples = np.frombuffer(stored, f">u{size}")
        samples = samples.reshape(self.shape).astype(f"u{size}")
        return (samples ^ 1) * np.uint8(255) if self.bits == 1 else samples


def _images(data: bytes) -> Iterator[_Image]:
    if not (header := _HEADER.match(data)):
        raise InputError("its PNM header is malformed")
    while header:
        yield (image := _Image(header))
        header = _HEADER.match(data, image.stop())


def count(data: bytes) -> int:
    return sum(1 for _ in _images(data))


def decode(data: bytes, pages: Sequence[int]) -> Iterator[Picture]:
    images = list(itertools.islice(_images(data), pages[-1] + 1))
    return (Picture(images[page].pixels()) for page in pages)


def rewrite(data: bytes, edits: Mapping[int, Edited]) -> bytes:
    """Only the sides and the samples change."""
    parts, done = [], 0
    for page, image in enumerate(_images(data)):
        if edit := edits.get(page):
            edit.check_same_kind()
            height, width = edit.new.shape[:2]
            for span, new in (
                (image.header.span("width"), b"%d" % width),
                (image.header.span("height"), b"%d" % height),
                ((image.header.end(), image.stop()), _stored(image, edit.new)),
            ):
                parts += [data[done : span[0]], new]
                done = span[1]
    return b"".join([*parts, data[done:]])


def _stored(image: _Image, pixels: Array) -> bytes:
    if image.bits > 1 and pixels.max() > (top := int(image.header["top"])):
        raise CannotKeep(f"the new samples exceed its maximum of {top}")
    rows = (pixels == 0 if image.bits == 1 else pixels).reshape(len(pixels), -1).astype(np.uint16)
    if not image.plain:
        return packed_rows(rows, image.bits).tobytes()
    words = list(map(str, rows.ravel().tolist()))
    lines = (" ".join(words[k : k + PER_LINE]) for k in range(0, len(words), PER_LINE))
    comments = _COMMENT.findall(image.header.string, image.header.end(), image.stop())
    return b"\n".join([*comments, "\n".join(lines).encode()])
