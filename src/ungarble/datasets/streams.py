"""Generators, loaders and streamed data sets. They can be read only in order, and may never end."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from PIL import Image

from ungarble._core import InputError
from ungarble.datasets.items import is_array, is_data_set, leaves, member_at, survey, with_member
from ungarble.datasets.objects import to_array
from ungarble.datasets.torch_loaders import (
    Recorder,
    copy_with_batches,
    draws_by_index,
    is_iterable_dataset,
)

MOST_IMAGES, MOST_BYTES = 10_000, 1 << 30  # that are kept of one stream, unless the user says
REDRAWN = 12  # items that are fetched twice, to see whether a data set is random


def is_stream(value: Any) -> bool:
    """PyTorch's and Hugging Face's `IterableDataset` have a `__getitem__` that gives no items."""
    indexable = hasattr(value, "__len__") and hasattr(value, "__getitem__")
    named = is_iterable_dataset(value)
    return is_data_set(value) and isinstance(value, Iterable) and (named or not indexable)


def kept(root: Any, limit: int | None, hint: str) -> tuple[Any, bool]:
    """The root with a list in place of each stream, and whether any was left unfinished."""
    if is_stream(root):
        return _first_items(root, limit, hint)
    if isinstance(root, Mapping) and all(map(is_data_set, root.values())):
        splits = {name: kept(split, limit, hint) for name, split in root.items()}
        return {name: own for name, (own, _) in splits.items()}, any(c for _, c in splits.values())
    return root, False


class Drawn:
    """A data set that augments at random, as a stream. Reading it twice would give other images."""

    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset

    def __iter__(self) -> Iterator[Any]:
        return (self.dataset[index] for index in range(len(self.dataset)))


def draw_once(root: Any) -> Any:
    """Put a stream in place of each data set that gives different images for the same index."""
    if isinstance(root, Mapping) and all(map(is_data_set, root.values())):
        return {name: draw_once(split) for name, split in root.items()}
    if not is_data_set(root) or is_stream(root) or isinstance(root, list | tuple):
        return root
    with suppress(Exception):  # the data set's own code may raise anything, which a scan reports
        for index in range(min(len(root), REDRAWN)):
            if _hash_images(root[index]) != _hash_images(root[index]):
                return Drawn(root)
    return root


def _hash_images(item: Any) -> list[int]:
    images = (x for _, x in leaves(item) if is_array(x) or isinstance(x, Image.Image))
    return [hash(to_array(each).tobytes()) for each in images]


def _first_items(stream: Iterable[Any], limit: int | None, hint: str) -> tuple["Taken", bool]:
    items, images, size = Taken(), 0, 0
    sampler, items.stream, items.drawn = getattr(stream, "batch_sampler", None), stream, []
    items.batch_size = getattr(sampler, "batch_size", 0)
    try:
        recorder = Recorder(sampler, items.drawn)
        for item in copy_with_batches(stream, recorder) if draws_by_index(stream) else stream:
            if images >= limit if limit else images >= MOST_IMAGES or size >= MOST_BYTES:
                return items, True
            found = survey(item, hint, loader=items.batch_size).images
            for member in found:
                value, own_size = _own_copy(member_at(item, member.keys))
                item, size = with_member(item, member.keys, value), size + own_size
            by_sample = limit and items.drawn  # a loader's limit leaves its masks uncounted
            count = len(items.drawn[len(items)]) if by_sample else sum(x.count for x in found)
            items.append(item)
            images += max(count, 1)
    except Exception as error:  # the stream's own code may raise anything
        cause = f"{type(error).__name__}: {error}"
        place = f"{'batch' if items.batch_size else 'item'} {len(items)}"
        raise InputError(f"the {type(stream).__name__} failed at {place}: {cause}") from error
    return items, False


class Taken(list[Any]):
    """The items that were taken from a stream."""

    batch_size = 0  # of a `DataLoader`
    stream: Any
    drawn: list[list[Any]]  # for each batch, the indices in the data set, if those are known

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the stream, which another process could not be sent."""
        return vars(self) | {"stream": None}


def _own_copy(image: Any) -> tuple[Any, int]:
    """And its size in bytes. A stream may fill one buffer again and again, or close its files."""
    if isinstance(image, Image.Image):
        image.load()
        return image, image.width * image.height * len(image.getbands())
    if is_array(image):
        copy = image.detach().clone() if hasattr(image, "detach") else np.array(image)
        return copy, copy.nbytes
    return image, len(image)
