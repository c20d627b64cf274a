"""Ask a PyTorch `DataLoader` which items of its data set it draws, without importing PyTorch."""

import copy
import os
from collections.abc import Hashable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ungarble.datasets.codecs import is_image
from ungarble.datasets.items import leaves


def is_iterable_dataset(value: Any) -> bool:
    """Test for an `IterableDataset`, of PyTorch or of Hugging Face, by the name of its class."""
    return any(kind.__name__ == "IterableDataset" for kind in type(value).__mro__)


def draws_by_index(stream: Any) -> bool:
    """Test whether a stream is a plain `DataLoader` whose batches follow its batch sampler."""
    if (
        getattr(getattr(type(stream), "__iter__", None), "__qualname__", "")
        != "DataLoader.__iter__"
    ):
        return False
    is_iterable = is_iterable_dataset(stream.dataset)
    is_batched = stream.batch_sampler is not None
    return is_batched and not is_iterable and getattr(stream, "in_order", True)


def copy_with_batches(loader: Any, batches: Iterable[Sequence[Any]]) -> Any:
    """Return a copy of a loader that draws these batches of indices, with workers of its own."""
    twin = copy.copy(loader)
    vars(twin).update(batch_sampler=batches, _iterator=None)  # a loader refuses `setattr`
    return twin


class Recorder:
    """A batch sampler that notes each batch of another in `drawn`."""

    def __init__(self, sampler: Any, drawn: list[list[Any]]) -> None:
        self._sampler, self._drawn = sampler, drawn

    def __iter__(self) -> Iterator[Sequence[Any]]:
        for batch in self._sampler:
            self._drawn.append(list(batch))
            yield batch

    def __len__(self) -> int:
        return len(self._sampler)


def identify_item(dataset: Any, index: Any) -> Hashable:
    """Return a key that is equal for two data sets' items if they are the same original.

    That is the record that names the item's file, if the data set keeps a list of such, and
    otherwise its index in the data set under any `Subset`.
    """
    while type(dataset).__name__ == "Subset" and hasattr(dataset, "indices"):
        dataset, index = dataset.dataset, int(dataset.indices[index])
    for records in getattr(dataset, "__dict__", {}).values():
        if isinstance(records, list | tuple) and len(records) == len(dataset):
            parts = [x for _, x in leaves(records[index]) if isinstance(x, str | os.PathLike | int)]
            if any(is_image(name) and Path(name).is_file() for name in map(str, parts)):
                return tuple(map(str, parts))
    return id(dataset), index
