"""BMP. Pillow reads it, and new rows are put in the place of the old ones."""

import io
import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from ungarble._core import Array
from ungarble.datasets.codecs import pillow
from ungarble.datasets.codecs.palettes import reindexed
from ungarble.datasets.codecs.picture import Edited, Picture, packed_rows
from ungarble.datasets.source import CannotKeep

PLAIN, BIT_FIELDS = 0, 3  # kinds of compression; the others code runs
MASKS: dict[int, tuple[int, ...]] = {16: (0x7C00, 0x3E0, 0x1F), 24: (0xFF0000, 0xFF00, 0xFF)}
MASKS[32] = (*MASKS[24], 0xFF000000)
FILE_HEADER, WINDOWS_HEADER = 14, 40  # bytes
PROFILE = 126  # where the newest header says how far on its colour profile lies
LAYOUT = struct.Struct("<2sIIIIiiHHII")


class Header(NamedTuple):
    signature: bytes
    file_size: int
    reserved: int
    start: int  # of the rows
    length: int  # of the header that follows the file's own
    width: int
    height: int  # negative if the top row comes first
    planes: int
    bits: int
    compression: int
    size: int  # of the rows; may be 0 if they are not compressed

    @property
    def stride(self) -> int:
        return (self.width * self.bits + 31) // 32 * 4

    @property
    def stop(self) -> int:
        plain = self.compression in (PLAIN, BIT_FIELDS)
        return self.start + (self.stride * abs(self.height) if plain else self.size)

    def upright(self, rows: Array) -> Array:
        return rows[::-1] if self.height > 0 else rows


def _words(data: bytes, header: Header) -> Array:
    """The pixels of a file of 32 bits."""
    words = np.frombuffer(data[header.start : header.stop], "<u4")
    return header.upright(words.reshape(-1, header.width))


def count(data: bytes) -> int:
    return 1


def decode(data: bytes, pages: Sequence[int]) -> Iterator[Picture]:
    """Many programs keep alpha in the byte that the format calls unused, which Pillow drops."""
    (picture,) = pillow.decode(data, pages)
    header = Header(*LAYOUT.unpack_from(data))
    if header.length >= WINDOWS_HEADER and (header.bits, header.compression) == (32, PLAIN):
        spare = (_words(data, header) >> 24).astype(np.uint8)
        if np.ptp(spare):
            picture = Picture(np.dstack([picture.pixels[..., :3], spare]))
    yield picture


def rewrite(data: bytes, edits: Mapping[int, Edited]) -> bytes:
    """Runs are written out as plain rows. All else is kept."""
    edit, old = edits[0], Header(*LAYOUT.unpack_from(data))
    if old.length < WINDOWS_HEADER:
        raise CannotKeep("a BMP file of OS/2 is not written")
    edit.check_same_kind()
    head, (height, width) = bytearray(data[: old.start]), edit.new.shape[:2]
    compression = BIT_FIELDS if old.compression == BIT_FIELDS else PLAIN
    new = old._replace(width=width, height=height * (1 if old.height > 0 else -1))
    new = new._replace(compression=compression)
    rows = _index_rows(data, old, edit, head) if old.bits <= 8 else _colour_rows(data, old, edit)
    rows = np.pad(new.upright(rows), ((0, 0), (0, new.stride - rows.shape[1])))
    growth = new.stop - old.stop
    new = new._replace(file_size=old.file_size and old.file_size + growth)
    LAYOUT.pack_into(head, 0, *new._replace(size=old.size and old.size + growth))
    if FILE_HEADER + old.length > PROFILE:
        (offset,) = struct.unpack_from("<I", head, PROFILE)
        struct.pack_into("<I", head, PROFILE, offset + growth * (offset > old.start))
    return bytes(head) + rows.tobytes() + data[old.stop :]


def _index_rows(data: bytes, header: Header, edit: Edited, head: bytearray) -> Array:
    """New colours go into the palette of `head`."""
    start, used = FILE_HEADER + header.length, int.from_bytes(data[46:50], "little")
    table = np.frombuffer(head, np.uint8, 4 * (used or 1 << header.bits), start).reshape(-1, 4)
    with Image.open(io.BytesIO(data)) as image:
        indices, table[:, 2::-1] = reindexed(edit, np.asarray(image), table[:, 2::-1])
    return packed_rows(indices, header.bits)


def _colour_rows(data: bytes, header: Header, edit: Edited) -> Array:
    masks = MASKS[header.bits]
    if header.compression == BIT_FIELDS:
        masks = struct.unpack_from("<4I", data, FILE_HEADER + WINDOWS_HEADER)
    masks = masks[: edit.new.shape[2]]
    words = np.zeros(edit.new.shape[:2], "<u4")
    if header.bits == 32:  # a byte that is no channel keeps its value
        spare = _words(data, header) & (0xFFFFFFFF - sum(masks))
        if np.ptp(spare):
            raise CannotKeep("its unused bytes hold data")
        words += spare[0, 0]
    for plane, mask in zip(np.moveaxis(edit.new, 2, 0), masks, strict=True):
        lowest = mask & -mask
        words += np.rint(plane / 255 * (mask // lowest)).astype(np.uint32) * lowest
    return words[..., None].view(np.uint8)[..., : header.bits // 8].reshape(len(words), -1)
