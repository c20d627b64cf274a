"""Tar archives, such as WebDataset shards. Members are never extracted."""

import tarfile
from pathlib import Path
from tarfile import BLOCKSIZE, RECORDSIZE

from ungarble.datasets.files import Contents
from ungarble.datasets.local import LocalFile, copy_span
from ungarble.datasets.source import Skipped

SIZE, CHECKSUM = slice(124, 136), slice(148, 156)  # fields of a header


class Tar:
    """A copy differs from the original in nothing but the changed members and their sizes."""

    def __init__(self, file: LocalFile) -> None:
        self._file = file
        self.names, self.sizes, self._offsets = list[str](), list[int](), list[int]()
        self.others: list[Skipped] = []
        with file.path.open("rb") as stream, tarfile.open(fileobj=stream, mode="r:") as archive:
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]
                if member.isfile() and not member.issparse() and "size" not in member.pax_headers:
                    self.names.append(member.name)
                    self.sizes.append(member.size)
                    self._offsets.append(member.offset_data)
                elif member.isfile():
                    self.others.append(
                        Skipped(member.name, "a sparse or huge file is not read", True)
                    )
                elif not member.isdir():
                    self.others.append(Skipped(member.name, "a link or a special file"))
            stream.seek(archive.offset)  # at a broken header, the library stops without a word
            if not (end := stream.read(2 * RECORDSIZE)) or end.strip(b"\0"):
                where = f"byte {archive.offset:,}"
                self.others.append(Skipped(where, "the archive is broken or cut short here", True))

    def load(self, position: int) -> bytes:
        with self._file.path.open("rb") as file:
            file.seek(self._offsets[position])
            return file.read(self.sizes[position])

    def write(self, target: Path, contents: Contents) -> None:
        with self._file.path.open("rb") as old, target.open("wb") as new:
            done = 0
            for offset, size, data in zip(self._offsets, self.sizes, contents, strict=True):
                if data is not None:
                    copy_span(old, new, done, offset - BLOCKSIZE)
                    new.write(_resized(old.read(BLOCKSIZE), len(data)))
                    new.write(data + bytes(-len(data) % BLOCKSIZE))
                    done = offset + size + -size % BLOCKSIZE
            copy_span(old, new, done, self._file.size)


def _resized(old: bytes, size: int) -> bytes:
    header = bytearray(old)
    header[SIZE], header[CHECKSUM] = b"%011o\0" % size, b" " * 8
    header[CHECKSUM] = b"%06o\0 " % sum(header)
    return bytes(header)
