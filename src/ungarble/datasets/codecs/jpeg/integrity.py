"""Tell corrupt or missing JPEG image data from the harmless quirks that libjpeg also warns of.

libjpeg makes up whatever it cannot decode, and only warns. simplejpeg raises the first warning as
an error, so a harmless one would hide a serious one behind it. A file that draws a warning is
therefore decoded again without its quirks, and any warning that remains is about its image data.
"""

import math
import re
import struct

import imagecodecs
import numpy as np
import simplejpeg

from ungarble._core import Array, InputError
from ungarble.datasets.codecs.jpeg.segments import (
    END,
    METADATA,
    RESTART_INTERVAL,
    SCAN,
    SEQUENTIAL,
    START,
    Header,
    pack_segment,
    read_header,
    read_segments,
)
from ungarble.datasets.limits import check_pixels

COLOUR_SPACES = {1: "GRAY", 3: "RGB", 4: "CMYK"}  # by the number of channels
CORRUPT = "its JPEG image data is corrupt or missing"
UNSUPPORTED = "Could not determine"  # how TurboJPEG refuses unusual subsampling or channels
ALL_COEFFICIENTS = bytes([0, 63, 0])  # the end of a sequential scan's header; some cameras write 0s
MOST_ZEROS = 2  # bytes of zero in which coded samples may end where padding follows them
LONGEST_INTERVAL = 0xFFFF  # minimum coded units between two restart markers
_RESTART = re.compile(rb"(\xff[\xd0-\xd7])")


def decode_strictly(data: bytes, header: Header) -> Array:
    """Decode a file of 8 bits to (height, width, channels), or raise a warning as a `ValueError`.

    The fast Huffman decoder of libjpeg-turbo passes over invalid codes in silence. It is not used
    for a file with a restart interval, so a file without one is given one that never elapses.
    """
    restarts = any(any(each.body) for each in header.segments if each.marker == RESTART_INTERVAL)
    if header.has_one_scan and not restarts and _count_units(header) <= LONGEST_INTERVAL:
        interval = pack_segment(RESTART_INTERVAL, LONGEST_INTERVAL.to_bytes(2))
        view, place = memoryview(data), header.scan.start
        data = b"".join([view[:place], interval, view[place:]])
    return simplejpeg.decode_jpeg(data, COLOUR_SPACES.get(header.frame.body[5], "RGB"))


def _count_units(header: Header) -> int:
    """Count the minimum coded units of a picture that has one scan."""
    _, height, width, channels = struct.unpack_from(">BHHB", header.frame.body)
    factors = header.frame.body[7::3] if channels > 1 else b""
    across = max([1, *(factor >> 4 for factor in factors)])
    down = max([1, *(factor & 15 for factor in factors)])
    return math.ceil(width / (8 * across)) * math.ceil(height / (8 * down))


def check_image_data(data: bytes) -> None:
    """Raise an `InputError` if libjpeg finds the image data of a JPEG file corrupt or missing."""
    check_pixels(*struct.unpack_from(">HH", read_header(data).frame.body, 1))
    warning = _find_warning(_remove_quirks(data))
    if UNSUPPORTED in warning:
        warning = "premature end of data segment" if _ends_early(data) else ""
    # Bytes that are left over after a scan are either padding, or the true end of samples that
    # were decoded out of step. They were padding only if the scan is complete without them.
    unpadded = (_remove_quirks(data, zeros) for zeros in range(MOST_ZEROS + 1))
    if warning and ("extraneous" not in warning or all(map(_find_warning, unpadded))):
        raise InputError(f"{CORRUPT} ({warning.removeprefix('Corrupt JPEG data: ')})")


def _find_warning(data: bytes) -> str:
    """Decode a file, and return libjpeg's first warning or error, if any."""
    try:
        decode_strictly(data, read_header(data))
    except ValueError as error:
        return str(error)
    return ""


def _ends_early(data: bytes) -> bool:
    """Tell, without a warning to go by, whether the decoder would use more data if it had any."""
    body = _remove_quirks(data).removesuffix(END)
    first, second = (imagecodecs.jpeg8_decode(body + more + END) for more in (b"", b"\x55" * 256))
    return not np.array_equal(first, second)


def _remove_quirks(data: bytes, zeros: int | None = None) -> bytes:
    """Rebuild the first picture from its tables and scans alone.

    With `zeros`, padding after the coded samples is removed too, but for so many bytes of zero.
    """
    frame, head, _ = header = read_header(data)
    parts = [START]
    for segment in head:
        if segment == frame:  # simplejpeg reads only 8 bits, and deeper samples are coded alike
            parts.append(pack_segment(frame.marker, b"\x08" + frame.body[1:]))
        elif segment.marker not in METADATA:
            parts.append(data[segment.start : segment.stop])
    rest = list(read_segments(data))[len(head) :]
    ends = [*(segment.start for segment in rest[1:]), len(data)]
    for (marker, body, start, stop), end in zip(rest, ends, strict=True):
        if marker == END[1]:
            return b"".join([*parts, END])
        if marker == SCAN and frame.marker in SEQUENTIAL:
            parts.append(pack_segment(SCAN, body[:-3] + ALL_COEFFICIENTS))
        else:
            parts.append(data[start:stop])
        parts.append(data[stop:end] if zeros is None else _remove_padding(data[stop:end], zeros))
    if header.has_one_scan:  # the end marker is missing, but no further scan can be
        parts.append(END)
    return b"".join(parts)


def _remove_padding(coded: bytes, zeros: int) -> bytes:
    """Shorten the run of zeros at the end of each restart interval to so many bytes."""
    parts = _RESTART.split(coded)
    for index in range(0, len(parts), 2):
        bare = parts[index].rstrip(b"\0")
        stuffed = bare.endswith(b"\xff")  # a coded 0xFF is always followed by a zero
        parts[index] = parts[index][: len(bare) + stuffed + zeros]
    return b"".join(parts)
