"""Images held in arrays, wherever those are kept."""

import itertools
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets.form import Form
from ungarble.datasets.limits import check_pixels
from ungarble.datasets.origin import Origin
from ungarble.datasets.source import Batch, Edit, NoImage, Outcome, Skipped
from ungarble.datasets.stacks import Stack, Stored, Stream

FEWEST_VALUES = 64  # in a row that is an image
NARROWEST = 8  # side of an image, in an array that runs parallel to larger ones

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
    there is nothing else, in this file or, unless `tables` is set, around it.
    """

    encoded = False

    def __init__(
        self, file: ArrayFile, origin: Origin, find_form: FindForm, tables: bool = True
    ) -> None:
        self._file, self.origin = file, origin
        self._stacks: dict[str, Stack] = {}
        reasons = {key: _unfit(array, file.arrays.values()) for key, array in file.arrays.items()}
        fit = {key: array for key, array in file.arrays.items() if not reasons[key]}
        for key in sorted(fit, key=lambda key: -len(fit[key].shape)):
            stacked = any(len(stack.array.shape) > 2 for stack in self._stacks.values())
            if len(fit[key].shape) == 2 and (stacked or not tables):
                reasons[key] = "is a table beside other images"
                continue
            try:
                self._stacks[key] = Stack(fit[key], find_form(key, fit[key]))
            except InputError as error:
                if len(file.arrays) == 1:
                    raise NoImage(str(error)) from None
                reasons[key] = f"is not read as images: {error}"
        self._stacks = {key: self._stacks[key] for key in fit if key in self._stacks}
        unfit = {key: why for key, why in reasons.items() if why}
        if not self._stacks:
            causes = [f"the array {key!r} {why}".replace(" ''", "") for key, why in unfit.items()]
            causes += [f"{each.name}: {each.reason}" for each in file.others]
            raise NoImage(f"no images: {'; '.join(causes[:5]) or 'it holds no arrays'}")
        for stack in self._stacks.values():
            check_pixels(*stack.form.shape)
        self.others = [*file.others, *(Skipped(k, f"the array {why}") for k, why in unfit.items())]
        self.forms = {key: stack.form for key, stack in self._stacks.items()}
        starts = itertools.accumulate(map(len, self._stacks.values()), initial=0)
        self._starts = dict(zip(self._stacks, starts, strict=False))
        self.names = [
            f"{key}/{index}" if len(self._stacks) > 1 else str(index)
            for key, stack in self._stacks.items()
            for index in range(len(stack))
        ]
        self.chunks = [
            range(self._starts[key] + chunk.start, self._starts[key] + chunk.stop)
            for key, stack in self._stacks.items()
            for chunk in stack.chunks
        ]
        self._keys, self._bounds = list(self._starts), np.array(list(self._starts.values()))

    def read(self, indices: Sequence[int]) -> Iterator[Batch | Skipped]:
        numbers = np.searchsorted(self._bounds, indices, "right") - 1
        for number in np.unique(numbers).tolist():
            stack, mine = self._stacks[self._keys[number]], np.asarray(indices)[numbers == number]
            yield Batch(mine, stack.read(mine - self._bounds[number]), stack.form)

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
        self._file.write(target, streams)
        outcome = Outcome()
        for key, own_outcome in outcomes.items():
            outcome.include(own_outcome, self._starts[key])
        return outcome


def _unfit(array: Stored, everything: Collection[Stored]) -> str:
    """Why an array cannot hold images, or nothing if it can."""
    shape = array.shape
    if array.dtype.kind not in "buif":
        return f"has the type {array.dtype}, not real numbers"
    if math.prod(shape) == 0:
        return f"is empty: its shape is {shape}"
    narrow = len(shape) == 2 and shape[1] < FEWEST_VALUES and len(everything) > 1
    if len(shape) == 3 and min(shape[1:]) < NARROWEST:  # such as the boxes of each image
        narrow = any(_is_stack_of(other.shape, shape[0]) for other in everything)
    if narrow or not 2 <= len(shape) <= 4:
        return f"has the shape {shape}, which is not that of images"
    return ""


def _is_stack_of(shape: tuple[int, ...], count: int) -> bool:
    return len(shape) > 2 and shape[0] == count and sorted(shape[1:])[-2] >= NARROWEST
