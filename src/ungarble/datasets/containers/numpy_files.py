"""`.npy` and `.npz` files, and arrays in memory. Nothing is ever unpickled."""

import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Literal

from numpy.lib import format as npy

from ungarble._core import Array, cause_of
from ungarble.datasets import codecs
from ungarble.datasets.containers.mapped import Mapped, write_samples
from ungarble.datasets.containers.zips import Archive
from ungarble.datasets.limits import check_unpacked
from ungarble.datasets.local import LocalFile, copy_span
from ungarble.datasets.source import Skipped
from ungarble.datasets.stacks import Stream


def _read_header(stream: IO[bytes], file: LocalFile) -> Mapped:
    short = npy.read_magic(stream) == (1, 0)
    read = npy.read_array_header_1_0 if short else npy.read_array_header_2_0
    shape, fortran, dtype = read(stream)
    return Mapped(shape, dtype, file, stream.tell(), "F" if fortran else "C")


def write_array(file: IO[bytes], stream: Stream, order: Literal["C", "F"] = "C") -> None:
    header = {"descr": npy.dtype_to_descr(stream.dtype), "shape": stream.shape}
    npy.write_array_header_1_0(file, header | {"fortran_order": order == "F"})
    write_samples(file, stream, order)


class InMemory:
    others: Sequence[Skipped] = ()

    def __init__(self, array: Array) -> None:
        self.arrays = {"": array}

    def write(self, target: Path, changed: Mapping[str, Stream]) -> None:
        array = self.arrays[""]
        with target.open("wb") as file:
            write_array(file, changed.get("", Stream(array.shape, array.dtype, iter([array]))))


class Npy:
    """`np.save` may have been called several times on one file. Later arrays are `#1` and so on."""

    def __init__(self, file: LocalFile) -> None:
        self._file, self.arrays, self._starts = file, dict[str, Mapped](), dict[str, int]()
        self.others: list[Skipped] = []
        with file.path.open("rb") as stream:
            while not self.arrays or stream.peek(6).startswith(npy.MAGIC_PREFIX):
                key = f"#{len(self.arrays)}" if self.arrays else ""
                self._starts[key] = stream.tell()
                try:
                    self.arrays[key] = array = _read_header(stream, file).within(file.size)
                except ValueError as error:
                    if not key:
                        raise
                    self.others.append(Skipped(key, cause_of(error), unreadable=True))
                    break
                stream.seek(file.size if array.dtype.hasobject else array.end)

    def write(self, target: Path, changed: Mapping[str, Stream]) -> None:
        with self._file.path.open("rb") as old, target.open("wb") as file:
            done = 0
            for key, stream in changed.items():
                copy_span(old, file, done, self._starts[key])
                write_array(file, stream, self.arrays[key].order)
                done = self.arrays[key].end
            copy_span(old, file, done, self._file.size)


class Npz:
    """A member that is stored plainly is mapped where it lies. Any other is unpacked first."""

    def __init__(self, file: LocalFile) -> None:
        self._file, self._archive = file, Archive(file)
        members = self._archive.members
        check_unpacked(sum(member.file_size for member in members), file.size)
        named = {member.filename: member for member in members}
        self.arrays = {n[:-4]: self._array(m) for n, m in named.items() if n.endswith(".npy")}
        self.others = [
            Skipped(name, "not an array", codecs.is_image(name))
            for name in named
            if not name.endswith(".npy")
        ]

    def _array(self, member: zipfile.ZipInfo) -> Mapped:
        with self._archive.open(member) as stream:
            array = _read_header(stream, self._file).within(member.file_size)
        if member.compress_type == zipfile.ZIP_STORED:
            return replace(array, offset=array.offset + self._archive.offset(member))
        return replace(array, file=LocalFile(partial(self._archive.open, member)))

    def write(self, target: Path, changed: Mapping[str, Stream]) -> None:
        writers = {
            f"{key}.npy": partial(write_array, stream=stream, order=self.arrays[key].order)
            for key, stream in changed.items()
        }
        self._archive.write(target, (writers.get(m.filename) for m in self._archive.members))
