"""The images in one item of a Python data set, among its labels and boxes."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from ungarble.datasets import codecs
from ungarble.datasets.arrays import NARROWEST
from ungarble.datasets.form import MOST_CHANNELS

AMPLE = 32  # pixels a side, which no table of boxes or key points has both ways
_ANNOTATION = re.compile(
    r"box|label|class|point|kpt|joint|landmark|embed|feature|logit|token|attention|(^|_)ids?$",
    re.IGNORECASE,
)

Keys = tuple[Any, ...]
"""The way from an item to one of its members."""


@dataclass(frozen=True)
class Member:
    """An image in an item, or several that lie along the first axis of one array."""

    keys: Keys
    axes: str = ""  # of an array
    count: int = 1

    @property
    def batched(self) -> bool:
        return self.axes.startswith("n") or self.count > 1


def is_array(value: Any) -> bool:
    return hasattr(value, "__array__")


def leaves(value: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """All that is no dict, list or tuple. Lists of numbers are given as an array."""
    if isinstance(value, list) and _starts_with_number(value):
        with suppress(ValueError, TypeError):
            value = np.array(value, np.asarray(value[0]).dtype)
    if isinstance(value, Mapping | list | tuple):
        for key, member in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from leaves(member, (*keys, key))
    else:
        yield keys, value


def _starts_with_number(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and _starts_with_number(value[0])
    return isinstance(value, int | float)


def _is_annotation(keys: Keys) -> bool:
    return bool(_ANNOTATION.search(next((k for k in keys[::-1] if isinstance(k, str)), "")))


def images_in(item: Any, hint: str) -> tuple[list[Member], list[Keys]]:
    """An item's images, and its other arrays of two axes or more. `hint` names an image's axes."""
    found = dict(leaves(item))
    shapes = {keys: tuple(np.shape(value)) for keys, value in found.items() if is_array(value)}
    batch = _batch_size(shapes)
    members, sides = {}, {}
    for keys, value in found.items():
        if isinstance(value, Image.Image):
            members[keys], sides[keys] = Member(keys), sorted(value.size)
        elif isinstance(value, bytes) and codecs.has_signature(value):
            members[keys] = Member(keys, count=codecs.count(value))
        elif not _is_annotation(keys) and (axes := _axes(shapes.get(keys, ()), batch, hint)):
            size = dict(zip(axes, shapes[keys], strict=True))
            members[keys] = Member(keys, axes, size.get("n", 1))
            sides[keys] = sorted((size["h"], size["w"]))
    largest = max(sides.values(), default=[0, 0])
    for keys in (keys for keys in sides if members[keys].axes and keys):
        short = sides[keys][0]
        of_bytes = str(getattr(found[keys], "dtype", "")).endswith("uint8")
        if not (short >= AMPLE or (short >= NARROWEST and of_bytes) or sides[keys] == largest):
            del members[keys]
    others = [keys for keys, shape in shapes.items() if keys not in members and len(shape) > 1]
    return list(members.values()), others


def _batch_size(shapes: Mapping[Keys, tuple[int, ...]]) -> int | None:
    """How many samples an item holds, if it is a loader's batch."""
    lengths = {shape[0] for shape in shapes.values() if shape}
    ranks = {len(shape) for shape in shapes.values()}
    if 4 in ranks:
        return next(shape[0] for shape in shapes.values() if len(shape) == 4)
    # Grey images with a label each. One picture might have as many boxes as it has channels.
    labelled = {1, 3} <= ranks and len(lengths) == 1 and min(lengths) > MOST_CHANNELS
    wide = any(shape[2] > MOST_CHANNELS for shape in shapes.values() if len(shape) == 3)
    return lengths.pop() if labelled and wide else None


def _axes(shape: tuple[int, ...], batch: int | None, hint: str) -> str:
    """Nothing, if an array of this shape holds no image."""
    batched = len(shape) == 4 or (bool(shape) and shape[0] == batch)
    own = shape[batched:]
    if len(own) not in (2, 3) or 0 in shape:
        return ""
    first = len(own) == 3 and own[0] <= MOST_CHANNELS < own[2]
    return "n" * batched + (
        hint if len(hint) == len(own) else "chw" if first else "hwc"[: len(own)]
    )


def member_at(item: Any, keys: Keys) -> Any:
    for key in keys:
        item = item[key]
    return item


def with_member(item: Any, keys: Keys, new: Any) -> Any:
    """A copy of an item, which shares all else with it."""
    if not keys:
        return new
    key, new = keys[0], with_member(item[keys[0]], keys[1:], new)
    if isinstance(item, Mapping):
        return {**item, key: new}
    return getattr(item, "_make", type(item))([*item[:key], new, *item[key + 1 :]])
