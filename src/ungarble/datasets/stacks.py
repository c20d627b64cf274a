"""One array of images, which may be far larger than memory."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from ungarble._core import Array
from ungarble.datasets.form import MOST_CHANNELS, Form
from ungarble.datasets.source import BATCH_SAMPLES, UNTOUCHED, Block, Edit, runs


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

    @cached_property
    def counts(self) -> tuple[int, ...]:
        """The lengths of the axes that count its images."""
        return tuple(self.array.shape[axis] for axis in self.form.counting)

    def __len__(self) -> int:
        return math.prod(self.counts)

    def name(self, position: int) -> str:
        """An image's index, or that of its clip or volume and then its number in there."""
        if len(self.counts) < 2:
            return str(position)
        return "#".join(map(str, divmod(position, math.prod(self.counts[1:]))))

    @property
    def block(self) -> Block:
        axes = "" if self.form.flat else self.form.letters
        return Block(range(len(self)), "array", axes, self.array.shape)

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
        if len(self.counts) < 2:
            return self._picked([which] * len(self.counts))
        positions = np.arange(len(self))[which] if isinstance(which, slice) else which
        lines, places = np.divmod(positions, self.counts[-1])
        parts = []
        for line in np.unique(lines):
            outer = [slice(k, k + 1) for k in np.unravel_index(line, self.counts[:-1])]
            parts.append(self._picked([*outer, places[lines == line]]))
        return np.concatenate(parts)

    def _picked(self, keys: Sequence[slice | Array]) -> Array:
        """By a key for each axis that counts."""
        chosen = dict(zip(self.form.counting, keys, strict=True))
        key = tuple(chosen.get(axis, slice(None)) for axis in range(len(self.array.shape)))
        return np.array(self.form.to_rows(self.array[key]))

    def _images(self, rows: Array) -> Array:
        images, dtype = self.form.to_images(rows), _native(rows.dtype)
        if images.strides[3] > images.strides[2] and images.shape[3] <= MOST_CHANNELS:
            images = np.stack([*np.moveaxis(images, 3, 0)], 3)  # far faster than one copy
        return np.ascontiguousarray(images, dtype)

    def edited(self, edit: Edit, set_aside: dict[int, Array]) -> Stream:
        """The array with the edit made. Images that no longer fit it go to `set_aside`."""
        given = (self.form.stored_shape, self._images(self._rows(slice(1))).dtype)
        kinds, step = {}, math.prod(self.counts[1:])
        for label, first in zip(*np.unique(edit.labels, return_index=True), strict=True):
            span = edit.spans.get(label, 1) or len(self)
            step = math.lcm(step, span)
            image = self._images(self._rows(slice(first, first + span)))
            stored = self.form.to_stored(image if label < 0 else edit.changes[label](image))
            kinds[label] = (stored.shape[1:], stored.dtype)
        shape, dtype = kind = next(iter(kinds.values())) if len({*kinds.values()}) == 1 else given

        def slices() -> Iterator[Array]:
            for chunk in runs(len(self), -(-len(self.chunks[0]) // step) * step):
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
        if self.counts and self.form.leads:
            items = (self.form.from_rows(rows, (-1, *self.counts[1:])) for rows in slices())
            return Stream((*self.counts, *shape), kept, items)
        rows = Stream((len(self), *shape), kept, slices()).collect()
        whole = self.form.from_rows(rows, self.counts)
        return Stream(whole.shape, whole.dtype, iter([whole]))
