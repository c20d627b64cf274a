"""Raw buffers. Until it is deciphered, each is an image of one row of bytes."""

import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import imagecodecs
import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets.files import Contents, FileStore
from ungarble.datasets.form import Form
from ungarble.datasets.limits import check_file_size
from ungarble.datasets.origin import Origin
from ungarble.datasets.source import UNTOUCHED, Batch, Edit, Outcome, Skipped, runs

BUFFER_SUFFIXES = frozenset({".raw", ".bin"})


class InMemoryBytes:
    names, others = ("0",), ()

    def __init__(self, data: bytes) -> None:
        self._data, self.sizes = data, [len(data)]

    def load(self, position: int) -> bytes:
        return self._data

    def write(self, target: Path, contents: Contents) -> None:
        (data,) = contents
        target.write_bytes(self._data if data is None else data)


class BufferSource:
    """A repaired buffer is written as packed samples, or in the format that the output names."""

    encoded = False

    def __init__(self, store: FileStore, origin: Origin) -> None:
        self._store, self.origin = store, origin
        self.others = list(store.others)
        self.forms: Mapping[str, Form] = {}
        self._positions = [position for position, size in enumerate(store.sizes) if size]
        self.names = [store.names[position] for position in self._positions]
        self.chunks = runs(len(self.names), 1)
        if not self.names:
            raise InputError(f"no bytes in {origin.address or 'the buffer'}")
        if not origin.folder:
            check_file_size(max(store.sizes))

    def _load(self, index: int) -> bytes:
        check_file_size(self._store.sizes[self._positions[index]])
        return self._store.load(self._positions[index])

    def read(self, indices: Sequence[int]) -> Iterator[Batch | Skipped]:
        for index in indices:
            try:
                row = np.frombuffer(self._load(index), np.uint8)
            except (OSError, InputError) as error:
                yield Skipped.because(self.names[index], error)
                continue
            yield Batch(np.array([index]), row[None, None, :, None], Form((1, len(row), 1)))

    def edited(self, edit: Edit) -> list[Array]:
        return [_changed(edit, index, self._load(index)) for index in range(len(self.names))]

    def save(self, target: Path, edit: Edit) -> Outcome:
        suffix = "" if self.origin.folder else target.suffix.lower()
        if edit.idle and suffix in (".png", ".tif", ".tiff", ".npy"):
            raise InputError(f"no picture was found to write as {suffix}: try --shape and --dtype")
        changed = {self._positions[i]: i for i in edit.touched}
        indices = map(changed.get, range(len(self._store.names)))
        contents = (i if i is None else _encode(edit, i, suffix, self._load(i)) for i in indices)
        return Outcome(missing=list(self._store.write(target, contents) or ()))


def _changed(edit: Edit, index: int, data: bytes) -> Array:
    row = np.frombuffer(data, np.uint8)
    if edit.labels[index] == UNTOUCHED:
        return row
    image = edit.changes[edit.labels[index]](row[None, None, :, None])[0]
    return np.ascontiguousarray(image[..., 0] if image.shape[2] == 1 else image)


def _encode(edit: Edit, index: int, suffix: str, data: bytes) -> bytes:
    image = _changed(edit, index, data)
    if suffix == ".png":
        if image.dtype not in (np.uint8, np.uint16):
            raise InputError(f"PNG cannot hold {image.dtype}: name a .tif or .npy output")
        return bytes(imagecodecs.png_encode(image))
    if suffix in (".tif", ".tiff"):
        return bytes(imagecodecs.tiff_encode(image))
    if suffix == ".npy":
        np.save(file := io.BytesIO(), image)
        return file.getvalue()
    return image.tobytes()
