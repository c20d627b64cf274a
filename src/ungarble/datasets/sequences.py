"""Images that a Python object hands out one at a time. Their sizes may differ."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets.arrays import Stack
from ungarble.datasets.form import MOST_CHANNELS, Form, Hints
from ungarble.datasets.source import UNTOUCHED, Batch, Edit, Outcome, Skipped, collate, runs


class SequenceSource:
    """A list, or any indexable data set, of images or of (image, label) pairs."""

    others: Sequence[Skipped] = ()
    paths: Sequence[Path] = ()

    def __init__(self, items: Sequence[Any], hints: Hints) -> None:
        if not len(items):
            raise InputError("no images: the sequence is empty")
        self._items, self._hints = items, hints
        self.names = [str(index) for index in range(len(items))]
        self.forms: dict[str, Form] = {}

    def chunks(self) -> list[range]:
        return runs(len(self.names), 64)

    def _array(self, index: int) -> Array:
        item = self._items[index]
        return np.asarray(item[0] if isinstance(item, tuple) else item)

    def _stack(self, index: int) -> Stack | Skipped:
        image, axes = self._array(index), (self._hints.axes or "").replace("n", "")
        if image.dtype.kind not in "buif" or image.ndim not in (2, 3) or not image.size:
            what = f"shape {image.shape} and type {image.dtype}"
            return Skipped(str(index), f"an array of {what} is not an image", unreadable=True)
        if len(axes) != image.ndim:
            channels_first = image.ndim == 3 and image.shape[0] <= MOST_CHANNELS < image.shape[2]
            axes = "chw" if channels_first else "hwc"[: image.ndim]
        return Stack(image, Form.of(image.shape, axes))

    def read(self, indices: Sequence[int]) -> Iterator[Batch | Skipped]:
        singles = []
        for index in indices:
            if isinstance(stack := self._stack(index), Skipped):
                yield stack
            else:
                singles.append(Batch(np.array([index]), stack.read(np.array([0])), stack.form))
        yield from collate(singles)

    def edited(self, edit: Edit) -> list[Array | None]:
        images: list[Array | None] = []
        for index, label in enumerate(edit.labels):
            if label == UNTOUCHED or isinstance(stack := self._stack(index), Skipped):
                images.append(self._array(index).copy())
            else:
                images.append(stack.edited(Edit(np.array([label]), edit.changes), {}).collect())
        return images

    def save(self, target: Path, edit: Edit) -> Outcome:
        raise InputError("a sequence in memory is no kind of file: leave `out` off to get a list")
