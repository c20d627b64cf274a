"""IDX, the format of MNIST: two zero bytes, a type, a rank, the lengths, then the samples."""

import struct
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ungarble._core import InputError
from ungarble.datasets.containers.mapped import Mapped, write_samples
from ungarble.datasets.local import LocalFile, copy_span
from ungarble.datasets.source import Skipped
from ungarble.datasets.stacks import Stream

TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


class Idx:
    others: Sequence[Skipped] = ()

    def __init__(self, file: LocalFile) -> None:
        with file.path.open("rb") as stream:
            zeros, code, rank = struct.unpack(">HBB", stream.read(4))
            if zeros or code not in TYPES:
                raise InputError("it does not start as an IDX file does")
            shape = struct.unpack(f">{rank}I", stream.read(4 * rank))
        self.arrays = {
            "": Mapped(shape, np.dtype(TYPES[code]), file, 4 + 4 * rank).within(file.size)
        }

    def write(self, target: Path, changed: Mapping[str, Stream]) -> None:
        old, new = self.arrays[""], changed[""]
        codes = [code for code, name in TYPES.items() if np.dtype(name).name == new.dtype.name]
        if not codes:
            raise InputError(f"the repaired images are {new.dtype.name}, which IDX cannot hold")
        with old.file.path.open("rb") as origin, target.open("wb") as file:
            file.write(
                struct.pack(f">HBB{len(new.shape)}I", 0, codes[0], len(new.shape), *new.shape)
            )
            write_samples(file, Stream(new.shape, np.dtype(TYPES[codes[0]]), new.slices))
            copy_span(origin, file, old.end, old.file.size)
