"""Repair the segments of a JPEG whose scan is intact. libjpeg's strict decoding checks each."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from ungarble._core import InputError
from ungarble.datasets.codecs.jpeg.integrity import check_image_data
from ungarble.datasets.codecs.jpeg.segments import END, START, find_end, read_header, read_segments
from ungarble.diagnosis.faults.files.patches import RETURNS_LOST, Patch, apply_splices

HEADER_BYTES, MOST_SEGMENTS = 1 << 19, 24  # in which, and of which, surviving segments are tried
RESUMED = 8192  # bytes before a new start, that need not be the same as those after it
_SEGMENT = re.compile(
    rb"\xff[\xc0-\xc2\xc4\xdb\xdd]\0|\xff[\xc4\xdb]\x01|\xff[\xe0-\xee]..[A-Z]", re.S
)
_PICTURE = re.compile(rb"\xff\xd8\xff[\xdb\xe0-\xef\xfe]")
_EXIF = re.compile(rb"\xff\xe1..Exif\0", re.S)


def is_valid(data: bytes) -> bool:
    """Test whether a file is a JPEG of whose image data libjpeg has no warning."""
    try:
        check_image_data(data)
    except Exception:  # a broken header draws many kinds of error from the decoders
        return False
    return data.startswith(START + b"\xff")


def find_next_picture(data: bytes, start: int) -> int:
    """Return the byte at which a further, valid picture begins, or else the size of the file."""
    starts = (each.start() for each in islice(_PICTURE.finditer(data, start), MOST_SEGMENTS))
    for place in (each for each in starts if is_valid(data[each:])):
        is_last = place + (find_end(data[place:]) or 0) >= len(data.rstrip(b"\0"))
        if is_last or _is_large(data[place:], len(data)):  # and so no thumbnail in a header
            return place
    return len(data)


def repair_structure(data: bytes) -> Patch | None:
    """Return the first patch of the segments that makes a valid file of the main picture."""
    for patch in _propose(data):
        if is_valid(repaired := apply_splices(data, patch.splices)) and _is_large(
            repaired, len(data)
        ):
            return patch
    return None


def _is_large(picture: bytes, others: int) -> bool:
    """Test whether a picture is no mere thumbnail, beside so many other bytes."""
    return (find_end(picture) or 0) - read_header(picture).scan.stop > min(others // 8, 1 << 15)


def _propose(data: bytes) -> Iterator[Patch]:
    if not data.startswith(START + b"\xff"):
        yield Patch("header", "the file's signature is wrong", ((0, 3, START.hex() + "ff"),))
    first = 0
    with suppress(InputError):
        first = read_header(data).scan.stop if data.startswith(START) else 0
    start = find_next_picture(data, first)
    # What comes before another picture may be a picture too, which must not be dropped.
    repeated = data.startswith(data[: max(start - RESUMED, first + 64)], start)
    if start < len(data) and (repeated or (start < RESUMED and START not in data[:start])):
        yield Patch("inserted-bytes", f"the file begins anew at byte {start:,}", ((0, start, ""),))
    stop = min(HEADER_BYTES, start if start else len(data))
    places = [each.start() for each in islice(_SEGMENT.finditer(data, 3, stop), MOST_SEGMENTS)]
    doubt = "a JPEG has no checksum, so its metadata may be wrong"
    if b"\r\n" not in data:
        for place in _find_header_feeds(data):
            yield Patch("file-text-mode", RETURNS_LOST, ((place, place, "0d"),), doubt=doubt)
    if data.startswith(START) and (exif := _EXIF.search(data, 0, stop)):
        for place in (each for each in places if 10 < each - exif.start() < 1 << 16):
            at, length = exif.start() + 2, (place - exif.start() - 2).to_bytes(2).hex()
            yield Patch(
                "header", f"the length at byte {at} is wrong", ((at, at + 2, length),), doubt=doubt
            )
    for place in places:
        story, lost = (
            f"bytes 0 to {place:,} are damaged",
            "the metadata in those bytes are left out",
        )
        patch = Patch("header", story, ((0, place, START.hex()),), doubt=lost)
        yield patch._replace(is_shaky=has_exif(data[:place]))


def _find_header_feeds(data: bytes) -> list[int]:
    """List the first line feed of the first segment that is one byte shorter than it says."""
    for _, _, start, stop in islice(read_segments(data), MOST_SEGMENTS):
        if data[stop - 1 : stop] == b"\xff" and data[stop : stop + 1] >= b"\xc0":
            return [start + k for k, byte in enumerate(data[start:stop]) if byte == ord("\n")][:1]
    return []


def has_exif(data: bytes) -> bool:
    """Test whether some bytes hold the start of an EXIF segment."""
    return bool(_EXIF.search(data))


def add_end(data: bytes) -> Patch | None:
    """Describe the repair of a valid file that lacks only its end marker, unless it is padded."""
    if data.endswith(bytes(len(END))):
        return None
    size = len(data.removesuffix(b"\xff"))
    return Patch("truncated", "the file lacks its end marker", ((size, len(data), END.hex()),))
