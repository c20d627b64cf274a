"""Zip archives. Members are never extracted, and those that do not change are not even unpacked."""

import lzma
import stat
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from ungarble._core import InputError, cause_of
from ungarble.datasets.files import Contents
from ungarble.datasets.limits import check_unpacked
from ungarble.datasets.local import LocalFile, copy_span
from ungarble.datasets.source import Skipped

ENCRYPTED, UTF8 = 0x1, 0x800  # flags
END, END_FIELDS = b"PK\5\6", 18  # the last record, and its bytes before the comment
LONGEST_END = 1 << 17
_BROKEN = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, struct.error, EOFError, RuntimeError)
Writer = Callable[[IO[bytes]], object]


class _Copied(zipfile.ZipInfo):
    """A member that keeps the very bytes of its name, whatever their encoding."""

    def __init__(self, member: zipfile.ZipInfo) -> None:
        for slot in zipfile.ZipInfo.__slots__:
            setattr(self, slot, getattr(member, slot, None))
        self._utf8 = member.flag_bits & UTF8

    def _encodeFilenameFlags(self) -> tuple[bytes, int]:
        name = self.orig_filename.encode("utf-8" if self._utf8 else "cp437")
        # Newer versions of zipfile set the flag on every member that they write.
        return name, self.flag_bits & ~UTF8 | self._utf8


class Archive:
    """The members of a zip that are files."""

    def __init__(self, file: LocalFile) -> None:
        self._file = file
        with zipfile.ZipFile(file.path) as archive:
            self._all, self._comment = archive.infolist(), archive.comment
            starts = sorted(member.header_offset for member in self._all)
            self._ends = dict(zip(starts, [*starts[1:], archive.start_dir], strict=False))
        if len(self._ends) < len(self._all):
            raise InputError("its members overlap")
        self.members = [member for member in self._all if _is_file(member)]
        self.links = [each.filename for each in self._all if not (each.is_dir() or _is_file(each))]

    def offset(self, member: zipfile.ZipInfo) -> int:
        """Where a member's data start."""
        with self._file.path.open("rb") as file:
            return _skip_header(file, member)

    @contextmanager
    def open(self, member: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
        """Unlike `ZipFile.open`, this shares nothing between threads and reads no directory."""
        if member.flag_bits & ENCRYPTED:
            raise InputError("it is encrypted")
        try:
            with self._file.path.open("rb") as file:
                _skip_header(file, member)
                with zipfile.ZipExtFile(file, "r", member) as stream:
                    yield stream  # type: ignore[misc]
        except _BROKEN as error:
            raise InputError(f"{member.filename} cannot be unpacked: {cause_of(error)}") from error

    def write(self, target: Path, writers: Iterable[Writer | None]) -> None:
        """Copy the archive. Each of `members` has a function that writes it anew, or None."""
        with self._file.path.open("rb") as old, target.open("wb") as file:
            copy_span(old, file, 0, min(self._ends))  # such as a program that unpacks it
            self._write_members(old, file, iter(writers))
            old.seek(max(self._file.size - LONGEST_END, 0))
            file.write(old.read().rpartition(END)[2][END_FIELDS + len(self._comment) :])

    def _write_members(
        self, old: IO[bytes], file: IO[bytes], writers: Iterator[Writer | None]
    ) -> None:
        with zipfile.ZipFile(file, "w") as archive:
            archive.comment = self._comment
            for member in self._all:
                copy = _Copied(member)
                if _is_file(member) and (writer := next(writers)):
                    huge = 4 * member.file_size > zipfile.ZIP64_LIMIT
                    with archive.open(copy, "w", force_zip64=huge) as stream:
                        writer(stream)
                    copy.external_attr = member.external_attr
                    continue
                copy.header_offset = file.tell()
                copy_span(old, file, member.header_offset, self._ends[member.header_offset])
                archive.filelist.append(copy)
                archive.start_dir = file.tell()


def _is_file(member: zipfile.ZipInfo) -> bool:
    return not (member.is_dir() or stat.S_ISLNK(member.external_attr >> 16))


def _skip_header(file: IO[bytes], member: zipfile.ZipInfo) -> int:
    file.seek(member.header_offset + 26)
    return file.seek(sum(struct.unpack("<HH", file.read(4))), 1)


class Zip:
    def __init__(self, file: LocalFile) -> None:
        self._archive = Archive(file)
        self.others = [Skipped(name, "a link") for name in self._archive.links]
        self.names = [member.filename for member in self._archive.members]
        self.sizes = [member.file_size for member in self._archive.members]
        check_unpacked(sum(self.sizes), file.size)

    def load(self, position: int) -> bytes:
        with self._archive.open(self._archive.members[position]) as stream:
            return stream.read(self.sizes[position] + 1)  # a size that lies is not exceeded

    def write(self, target: Path, contents: Contents) -> None:
        self._archive.write(target, (None if data is None else _writer(data) for data in contents))


def _writer(data: bytes) -> Writer:
    return lambda stream: stream.write(data)
