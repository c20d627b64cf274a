"""The marker segments of a JPEG file."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ungarble._core import InputError

START, END = b"\xff\xd8", b"\xff\xd9"
FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}  # markers that give the size and the coding
PROGRESSIVE, LOSSLESS, SCAN, RESTART_INTERVAL = 0xC2, 0xC3, 0xDA, 0xDD
SEQUENTIAL = {0xC0, 0xC1, 0xC9}
METADATA = {*range(0xE0, 0xF0), 0xFE}  # application segments and comments
_MARKER = re.compile(rb"\xff([^\x00\x01\xd0-\xd8\xff])")


class Segment(NamedTuple):
    marker: int
    body: bytes
    start: int  # in the file
    stop: int


class Header(NamedTuple):
    frame: Segment
    segments: list[Segment]  # all before the first scan, with the frame
    scan: Segment

    @property
    def has_one_scan(self) -> bool:
        """Tell whether the first scan holds the whole picture."""
        return self.frame.marker in SEQUENTIAL and self.scan.body[:1] == self.frame.body[5:6]


def read_segments(data: bytes) -> Iterator[Segment]:
    """Yield the segments of the first picture, up to its end marker, without the coded samples."""
    position = len(START)
    while found := _MARKER.search(data, position):
        if found[0] == END:
            yield Segment(END[1], b"", *found.span())
            return
        position = found.end() + int.from_bytes(data[found.end() : found.end() + 2])
        yield Segment(found[1][0], data[found.end() + 2 : position], found.start(), position)


def read_header(data: bytes) -> Header:
    """Read the segments up to the first coded samples."""
    head: list[Segment] = []
    for segment in read_segments(data):
        if segment.marker == SCAN:
            if not (frame := next((each for each in head if each.marker in FRAMES), None)):
                raise InputError("its JPEG header gives no size")
            return Header(frame, head, segment)
        head.append(segment)
    raise InputError("the file is cut short")


def find_end(data: bytes) -> int | None:
    """Return the position after the first picture's end marker, if it has one."""
    return next((each.stop for each in read_segments(data) if each.marker == END[1]), None)


def pack_segment(marker: int, body: bytes) -> bytes:
    """Put a marker and a length before the body of a segment."""
    return bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2) + body
