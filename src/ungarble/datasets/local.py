"""A file that can be mapped and read in any order, though it may be remote or compressed."""

import bz2
import gzip
import lzma
import mmap
import os
import re
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets import janitor
from ungarble.datasets.limits import check_unpacked

Opener = Callable[[], AbstractContextManager[IO[bytes]]]
BLOCK = 1 << 22  # bytes that are copied at a time
GZIP, EXTRA, NAMED = b"\x1f\x8b\x08", 0x4, 0x8  # its signature, and two flags of its header


def _open_gzip(file: IO[bytes], mode: str, like: bytes) -> gzip.GzipFile:
    """With the time and the file name of the header `like`."""
    fields = like[12 + int.from_bytes(like[10:12], "little") :] if like[3] & EXTRA else like[10:]
    name = fields.partition(b"\0")[0].decode("latin-1") if like[3] & NAMED else ""
    return gzip.GzipFile(name, mode, 6, file, mtime=int.from_bytes(like[4:8], "little"))


# Compression is known by its first bytes, since browsers unpack a download and keep its name.
_PACKINGS: dict[bytes, Callable[[IO[bytes], str], Any]] = {
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}


def is_packed(data: bytes) -> bool:
    """Test whether bytes are compressed in a way that `LocalFile.unpacked` undoes."""
    return data.startswith(GZIP) or any(re.match(magic, data) for magic in _PACKINGS)


class LocalFile:
    """A file on disk, or a stream that each machine copies to a temporary file on first use.

    `packed` is the size of what a stream is unpacked from, which limits its own.
    """

    _failure: InputError | None = None  # a stream that is broken is not fetched again

    def __init__(self, content: Path | Opener, packed: int | None = None) -> None:
        self._content = content.absolute() if isinstance(content, Path) else content
        self._packed, self._lock = packed, threading.Lock()
        self._copy: Path | None = None

    def __getstate__(self) -> tuple[Path | Opener, int | None, Path | None]:
        return self._content, self._packed, self._copy

    def __setstate__(self, state: tuple[Path | Opener, int | None, Path | None]) -> None:
        """A process on the same machine borrows the copy."""
        self._content, self._packed, copy = state
        self._copy, self._lock = copy if copy and copy.exists() else None, threading.Lock()

    @property
    def path(self) -> Path:
        if isinstance(self._content, Path):
            return self._content
        with self._lock:
            if self._failure:
                raise self._failure
            try:
                self._copy = self._copy or self._fetch(self._content)
            except InputError as error:
                self._failure = error
                raise
            return self._copy

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    def _fetch(self, opener: Opener) -> Path:
        handle, name = tempfile.mkstemp(prefix="ungarble-")
        discard = weakref.finalize(self, _discard, name)
        janitor.watch(name)
        try:
            with os.fdopen(handle, "wb") as copy, opener() as stream:
                while block := stream.read(BLOCK):
                    copy.write(block)
                    if self._packed is not None:
                        check_unpacked(copy.tell(), self._packed)
        except BaseException:
            discard()
            raise
        return Path(name)

    def copy_to(self, target: Path) -> None:
        (shutil.copy2 if isinstance(self._content, Path) else shutil.copyfile)(self.path, target)

    def lend_mode(self, target: Path) -> None:
        """Give a rewritten copy the permissions and attributes of this file, if it has any."""
        if isinstance(self._content, Path):
            shutil.copystat(self._content, target)
            os.utime(target)

    def _packing(self) -> Callable[[IO[bytes], str], Any] | None:
        with self.path.open("rb") as file:
            start = file.read(4096)
        way = next((way for magic, way in _PACKINGS.items() if re.match(magic, start)), None)
        return partial(_open_gzip, like=start) if start.startswith(GZIP) else way

    def unpacked(self) -> "LocalFile":
        """The contents of this file, if it is compressed, and otherwise the file itself."""
        packing = self._packing()
        return LocalFile(partial(_unpacking, self, packing), self.size) if packing else self

    @contextmanager
    def repacked(self, target: Path) -> Iterator[Path]:
        """Yield a path to write new contents to. They reach `target` compressed like this file."""
        if not (packing := self._packing()):
            yield target
            return
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            yield (plain := Path(scratch, "plain"))
            with plain.open("rb") as old, target.open("wb") as file, packing(file, "wb") as new:
                shutil.copyfileobj(old, new, BLOCK)


def _discard(name: str) -> None:
    Path(name).unlink(missing_ok=True)
    janitor.forget(name)


@contextmanager
def _unpacking(file: LocalFile, packing: Callable[[IO[bytes], str], Any]) -> Iterator[IO[bytes]]:
    with file.path.open("rb") as packed, packing(packed, "rb") as stream:
        yield stream


def copy_span(origin: IO[bytes], target: IO[bytes], start: int, stop: int) -> None:
    origin.seek(start)
    for position in range(start, stop, BLOCK):
        target.write(origin.read(min(BLOCK, stop - position)))


def let_go(samples: Array) -> None:
    """Release what has been read of a mapped file, which counts as the process's memory."""
    base: Any = samples
    while isinstance(base, np.ndarray):
        base = base.base
    if isinstance(base, mmap.mmap) and hasattr(base, "madvise"):
        base.madvise(mmap.MADV_DONTNEED)
