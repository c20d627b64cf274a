"""Repair a BMP file. Its rows are a raw buffer, so the search of buffers can replace its header."""

import struct

import numpy as np

from ungarble.datasets import Hints
from ungarble.datasets.codecs.bmp import BIT_FIELDS, LAYOUT, PLAIN, WINDOWS_HEADER, Header
from ungarble.datasets.limits import check_pixels
from ungarble.diagnosis.buffers.clues import Clues
from ungarble.diagnosis.buffers.verdicts import explain_rows
from ungarble.diagnosis.faults.files.patches import Patch
from ungarble.transforms import Raw

HEADER_LENGTHS = (WINDOWS_HEADER, 52, 56, 108, 124)
PLAIN_START, PALETTE_START = 54, 1078  # of the rows, without and with 256 colours
MASKS_565 = struct.pack("<3I", 0xF800, 0x7E0, 0x1F)
GREYS = bytes(level for grey in range(256) for level in (grey, grey, grey, 0))
FROM_ROWS = "its size and its depth are inferred from its rows, and it may be upside down"


def diagnose_bmp(data: bytes) -> Patch | None:
    """Return the patch for a BMP whose header does not fit its rows, or None."""
    if len(data) <= PLAIN_START:
        return None
    header = Header(*LAYOUT.unpack_from(data))
    if not _is_plausible(header):
        return _replace_header(data, header)
    if 0 <= len(data) - header.stop < header.stride:
        story = "the file's signature is wrong"
        return Patch("header", story, ((0, 2, b"BM".hex()),)) if header.signature != b"BM" else None
    if header.stop not in (header.file_size, header.start + header.size):
        return _replace_header(data, header)
    if not 0 < (rows := (len(data) - header.start) // header.stride) < abs(header.height):
        return None
    check_pixels(abs(header.height), header.width)
    story = f"the file ends early, at byte {len(data):,}"
    return Patch("truncated", story, rebuilds=True, lost=1 - rows / abs(header.height))


def salvage(data: bytes) -> bytes:
    """Complete a file that was cut off, by repeating the last row that survives."""
    header = Header(*LAYOUT.unpack_from(data))
    kept = data[: len(data) - (len(data) - header.start) % header.stride]
    return kept + kept[-header.stride :] * ((header.stop - len(kept)) // header.stride)


def _is_plausible(header: Header) -> bool:
    return (
        header.length in HEADER_LENGTHS
        and (header.planes, header.compression) in ((1, PLAIN), (1, BIT_FIELDS))
        and header.bits in (1, 4, 8, 16, 24, 32)
        and 0 < header.width < 1 << 16
        and 0 < abs(header.height) < 1 << 16
    )


def _replace_header(data: bytes, old: Header) -> Patch | None:
    """Write the header that the rows call for. They are taken to end with the file."""
    found = explain_rows(np.frombuffer(data, np.uint8), Clues(Hints()))
    raw = found and found.hypothesis.transform
    if not isinstance(raw, Raw) or not _suits_bmp(raw):
        return None
    stride, block = raw.planes[0].stride, raw.planes[0].packing.block
    start = raw.header - block + 1 + (len(data) - raw.header + block - 1) % stride
    usual = (old.start, PALETTE_START if block == 1 else PLAIN_START)
    start = next(
        (k for k in usual if 0 < k < start + 4 * stride and not (start - k) % stride), start
    )
    height, tables = (len(data) - start) // stride, b""
    width = old.width if 0 <= stride - old.width * block < 4 else raw.shape[1]
    if block == 1:
        tables = data[PLAIN_START:start] if start == PALETTE_START else GREYS
    elif "565" in raw.pixel_format:
        tables = MASKS_565
    new = Header(
        *(b"BM", PLAIN_START + len(tables) + height * stride, 0, PLAIN_START + len(tables)),
        WINDOWS_HEADER,
        width if stride - width * block < 4 else stride // block,
        -height if old.height == -height else height,
        *(1, 8 * block, BIT_FIELDS if tables == MASKS_565 else PLAIN, height * stride),
    )
    if (new.width, new.height, new.bits) == (old.width, old.height, old.bits) and _is_plausible(
        old
    ):
        return None
    rest = data[LAYOUT.size : PLAIN_START] if old.length == WINDOWS_HEADER else bytes(16)
    story = (
        f"bytes 0 to {start:,} are no header of these rows" if start else "the header is missing"
    )
    splice = (0, start, (LAYOUT.pack(*new) + rest + tables).hex())
    return Patch("header", story, (splice,), doubt=FROM_ROWS)


def _suits_bmp(raw: Raw) -> bool:
    """Test whether a reading has pixels and a stride that a BMP file can have."""
    (first, *others), form = raw.planes, raw.form
    depths = {"grey": (1,), "rgb": (2, 3, 4)}.get(form.model, ())
    is_whole = first.packing.pixels == 1 and first.packing.block in depths
    return is_whole and not others and first.stride % 4 == 0
