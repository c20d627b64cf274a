"""Images held as encoded files, wherever those are kept."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from ungarble._core import Array, InputError
from ungarble._threads import threaded
from ungarble.datasets import codecs
from ungarble.datasets.dicom_references import References
from ungarble.datasets.foreign import is_nameless, passed_over
from ungarble.datasets.form import Form
from ungarble.datasets.limits import check_file_size
from ungarble.datasets.origin import Origin
from ungarble.datasets.source import (
    BATCH_SAMPLES,
    UNTOUCHED,
    Batch,
    Block,
    Edit,
    Outcome,
    Skipped,
    Source,
)

MOST_FILES = 512  # in one chunk
MOST_BYTES = 1 << 21
MOST_SNIFFED = 1 << 26  # bytes of a file without a suffix, which is opened to see what it is

Contents = Iterable[bytes | None]
"""For each file of a store, its new bytes, or None to keep it as it is."""


@runtime_checkable
class FileStore(Protocol):
    """Files in an order. Two of them may have the same name.

    If the names have no suffix to go by, a store also has `counts`: the images in each file.
    """

    @property
    def names(self) -> Sequence[str]: ...

    @property
    def sizes(self) -> Sequence[int]:
        """In bytes. An estimate will do."""

    @property
    def others(self) -> Sequence[Skipped]:
        """What the store holds besides files."""

    def load(self, position: int) -> bytes:
        """Raises `OSError` or `InputError` if this one file cannot be had."""

    def write(self, target: Path, contents: Contents) -> Sequence[Skipped] | None:
        """Write a copy. Returns what had to be left out of it, if anything."""


@runtime_checkable
class RowStore(Protocol):
    """A store whose files lie in the rows of a table, beside other cells that can be changed."""

    def read_rows(self) -> Iterator[dict[str, Any]]:
        """Yield the other cells of each row, by their titles."""

    def find_row(self, position: int) -> int:
        """Return the number of the row that holds a file."""

    def with_cells(self, cells: Mapping[int, Mapping[str, Any]]) -> Self:
        """Return a store that writes new values into some cells of some rows."""


class FileSource:
    """The image files of a store. Each page of a file that has several is named `file#page`."""

    encoded = True

    def __init__(self, store: FileStore, origin: Origin) -> None:
        self.store, self.origin = store, origin
        self.forms: Mapping[str, Form] = {}
        self.masks: Mapping[int, Sequence[int]] = {}
        self.others, self.names = list(store.others), list[str]()
        counts = getattr(store, "counts", None) or [*map(self._count, range(len(store.names)))]
        starts, held = [0], 0
        for position, (name, count) in enumerate(zip(store.names, counts, strict=True)):
            if not count:
                self.others.append(passed_over(name))
                continue
            if held > MOST_BYTES or len(self.names) - starts[-1] >= MOST_FILES:
                starts.append(len(self.names))
                held = 0
            held += store.sizes[position]
            self.names += [f"{name}#{page}" for page in range(count)] if count > 1 else [name]
        self._firsts = np.cumsum([0, *counts])  # the index of each file's first image
        self.other_positions = [position for position, count in enumerate(counts) if not count]
        pages = itertools.starmap(range, itertools.pairwise(self._firsts.tolist()))
        self.blocks = [Block(own, "pages") for own in pages if len(own) > 1]
        self.chunks = list(filter(None, map(range, starts, [*starts[1:], len(self.names)])))
        self._references = References(store.names, self._load)

    def _load(self, position: int) -> bytes:
        check_file_size(self.store.sizes[position])
        return self.store.load(position)

    def load_file(self, index: int) -> bytes:
        """Return the bytes of the file that holds an image."""
        return self._load(*self.locate([index]))

    def locate(self, indices: Sequence[int]) -> list[int]:
        """Return the position in the store of the file that holds each image."""
        return (np.searchsorted(self._firsts, indices, "right") - 1).tolist()

    def _count(self, position: int) -> int:
        """The images in a file. It is opened only if its name leaves that open."""
        name = self.store.names[position]
        named = codecs.is_image(name)
        nameless = not named and is_nameless(name) and self.store.sizes[position] <= MOST_SNIFFED
        if nameless or (named and codecs.may_have_pages(name)):
            try:
                data = self._load(position)
            except (OSError, InputError) as error:  # a dead link may be to an unmounted folder
                return int(named or not isinstance(error, IsADirectoryError))
            return codecs.count(data) if named or codecs.has_signature(data) else 0
        return int(named)

    def _decode(self, indices: Sequence[int]) -> Iterator[tuple[int, codecs.Picture | Skipped]]:
        positions = np.searchsorted(self._firsts, indices, "right") - 1
        pages = indices - self._firsts[positions]
        rows = zip(positions.tolist(), pages.tolist(), indices, strict=True)
        for position, group in itertools.groupby(rows, lambda row: row[0]):
            waiting = {page: index for _, page, index in group}
            try:
                pictures = codecs.decode(self._load(position), wanted := list(waiting))
                for page, picture in zip(wanted, pictures, strict=False):
                    yield waiting.pop(page), picture
                if waiting:
                    raise InputError("the file changed while it was being read")
            except (OSError, InputError) as error:
                yield from ((i, Skipped.because(self.names[i], error)) for i in waiting.values())

    def read(self, indices: Sequence[int]) -> Iterator[Batch | Skipped]:
        return in_batches(self._decode(indices))

    def edited(self, edit: Edit) -> list[Array | None]:
        copies: list[Array | None] = []
        for index, picture in self._decode(range(len(self.names))):
            if change := edit.of_file(index):
                copies.append(next(codecs.decode(change.rewrite(self.load_file(index)))).pixels)
                continue
            pixels = None if isinstance(picture, Skipped) else picture.pixels
            untouched = pixels is None or edit.labels[index] == UNTOUCHED
            copies.append(pixels if untouched else edit.of_one(index)(pixels))  # type: ignore[arg-type]
        return copies

    def save(self, target: Path, edit: Edit) -> Outcome:
        outcome = Outcome()
        changed, store = dict.fromkeys(self.locate(edit.touched)), self.store
        if edit.cells and isinstance(store, RowStore):
            rows = map(store.find_row, self.locate(list(edit.cells)))
            store = store.with_cells(dict(zip(rows, edit.cells.values(), strict=True)))

        indexes = self._references.update_directories(changed, lambda k: self._rewrite(edit, k)[0])
        edit = replace(edit, files={**edit.files, **indexes})

        def contents(rewritten: Iterator[tuple[bytes | None, Outcome]]) -> Iterator[bytes | None]:
            for position, count in enumerate(np.diff(self._firsts).tolist()):
                edit.advance(count)
                data, mishaps = next(rewritten) if position in changed else (None, None)
                if mishaps:
                    outcome.include(mishaps)
                yield edit.files.get(self.store.names[position], data)

        with closing(threaded(partial(self._rewrite, edit), changed)) as rewritten:
            outcome.missing += store.write(target, contents(rewritten)) or ()
        return outcome

    def _rewrite(self, edit: Edit, position: int) -> tuple[bytes | None, Outcome]:
        first, stop = self._firsts[position : position + 2].tolist()
        pages = edit.part(first, stop - first).touched
        changes, old = {page: edit.of_one(first + page) for page in pages}, None
        try:
            self._references.check(position, old := self._load(position))
            if change := edit.of_file(first):
                return change.rewrite(old), Outcome()
            data, altered = codecs.rewrite(old, changes)
        except (OSError, InputError) as error:
            if isinstance(error, OSError) and old is not None:  # the file itself was read
                raise
            return None, Outcome.left(self.store.names[position], (first + k for k in pages), error)
        return data, Outcome(inexact={first + page for page in altered})


def load_file(source: Source, index: int) -> bytes | None:
    """Return the bytes of the file that holds an image of any source, or None if no file does."""
    return source.load_file(index) if hasattr(source, "load_file") else None


def in_batches(
    pictures: Iterable[tuple[int, codecs.Picture | Skipped]],
) -> Iterator[Batch | Skipped]:
    """Numbered pictures, with those that are alike together."""
    alike: dict[tuple[object, ...], dict[int, codecs.Picture]] = {}
    held = 0
    for index, picture in pictures:
        if isinstance(picture, Skipped):
            yield picture
            continue
        history = (picture.lossy, picture.orientation, picture.tags, picture.cmyk)
        key = (picture.pixels.shape, picture.pixels.dtype, *history)
        alike.setdefault(key, {})[index] = picture
        if (held := held + picture.pixels.size) > BATCH_SAMPLES // 2:
            yield from map(_batch, alike.values())
            alike, held = {}, 0
    yield from map(_batch, alike.values())


def _batch(pictures: Mapping[int, codecs.Picture]) -> Batch:
    first = next(iter(pictures.values()))
    form = Form.plain(first.pixels)
    images = form.to_images(np.array([picture.pixels for picture in pictures.values()]))
    history = (first.lossy, first.orientation, first.tags, first.cmyk)
    return Batch(np.array(list(pictures)), images, form, *history)
