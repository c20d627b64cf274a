"""GIF. Pillow reads it, and new frames are put in the place of the old ones."""

import io
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from ungarble._core import Array
from ungarble.datasets.codecs import pillow
from ungarble.datasets.codecs.palettes import reindexed
from ungarble.datasets.codecs.picture import Edited
from ungarble.datasets.codecs.pillow import decode as decode
from ungarble.datasets.source import CannotKeep

SCREEN = 13  # bytes before the global palette
EXTENSION, FRAME, CONTROL = 0x21, 0x2C, 0xF9
HAS_PALETTE, INTERLACED, TRANSPARENT = 0x80, 0x40, 0x01  # flags


@dataclass(frozen=True)
class _Frame:
    start: int
    stop: int
    control: int | None  # where the flags for its transparency lie
    box: tuple[int, ...]  # left, top, width, height
    flags: int
    palette: bytes  # its own; empty if it uses the global one
    coded: bytes

    def packed(self) -> bytes:
        return struct.pack("<B4HB", FRAME, *self.box, self.flags) + self.palette + self.coded


def _palette_at(data: bytes, start: int, flags: int) -> bytes:
    return data[start : start + (6 << (flags & 7))] if flags & HAS_PALETTE else b""


def _past_blocks(data: bytes, position: int) -> int:
    while data[position]:
        position += data[position] + 1
    return position + 1


def _frames(data: bytes) -> Iterator[_Frame]:
    start, control = SCREEN + len(_palette_at(data, SCREEN, data[10])), None
    while start < len(data) and data[start] in (EXTENSION, FRAME):
        if data[start] == EXTENSION:
            control = start + 3 if data[start + 1] == CONTROL else control
            start = _past_blocks(data, start + 2)
            continue
        *box, flags = struct.unpack_from("<4HB", data, start + 1)
        palette = _palette_at(data, start + 10, flags)
        stop = _past_blocks(data, (coded := start + 10 + len(palette)) + 1)
        yield _Frame(start, stop, control, tuple(box), flags, palette, data[coded:stop])
        start, control = stop, None


def count(data: bytes) -> int:
    """A frame that is cut short counts too, though Pillow would pass over it."""
    whole = 0
    try:
        for _ in _frames(data):
            whole += 1
    except (IndexError, struct.error):
        return whole + 1
    return pillow.count(data)


def rewrite(data: bytes, edits: Mapping[int, Edited]) -> bytes:
    """A frame that is a whole picture keeps its indices.

    One that is drawn over earlier frames becomes a whole picture, if they or it have changed.
    """
    file, frames, parts, done = bytearray(data), list(_frames(data)), [], 0
    screen, shared = struct.unpack_from("<HH", data, 6), _palette_at(data, SCREEN, data[10])
    later = range(min(edits), len(frames))
    for page, picture in zip(later, pillow.decode(data, later), strict=True):
        frame, edit = frames[page], edits.get(page)
        pixels = edit.new if edit else picture.pixels
        palette = np.frombuffer(frame.palette or shared, np.uint8).reshape(-1, 3)
        indices = _indices(frame)
        clear = frame.control and data[frame.control] & TRANSPARENT and data[frame.control + 3]
        opaque = not (frame.control and data[frame.control] & TRANSPARENT) or clear not in indices
        whole = frame.box == (0, 0, *screen) and (opaque or page == 0)
        if whole and not edit:
            continue
        if whole and edit:
            indices, colours = reindexed(edit, indices, palette)
        else:
            indices, colours = _flattened(pixels)
            if frame.control:
                file[frame.control] &= ~TRANSPARENT
        if not np.array_equal(colours, palette):
            if len(frames) == 1 and not frame.palette and colours.shape == palette.shape:
                file[SCREEN : SCREEN + len(shared)] = colours.tobytes()
            else:
                flags = frame.flags & INTERLACED | HAS_PALETTE | len(colours).bit_length() - 2
                frame = replace(frame, flags=flags, palette=colours.tobytes())
        struct.pack_into("<HH", file, 6, *indices.shape[::-1])
        parts.append((done, frame.start, _holding(frame, indices).packed()))
        done = frame.stop
    return b"".join([*(file[start:stop] + new for start, stop, new in parts), file[done:]])


def _indices(frame: _Frame) -> Array:
    """By way of a file that holds this frame alone, in a palette of greys."""
    flags = frame.flags & INTERLACED
    alone = replace(frame, box=(0, 0, *frame.box[2:]), flags=flags, palette=b"")
    screen = struct.pack("<6s2H3B", b"GIF89a", *frame.box[2:], HAS_PALETTE | 7, 0, 0)
    greys = np.arange(256, dtype=np.uint8).repeat(3).tobytes()
    return np.asarray(Image.open(io.BytesIO(screen + greys + alone.packed() + b";")))


def _holding(frame: _Frame, indices: Array) -> _Frame:
    """The frame with these indices, which fill the screen."""
    file = io.BytesIO()
    Image.fromarray(indices).save(file, "GIF", optimize=False, interlace=frame.flags & INTERLACED)
    (new,) = _frames(file.getvalue())
    flags = frame.flags & ~INTERLACED | new.flags & INTERLACED
    return replace(frame, box=new.box, flags=flags, coded=new.coded)


def _flattened(pixels: Array) -> tuple[Array, Array]:
    """Indices and a palette of 256 entries for an opaque picture."""
    rgb = np.broadcast_to(np.atleast_3d(pixels)[..., :3], (*pixels.shape[:2], 3))
    codes, indices = np.unique(rgb @ np.array([1 << 16, 1 << 8, 1]), return_inverse=True)
    if len(codes) > 256 or (np.atleast_3d(pixels)[..., 3:] < 255).any():
        raise CannotKeep("its frames are drawn over each other, and do not fit a palette each")
    colours = np.pad(codes, (0, 256 - len(codes)))[:, None] >> np.array([16, 8, 0])
    return indices.astype(np.uint8), colours.astype(np.uint8)
