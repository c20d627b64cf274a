"""The data sets of an HDF5 file that hold samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ungarble._core import Array
from ungarble.datasets.containers.hdf5.access import patching, reading, remake
from ungarble.datasets.local import LocalFile
from ungarble.datasets.source import CannotKeep, Skipped
from ungarble.datasets.stacks import LazyArray, Stream

# Deflate, shuffle, Fletcher, SZIP, bzip2, LZF, Blosc, LZ4, bitshuffle, Zstandard and Blosc 2.
LOSSLESS = {1, 2, 3, 4, 307, 32000, 32001, 32004, 32008, 32015, 32026}
SCALE_OFFSET = 6  # lossless for whole numbers, if it is left to find their range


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
        kinds = {name: (new.shape, new.dtype) for name, new in changed.items()}
        with patching(self.file, target) as root:
            for name in changed:
                _check_lossless(root[name])
            remake(root, {n: k for n, k in kinds.items() if k != (root[n].shape, root[n].dtype)})
            for name, stream in changed.items():
                dataset = root[name]
                for place, part in stream.placed():
                    if dataset[place].tobytes() != part.tobytes():
                        dataset[place] = part


def _check_lossless(dataset: Any) -> None:
    settings = dataset.id.get_create_plist()
    filters = {settings.get_filter(k)[0] for k in range(settings.get_nfilters())}
    exact = dataset.scaleoffset == 0 and dataset.dtype.kind in "iu"
    if filters - LOSSLESS - ({SCALE_OFFSET} if exact else set()):
        raise CannotKeep(f"the filter of {dataset.name} may be lossy, and alter what is written")
