"""The data sets of an HDF5 file that hold samples."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ungarble._core import Array
from ungarble.datasets.containers.hdf5.access import patching, reading, remake
from ungarble.datasets.local import LocalFile
from ungarble.datasets.source import CannotKeep, Skipped
from ungarble.datasets.stacks import LazyArray, Stream


@dataclass(frozen=True)
class Dataset(LazyArray):
    file: LocalFile
    name: str

    def __getitem__(self, key: Any) -> Array:
        with reading(self.file) as root:
            return root[self.name][key]


@dataclass(frozen=True)
class Arrays:
    file: LocalFile
    arrays: Mapping[str, Dataset]
    others: Sequence[Skipped]

    def write(self, target: Path, changed: Mapping[str, Stream]) -> None:
        """What was written is read back, since a filter may be lossy."""
        kinds = {name: (new.shape, new.dtype) for name, new in changed.items()}
        written: list[tuple[str, slice, bytes]] = []
        with patching(self.file, target) as root:
            remake(root, {n: k for n, k in kinds.items() if k != (root[n].shape, root[n].dtype)})
            for name, stream in changed.items():
                dataset = root[name]
                for place, part in stream.placed():
                    written.append((name, place, digest := _digest(part)))
                    if _digest(dataset[place]) != digest:
                        dataset[place] = part
        with reading(LocalFile(target)) as root:
            for name, place, digest in written:
                if _digest(root[name][place]) != digest:
                    raise CannotKeep(f"the filter of {name} is lossy, and alters what is written")


def _digest(samples: Array) -> bytes:
    return hashlib.sha256(samples.tobytes()).digest()
