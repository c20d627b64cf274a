"""Images held in arrays, wherever those are kept."""

import bisect
import itertools
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets.annotations import NARROWEST, NOT_AN_IMAGE, annotations_among, names_pictures
from ungarble.datasets.form import MOST_AXES, Form
from ungarble.datasets.limits import check_pixels
from ungarble.datasets.names import names_of
from ungarble.datasets.origin import Origin, inside
from ungarble.datasets.source import Batch, Edit, Outcome, Skipped
from ungarble.datasets.stacks import Stack, Stored, Stream

FEWEST_VALUES = 64  # in a row that is an image
BESIDE_IMAGES = "a table beside other images is not examined"

FindForm = Callable[[str, Stored], Form]
"""Says how the array with a name holds its images."""


class ArrayFile(Protocol):
    """A file of named arrays. An array that stands alone has the empty name."""

    @property
    def arrays(self) -> Mapping[str, Stored]: ...

    @property
    def others(self) -> Sequence[Skipped]:
        """What the file holds besides."""

    def write(self, target: Path, changed: Mapping[str, Stream]) -> None:
        """Copy the file, with some of its arrays replaced."""


class ArraySource:
    """The images of one or more arrays.

    Labels, boxes and embeddings are arrays too. So an array of two axes is examined only where
    there is nothing else, in this file or, unless `tables` is set, around it, or where its rows
    have the size of the other images.
    """

    encoded = False

    def __init__(
        self, file: ArrayFile, origin: Origin, find_form: FindForm, tables: bool = True
    ) -> None:
        self.file, self.origin = file, origin
        self._stacks, passed_over = _stacks_in(file.arrays, find_form, tables)
        self.masks: Mapping[int, Sequence[int]] = {}
        self.others = [*file.others, *passed_over]
        self.other_arrays = {k: each for k, each in file.arrays.items() if k not in self._stacks}
        self.forms = {key: stack.form for key, stack in self._stacks.items()}
        starts = itertools.accumulate(map(len, self._stacks.values()), initial=0)
        self._starts = dict(zip(self._stacks, starts, strict=False))
        self.blocks = [stack.block.moved(self._starts[key]) for key, stack in self._stacks.items()]
        self.chunks = [
            range(self._starts[key] + chunk.start, self._starts[key] + chunk.stop)
            for key, stack in self._stacks.items()
            for chunk in stack.chunks
        ]
        self._keys, self._bounds = list(self._starts), list(self._starts.values())
        self.names = names_of(range(sum(map(len, self._stacks.values()))), self._name)

    def _name(self, index: int) -> str:
        key = self._keys[bisect.bisect(self._bounds, index) - 1]
        name = self._stacks[key].name(index - self._starts[key])
        return inside(key, name) if len(self._stacks) > 1 else name

    def read(self, indices: Sequence[int]) -> Iterator[Batch | Skipped]:
        numbers = np.searchsorted(self._bounds, indices, "right") - 1
        for number in np.unique(numbers).tolist():
            yield from self._read(number, np.asarray(indices)[numbers == number])

    def _read(self, number: int, indices: Array) -> Iterator[Batch | Skipped]:
        """Images of one array. If some cannot be read, the others are found by halving."""
        stack = self._stacks[self._keys[number]]
        try:
            yield Batch(indices, stack.read(indices - self._bounds[number]), stack.form)
        except (OSError, InputError) as error:
            if len(indices) == 1:
                yield Skipped.because(self.names[indices[0]], error)
                return
            for half in np.array_split(indices, 2):
                yield from self._read(number, half)

    def _edits(self, edit: Edit) -> Iterator[tuple[str, Stack, Edit]]:
        for key, stack in self._stacks.items():
            yield key, stack, edit.part(self._starts[key], len(stack))

    def edited(self, edit: Edit) -> Any:
        images: list[Array] = []
        for _, stack, own in self._edits(edit):
            whole = stack.edited(own, set_aside := dict[int, Array]()).collect()
            if len(self._stacks) == 1 and not set_aside:
                return whole
            images += [set_aside.get(k, row) for k, row in enumerate(stack.form.to_rows(whole))]
        return images

    def save(self, target: Path, edit: Edit) -> Outcome:
        outcomes = {key: Outcome() for key in self._stacks}
        streams = {
            key: stack.edited(own, outcomes[key].set_aside)
            for key, stack, own in self._edits(edit)
            if not own.idle
        }
        self.file.write(target, streams)
        outcome = Outcome()
        for key, own_outcome in outcomes.items():
            outcome.include(own_outcome, self._starts[key])
        return outcome


def _stacks_in(
    arrays: Mapping[str, Stored], find_form: FindForm, tables: bool
) -> tuple[dict[str, Stack], list[Skipped]]:
    """The arrays that hold images, in their order, and why the others are not examined."""
    unfit = {key: _unfit(key, array, arrays.values()) for key, array in arrays.items()}
    fit = {key: array for key, array in arrays.items() if not unfit[key]}
    for key in annotations_among({key: (key, _sides(each.shape)) for key, each in fit.items()}):
        unfit[key] = Skipped(key, NOT_AN_IMAGE)
        del fit[key]
    stacks: dict[str, Stack] = {}
    for key, array in sorted(fit.items(), key=lambda item: -len(item[1].shape)):
        sizes = {math.prod(s.form.shape) for s in stacks.values() if len(s.array.shape) > 2}
        if len(array.shape) == 2 and (sizes or not tables) and array.shape[1] not in sizes:
            unfit[key] = Skipped(key, BESIDE_IMAGES)
            continue
        try:
            check_pixels(*(form := find_form(key, array)).shape)
            stacks[key] = Stack(array, form)
        except InputError as error:
            unfit[key] = Skipped(key, str(error), unreadable=len(array.shape) > 2)
    return {key: stacks[key] for key in fit if key in stacks}, [*filter(None, unfit.values())]


def _sides(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Those of the images in a stack of this shape, wherever their channels lie."""
    return tuple(sorted(shape[1:])[-2:])


def _unfit(key: str, array: Stored, everything: Collection[Stored]) -> Skipped | None:
    """Why an array is not examined, if it is not."""
    shape = array.shape
    if array.dtype.kind not in "buif":
        fields = [array.dtype[name] for name in array.dtype.names or ()]
        pickled = array.dtype == object and not array.dtype.metadata  # as HDF5's text is not
        hidden = any(f.ndim > 1 for f in fields) or (pickled and names_pictures(key))
        return Skipped(key, f"the array has the type {array.dtype}, not real numbers", hidden)
    if math.prod(shape) == 0:
        return Skipped(key, f"the array is empty: its shape is {shape}")
    if len(shape) > MOST_AXES:
        return Skipped(key, f"the array has the shape {shape}, and only six axes are read", True)
    narrow = len(shape) == 2 and shape[1] < FEWEST_VALUES and len(everything) > 1
    if len(shape) == 3 and min(shape[1:]) < NARROWEST:  # such as the boxes of each image
        narrow = any(_is_stack_of(other.shape, shape[0]) for other in everything)
    if narrow or len(shape) < 2:
        return Skipped(key, f"the array has the shape {shape}, which is not that of images")
    return None


def _is_stack_of(shape: tuple[int, ...], count: int) -> bool:
    return len(shape) > 2 and shape[0] == count and sorted(shape[1:])[-2] >= NARROWEST
