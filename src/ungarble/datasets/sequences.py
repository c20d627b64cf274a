"""Images that a Python object hands out one at a time. Their sizes may differ."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from ungarble._core import InputError
from ungarble.datasets.form import MOST_CHANNELS, Form, Hints
from ungarble.datasets.objects import like, to_array
from ungarble.datasets.origin import Origin
from ungarble.datasets.source import UNTOUCHED, Batch, Edit, Outcome, Skipped, runs
from ungarble.datasets.stacks import Stack

# A data set may share one open file among its items, so they are fetched by one thread at a time.
_FETCHING = threading.RLock()


class SequenceSource:
    """Any indexable data set of images, of (image, label) pairs, or of dicts with an image."""

    others: Sequence[Skipped] = ()
    origin, encoded = Origin(), False

    def __init__(self, items: Sequence[Any], hints: Hints) -> None:
        if not len(items):
            raise InputError("no images: the sequence is empty")
        self._items, self._hints = items, hints
        self.names = [str(index) for index in range(len(items))]
        self.forms: Mapping[str, Form] = {}
        self.chunks = runs(len(items), 64)

    def _stack(self, image: Any) -> Stack:
        samples, axes = to_array(image), (self._hints.axes or "").replace("n", "")
        if samples.dtype.kind not in "buif" or samples.ndim not in (2, 3) or not samples.size:
            what = f"shape {samples.shape} and type {samples.dtype}"
            raise InputError(f"an array of {what} is not an image")
        if isinstance(image, Image.Image):
            return Stack(samples, Form.plain(samples))
        if len(axes) != samples.ndim:
            first = samples.ndim == 3 and samples.shape[0] <= MOST_CHANNELS < samples.shape[2]
            axes = "chw" if first else "hwc"[: samples.ndim]
        return Stack(samples, Form.of(samples.shape, axes))

    def read(self, indices: Sequence[int]) -> Iterator[Batch | Skipped]:
        alike: dict[tuple[Form, bool, int, Any], dict[int, Any]] = {}
        for index in indices:
            try:
                with _FETCHING:
                    stack = self._stack(image := _image_of(self._items[index]))
                    history = _history(image)
            except Exception as error:  # the data set's own code may raise anything
                yield Skipped.because(str(index), error)
                continue
            samples = stack.read(np.array([0]))
            alike.setdefault((stack.form, *history, samples.dtype), {})[index] = samples
        for (form, lossy, orientation, _), images in alike.items():
            joined = np.concatenate(list(images.values()))
            yield Batch(np.array(list(images)), joined, form, lossy, orientation)

    def edited(self, edit: Edit) -> list[Any]:
        return [self._edited(index, edit.part(index, 1)) for index in range(len(self.names))]

    def _edited(self, index: int, edit: Edit) -> Any:
        item = None
        try:
            stack = self._stack(image := _image_of(item := self._items[index]))
        except Exception:
            return item
        if edit.labels[0] == UNTOUCHED and isinstance(image, Image.Image):
            return _with_image(item, image.copy())
        return _with_image(item, like(image, stack.edited(edit, {}).collect()))

    def save(self, target: Path, edit: Edit) -> Outcome:
        raise InputError("a sequence in memory is no kind of file: leave `out` off to get a list")


def _history(image: Any) -> tuple[bool, int]:
    """Whether an image came from a lossy file, and its EXIF orientation."""
    if not isinstance(image, Image.Image):
        return False, 1
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    return image.format in ("JPEG", "MPO"), orientation if orientation in range(1, 9) else 1


def _place(item: Any) -> Any:
    """The key of an item's image, or None if the item is the image."""
    if not isinstance(item, Mapping | tuple | list):
        return None
    members = item.items() if isinstance(item, Mapping) else enumerate(item)
    images = (k for k, m in members if isinstance(m, Image.Image) or getattr(m, "ndim", 0) > 1)
    return next(images, None)


def _image_of(item: Any) -> Any:
    return item if (place := _place(item)) is None else item[place]


def _with_image(item: Any, image: Any) -> Any:
    if (place := _place(item)) is None:
        return image
    if isinstance(item, Mapping):
        return {**item, place: image}
    return getattr(item, "_make", type(item))([*item[:place], image, *item[place + 1 :]])
