"""HDF5. A copy is the original file with some samples overwritten, so all else is as it was."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ungarble._core import Array, InputError, optional
from ungarble.datasets.limits import check_unpacked
from ungarble.datasets.local import LocalFile
from ungarble.datasets.source import Skipped
from ungarble.datasets.stacks import LazyArray, Stream

h5py = optional("h5py", "tables", "HDF5")

FILTERS = ("compression", "compression_opts", "shuffle", "fletcher32")


def _opened(file: LocalFile) -> Any:
    return h5py.File(file.path, "r", locking=False)


@dataclass(frozen=True)
class _Dataset(LazyArray):
    file: LocalFile
    name: str

    def __getitem__(self, key: Any) -> Array:
        try:
            with _opened(self.file) as file:
                return file[self.name][key]
        except OSError as error:
            raise InputError(f"the HDF5 data set {self.name!r} cannot be read: {error}") from error


class Hdf5:
    def __init__(self, file: LocalFile) -> None:
        self._file = file
        self.arrays: dict[str, _Dataset] = {}
        self.others: list[Skipped] = []
        with _opened(file) as root:
            root.visititems_links(self._note_link)
            root.visititems(self._note)

    def _note_link(self, name: str, link: Any) -> None:
        if isinstance(link, h5py.ExternalLink):
            self.others.append(Skipped(name, "a link to another file"))

    def _note(self, name: str, item: Any) -> None:
        if not isinstance(item, h5py.Dataset) or item.shape is None:
            return
        if item.is_virtual or item.external:  # writing to the copy would write to those files
            self.others.append(Skipped(name, "its samples lie in other files"))
        elif item.scaleoffset is not None:
            self.others.append(Skipped(name, "its filter is lossy, so a copy would alter it"))
        else:
            check_unpacked(item.nbytes, self._file.size)
            self.arrays[name] = _Dataset(item.shape, item.dtype, self._file, name)

    def write(self, target: Path, changed: Mapping[str, Stream]) -> None:
        shutil.copyfile(self._file.path, target)
        # Through Python's own file object, a full disk is an exception like any other.
        with target.open("r+b") as handle, h5py.File(handle, "r+") as root:
            for name, stream in changed.items():
                if (root[name].shape, root[name].dtype) != (stream.shape, stream.dtype):
                    _remake(root, name, stream)
                dataset = root[name]
                for place, part in stream.placed():
                    if dataset[place].tobytes() != part.tobytes():
                        dataset[place] = part


def _remake(root: Any, name: str, stream: Stream) -> None:
    """Put an empty data set of a new shape or type in place of an old one."""
    old = root.pop(name)
    filters = {option: getattr(old, option) for option in FILTERS}
    new = root.create_dataset(name, stream.shape, stream.dtype, **filters)
    for key, value in old.attrs.items():
        new.attrs.create(key, value, dtype=old.attrs.get_id(key).dtype)
