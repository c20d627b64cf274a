"""The data sets of an HDF5 file that hold image files: one in each row, or one in all."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ungarble.datasets import codecs
from ungarble.datasets.containers.hdf5.access import h5py, patching, reading, remake
from ungarble.datasets.files import Contents
from ungarble.datasets.local import LocalFile
from ungarble.datasets.origin import inside
from ungarble.datasets.source import CannotKeep, NoImage, Skipped

PEEK = 256  # rows in which a data set must show an image
SIGNATURE_BYTES = 256


def _has_rows(dataset: Any) -> bool:
    return bool(dataset.ndim == 1 and dataset.dtype != np.uint8)


def _file(dataset: Any, row: int) -> bytes:
    """Read through a slice, a string of fixed length keeps the zeros that it ends in."""
    if not _has_rows(dataset):
        return dataset[...].tobytes()
    cell = dataset[row : row + 1]
    return (cell[0] if cell.dtype == object else cell).tobytes()


def holds_files(dataset: Any) -> bool:
    if dataset.ndim == 1 and dataset.dtype == np.uint8:
        return codecs.has_signature(dataset[:SIGNATURE_BYTES].tobytes())
    ragged = h5py.check_vlen_dtype(dataset.dtype) == np.uint8 and dataset.ndim == 1
    if dataset.ndim > 1 or dataset.dtype.names or not (ragged or dataset.dtype.kind in "SV"):
        return False
    rows = range(min(dataset.size, PEEK))
    return any(codecs.has_signature(_file(dataset, row)) for row in rows)


class Encoded:
    """A file is named for its data set, and for its row if that has rows."""

    others: Sequence[Skipped] = ()

    def __init__(self, file: LocalFile, root: Any, keys: Sequence[str]) -> None:
        self._file, self._cells = file, list[tuple[str, int]]()
        self.names, self.sizes, self.counts = list[str](), list[int](), list[int]()
        for key in keys:
            rows = _has_rows(dataset := root[key])
            for row in range(len(dataset) if rows else 1):
                self._cells.append((key, row))
                self.names.append(inside(key, str(row) * rows))
                self.sizes.append(len(data := _file(dataset, row)))
                self.counts.append(codecs.count(data))

    def load(self, position: int) -> bytes:
        key, row = self._cells[position]
        with reading(self._file) as root:
            data = _file(root[key], row)
        if not any(data):
            raise NoImage("the cell holds no image")
        return data

    def write(self, target: Path, contents: Contents) -> None:
        with patching(self._file, target) as root:
            whole = {}
            for (key, row), data in zip(self._cells, contents, strict=True):
                if data is not None and _has_rows(root[key]):
                    root[key][row] = _cell(root[key].dtype, data)
                elif data is not None:
                    old = root[key].dtype
                    kind = old if root[key].ndim else np.dtype(f"{old.kind}{len(data)}")
                    whole[key] = np.frombuffer(data, kind).reshape((-1,) * root[key].ndim)
            remake(root, {key: (new.shape, new.dtype) for key, new in whole.items()})
            for key, new in whole.items():
                root[key][...] = new


def _cell(dtype: np.dtype[Any], data: bytes) -> Any:
    if dtype.hasobject:
        return np.frombuffer(data, np.uint8)
    if len(data := data.rstrip(b"\0")) > dtype.itemsize:
        raise CannotKeep(f"a changed image no longer fits its cells of {dtype.itemsize:,} bytes")
    return np.frombuffer(data.ljust(dtype.itemsize, b"\0"), dtype).reshape(())
