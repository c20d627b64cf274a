"""Images held as encoded files, wherever those are kept."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Protocol

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets import codecs
from ungarble.datasets.form import Form
from ungarble.datasets.source import (
    BATCH_SAMPLES,
    UNTOUCHED,
    Batch,
    Edit,
    Outcome,
    Skipped,
    collate,
)

Rewrite = Callable[[bytes], bytes]
MOST_FILES = 512  # in one chunk


class FileStore(Protocol):
    """Named files."""

    @property
    def sizes(self) -> Mapping[str, int]:
        """The length in bytes of every file, in the store's order."""

    @property
    def paths(self) -> Sequence[Path]: ...

    def load(self, name: str) -> bytes: ...

    def write(self, target: Path, rewrites: Mapping[str, Rewrite]) -> None:
        """Copy the store, passing some of its files through a function."""


def _is_image(name: str) -> bool:
    path = PurePosixPath(name)
    # macOS leaves a "._name.png" of metadata beside each file on a foreign disk or in an archive.
    return path.suffix.lower() in codecs.SUFFIXES and not path.name.startswith("._")


class FileSource:
    """The image files of a store. Each page of a file that has several is named `file#page`."""

    def __init__(self, store: FileStore) -> None:
        self._store = store
        self.paths = store.paths
        self.forms: dict[str, Form] = {}
        self.others = [
            Skipped(name, "not an image file") for name in store.sizes if not _is_image(name)
        ]
        self.names: list[str] = []
        self._files: list[str] = []  # of each image
        self._pages: dict[str, range] = {}  # the images of each file
        for file in filter(_is_image, store.sizes):
            count = self._count(file)
            self._pages[file] = range(len(self.names), len(self.names) + count)
            self._files += [file] * count
            self.names += [f"{file}#{page}" for page in range(count)] if count > 1 else [file]
        if not self.names:
            found = f"{len(self.others)} other files" if self.others else "it is empty"
            raise InputError(f"no images in {store.paths[0]} ({found})")

    def _count(self, file: str) -> int:
        if PurePosixPath(file).suffix.lower() in codecs.PAGED:
            with suppress(OSError, InputError):
                return codecs.count(self._store.load(file))
        return 1

    def chunks(self) -> list[range]:
        starts, held = [0], 0
        for file, pages in self._pages.items():
            if held > BATCH_SAMPLES // 2 or pages.start - starts[-1] >= MOST_FILES:
                starts.append(pages.start)
                held = 0
            held += self._store.sizes[file]
        return list(map(range, starts, [*starts[1:], len(self.names)]))

    def _decode(self, indices: Sequence[int]) -> Iterator[Batch | Skipped]:
        for file, wanted in itertools.groupby(indices, self._files.__getitem__):
            try:
                pictures = codecs.decode(self._store.load(file))
            except (OSError, InputError) as error:
                reason = getattr(error, "strerror", None) or str(error)
                yield from (Skipped(self.names[i], reason, unreadable=True) for i in wanted)
                continue
            for index in wanted:
                picture = pictures[index - self._pages[file].start]
                form = Form.plain(picture.pixels)
                images = form.to_images(picture.pixels[None])
                yield Batch(np.array([index]), images, form, picture.lossy, picture.orientation)

    def read(self, indices: Sequence[int]) -> Iterator[Batch | Skipped]:
        singles: list[Batch] = []
        held = 0
        for item in self._decode(indices):
            if isinstance(item, Skipped):
                yield item
                continue
            singles.append(item)
            held += item.images.size
            if held > BATCH_SAMPLES:
                yield from collate(singles)
                singles, held = [], 0
        yield from collate(singles)

    def edited(self, edit: Edit) -> list[Array | None]:
        return [
            None if isinstance(item, Skipped) else _edit(item.images[0], edit, index, item.form)
            for index, item in enumerate(self._decode(range(len(self.names))))
        ]

    def save(self, target: Path, edit: Edit) -> Outcome:
        outcome = Outcome()
        files = {self._files[index] for index in np.flatnonzero(edit.labels != UNTOUCHED)}
        rewrites = {file: partial(self._rewrite, file, edit, outcome) for file in files}
        self._store.write(target, rewrites)
        return outcome

    def _rewrite(self, file: str, edit: Edit, outcome: Outcome, data: bytes) -> bytes:
        indices = self._pages[file]
        try:
            pages = [picture.pixels for picture in codecs.decode(data)]
        except InputError as error:
            outcome.skipped.append(Skipped(file, str(error), unreadable=True))
            outcome.unwritten.update(indices)
            return data
        try:
            for page, index in enumerate(indices):
                pages[page] = _edit(pages[page], edit, index, Form.plain(pages[page]))
            encoded = codecs.encode(pages, like=data)
        except InputError as error:
            raise InputError(f"{file}: {error}") from None
        written = [picture.pixels for picture in codecs.decode(encoded)]
        altered = {
            index
            for index, page, result in itertools.zip_longest(indices, pages, written)
            if not np.array_equal(page, result)
        }
        if len(written) != len(pages) or UNTOUCHED in edit.labels[list(altered)]:
            reason = "left as it is: its format cannot change one frame and keep the others"
            outcome.skipped.append(Skipped(file, reason))
            outcome.unwritten.update(indices)
            return data
        outcome.inexact |= altered
        return encoded


def _edit(pixels: Array, edit: Edit, index: int, form: Form) -> Array:
    images = pixels.reshape(1, *form.shape)
    label = edit.labels[index]
    return form.to_stored(images if label == UNTOUCHED else edit.changes[label](images))[0]
