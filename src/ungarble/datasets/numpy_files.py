"""`.npy` and `.npz` files, and arrays in memory. Nothing is ever unpickled."""

import shutil
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from ungarble._core import Array
from ungarble.datasets.arrays import Stream


def _write_npy(file: IO[bytes], stream: Stream) -> None:
    descr = npy.dtype_to_descr(stream.dtype)
    npy.write_array_header_1_0(
        file, {"descr": descr, "fortran_order": False, "shape": stream.shape}
    )
    for part in stream.slices:
        file.write(part.astype(stream.dtype, copy=False).tobytes())


@dataclass(frozen=True)
class InMemory:
    array: Array

    def arrays(self) -> Mapping[str, Array]:
        return {"": self.array}

    def write(self, target: Path, changed: Mapping[str, Stream]) -> None:
        unchanged = Stream(self.array.shape, self.array.dtype, iter([self.array]))
        with target.open("wb") as file:
            _write_npy(file, changed.get("", unchanged))


@dataclass(frozen=True)
class Npy:
    path: Path

    def arrays(self) -> Mapping[str, Array]:
        return {"": npy.open_memmap(self.path, mode="r")}

    def write(self, target: Path, changed: Mapping[str, Stream]) -> None:
        if not changed:
            shutil.copyfile(self.path, target)
            return
        with target.open("wb") as file:
            _write_npy(file, changed[""])


@dataclass(frozen=True)
class Npz:
    path: Path

    def arrays(self) -> Mapping[str, Array]:
        with zipfile.ZipFile(self.path) as archive:
            members = [name for name in archive.namelist() if name.endswith(".npy")]
            return {name.removesuffix(".npy"): _read_member(archive, name) for name in members}

    def write(self, target: Path, changed: Mapping[str, Stream]) -> None:
        if not changed:
            shutil.copyfile(self.path, target)
            return
        with zipfile.ZipFile(self.path) as archive, zipfile.ZipFile(target, "w") as copy:
            for member in archive.infolist():
                stream = changed.get(member.filename.removesuffix(".npy"))
                with archive.open(member) as old, copy.open(member, "w", force_zip64=True) as new:
                    if stream:
                        _write_npy(new, stream)
                    else:
                        shutil.copyfileobj(old, new)


def _read_member(archive: zipfile.ZipFile, name: str) -> Array:
    """A member's array. A pickled one, such as a list of labels, stays unread."""
    with archive.open(name) as file:
        short = npy.read_magic(file) == (1, 0)
        _, _, dtype = (npy.read_array_header_1_0 if short else npy.read_array_header_2_0)(file)
        file.seek(0)
        return np.empty(1, object) if dtype.hasobject else npy.read_array(file, allow_pickle=False)
