"""Put a new video track's samples into an MP4 or QuickTime file, and keep all its other bytes.

FFmpeg writes only the boxes that it knows, and so drops or mangles a phone's metadata tracks,
Apple's keys, XMP and a camera's own boxes. Here each new sample takes the place of an old one.
Only the boxes that describe the video's samples, and the offsets of all chunks, are written anew.
The boxes are those of ISO/IEC 14496-12.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ungarble._core import Array
from ungarble.datasets.local import copy_span
from ungarble.datasets.source import CannotKeep

PARENTS = (b"moov", b"trak", b"mdia", b"minf", b"stbl")
OFFSETS = {b"stco": ">u4", b"co64": ">u8"}
# What a sample table says of each sample's size, time and dependence on others.
SAMPLE_TABLES = b"stts ctts cslg stss stps stsh stdp sdtp stsz stsc sgpd sbgp subs".split()
CODEC_SETTINGS = b"avcC hvcC vpcC av1C vvcC esds glbl btrt".split()
UNKNOWN_OFFSETS = (b"saio", b"gps ")  # of encrypted samples, and of a dashboard camera's positions
ONE_EDIT = struct.pack(">I4sII", 28, b"elst", 0, 1)  # an edit list, up to its only duration
ENTRY_FIELDS = 78  # bytes in a video's sample entry, before the boxes that it holds
ENTRY_SIZE = slice(24, 28)  # its width and height
ENTRY_CODEC = slice(42, ENTRY_FIELDS)  # the name of its compressor, and its depth


@dataclass
class Box:
    """A box with its payload, or with the boxes that it holds."""

    kind: bytes
    data: bytes = b""
    children: list["Box"] = field(default_factory=list)

    def find(self, *kinds: bytes) -> Iterator["Box"]:
        """Yield the boxes of these kinds, at any depth."""
        for child in self.children:
            if child.kind in kinds:
                yield child
            yield from child.find(*kinds)

    def first(self, *kinds: bytes) -> "Box":
        """Return the first box of one of these kinds."""
        for box in self.find(*kinds):
            return box
        raise CannotKeep(f"it lacks the box {kinds[0].decode()}")

    def __bytes__(self) -> bytes:
        payload = self.data + b"".join(map(bytes, self.children))
        return struct.pack(">I4s", 8 + len(payload), self.kind) + payload


def _parse(data: bytes) -> list[Box]:
    """Split bytes into boxes. QuickTime may end a list with four zero bytes."""
    boxes, start = [], 0
    while start + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, start)
        if not 8 <= size <= len(data) - start:
            raise CannotKeep("one of its boxes states a wrong size")
        payload = data[start + 8 : start + size]
        boxes.append(Box(kind, children=_parse(payload)) if kind in PARENTS else Box(kind, payload))
        start += size
    return boxes


def _list_top_level(file: BinaryIO) -> Iterator[tuple[bytes, int, int, int]]:
    """Yield each outermost box's kind, start, start of payload and end, up to any trailer."""
    start, length = 0, file.seek(0, 2)
    while start + 8 <= length:
        file.seek(start)
        size, kind, large = struct.unpack(">I4sQ", file.read(16).ljust(16, b"\0"))
        header, size = (16, large) if size == 1 else (8, size or length - start)
        if not header <= size <= length - start:
            return
        yield kind, start, start + header, start + size
        start += size


def _read_movie(file: BinaryIO) -> tuple[Box, int, int]:
    """Return the `moov` box, its start and its end."""
    for kind, start, payload, end in _list_top_level(file):
        if kind == b"moov":
            file.seek(payload)
            return Box(kind, children=_parse(file.read(end - payload))), start, end
    raise CannotKeep("it lacks the box moov")


def is_fragmented(path: Path) -> bool:
    """Tell whether samples are listed in fragments, which `splice` does not handle."""
    with path.open("rb") as file:
        return any(kind == b"moof" for kind, *_ in _list_top_level(file))


def read_timescale(path: Path) -> int:
    """Return the ticks per second in which the edit lists are stated."""
    with path.open("rb") as file:
        header = _read_movie(file)[0].first(b"mvhd").data
    return _read_after_dates(header)


def _read_after_dates(header: bytes) -> int:
    """Return the number after a header's two dates: a timescale, or a track's ID."""
    return struct.unpack_from(">I", header, 20 if header[0] else 12)[0]


def _read_table(box: Box, dtype: str = ">u4", columns: int = 1, start: int = 8) -> Array:
    (count,) = struct.unpack_from(">I", box.data, start - 4)
    return np.frombuffer(box.data, dtype, count * columns, start).astype(np.int64)


def _locate_samples(track: Box) -> tuple[Array, Array]:
    """Return the offset and the size of each of a track's samples."""
    chunks = _read_table(box := track.first(*OFFSETS), OFFSETS[box.kind])
    firsts, lengths, _ = _read_table(track.first(b"stsc"), columns=3).reshape(-1, 3).T
    counts = np.repeat(lengths, np.diff(firsts, append=len(chunks) + 1))
    common, count = struct.unpack_from(">II", (box := track.first(b"stsz")).data, 4)
    sizes = np.full(count, common) if common else _read_table(box, start=12)
    before = np.cumsum(sizes) - sizes
    return np.repeat(chunks - before[np.cumsum(counts) - counts], counts) + before, sizes


def _merge_entries(old: Box, new: Box) -> bytes:
    """Build a description with the new codec's settings, and the old colours, aspect and so on."""
    entries = [_parse(track.first(b"stsd").data[8:]) for track in (old, new)]
    if len(entries[0]) != 1:
        raise CannotKeep("its video changes its format on the way")
    (given,), (made,) = entries
    fields = bytearray(given.data[:ENTRY_FIELDS])
    if given.kind != made.kind:
        fields[ENTRY_CODEC] = made.data[ENTRY_CODEC]
    fields[ENTRY_SIZE] = made.data[ENTRY_SIZE]
    boxes = [box for box in _parse(made.data[ENTRY_FIELDS:]) if box.kind in CODEC_SETTINGS]
    boxes += [box for box in _parse(given.data[ENTRY_FIELDS:]) if box.kind not in CODEC_SETTINGS]

    # The track's size on screen is in 16.16 fixed point, and includes the pixels' aspect ratio.
    header = old.first(b"tkhd")
    before, after = (np.frombuffer(each.data[ENTRY_SIZE], ">u2") for each in (given, made))
    shown = np.frombuffer(header.data[-8:], ">u4").astype(np.int64) * after // np.maximum(before, 1)
    header.data = header.data[:-8] + shown.astype(">u4").tobytes()
    return struct.pack(">II", 0, 1) + bytes(Box(made.kind, bytes(fields), boxes))


def _describe_samples(old: Box, new: Box, count: int) -> None:
    """Give the old track the new one's samples, one in each chunk, and their times."""
    old.first(b"stsd").data = _merge_entries(old, new)
    table = old.first(b"stbl")
    table.children = [box for box in table.children if box.kind not in (*SAMPLE_TABLES, *OFFSETS)]
    table.children += new.find(b"stts", b"ctts", b"stss", b"stsz")
    table.children += [
        Box(b"stsc", struct.pack(">5I", 0, 1, 1, 1, 1)),
        Box(b"stco", struct.pack(">II", 0, count) + bytes(4 * count)),
    ]
    edit_list = new.first(b"edts")
    for box in old.find(b"edts"):
        if box.data[:16] == edit_list.data[:16] == ONE_EDIT:  # which may end within a frame
            edit_list.data = box.data[:20] + edit_list.data[20:]
    old.children = [box for box in old.children if box.kind != b"edts"]
    old.children.insert(old.children.index(old.first(b"mdia")), edit_list)
    header, made = old.first(b"mdhd"), new.first(b"mdhd").data
    duration = int.from_bytes(made[24:32] if made[0] else made[16:20])
    start, length = (24, 8) if header.data[0] else (16, 4)
    header.data = header.data[:start] + duration.to_bytes(length) + header.data[start + length :]


def _write_offsets(box: Box, offsets: Array, wide: bool) -> None:
    box.kind = b"co64" if wide else box.kind
    box.data = struct.pack(">II", 0, len(offsets)) + offsets.astype(OFFSETS[box.kind]).tobytes()


def splice(source: Path, track: int, video: Path, target: Path) -> None:
    """Copy `source`, with the samples of the track of ID `track` taken from the file `video`.

    `video` has one track, with the same timescales and no more samples.
    """
    with source.open("rb") as given, video.open("rb") as made, target.open("wb") as file:
        (movie, *movie_span), new = _read_movie(given), _read_movie(made)[0].first(b"trak")
        for box in movie.find(*UNKNOWN_OFFSETS):
            raise CannotKeep(f"its box {box.kind.decode().strip()} would point to the wrong bytes")
        (old,) = (
            b for b in movie.find(b"trak") if _read_after_dates(b.first(b"tkhd").data) == track
        )
        (starts, sizes), (new_starts, new_sizes) = _locate_samples(old), _locate_samples(new)
        if len(new_sizes) > len(sizes):
            raise CannotKeep("its edit list shows some frames more than once")
        _describe_samples(old, new, len(new_sizes))

        # Each edit replaces a span of the old file with bytes, or with a span of the new one.
        edits: list[tuple[int, int, bytes | range]] = []
        samples = [*map(range, new_starts.tolist(), (new_starts + new_sizes).tolist())]
        samples += [range(0)] * (len(sizes) - len(samples))
        edits += zip(starts.tolist(), (starts + sizes).tolist(), samples, strict=True)
        growth = np.array([*map(len, samples)]) - sizes
        for kind, start, payload, end in _list_top_level(given):
            if (within := (payload <= starts) & (starts < end)).any():
                size = end - payload + int(growth[within].sum())
                header = struct.pack(">I4sQ", 1, kind, size + 16)
                if size + 8 < 1 << 32:
                    header = struct.pack(">I4s", size + 8, kind)
                edits.append((start, payload, header))

        # The size of `moov` must be settled before the offsets in it can be worked out.
        length = given.seek(0, 2)
        wide = length + int(new_sizes.sum()) + 2 * len(bytes(movie)) >= 1 << 32
        chunks = [(box, _read_table(box, OFFSETS[box.kind])) for box in movie.find(*OFFSETS)]
        for box, offsets in chunks:
            _write_offsets(box, offsets, wide)
        edits.append((movie_span[0], movie_span[1], bytes(movie)))
        edits.sort(key=lambda edit: edit[:2])
        begins, ends, lengths = np.array([(a, b, len(part)) for a, b, part in edits]).T
        if (ends > [*begins[1:], length]).any():
            raise CannotKeep("its frames overlap each other in the file")
        shifts = np.cumsum([0, *(lengths - ends + begins)])
        own = old.first(*OFFSETS)
        for box, offsets in chunks:
            places = starts[: len(new_sizes)] if box is own else offsets
            _write_offsets(box, places + shifts[np.searchsorted(begins, places)], wide)

        done = 0
        for start, end, part in edits:
            copy_span(given, file, done, start)
            if isinstance(part, range):
                copy_span(made, file, part.start, part.stop)
            else:
                file.write(bytes(movie) if start == movie_span[0] else part)
            done = end
        copy_span(given, file, done, length)
