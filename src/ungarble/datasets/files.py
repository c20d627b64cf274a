"""Images held as encoded files, wherever those are kept."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np

from ungarble._core import Array, InputError
from ungarble._threads import threaded
from ungarble.datasets import codecs
from ungarble.datasets.form import Form
from ungarble.datasets.limits import check_file_size
from ungarble.datasets.origin import Origin
from ungarble.datasets.source import BATCH_SAMPLES, UNTOUCHED, Batch, Edit, Outcome, Skipped

MOST_FILES = 512  # in one chunk
MOST_BYTES = 1 << 21

Contents = Iterable[bytes | None]
"""For each file of a store, its new bytes, or None to keep it as it is."""


@runtime_checkable
class FileStore(Protocol):
    """Files in an order. Two of them may have the same name."""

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

    def write(self, target: Path, contents: Contents) -> None: ...


class FileSource:
    """The image files of a store. Each page of a file that has several is named `file#page`."""

    encoded = True

    def __init__(
        self, store: FileStore, origin: Origin, is_image: Callable[[str], bool] = codecs.is_image
    ) -> None:
        self._store, self.origin = store, origin
        self.forms: Mapping[str, Form] = {}
        self.others, self.names = list(store.others), list[str]()
        counts, starts, held = [], [0], 0
        for position, name in enumerate(store.names):
            counts.append(count := self._count(position) if is_image(name) else 0)
            if not count:
                self.others.append(Skipped(name, "not an image file"))
                continue
            if held > MOST_BYTES or len(self.names) - starts[-1] >= MOST_FILES:
                starts.append(len(self.names))
                held = 0
            held += store.sizes[position]
            self.names += [f"{name}#{page}" for page in range(count)] if count > 1 else [name]
        self._firsts = np.cumsum([0, *counts])  # the index of each file's first image
        self.chunks = list(filter(None, map(range, starts, [*starts[1:], len(self.names)])))

    def _load(self, position: int) -> bytes:
        check_file_size(self._store.sizes[position])
        return self._store.load(position)

    def _count(self, position: int) -> int:
        if codecs.may_have_pages(self._store.names[position]):
            with suppress(OSError, InputError):
                return codecs.count(self._load(position))
        return 1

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
        alike: dict[tuple[object, ...], dict[int, codecs.Picture]] = {}
        held = 0
        for index, picture in self._decode(indices):
            if isinstance(picture, Skipped):
                yield picture
                continue
            key = (picture.pixels.shape, picture.pixels.dtype, picture.lossy, picture.orientation)
            alike.setdefault(key, {})[index] = picture
            if (held := held + picture.pixels.size) > BATCH_SAMPLES:
                yield from map(_batch, alike.values())
                alike, held = {}, 0
        yield from map(_batch, alike.values())

    def edited(self, edit: Edit) -> list[Array | None]:
        return [
            None if isinstance(picture, Skipped) else _edit(picture.pixels, edit, index)
            for index, picture in self._decode(range(len(self.names)))
        ]

    def save(self, target: Path, edit: Edit) -> Outcome:
        outcome = Outcome()
        touched = np.searchsorted(self._firsts, np.flatnonzero(edit.labels != UNTOUCHED), "right")
        changed = dict.fromkeys((touched - 1).tolist())
        rewritten = threaded(partial(self._rewrite, edit), changed)

        def contents() -> Iterator[bytes | None]:
            for position, count in enumerate(np.diff(self._firsts).tolist()):
                edit.advance(count)
                data, mishaps = next(rewritten) if position in changed else (None, None)
                if mishaps:
                    outcome.include(mishaps)
                yield data

        self._store.write(target, contents())
        return outcome

    def _rewrite(self, edit: Edit, position: int) -> tuple[bytes | None, Outcome]:
        name, indices = self._store.names[position], range(*self._firsts[position : position + 2])
        try:
            data = self._load(position)
            pages = [picture.pixels for picture in codecs.decode(data, range(codecs.count(data)))]
        except (OSError, InputError) as error:
            return None, Outcome(unwritten=set(indices), skipped=[Skipped.because(name, error)])
        try:
            for page, index in enumerate(indices):
                pages[page] = _edit(pages[page], edit, index)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        try:
            encoded = codecs.encode(pages, like=data)
            altered = _altered(pages, encoded, [edit.labels[i] != UNTOUCHED for i in indices])
        except InputError as error:
            left = Skipped(name, f"left as it is: {error}")
            return None, Outcome(unwritten=set(indices), skipped=[left])
        return encoded, Outcome(inexact={indices[page] for page in altered})


def _altered(pages: Sequence[Array], encoded: bytes, edited: Sequence[bool]) -> list[int]:
    """The edited pages that a lossy format altered further. Any other difference is refused."""
    if codecs.count(encoded) == len(pages):
        written = list(codecs.decode(encoded, range(len(pages))))
        for page, picture in zip(pages, written, strict=True):
            if page.dtype.kind != picture.pixels.dtype.kind:
                raise InputError(f"its format cannot hold samples of {page.dtype}")
        altered = [k for k, page in enumerate(pages) if not _same(page, written[k])]
        if all(edited[k] for k in altered):
            return altered
    raise InputError("its format cannot change one frame and keep the others")


def _same(pixels: Array, written: codecs.Picture) -> bool:
    return np.array_equal(pixels, written.pixels, equal_nan=pixels.dtype.kind == "f")


def _batch(pictures: Mapping[int, codecs.Picture]) -> Batch:
    first = next(iter(pictures.values()))
    form = Form.plain(first.pixels)
    images = form.to_images(np.array([picture.pixels for picture in pictures.values()]))
    return Batch(np.array(list(pictures)), images, form, first.lossy, first.orientation)


def _edit(pixels: Array, edit: Edit, index: int) -> Array:
    if (label := edit.labels[index]) == UNTOUCHED:
        return pixels
    form = Form.plain(pixels)
    return form.to_stored(edit.changes[label](form.to_images(pixels[None])))[0]
