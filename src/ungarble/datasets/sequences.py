"""Images that a Python object hands out an item at a time. Their sizes may differ."""

import itertools
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from ungarble._core import InputError
from ungarble.datasets import codecs
from ungarble.datasets.form import Form, Hints
from ungarble.datasets.items import Keys, Member, images_in, is_array, member_at, with_member
from ungarble.datasets.objects import changed_image, like, to_array
from ungarble.datasets.origin import Origin
from ungarble.datasets.source import Batch, Edit, Outcome, Skipped, runs
from ungarble.datasets.stacks import Stack

# A data set may share one open file among its items, so they are fetched by one thread at a time.
_FETCHING = threading.RLock()


class SequenceSource:
    """An indexable data set, a dict of them, or one batch of a loader.

    An item is an image, or any nest of dicts, lists and tuples. If it holds one image, that has
    the item's name. Otherwise the keys that lead to each are added to it.
    """

    origin, encoded = Origin(), False

    def __init__(self, root: Any, hints: Hints) -> None:
        self._root, self._hint = root, (hints.axes or "").replace("n", "")
        self._items = list(_items_of(root))
        self._places: list[tuple[int, Member, int]] = []  # each image's item, member and row
        self.names: list[str] = []
        self.forms: Mapping[str, Form] = {}
        others: dict[str, Skipped] = {}
        for number, keys in enumerate(self._items):
            members, passed_over = self._survey(keys)
            places = [(number, member, row) for member in members for row in range(member.count)]
            self._places += places
            self.names += [_name(keys, *place[1:], len(places) == 1) for place in places]
            for name in ("/".join(map(str, ("*", *own) if keys else own)) for own in passed_over):
                others[name] = Skipped(name, "an array that is not taken for an image")
        if self.names in ([], [""]):
            raise InputError(f"no images in this {type(root).__name__}")
        self.others, self.chunks = list(others.values()), runs(len(self.names), 64)

    def _survey(self, keys: Keys) -> tuple[list[Member], list[Keys]]:
        """An item that fails, or holds no image, counts as one image. Reading it says why."""
        with suppress(Exception):
            members, passed_over = images_in(member_at(self._root, keys), self._hint)
            if members:
                return members, passed_over
        return [Member(())], []

    def read(self, indices: Sequence[int]) -> Iterator[Batch | Skipped]:
        alike: dict[tuple[Form, bool, int, Any], dict[int, Any]] = {}
        for number, group in itertools.groupby(indices, lambda index: self._places[index][0]):
            item = None
            for index in group:
                _, member, row = self._places[index]
                try:
                    with _FETCHING:
                        item = member_at(self._root, self._items[number]) if item is None else item
                        stack, history = _image(member_at(item, member.keys), member, row)
                except Exception as error:  # the data set's own code may raise anything
                    yield Skipped.because(self.names[index], error)
                    continue
                samples = stack.read(np.array([0]))
                alike.setdefault((stack.form, *history, samples.dtype), {})[index] = samples
        for (form, lossy, orientation, _), images in alike.items():
            joined = np.concatenate(list(images.values()))
            yield Batch(np.array(list(images)), joined, form, lossy, orientation)

    def edited(self, edit: Edit) -> Any:
        copies: dict[Keys, Any] = {}
        for index, (number, member, row) in enumerate(self._places):
            if not row:
                keys = self._items[number]
                copies[keys] = self._edited(copies, keys, member, edit.part(index, member.count))
        if () in copies:
            return copies[()]
        if not isinstance(self._root, Mapping):
            return list(copies.values())
        parts = {name: list[Any]() for name in self._root}
        for keys, item in copies.items():
            parts[keys[0]].append(item)
        return parts

    def _edited(self, copies: Mapping[Keys, Any], keys: Keys, member: Member, edit: Edit) -> Any:
        """An item with one more member changed. One that cannot be read is None, or as it was."""
        item = None
        try:
            item = copies[keys] if keys in copies else member_at(self._root, keys)
            _image(value := member_at(item, member.keys), member, 0)
        except Exception:
            return item
        return with_member(item, member.keys, _changed(value, member, edit))

    def save(self, target: Path, edit: Edit) -> Outcome:
        raise InputError("a sequence in memory is no kind of file: leave `out` off to get a list")


def _items_of(root: Any) -> Iterator[Keys]:
    """The way to each item. A dict of columns is one item, and so is a batch with its labels."""
    if isinstance(root, Mapping):
        if not all(map(_is_split, root.values())):
            return iter([()])
        return ((name, index) for name, part in root.items() for index in range(len(part)))
    if isinstance(root, list | tuple) and len({getattr(each, "ndim", None) for each in root}) > 1:
        arrays = [each for each in root if is_array(each) and each.ndim]
        batch = len({len(each) for each in arrays}) == 1 and {e.ndim for e in arrays} - {2, 3}
        if batch or (isinstance(root, tuple) and len(root) == 2):
            return iter([()])
    return ((index,) for index in range(len(root)))


def _is_split(value: Any) -> bool:
    """Whether it is a data set of its own, as those of Hugging Face's `DatasetDict` are."""
    if isinstance(value, list | tuple):
        return all(isinstance(item, Mapping | tuple) for item in value[:1])
    indexable = hasattr(value, "__len__") and hasattr(value, "__getitem__")
    return indexable and not (is_array(value) or isinstance(value, str | bytes | Mapping))


def _name(item: Keys, member: Member, row: int, alone: bool) -> str:
    own = () if alone and item else (*member.keys, *[row] * member.batched)
    return "/".join(str(key) for key in (*item, *own) if key != "bytes")


def _image(value: Any, member: Member, row: int) -> tuple[Stack, tuple[bool, int]]:
    """One image of a member, whether it came from a lossy file, and its EXIF orientation."""
    if isinstance(value, bytes):
        picture = next(codecs.decode(value, [row]))
        return Stack(picture.pixels, Form.plain(picture.pixels)), (
            picture.lossy,
            picture.orientation,
        )
    if isinstance(value, Image.Image):
        tag, samples = value.getexif().get(ExifTags.Base.Orientation, 1), to_array(value)
        history = value.format in ("JPEG", "MPO"), tag if tag in range(1, 9) else 1
        return Stack(samples, Form.plain(samples)), history
    if not member.axes:
        what = (
            f"an array of shape {tuple(np.shape(value))}"
            if is_array(value)
            else type(value).__name__
        )
        raise InputError(f"the item ({what}) holds no image")
    samples = to_array(value[row] if member.batched else value)
    if samples.dtype.kind not in "buif":
        raise InputError(f"an array of type {samples.dtype} is not an image")
    return Stack(samples, Form.of(samples.shape, member.axes.removeprefix("n"))), (False, 1)


def _changed(value: Any, member: Member, edit: Edit) -> Any:
    """A copy of a member, as the kind of object that it is."""
    if isinstance(value, bytes):
        changes = {page: edit.of_one(page) for page in edit.touched}
        return codecs.rewrite(value, changes)[0] if changes else value
    if isinstance(value, Image.Image):
        return value.copy() if edit.idle else changed_image(value, edit.of_one(0))
    samples = to_array(value)
    stack = Stack(samples, Form.of(samples.shape, member.axes))
    whole = stack.edited(edit, set_aside := dict[int, Any]()).collect()
    if set_aside:  # the batch no longer fits one array
        return [like(value, set_aside.get(row, image)) for row, image in enumerate(whole)]
    return like(value, whole)
