"""HDF5. A copy is the original file with some samples overwritten, so all else is as it was."""

from typing import Any

from ungarble.datasets.arrays import ArrayFile
from ungarble.datasets.containers.hdf5.access import h5py, reading
from ungarble.datasets.containers.hdf5.arrays import Arrays, Dataset
from ungarble.datasets.containers.hdf5.encoded import Encoded, holds_files
from ungarble.datasets.files import FileStore
from ungarble.datasets.limits import check_unpacked
from ungarble.datasets.local import LocalFile
from ungarble.datasets.source import Skipped


def open_hdf5(file: LocalFile) -> list[FileStore | ArrayFile]:
    """Its data sets of image files, and its arrays."""
    encoded, arrays, others = list[str](), dict[str, Dataset](), list[Skipped]()

    def note_link(name: str, link: Any) -> None:
        if isinstance(link, h5py.ExternalLink):
            others.append(Skipped(name, "a link to another file is not followed", unreadable=True))

    def note(name: str, item: Any) -> None:
        if not isinstance(item, h5py.Dataset) or item.shape is None:
            return
        if item.is_virtual or item.external:  # writing to the copy would write to those files
            others.append(Skipped(name, "its samples lie in other files", item.ndim > 1))
            return
        check_unpacked(item.nbytes, file.size)
        if holds_files(item):
            encoded.append(name)
        else:
            arrays[name] = Dataset(item.shape, item.dtype, file, name)

    with reading(file) as root:
        root.visititems_links(note_link)
        root.visititems(note)
        return [Encoded(file, root, encoded), Arrays(file, arrays, others)]
