"""Change tags and samples where they lie in a TIFF file. Nothing else moves."""

import struct
from collections.abc import Mapping, Sequence

import tifffile

from ungarble.datasets.source import CannotKeep

Value = bytes | tuple[str, Sequence[int]] | None
"""Text, numbers with their `struct` code, or None to remove a tag."""

TYPES = {"s": 2, "H": 3, "I": 4, "Q": 16}


class Patched:
    """A copy of a file's bytes. What no longer fits its place goes to the end."""

    def __init__(self, data: bytes, file: tifffile.TiffFile) -> None:
        self.data, self._format = bytearray(data), file.tiff
        self._chain = [page.offset for page in file.pages]
        self.offset_code = file.tiff.offsetformat[-1]

    def put(self, content: bytes, start: int = 0, stop: int = 0) -> int:
        """Write over a span if the content fits in it, and otherwise append. Returns where."""
        fits = len(content) <= stop - start
        self.data[start:stop] = content.ljust(stop - start, b"\0") if fits else bytes(stop - start)
        if fits:
            return start
        self.data += bytes(len(self.data) % 2) + content
        if len(self.data) >> 8 * self._format.offsetsize:
            raise CannotKeep("the change would take it past the 4 GiB that it can address")
        return len(self.data) - len(content)

    def set_tags(self, page: tifffile.TiffPage, values: Mapping[int, Value]) -> None:
        form, order = self._format, self._format.byteorder
        first, link = page.offset + form.tagnosize, self._link(page.offset)
        rows = (self.data[at : at + form.tagsize] for at in range(first, link, form.tagsize))
        entries = {struct.unpack_from(f"{order}H", row)[0]: bytes(row) for row in rows}
        for code, value in values.items():
            entries.pop(code, None)
            if value is not None:
                entries[code] = self._entry(code, value)
        table = [struct.pack(form.tagnoformat, len(entries)), *map(entries.get, sorted(entries))]
        stop = link + form.offsetsize
        start = self.put(b"".join([*table, self.data[link:stop]]), page.offset, stop)  # type: ignore[list-item]
        if start != page.offset:
            place = self._chain.index(page.offset)
            before = self._link(self._chain[place - 1]) if place else form.offsetsize
            struct.pack_into(form.offsetformat, self.data, before, start)
            self._chain[place] = start

    def _link(self, directory: int) -> int:
        """Where a directory keeps the offset of the next."""
        (count,) = struct.unpack_from(self._format.tagnoformat, self.data, directory)
        return directory + self._format.tagnosize + count * self._format.tagsize

    def _entry(self, code: int, value: bytes | tuple[str, Sequence[int]]) -> bytes:
        form = self._format
        if isinstance(value, bytes):
            kind, count, content = "s", len(value) + 1, value + b"\0"
        else:
            kind, count = value[0], len(value[1])
            content = struct.pack(f"{form.byteorder}{count}{kind}", *value[1])
        if len(content) > form.offsetsize:
            content = struct.pack(form.offsetformat, self.put(content))
        head = struct.pack(f"{form.byteorder}HH{self.offset_code}", code, TYPES[kind], count)
        return head + content.ljust(form.offsetsize, b"\0")
