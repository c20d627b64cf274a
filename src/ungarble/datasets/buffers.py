"""Raw buffers. Until it is deciphered, each is an image of one row of bytes."""

import io
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets.files import FileStore, Rewrite
from ungarble.datasets.form import Form
from ungarble.datasets.source import UNTOUCHED, Batch, Edit, Outcome, Skipped, runs

BUFFER_SUFFIXES = frozenset({".raw", ".bin"})


class InMemoryBytes:
    paths: Sequence[Path] = ()

    def __init__(self, data: bytes) -> None:
        self._data = data
        self.sizes = {"0": len(data)}

    def load(self, name: str) -> bytes:
        return self._data

    def write(self, target: Path, rewrites: Mapping[str, Rewrite]) -> None:
        target.write_bytes(rewrites["0"](self._data) if rewrites else self._data)


class BufferSource:
    """A repaired buffer is written as packed samples, or in the format that the output names."""

    others: Sequence[Skipped] = ()

    def __init__(self, store: FileStore) -> None:
        self._store = store
        self.paths = store.paths
        self.forms: dict[str, Form] = {}
        self.names = [name for name, size in store.sizes.items() if size]
        if not self.names:
            raise InputError(f"no bytes in {store.paths[0] if store.paths else 'the buffer'}")

    def chunks(self) -> list[range]:
        return runs(len(self.names), 1)

    def read(self, indices: Sequence[int]) -> Iterator[Batch]:
        for index in indices:
            row = np.frombuffer(self._store.load(self.names[index]), np.uint8)
            yield Batch(np.array([index]), row[None, None, :, None], Form((1, len(row), 1)))

    def edited(self, edit: Edit) -> list[Array | None]:
        return [_changed(edit, i, self._store.load(name)) for i, name in enumerate(self.names)]

    def save(self, target: Path, edit: Edit) -> Outcome:
        suffix = target.suffix.lower() if len(self._store.sizes) == 1 else ""
        changed = np.flatnonzero(edit.labels != UNTOUCHED).tolist()
        self._store.write(
            target, {self.names[i]: partial(_encode, edit, i, suffix) for i in changed}
        )
        return Outcome()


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
