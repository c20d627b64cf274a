"""Repair a PNG file. Its checksums prove a small correction, and say how far its data are sound."""

import itertools
import re
import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from ungarble.datasets.codecs.png import ADAM7, pack_chunk
from ungarble.datasets.limits import check_pixels
from ungarble.diagnosis.faults.files.crc import find_lost_returns, find_wrong_bytes
from ungarble.diagnosis.faults.files.patches import (
    RETURNS_ADDED,
    RETURNS_LOST,
    Patch,
    Splice,
    apply_splices,
    list_places,
)

SIGNATURE = b"\x89PNG\r\n\x1a\n"
CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}  # by the colour type
MOST_CORRECTIONS = 2000
LONGEST_CHUNK = 1 << 24  # bytes, in which a wrong one is sought
MOST_RETURNS = 6  # that one chunk may have lost
UP = b"\2"  # the filter with which a row of zeros repeats the one above
_NEXT = re.compile(rb"I(?:DAT|END)|PLTE|[a-z][A-Za-z][A-Z][A-Za-z]")
_TEXT = re.compile(rb"tEXt|zTXt|iTXt|tIME|eXIf")  # the metadata that may follow the samples
_TEXT_MODE = re.compile(rb"\x89PNG(\r{0,2})\n\x1a(\r?)\n")


class _Chunk(NamedTuple):
    start: int
    kind: bytes
    body: bytes
    is_sound: bool

    @classmethod
    def read(cls, data: bytes, start: int) -> "_Chunk":
        stop = start + 8 + int.from_bytes(data[start : start + 4])
        is_sound = zlib.crc32(data[start + 4 : stop]).to_bytes(4) == data[stop : stop + 4]
        return cls(start, data[start + 4 : start + 8], data[start + 8 : stop], is_sound)

    @property
    def stop(self) -> int:
        return self.start + 12 + len(self.body)


def is_png(data: bytes) -> bool:
    """Test whether a file begins like a PNG, if perhaps a damaged one."""
    return data.startswith(SIGNATURE[:4]) or data[12:16] == b"IHDR"


def diagnose_png(data: bytes) -> Patch | None:
    """Return the patch for a PNG that cannot be decoded, or None if no row of it survives."""
    text_mode = None if data.startswith(SIGNATURE) else _TEXT_MODE.match(data)
    if has_returns := bool(text_mode and text_mode[2]):
        data = data.replace(b"\r\n", b"\n")
    splices: list[Splice] = []
    if not data.startswith(SIGNATURE):
        splices.append((0, 7 if text_mode else 8, SIGNATURE.hex()))
    data, start = apply_splices(data, splices), len(SIGNATURE)
    while start + 12 <= len(data) and len(splices) < MOST_CORRECTIONS:
        if not (chunk := _Chunk.read(data, start)).is_sound:
            if not (found := _correct_chunk(data, chunk, bool(text_mode))):
                break
            data, splices = apply_splices(data, found), splices + found
            chunk = _Chunk.read(data, start)
        start = len(data) if chunk.kind == b"IEND" else chunk.stop
    patch = Patch("file-text-mode", RETURNS_ADDED if has_returns else RETURNS_LOST)
    if not text_mode:
        places = list_places(f"{start:,}" for start, _, _ in splices) if splices else ""
        fault = "header" if all(start < 33 for start, _, _ in splices) else "bit-error"
        patch = Patch(fault, f"the checksums show an error at byte {places}")
    patch = patch._replace(splices=tuple(splices), has_returns=has_returns)
    chunks = list(_read_chunks(data))
    rows, sizes = _inflate_rows(chunks), _list_row_sizes(chunks)
    if chunks and chunks[-1].kind == b"IEND" and len(rows) == len(sizes) and _has_right_sum(chunks):
        return patch if splices or has_returns else None
    if any(chunk.kind == b"acTL" for chunk in chunks):
        return None  # the frames of an animation would be lost
    if rows and _has_right_sum(chunks) and (patch_of_end := _restore_end(patch, chunks, len(data))):
        return patch_of_end
    return _describe_loss(patch, chunks, data, len(rows) / len(sizes)) if rows else None


def salvage(data: bytes) -> bytes:
    """Write a valid file of the rows that survive. The last is repeated down to the bottom."""
    chunks = list(_read_chunks(data))
    rows, sizes = _inflate_rows(chunks), _list_row_sizes(chunks)
    rows += [UP + bytes(size - 1) for size in sizes[len(rows) :]]
    head = itertools.takewhile(lambda chunk: chunk.kind != b"IDAT", chunks)
    parts = [*((each.kind, each.body) for each in head), (b"IDAT", zlib.compress(b"".join(rows)))]
    later = (
        _Chunk.read(data, each.start() - 4)
        for each in _TEXT.finditer(data, chunks[len(parts) - 1].start)
    )
    parts += [(each.kind, each.body) for each in later if each.is_sound]
    return SIGNATURE + b"".join(itertools.starmap(pack_chunk, [*parts, (b"IEND", b"")]))


def _restore_end(patch: Patch, chunks: list[_Chunk], size: int) -> Patch | None:
    """End a file that was cut off after its last whole chunk of samples."""
    last = chunks[-1]
    if not last.is_sound and (last.kind == b"IDAT" or last.stop <= size):
        return None
    ending = (last.stop if last.is_sound else last.start, size, pack_chunk(b"IEND", b"").hex())
    story = f"the file ends early, at byte {size:,}, but after all its samples"
    return patch._replace(fault="truncated", story=story, splices=(*patch.splices, ending))


def _describe_loss(patch: Patch, chunks: list[_Chunk], data: bytes, kept: float) -> Patch | None:
    last, size = chunks[-1], len(data)
    is_cut = last.stop > size or (last.is_sound and last.kind != b"IEND")
    if is_cut and not data.endswith(pack_chunk(b"IEND", b"")):
        fault, story = "truncated", f"the file ends early, at byte {size:,}"
        doubt = "" if kept < 1 else "the checksum of its rows is gone"
    else:
        fault, story = "lost-bytes", f"its data are wrong somewhere after byte {last.start:,}"
        doubt = "the last of the rows that were kept may be wrong too"
    if kept < 1 and chunks[0].body[12]:
        return None  # the passes of an interlaced file hold no whole rows
    return patch._replace(fault=fault, story=story, rebuilds=True, lost=1 - kept, doubt=doubt)


def _read_chunks(data: bytes) -> Iterator[_Chunk]:
    """Yield the chunks up to the last, or up to the first that is not sound."""
    start = len(SIGNATURE)
    while start + 8 <= len(data):
        yield (chunk := _Chunk.read(data, start))
        start = chunk.stop if chunk.is_sound and chunk.kind != b"IEND" else len(data)


def _list_row_sizes(chunks: list[_Chunk]) -> list[int]:
    """List the bytes of each filtered row. The list is empty if the header is not sound."""
    if not chunks or (chunks[0].kind, len(chunks[0].body), chunks[0].is_sound) != (
        b"IHDR",
        13,
        True,
    ):
        return []
    width, height, depth, colour_type, _, _, interlaced = struct.unpack(">II5B", chunks[0].body)
    check_pixels(height, max(width, 1))
    sizes = []
    for top, left, down, right in ADAM7 if interlaced else [(0, 0, 1, 1)]:
        bits = len(range(left, width, right)) * depth * CHANNELS.get(colour_type, 0)
        sizes += [1 + (bits + 7) // 8] * len(range(top, height, down)) if bits else []
    return sizes


def _join_data(chunks: list[_Chunk]) -> bytes:
    return b"".join(chunk.body for chunk in chunks if chunk.kind == b"IDAT")


def _inflate_rows(chunks: list[_Chunk]) -> list[bytes]:
    """Unpack filtered rows, for as long as they are whole and name a filter that exists."""
    sizes, stream, plain = _list_row_sizes(chunks), zlib.decompressobj(), bytearray()
    data, total = _join_data(chunks), sum(sizes)
    try:
        for start in range(0, len(data), 256):
            if len(plain) < total:
                plain += stream.decompress(data[start : start + 256])
    except zlib.error:
        pass
    spans = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    sound = itertools.takewhile(lambda span: span[1] <= len(plain) and plain[span[0]] < 5, spans)
    return [bytes(plain[start:stop]) for start, stop in sound]


def _has_right_sum(chunks: list[_Chunk]) -> bool:
    """Test whether the data unpack to the size of the picture, with the right Adler checksum."""
    stream, size = zlib.decompressobj(), sum(_list_row_sizes(chunks))
    try:
        return len(stream.decompress(_join_data(chunks), size + 1)) == size and stream.eof
    except zlib.error:
        return False


def _correct_chunk(data: bytes, chunk: _Chunk, text_mode: bool) -> list[Splice]:
    """Find changes that make a chunk agree with its CRC. Return none if there are none."""
    window = data[chunk.start : chunk.start + LONGEST_CHUNK]
    ways = [_restore_returns] if text_mode else [_correct_byte, _correct_size, _correct_length]
    for splices in itertools.chain.from_iterable(way(window) for way in ways):
        if _Chunk.read(apply_splices(window, splices), 0).is_sound:
            moved = [(chunk.start + start, chunk.start + stop, new) for start, stop, new in splices]
            if chunk.kind != b"IDAT" or len(chunk.body) < 1 << 12 or _may_unpack(data, moved):
                return moved
    crc = zlib.crc32(chunk.kind + chunk.body).to_bytes(4).hex()
    renewed = [(chunk.stop - 4, chunk.stop, crc)]
    is_checked = chunk.kind in (b"IHDR", b"IDAT", b"IEND") and chunk.stop <= len(data)
    return renewed if is_checked and _has_right_sum(_read_unchecked(data)) else []


def _read_unchecked(data: bytes) -> list[_Chunk]:
    """List the chunks as their lengths give them, as if every CRC were right."""
    chunks, start = list[_Chunk](), len(SIGNATURE)
    while start + 12 <= len(data):
        chunks.append(_Chunk.read(data, start)._replace(is_sound=True))
        start = len(data) if chunks[-1].kind == b"IEND" else chunks[-1].stop
    return chunks


def _may_unpack(data: bytes, splices: list[Splice]) -> bool:
    """Check a correction of a long chunk, whose CRC may agree by chance, by the Adler checksum.

    If a later chunk is damaged too, the rows up to that one must at least name their filters.
    """
    chunks = list(_read_chunks(apply_splices(data, splices)))
    if chunks[-1].kind == b"IEND":
        return _has_right_sum(chunks)
    sound, sizes = [each for each in chunks if each.is_sound], _list_row_sizes(chunks)
    try:
        size = len(zlib.decompressobj().decompress(_join_data(sound), sum(sizes) + 1))
    except zlib.error:
        return False
    return size - sum(map(len, _inflate_rows(sound))) < max(sizes, default=size + 1)


def _correct_byte(window: bytes) -> Iterator[list[Splice]]:
    """Propose the changes of one byte after which a chunk agrees with its CRC."""
    if (stop := _Chunk.read(window, 0).stop - 4) + 4 > len(window):
        return
    crc, stored = zlib.crc32(window[4:stop]), int.from_bytes(window[stop : stop + 4])
    if (crc ^ stored).to_bytes(4).count(0) == 3:
        yield [(stop, stop + 4, crc.to_bytes(4).hex())]
    for place, byte in find_wrong_bytes(window[4:stop], stored):
        yield [(4 + place, 5 + place, f"{byte:02x}")]


def _correct_size(window: bytes) -> Iterator[list[Splice]]:
    """Propose the width and height that the header's CRC and the amount of data both allow."""
    if window[:8] != b"\0\0\0\rIHDR" or len(window) < 25:
        return
    try:
        data = _join_data(_read_unchecked(SIGNATURE + window))
        size = len(zlib.decompressobj().decompress(data, LONGEST_CHUNK << 4))
    except zlib.error:
        return
    (width, height), bits = (
        struct.unpack_from(">II", window, 8),
        window[16] * CHANNELS.get(window[17], 1),
    )
    sides = range(1, 1 << 15)
    both = ((n, size // (1 + (n * bits + 7) // 8)) for n in sides)
    for pair in itertools.chain(both, ((n, height) for n in sides), ((width, n) for n in sides)):
        if zlib.crc32(
            b"IHDR" + (new := struct.pack(">II", *pair)) + window[16:21]
        ) == int.from_bytes(window[21:25]):
            yield [(8, 16, new.hex())]


def _correct_length(window: bytes) -> Iterator[list[Splice]]:
    """Propose the lengths at which a chunk ends in its own CRC, before the name of another."""
    crc, done = 0, 4
    stops = (each.start() - 8 for each in _NEXT.finditer(window, 16))
    for stop in itertools.chain([8], stops):
        crc, done = zlib.crc32(window[done:stop], crc), stop
        if crc.to_bytes(4) == window[stop : stop + 4]:
            yield [(0, 4, (stop - 8).to_bytes(4).hex())]


def _restore_returns(window: bytes) -> Iterator[list[Splice]]:
    """Propose to put a CR back before some line feeds, as many as the chunk is short of."""
    if b"\n" in window[:4]:
        yield [(window.index(b"\n"),) * 2 + ("0d",)]
    stop = _Chunk.read(window, 0).stop
    for count in range(1, MOST_RETURNS + 1):
        if _NEXT.match(window, (end := stop - count - 4) + 8):
            for places in find_lost_returns(window[4:end], int.from_bytes(window[end:][:4]), count):
                yield [(4 + place, 4 + place, "0d") for place in reversed(places)]
