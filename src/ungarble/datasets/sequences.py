"""Images that a Python object hands out an item at a time. Their sizes may differ."""

import itertools
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from ungarble._core import Array, InputError
from ungarble.datasets import codecs
from ungarble.datasets.annotations import NOT_AN_IMAGE, names_mask
from ungarble.datasets.containers.hugging_face import read_stored_file, view_undecoded
from ungarble.datasets.form import Form, Hints
from ungarble.datasets.items import (
    Keys,
    Member,
    Survey,
    is_array,
    is_data_set,
    member_at,
    survey,
    with_member,
)
from ungarble.datasets.objects import changed_image, check_file_of, like, to_array
from ungarble.datasets.origin import Origin
from ungarble.datasets.source import Batch, Block, Edit, Outcome, Skipped, runs
from ungarble.datasets.stacks import Stack
from ungarble.datasets.streams import Taken, kept

NOT_OPENED = "a loader or a data set among other things is not opened"
MOST_COLUMNS = 8  # of a batch
# A data set may share one open file among its items, so they are fetched by one thread at a time.
_FETCHING = threading.RLock()


class SequenceSource:
    """A data set, the start of a stream, a dict of either, or one batch of a loader.

    An item is an image, or any nest of dicts, lists and tuples. If it holds one image, that has
    the item's name. Otherwise the keys that lead to each are added to it.
    """

    origin, encoded = Origin(), False

    def __init__(self, root: Any, hints: Hints) -> None:
        self.given, self._hint = root, hints.axes or ""
        self._root, self.unfinished = kept(root, hints.limit, self._hint)
        parts = self._root.values() if isinstance(self._root, dict) else [self._root]
        self.taken = any(isinstance(part, Taken) for part in parts)
        self._items = list(_items_of(self._root))
        if hints.limit and any(keys and keys[-1] >= hints.limit for keys in self._items):
            self._items, self.unfinished = [k for k in self._items if k[-1] < hints.limit], True
        splits = {keys[:-1] for keys in self._items}
        self._undecoded = {keys: view_undecoded(member_at(self._root, keys)) for keys in splits}
        self._places: list[tuple[int, Member, int]] = []  # each image's item, member and row
        self.names: list[str] = []
        self.masks: dict[int, list[int]] = {}  # for an image, others of its item that may be masks
        self.forms: Mapping[str, Form] = {}
        surveys, others = list(self._surveys()), dict[str, Skipped]()
        # What is an image file in one item is a broken one in another.
        files = {member.keys for each in surveys for member in each.images if not member.axes}
        for number, (keys, found) in enumerate(zip(self._items, surveys, strict=True)):
            members = [*found.images, *(Member(own) for own in found.blobs if own in files)]
            places = [(number, m, row) for m in members or [Member(())] for row in range(m.count)]
            self._note_masks(members)
            self._places += places
            self.names += [_name(keys, *place[1:], len(places) == 1) for place in places]
            for own in (*found.arrays, *found.streams) if members else ():
                name = "/".join(map(str, ("*", *own) if keys else own))
                unread = own in found.streams
                others[name] = Skipped(name, NOT_OPENED if unread else NOT_AN_IMAGE, unread)
        if self.names in ([], [""]):
            raise InputError(f"no images in this {type(root).__name__}")
        self.blocks = [
            Block(range(index, index + member.count), "array", member.axes, member.shape)
            for index, (_, member, row) in enumerate(self._places)
            if member.axes and member.count > 1 and not row
        ]
        self.others, self.chunks = list(others.values()), runs(len(self.names), 64)

    def _note_masks(self, members: Sequence[Member]) -> None:
        """Note the masks of the next item. Its picture is the first member not named as a mask."""
        starts = itertools.accumulate((each.count for each in members), initial=len(self._places))
        spans = [*itertools.starmap(range, itertools.pairwise(starts))]
        if len(members) > 1:
            first = min(range(len(members)), key=lambda k: names_mask(str(members[k].keys)))
            others = [
                own for k, own in enumerate(spans) if k != first and len(own) == len(spans[first])
            ]
            self.masks |= {
                index: [own[row] for own in others] for row, index in enumerate(spans[first])
            }

    def _surveys(self) -> Iterator[Survey]:
        """An item that fails, or holds no image, will count as one image. Reading it says why."""
        batched: set[Keys] = set()
        for keys in self._items:
            found = Survey([], [], [], [])
            with suppress(Exception):
                split = member_at(self._root, keys[:-1])
                loader = split.batch_size if isinstance(split, Taken) else 0
                found = survey(member_at(self._root, keys), self._hint, batched, loader)
            batched |= {member.keys for member in found.images if member.axes == "nhw"}
            yield found

    def read(self, indices: Sequence[int]) -> Iterator[Batch | Skipped]:
        alike: dict[tuple[Any, ...], dict[int, Array]] = {}
        for number, of_item in itertools.groupby(indices, lambda index: self._places[index][0]):
            item = None
            for member, group in itertools.groupby(of_item, lambda index: self._places[index][1]):
                rows = {index: self._places[index][2] for index in group}
                try:
                    with _FETCHING:
                        item = member_at(self._root, self._items[number]) if item is None else item
                        value = member_at(item, member.keys)
                        self._check_file(self._items[number], member, value)
                        read = [*_images(value, member, [*rows.values()])]
                except Exception as error:  # the data set's own code may raise anything
                    yield from (Skipped.because(self.names[index], error) for index in rows)
                    continue
                for index, (samples, *kind) in zip(rows, read, strict=True):
                    alike.setdefault((*kind, samples.dtype), {})[index] = samples
        for (form, lossy, orientation, cmyk, _), images in alike.items():
            joined = np.array(list(images.values()))
            yield Batch(np.array(list(images)), joined, form, lossy, orientation, cmyk=cmyk)

    def locate(self, index: int) -> tuple[Keys, Member, int]:
        """Return the keys of an image's item, its member of that item, and its row there."""
        number, member, row = self._places[index]
        return self._items[number], member, row

    def load_file(self, index: int) -> bytes | None:
        """Return an image's member if that is an encoded file."""
        number, member, _ = self._places[index]
        with suppress(Exception), _FETCHING:  # the data set's own code may raise anything
            value = member_at(member_at(self._root, self._items[number]), member.keys)
            return value if isinstance(value, bytes) else None
        return None

    def get_member(self, keys: Keys) -> Any:
        """Return a split or an item, as it was taken if it came from a stream."""
        return member_at(self._root, keys)

    def read_other_members(self, wanted: Collection[int]) -> Iterator[tuple[range, Any, int]]:
        """Yield each item that has a wanted image, with None in place of its images.

        It comes between the indices of those images, and the size of its batch or else 0.
        """
        numbers = {self._places[index][0] for index in wanted}
        for number, group in itertools.groupby(enumerate(self._places), lambda place: place[1][0]):
            places = list(group)
            if number not in numbers:
                continue
            members = {member for _, (_, member, _) in places}
            try:
                with _FETCHING:
                    item = member_at(self._root, self._items[number])
            except Exception:  # the data set's own code may raise anything
                continue
            for member in members:
                item = with_member(item, member.keys, None)
            batch = max(member.count * member.batched for member in members)
            yield range(places[0][0], places[-1][0] + 1), item, batch

    def _check_file(self, keys: Keys, member: Member, value: Any) -> None:
        """Raise an `InputError` if another library decoded a member from a corrupt file."""
        view = self._undecoded.get(keys[:-1]) if keys else None
        check_file_of(
            value, None if view is None else read_stored_file(view, keys[-1], member.keys)
        )

    def edited(self, edit: Edit) -> Any:
        copies: dict[Keys, Any] = {}
        numbered = enumerate(self._places)
        for number, places in itertools.groupby(numbered, lambda place: place[1][0]):
            edits = [(m, edit.part(index, m.count)) for index, (_, m, row) in places if not row]
            copies[self._items[number]] = self._edited(self._items[number], edits)
        if () in copies:
            return copies[()]
        if not isinstance(self._root, Mapping):
            return list(copies.values())
        parts = {name: list[Any]() for name in self._root}
        for keys, item in copies.items():
            parts[keys[0]].append(item)
        return parts

    def _edited(self, keys: Keys, edits: Sequence[tuple[Member, Edit]]) -> Any:
        """A copy of an item, or None if it cannot be fetched.

        An image that cannot be read stays as it is. So does one that the change does not fit, such
        as a mask that has no channels to swap, as long as it fits another.
        """
        try:
            item = member_at(self._root, keys)
        except Exception:
            return None
        misfits = []
        for member, edit in edits:
            for cells in edit.cells.values():
                item = {**item, **cells}
            if change := edit.of_file(0):
                item = with_member(item, member.keys, change.rewrite(member_at(item, member.keys)))
                continue
            try:
                self._check_file(keys, member, value := member_at(item, member.keys))
                next(_images(value, member, [0]))
            except Exception:
                continue
            try:
                item = with_member(item, member.keys, _changed(value, member, edit))
            except InputError as error:
                misfits.append(error)
        if len(misfits) == len(edits):
            raise misfits[0]
        return item

    def save(self, target: Path, edit: Edit) -> Outcome:
        raise InputError("a sequence in memory is no kind of file: leave `out` off to get a list")


def is_unfinished(source: object) -> bool:
    """Whether it is the start of a stream that has more to give."""
    return isinstance(source, SequenceSource) and source.unfinished


def check_finished(source: object, hints: Hints) -> None:
    """A copy must not lack the end of a stream, unless the user has set a limit."""
    if is_unfinished(source) and not hints.limit:
        raise InputError(
            "the stream is too long to copy in memory: pass `limit` to get its start, or put the "
            "line that a scan gives into the code that feeds it"
        )


def taken_from(stream: object, source: object) -> SequenceSource | None:
    """The source, if it holds what was taken from this very stream, which may not give it twice."""
    if isinstance(source, SequenceSource) and source.given is stream and source.taken:
        return source
    return None


def _items_of(root: Any) -> Iterator[Keys]:
    """The way to each item. A dict of columns is one item, and so is a batch with its labels."""
    if isinstance(root, Mapping):
        if not all(map(_is_split, root.values())):
            return iter([()])
        return ((name, index) for name, part in root.items() for index in range(len(part)))
    if (
        type(root) is not Taken
        and isinstance(root, list | tuple)
        and len(root) <= MOST_COLUMNS
        and _is_one_item(root)
    ):
        return iter([()])
    return ((index,) for index in range(len(root)))


def _is_one_item(members: Sequence[Any]) -> bool:
    """Whether they are unlike things that belong together: a pair, or the columns of a batch."""
    kinds = {
        len(np.shape(each)) if is_array(each) else type(each[0] if _is_column(each) else each)
        for each in members
    }
    sized = all(_is_column(each) or (is_array(each) and np.shape(each)) for each in members)
    pair = isinstance(members, tuple) and len(members) == 2
    return len(kinds) > 1 and (pair or (sized and len({len(each) for each in members}) == 1))


def _is_column(value: Any) -> bool:
    return isinstance(value, list | tuple) and bool(value)


def _is_split(value: Any) -> bool:
    """Whether it is a data set of its own, as those of Hugging Face's `DatasetDict` are."""
    if isinstance(value, list | tuple) and not isinstance(value, Taken):
        return all(isinstance(item, Mapping | tuple) for item in value[:1])
    return is_data_set(value) and hasattr(value, "__getitem__") and hasattr(value, "__len__")


def _name(item: Keys, member: Member, row: int, alone: bool) -> str:
    own = () if alone and item else (*member.keys, *[row] * member.batched)
    return "/".join(str(key) for key in (*item, *own) if key != "bytes")


def _images(
    value: Any, member: Member, rows: Sequence[int]
) -> Iterator[tuple[Array, Form, bool, int, bool]]:
    """Some images of a member, each with its form, whether it came from a lossy file, its
    EXIF orientation, and whether it is CMYK."""
    if isinstance(value, bytes | Image.Image):
        for picture in (
            codecs.decode(value, rows) if isinstance(value, bytes) else [_picture(value)]
        ):
            stack = Stack(picture.pixels, Form.plain(picture.pixels))
            history = (picture.lossy, picture.orientation, picture.cmyk)
            yield stack.read(np.array([0]))[0], stack.form, *history
        return
    if not member.axes:
        what = (
            f"an array of shape {tuple(np.shape(value))}"
            if is_array(value)
            else type(value).__name__
        )
        raise InputError(f"the item ({what}) holds no image")
    samples = to_array(value)
    if samples.dtype.kind not in "buif":
        raise InputError(f"an array of type {samples.dtype} is not an image")
    stack = Stack(samples, Form.of(samples.shape, member.axes))
    alone = replace(stack.form, batch_axis=None, frame_axes=())
    yield from ((image, alone, False, 1, False) for image in stack.read(np.array(rows)))


def _picture(image: Image.Image) -> codecs.Picture:
    tag, lossy = image.getexif().get(ExifTags.Base.Orientation, 1), image.format in ("JPEG", "MPO")
    orientation = tag if tag in range(1, 9) else 1
    return codecs.Picture(to_array(image), lossy, orientation, cmyk=image.mode == "CMYK")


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
        rows = enumerate(stack.form.to_rows(whole))
        return [like(value, set_aside.get(row, image)) for row, image in rows]
    return like(value, whole)
