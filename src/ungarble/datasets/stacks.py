"""One array of images, which may be far larger than memory."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ungarble._core import Array
from ungarble.datasets.form import Form
from ungarble.datasets.source import BATCH_SAMPLES, UNTOUCHED, Edit, runs


@dataclass(frozen=True)
class LazyArray(ABC):
    """An array in a file. It holds nothing open, so it can be sent to another process."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @abstractmethod
    def __getitem__(self, key: Any) -> Array:
        """Takes slices, and at most one array of increasing positions."""


Stored: TypeAlias = Array | LazyArray


def _native(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(np.uint8) if dtype == np.bool_ else dtype.newbyteorder("=")


def examinable(samples: Array) -> Array:
    """Samples in a type that compiled loops take. A change is made to the stored ones."""
    with np.errstate(over="ignore"):
        wide = samples.dtype.type is np.longdouble
        return np.asarray(samples, np.float64 if wide else _native(samples.dtype))


@dataclass(frozen=True)
class Stream:
    """An array that arrives in slices along its first axis."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    slices: Iterator[Array]

    def placed(self) -> Iterator[tuple[slice, Array]]:
        """Each slice, and where it lies."""
        start = 0
        for part in self.slices:
            yield slice(start, start := start + len(part)), part.astype(self.dtype, copy=False)

    def collect(self) -> Array:
        whole = np.empty(self.shape, self.dtype)
        for place, part in self.placed():
            whole[place] = part
        return whole


@dataclass(frozen=True)
class Stack:
    array: Stored
    form: Form

    def __len__(self) -> int:
        axis = self.form.batch_axis
        return 1 if axis is None else self.array.shape[axis]

    @property
    def chunks(self) -> list[range]:
        return runs(len(self), BATCH_SAMPLES // math.prod(self.form.shape) + 1)

    def read(self, positions: Array) -> Array:
        """(n, height, width, channels), for positions in order."""
        first, last = int(positions[0]), int(positions[-1])
        unbroken = last - first == len(positions) - 1
        return examinable(
            self._images(self._rows(slice(first, last + 1) if unbroken else positions))
        )

    def _rows(self, which: slice | Array) -> Array:
        """A copy of some images as they are stored, along the first axis."""
        axis = self.form.batch_axis
        key = ... if axis is None else (*[slice(None)] * axis, which)
        return np.array(self.form.to_rows(self.array[key]))

    def _images(self, rows: Array) -> Array:
        return np.ascontiguousarray(self.form.to_images(rows), _native(rows.dtype))

    def edited(self, edit: Edit, set_aside: dict[int, Array]) -> Stream:
        """The array with the edit made. Images that no longer fit it go to `set_aside`."""
        given = (self.form.stored_shape, self._images(self._rows(slice(1))).dtype)
        kinds = {}
        for label, first in zip(*np.unique(edit.labels, return_index=True), strict=True):
            image = self._images(self._rows(slice(first, first + 1)))
            stored = self.form.to_stored(image if label < 0 else edit.changes[label](image))
            kinds[label] = (stored.shape[1:], stored.dtype)
        shape, dtype = kind = next(iter(kinds.values())) if len({*kinds.values()}) == 1 else given

        def slices() -> Iterator[Array]:
            for chunk in self.chunks:
                rows = self._rows(slice(chunk.start, chunk.stop))
                result = rows if kind == given else np.empty((len(chunk), *shape), dtype)
                labels = edit.labels[chunk.start : chunk.stop]
                for label in np.unique(labels[labels != UNTOUCHED]):
                    chosen = np.flatnonzero(labels == label)
                    changed = self.form.to_stored(edit.changes[label](self._images(rows[chosen])))
                    if kinds[label] == kind:
                        result[chosen] = changed % 2 if result.dtype == bool else changed
                    else:
                        set_aside.update(zip((chosen + chunk.start).tolist(), changed, strict=True))
                edit.advance(len(chunk))
                yield result

        kept = self.array.dtype if dtype == given[1] else dtype
        stream = Stream((len(self), *shape), kept, slices())
        if (axis := self.form.batch_axis) == 0:
            return stream
        whole = stream.collect()[0] if axis is None else np.moveaxis(stream.collect(), 0, axis)
        return Stream(whole.shape, whole.dtype, iter([whole]))
