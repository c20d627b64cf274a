"""The images in one item of a Python data set, among its labels and boxes."""

import copy
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np
from PIL import Image

from ungarble.datasets import codecs
from ungarble.datasets.annotations import NARROWEST, annotations_among
from ungarble.datasets.form import MOST_CHANNELS, readings

AMPLE = 32  # pixels a side, which no table of boxes or key points has both ways
PLANES = (1, 3, 4)  # the usual numbers of channels

Keys = tuple[Any, ...]
"""The way from an item to one of its members."""


@dataclass(frozen=True)
class Member:
    """An image in an item, or several that lie in one array."""

    keys: Keys
    axes: str = ""  # of an array
    shape: tuple[int, ...] = ()  # likewise
    count: int = 1

    @property
    def batched(self) -> bool:
        return "n" in self.axes or self.count > 1


def is_array(value: Any) -> bool:
    return hasattr(value, "__array__")


def leaves(value: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """Yield all that is no dict, list, tuple or record. A list of numbers becomes an array."""
    if isinstance(value, list) and _starts_with_number(value):
        with suppress(ValueError, TypeError):
            value = np.array(value, np.asarray(value[0]).dtype)
    if _is_record(value):
        value = _read_fields(value)
    if isinstance(value, Mapping | list | tuple):
        for key, member in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from leaves(member, (*keys, key))
    else:
        yield keys, value


def _is_record(value: Any) -> bool:
    """Test for a dataclass, or a plain object that has an array or an image as an attribute."""
    if is_array(value) or isinstance(value, Mapping | list | tuple | Image.Image | type):
        return False
    members = getattr(value, "__dict__", {}).values()
    holds_images = any(is_array(each) or isinstance(each, Image.Image) for each in members)
    return (is_dataclass(value) or holds_images) and not is_data_set(value)


def _read_fields(record: Any) -> dict[str, Any]:
    names = [each.name for each in fields(record)] if is_dataclass(record) else vars(record)
    return {name: getattr(record, name, None) for name in names}


def _starts_with_number(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and _starts_with_number(value[0])
    return isinstance(value, int | float)


@dataclass(frozen=True)
class Survey:
    """What an item holds."""

    images: list[Member]
    arrays: list[Keys]  # the others of two axes or more
    blobs: list[Keys]  # bytes that are no image file
    streams: list[Keys]  # such as a loader, which may hold images and is not opened


def survey(item: Any, hint: str, batched: Collection[Keys] = (), loader: int = 0) -> Survey:
    """`hint` names an array's axes, and `batched` are arrays that were batches in other items.

    `loader` is the size of the batches, if the item is known to be one.
    """
    found = dict(leaves(item))
    shapes = {keys: tuple(np.shape(value)) for keys, value in found.items() if is_array(value)}
    batch = _batch_size(shapes, batched) or _stacked(shapes, loader)
    members, sides = {}, dict[Keys, tuple[int, ...]]()
    for keys, value in found.items():
        if isinstance(value, Image.Image):
            members[keys], sides[keys] = Member(keys), tuple(sorted(value.size))
        elif isinstance(value, bytes) and codecs.has_signature(value):
            members[keys], sides[keys] = Member(keys, count=codecs.count(value)), (AMPLE, AMPLE)
        elif axes := _axes(shapes.get(keys, ()), batch, hint):
            size = dict(zip(axes, shapes[keys], strict=True))
            count = math.prod(n for axis, n in zip(axes, shapes[keys], strict=True) if axis == "n")
            members[keys] = Member(keys, axes, shapes[keys], count)
            sides[keys] = tuple(sorted((size["h"], size["w"])))
    named = {keys: (title_of(keys) if keys in shapes else "", own) for keys, own in sides.items()}
    for keys in annotations_among(named):
        del members[keys], sides[keys]
    for keys, (short, _) in sides.items():
        of_bytes = str(getattr(found[keys], "dtype", "")).endswith("uint8")
        lengths = dict(zip(members[keys].axes, members[keys].shape, strict=True))
        is_colour = lengths.get("c") == 3 and short > 2 * NARROWEST
        least = NARROWEST if of_bytes or is_colour else AMPLE
        ample = short >= least or sides[keys] == max(sides.values())
        if keys in shapes and not ample:
            del members[keys]
    rest = {keys: value for keys, value in found.items() if keys not in members}
    return Survey(
        list(members.values()),
        [keys for keys in rest if len(shapes.get(keys, ())) > 1],
        [keys for keys, value in rest.items() if isinstance(value, bytes)],
        [keys for keys, value in rest.items() if is_data_set(value)],
    )


def is_data_set(value: Any) -> bool:
    """Whether it hands out items, and is no plain container, text or array."""
    indexable = hasattr(value, "__len__") and hasattr(value, "__getitem__")
    plain = isinstance(value, str | bytes | Mapping | Set | range | Image.Image) or is_array(value)
    return (indexable or isinstance(value, Iterable)) and not plain


def title_of(keys: Keys) -> str:
    """Return the last key of a member that is a word."""
    return next((key for key in reversed(keys) if isinstance(key, str)), "")


def _batch_size(shapes: Mapping[Keys, tuple[int, ...]], batched: Collection[Keys]) -> int | None:
    """How many samples an item holds, if it is a loader's batch."""
    for keys, shape in shapes.items():
        if len(shape) >= 4 or (len(shape) == 3 and keys in batched):
            return shape[0]
    # Grey images with a label each. But one picture may have as many boxes as it has planes, and
    # one with many bands has as many rows as its mask.
    stacks = [shape for shape in shapes.values() if len(shape) == 3 and shape[2] > MOST_CHANNELS]
    labels = [shape for shape in shapes.values() if len(shape) in (1, 2)]
    if not stacks or not labels or stacks[0][0] in PLANES or stacks[0][:2] in labels:
        return None
    return stacks[0][0] if len({shape[0] for shape in (*stacks, *labels)}) == 1 else None


def _stacked(shapes: Mapping[Keys, tuple[int, ...]], size: int) -> int | None:
    """The samples in a loader's batch, if it stacked them and did not list them one by one."""
    lengths = {shape[0] for shape in shapes.values() if shape}
    listed = any(len(keys) > 1 and isinstance(keys[-1], int) for keys in shapes)
    if len(lengths) != 1 or listed:
        return None
    return (
        length
        if (length := lengths.pop()) == size or (length < size and length not in PLANES)
        else None
    )


def _axes(shape: tuple[int, ...], batch: int | None, hint: str) -> str:
    """Nothing, if an array of this shape holds no image."""
    if 0 in shape:
        return ""
    if len(hint) == len(shape) and (len(shape) > 3 or ("n" in hint and len(shape) > 2)):
        return hint
    counting = max(len(shape) - 3, bool(shape) and shape[0] == batch)
    own, hint = shape[counting:], hint.replace("n", "")
    if len(own) < 2:
        return ""
    if len(hint) == len(own):
        return "n" * counting + hint
    if len(shape) > 3:
        return next(iter(readings(shape)), "")
    planar = (
        len(own) == 3 and own[2] > MOST_CHANNELS and own[0] < max(min(own[1:]), MOST_CHANNELS + 1)
    )
    return "n" * counting + ("chw" if planar else "hwc"[: len(own)])


def member_at(item: Any, keys: Keys) -> Any:
    for key in keys:
        item = getattr(item, key) if isinstance(key, str) and _is_record(item) else item[key]
    return item


def with_member(item: Any, keys: Keys, new: Any) -> Any:
    """A copy of an item, which shares all else with it."""
    if not keys:
        return new
    key, new = keys[0], with_member(member_at(item, keys[:1]), keys[1:], new)
    if _is_record(item):
        object.__setattr__(twin := copy.copy(item), key, new)  # a dataclass may be frozen
        return twin
    if isinstance(item, Mapping):
        return {**item, key: new}
    return getattr(item, "_make", type(item))([*item[:key], new, *item[key + 1 :]])
