"""Extend an edit, so that masks and labels move with their images.

An image, its masks and its labels move together or not at all.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np

from ungarble._core import Array, InputError, Progress
from ungarble.datasets import UNTOUCHED, Batch, Edit, Outcome, Skipped, Source, batches
from ungarble.datasets.labels import Annotations
from ungarble.datasets.labels.geometry import Frame, Movement
from ungarble.datasets.sequences import SequenceSource
from ungarble.datasets.writing import Destination
from ungarble.diagnosis.annotations.alignment import is_mask
from ungarble.transforms import Transform, Turn, steps_of
from ungarble.transforms.moves import geometry, leaves_a_picture
from ungarble.transforms.symmetries import EXIF_TURNS

NOT_RIGID = "its annotations cannot follow this change exactly"


@dataclass(frozen=True)
class Plan:
    """An edit that keeps annotations in line.

    Attributes:
        edit: The changes to images, masks and labels.
        declined: For each image that is left as it is for the sake of its annotations, the reason.
        masks: For each mask that moves, its image.
        labelled: The images whose labels move.
        files: The files of labels that change.
    """

    edit: Edit
    declined: Mapping[int, str] = field(default_factory=dict)
    masks: Mapping[int, int] = field(default_factory=dict)
    labelled: frozenset[int] = frozenset()
    files: tuple[str, ...] = ()

    def list_declined(self, source: Source) -> list[Skipped]:
        return [Skipped(source.names[k], f"left as it is: {x}") for k, x in self.declined.items()]

    def omit_moved(self, skipped: Iterable[Skipped]) -> tuple[Skipped, ...]:
        """Return what was skipped, without the files of labels that change."""
        changed = {*self.files, *self.edit.files}
        return tuple(each for each in skipped if each.unreadable or each.name not in changed)

    def edit_in_memory(self, source: Source) -> object:
        """Return the edited images, unless some would be left or their labels cannot be given."""
        for each in self.list_declined(source):  # nothing else would tell of it
            raise InputError(f"{each.name} would be {each.reason}")
        if self.files or (self.edit.cells and not isinstance(source, SequenceSource)):
            raise InputError("the labels of these images move too, and are files: pass `out`")
        return source.edited(self.edit)

    def find_parted(self, outcome: Outcome, source: Source) -> dict[int, str]:
        """Return the images that a written copy has parted from their annotations, and why."""
        failed = dict.fromkeys(outcome.set_aside, "it no longer fits its array") | outcome.unwritten
        parted = {}
        for index, why in failed.items():
            image = self.masks.get(index, index)
            if image != index:
                parted[image] = f"its mask {source.names[index]} would be {why}"
            elif index in self.labelled or index in self._leaders:
                parted[image] = why.removeprefix("left as it is: ")
        return parted

    @cached_property
    def _leaders(self) -> set[int]:
        return set(self.masks.values())


class Follower:
    """Plans an edit in which the annotations of some images move.

    `moving` gives the transform of each of those images, which is run backwards if `undo` is set.
    """

    def __init__(
        self,
        edit: Edit,
        source: Source,
        found: Annotations | None,
        moving: Mapping[int, Transform],
        undo: bool,
    ) -> None:
        self._edit, self._source, self._found, self._undo = edit, source, found, undo
        self._declined: dict[int, str] = {}
        self._movements: dict[int, Movement] = {}
        self._masks: dict[int, tuple[Transform, list[int]]] = {}
        self._find_geometry: Callable[..., Transform | None] = cache(geometry)
        self._find_movement: Callable[..., Movement | None] = cache(self._make_movement)
        annotated = [k for k in moving if found and (k in found.masks or k in found.described)]
        for batch in batches(source, annotated):
            for index in batch.indices.tolist():
                try:
                    self._note(index, moving[index], batch)
                except InputError as error:
                    self._declined[index] = str(error)

    def _note(self, index: int, transform: Transform, batch: Batch) -> None:
        assert self._found
        shape = batch.images.shape[1:]
        if not (moves := self._find_geometry(transform, shape)):
            self._masks[index] = transform, [*self._found.masks.get(index, ())]  # they stay too
            raise InputError(NOT_RIGID)
        movement = self._find_movement(moves, shape[:2], batch.orientation)
        named = self._found.masks.get(index, ())
        read = [*batches(self._source, [*named])]
        masks = {
            number: own
            for own in read
            for number, mask in zip(own.indices.tolist(), own.images, strict=True)
            if is_mask(mask)
        }
        self._masks[index] = moves, list(masks)
        if sum(len(own.indices) for own in read) < len(named):
            raise InputError("its mask cannot be read")
        for own in masks.values():
            self._check_mask(own, batch, moves, movement)
        if movement:
            self._movements[index] = movement

    def _check_mask(
        self, mask: Batch, image: Batch, moves: Transform, movement: Movement | None
    ) -> None:
        """Refuse a mask that the moves would not keep in line. A turn suits a mask of any size."""
        size, image_size = mask.images.shape[1:3], image.images.shape[1:3]
        if not all(isinstance(step, Turn) for step in steps_of(moves)) and (
            size != image_size or not self._find_geometry(moves, mask.images.shape[1:])
        ):
            raise InputError(NOT_RIGID)
        shown = movement.displayed if movement and mask.orientation != image.orientation else None
        if shown and (size != image_size or size == shown.old):
            raise InputError("its mask may have been drawn after its EXIF orientation was applied")

    def _make_movement(
        self, moves: Transform, size: tuple[int, ...], orientation: int
    ) -> Movement | None:
        """Describe how labels move. None means that nobody can have drawn them on this picture."""
        if not leaves_a_picture(moves, (*size, 1)):
            return None
        change, shown = moves.undo if self._undo else moves.apply, EXIF_TURNS[orientation]
        stored = Frame((size[0], size[1]), partial(_change_picture, [change]))
        if orientation == 1:
            return Movement(stored)
        height, width = _change_picture([shown.apply], np.zeros(size, bool)).shape
        steps = [shown.undo, change, shown.apply]
        displayed = Frame((height, width), partial(_change_picture, steps))
        same = displayed.old == stored.old and np.array_equal(displayed.sources, stored.sources)
        return Movement(stored, None if same else displayed)

    def make_plan(self) -> Plan:
        """Plan the edit. An image that must stay holds back all that shares a mask or labels."""
        if not self._found:
            return Plan(self._edit)
        while True:
            self._declined |= self._find_shared_masks(self._found)
            movements = {k: x for k, x in self._movements.items() if k not in self._declined}
            moved = self._found.move_labels(movements)
            self._declined |= moved.declined
            if not self._find_shared_masks(self._found):
                break
        labels, changes, masks = self._edit.labels.copy(), [*self._edit.changes], dict[int, int]()
        numbers: dict[Transform, int] = {}
        for index in self._declined:
            labels[[index, *self._masks.get(index, (None, []))[1]]] = UNTOUCHED
        for index, (moves, own) in self._masks.items():
            if own and index not in self._declined:
                if moves not in numbers:
                    numbers[moves] = len(changes)
                    changes.append(moves.undo if self._undo else moves.apply)
                labels[own] = numbers[moves]
                masks |= dict.fromkeys(own, index)
        edit = replace(
            self._edit, labels=labels, changes=changes, files=moved.files, cells=moved.cells
        )
        labelled = frozenset((movements.keys() - self._declined) & self._found.described)
        return Plan(edit, dict(self._declined), masks, labelled, tuple(moved.names))

    def _find_shared_masks(self, found: Annotations) -> dict[int, str]:
        """Return the moving images that share a mask with one that stays, or moves otherwise."""
        moving = {k: own for k, own in self._masks.items() if k not in self._declined}
        fates: dict[int, set[Transform | None]] = {}
        for image, masks in found.masks.items():
            for mask in masks:
                fates.setdefault(mask, set()).add(moving[image][0] if image in moving else None)
        shared = (k for k, (_, own) in moving.items() if any(len(fates[mask]) > 1 for mask in own))
        return dict.fromkeys(shared, "its mask serves another image too")

    @contextmanager
    def writing(
        self, destination: Destination, progress: Progress
    ) -> Iterator[tuple[Plan, Outcome, Path]]:
        """Write the copy, as `Destination.writing` does, and yield its plan too.

        Only writing shows whether a file can take its change. If one that cannot would be parted
        from its annotations, the copy is discarded and written again without that image.
        """
        while True:
            plan = self.make_plan()
            writing = destination.writing(self._source, plan.edit, progress)
            with suppress(_Parted), writing as (outcome, manifest):
                if parted := plan.find_parted(outcome, self._source):
                    self._declined |= parted
                    raise _Parted
                left = plan.list_declined(self._source)
                reasons = {k: each.reason for k, each in zip(plan.declined, left, strict=True)}
                outcome.include(Outcome(unwritten=reasons, skipped=left))
                yield plan, outcome, manifest
                return


class _Parted(Exception):
    """Discards a copy in which an image and its annotations are out of line."""


def _change_picture(steps: Iterable[Callable[[Array], Array]], picture: Array) -> Array:
    """Run changes that take batches on one array of (height, width[, channels])."""
    images = picture.reshape(1, *picture.shape[:2], -1)
    for step in steps:
        images = step(images)
    return images.reshape(images.shape[1:3] + picture.shape[2:])
