"""Generators, loaders and streamed data sets. They can be read only in order, and may never end."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from PIL import Image

from ungarble._core import InputError
from ungarble.datasets.items import is_array, is_data_set, member_at, survey, with_member

MOST_IMAGES, MOST_BYTES = 10_000, 1 << 30  # that are kept of one stream, unless the user says


def is_stream(value: Any) -> bool:
    """PyTorch's and Hugging Face's `IterableDataset` have a `__getitem__` that gives no items."""
    indexable = hasattr(value, "__len__") and hasattr(value, "__getitem__")
    named = any(kind.__name__ == "IterableDataset" for kind in type(value).__mro__)
    return is_data_set(value) and isinstance(value, Iterable) and (named or not indexable)


def kept(root: Any, limit: int | None, hint: str) -> tuple[Any, bool]:
    """The root with a list in place of each stream, and whether any was left unfinished."""
    if is_stream(root):
        return _first_items(root, limit, hint)
    if isinstance(root, Mapping) and all(map(is_data_set, root.values())):
        splits = {name: kept(split, limit, hint) for name, split in root.items()}
        return {name: own for name, (own, _) in splits.items()}, any(c for _, c in splits.values())
    return root, False


def _first_items(stream: Iterable[Any], limit: int | None, hint: str) -> tuple["Taken", bool]:
    items, images, size = Taken(), 0, 0
    items.batch_size = getattr(getattr(stream, "batch_sampler", None), "batch_size", 0)
    try:
        for item in stream:
            if images >= limit if limit else images >= MOST_IMAGES or size >= MOST_BYTES:
                return items, True
            found = survey(item, hint, loader=items.batch_size).images
            for member in found:
                value, own_size = _own_copy(member_at(item, member.keys))
                item, size = with_member(item, member.keys, value), size + own_size
            items.append(item)
            images += max(sum(member.count for member in found), 1)
    except Exception as error:  # the stream's own code may raise anything
        cause = f"{type(error).__name__}: {error}"
        raise InputError(
            f"the {type(stream).__name__} failed at item {len(items)}: {cause}"
        ) from error
    return items, False


class Taken(list[Any]):
    """The items that were taken from a stream."""

    batch_size = 0  # of a `DataLoader`


def _own_copy(image: Any) -> tuple[Any, int]:
    """And its size in bytes. A stream may fill one buffer again and again, or close its files."""
    if isinstance(image, Image.Image):
        image.load()
        return image, image.width * image.height * len(image.getbands())
    if is_array(image):
        copy = image.detach().clone() if hasattr(image, "detach") else np.array(image)
        return copy, copy.nbytes
    return image, len(image)
