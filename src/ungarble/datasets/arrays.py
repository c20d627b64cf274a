"""Images held in arrays, wherever those are kept."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets.form import Form
from ungarble.datasets.source import (
    BATCH_SAMPLES,
    UNTOUCHED,
    Batch,
    Edit,
    Outcome,
    Skipped,
    runs,
)


@dataclass(frozen=True)
class Stream:
    """An array that arrives in slices along its first axis."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    slices: Iterator[Array]

    def collect(self) -> Array:
        whole, start = np.empty(self.shape, self.dtype), 0
        for part in self.slices:
            whole[start : start + len(part)] = part
            start += len(part)
        return whole


class ArrayFile(Protocol):
    """A file of named arrays. An array that stands alone has the empty name."""

    def arrays(self) -> Mapping[str, Array]: ...

    def write(self, target: Path, changed: Mapping[str, Stream]) -> None:
        """Copy the file, with some of its arrays replaced."""


@dataclass(frozen=True)
class Stack:
    """One array of images."""

    array: Array
    form: Form

    @property
    def rows(self) -> Array:
        """The array with its images along the first axis."""
        axis = self.form.batch_axis
        if axis is None:
            return np.asarray(self.array)[None]
        return np.moveaxis(self.array, axis, 0) if axis else self.array

    def __len__(self) -> int:
        axis = self.form.batch_axis
        return 1 if axis is None else self.array.shape[axis]

    def chunks(self) -> list[range]:
        return runs(len(self), BATCH_SAMPLES // math.prod(self.form.shape) + 1)

    def read(self, positions: Array) -> Array:
        return self._images(self.rows[positions])

    def _images(self, rows: Array) -> Array:
        native = np.uint8 if rows.dtype == bool else rows.dtype.newbyteorder("=")
        return np.ascontiguousarray(self.form.to_images(np.asarray(rows)), native)

    def edited(self, edit: Edit, set_aside: dict[int, Array]) -> Stream:
        """The array with the edit made. Images that no longer fit it go to `set_aside`."""
        given = (self.form.stored_shape, self.read(np.array([0])).dtype)
        kinds = {}
        for label, first in zip(*np.unique(edit.labels, return_index=True), strict=True):
            image = self.read(np.array([first]))
            stored = self.form.to_stored(image if label < 0 else edit.changes[label](image))
            kinds[label] = (stored.shape[1:], stored.dtype)
        shape, dtype = kind = next(iter(kinds.values())) if len({*kinds.values()}) == 1 else given

        def slices() -> Iterator[Array]:
            for chunk in self.chunks():
                rows = np.array(self.rows[chunk.start : chunk.stop])
                result = rows if kind == given else np.empty((len(chunk), *shape), dtype)
                labels = edit.labels[chunk.start : chunk.stop]
                for label in np.unique(labels[labels != UNTOUCHED]):
                    chosen = np.flatnonzero(labels == label)
                    changed = self.form.to_stored(edit.changes[label](self._images(rows[chosen])))
                    if kinds[label] == kind:
                        result[chosen] = changed
                    else:
                        set_aside.update(zip((chosen + chunk.start).tolist(), changed, strict=True))
                yield result

        stream = Stream((len(self), *shape), self.array.dtype if kind == given else dtype, slices())
        if (axis := self.form.batch_axis) == 0:
            return stream
        whole = stream.collect()[0] if axis is None else np.moveaxis(stream.collect(), 0, axis)
        return Stream(whole.shape, whole.dtype, iter([whole]))


class ArraySource:
    """The images of one or more arrays."""

    def __init__(
        self,
        file: ArrayFile,
        paths: Sequence[Path],
        find_form: Callable[[str, Array], Form],
    ) -> None:
        self.paths = paths
        self._file = file
        arrays = file.arrays()
        reasons = {key: _unfit(array, alone=len(arrays) == 1) for key, array in arrays.items()}
        if any(not reasons[key] and arrays[key].ndim > 2 for key in arrays):
            tables = [key for key in arrays if arrays[key].ndim == 2]
            reasons.update(dict.fromkeys(tables, "is a table beside arrays of images"))
        self.others = [Skipped(key, f"the array {why}") for key, why in reasons.items() if why]
        self._stacks = {
            key: Stack(array, find_form(key, array))
            for key, array in arrays.items()
            if not reasons[key]
        }
        if not self._stacks:
            causes = [f"the array {key!r} {why}".replace(" ''", "") for key, why in reasons.items()]
            where = f" in {paths[0]}" if paths else ""
            raise InputError(f"no images{where}: {'; '.join(causes) or 'it holds no arrays'}")
        self.forms = {key: stack.form for key, stack in self._stacks.items()}
        counts = [len(stack) for stack in self._stacks.values()]
        starts = [0, *itertools.accumulate(counts)][:-1]
        self._starts = dict(zip(self._stacks, starts, strict=True))

    @cached_property
    def names(self) -> list[str]:
        return [
            f"{key}/{index}" if len(self._stacks) > 1 else str(index)
            for key, stack in self._stacks.items()
            for index in range(len(stack))
        ]

    def chunks(self) -> list[range]:
        return [
            range(self._starts[key] + chunk.start, self._starts[key] + chunk.stop)
            for key, stack in self._stacks.items()
            for chunk in stack.chunks()
        ]

    def read(self, indices: Sequence[int]) -> Iterator[Batch | Skipped]:
        wanted = np.asarray(indices)
        for key, stack in self._stacks.items():
            start = self._starts[key]
            mine = wanted[(wanted >= start) & (wanted < start + len(stack))]
            if len(mine):
                yield Batch(mine, stack.read(mine - start), stack.form)

    def _streams(self, edit: Edit) -> Iterator[tuple[str, Edit, Stream, dict[int, Array]]]:
        for key, stack in self._stacks.items():
            part = Edit(edit.labels[self._starts[key] :][: len(stack)], edit.changes)
            set_aside: dict[int, Array] = {}
            yield key, part, stack.edited(part, set_aside), set_aside

    def edited(self, edit: Edit) -> Array | list[Array | None]:
        images: list[Array | None] = []
        for key, _, stream, set_aside in self._streams(edit):
            whole = stream.collect()
            if len(self._stacks) == 1 and not set_aside:
                return whole
            rows = Stack(whole, self.forms[key]).rows
            images += [set_aside.get(position, row) for position, row in enumerate(rows)]
        return images

    def save(self, target: Path, edit: Edit) -> Outcome:
        streams = [each for each in self._streams(edit) if (each[1].labels != UNTOUCHED).any()]
        self._file.write(target, {key: stream for key, _, stream, _ in streams})
        return Outcome(
            set_aside={
                self._starts[key] + position: image
                for key, _, _, set_aside in streams
                for position, image in set_aside.items()
            }
        )


def _unfit(array: Array, alone: bool) -> str:
    """Why an array cannot hold images, or nothing if it can."""
    if array.dtype.kind not in "buif":
        return f"has the type {array.dtype}, not real numbers"
    if array.size == 0:
        return f"is empty: its shape is {array.shape}"
    if not 2 <= array.ndim <= 4 or (not alone and array.ndim == 2 and array.shape[1] < 64):
        return f"has the shape {array.shape}, which is not that of images"
    return ""
