"""Extend an edit, so that masks and labels move with their images."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets import UNTOUCHED, Edit, Source, batches
from ungarble.datasets.files import FileSource
from ungarble.datasets.labels import Annotations
from ungarble.datasets.labels.geometry import Movement
from ungarble.diagnosis.annotations.alignment import is_mask
from ungarble.transforms import Transform, Turn, steps_of
from ungarble.transforms.moves import geometry, leaves_a_picture

NOT_RIGID = "its annotations cannot follow this repair exactly"


def with_followers(
    edit: Edit, source: Source, moving: Mapping[int, Transform], undo: bool = True
) -> tuple[Edit, dict[int, str], dict[int, int]]:
    """`moving` has the transform of each image whose annotations are to move.

    Returns the edit, why some of those images are left as they are, and the image of each mask
    that moves. An image, its masks and its labels move together or not at all.
    """
    if not moving:
        return edit, {}, {}
    found, labels, changes = Annotations(source), edit.labels.copy(), [*edit.changes]
    declined, movements, followers = dict[int, str](), dict[int, Movement](), dict[int, int]()
    numbers: dict[Transform, int] = {}
    for batch in batches(source, [k for k in moving if k in found.masks or k in found.labels]):
        shape = batch.images.shape[1:]
        for index in batch.indices.tolist():
            masks = _masks(source, found, index)
            try:
                moves = _moves(moving[index], shape, masks)
                if moves not in numbers:
                    numbers[moves] = len(changes)
                    changes.append(moves.undo if undo else moves.apply)
                if index in found.labels and leaves_a_picture(
                    moves, shape
                ):  # else nobody drew them so
                    movements[index] = _movement(changes[numbers[moves]], shape)
                labels[list(masks)] = numbers[moves]
                _try_writing(found, replace(edit, labels=labels, changes=changes), [index, *masks])
            except InputError as error:
                declined[index] = str(error)
            followers |= dict.fromkeys(masks, index)
    declined |= _sharing_masks(found, moving)
    texts, refused = found.moved({k: each for k, each in movements.items() if k not in declined})
    declined |= refused
    left = [*declined, *(mask for mask, image in followers.items() if image in declined)]
    labels[left] = UNTOUCHED
    followers = {mask: image for mask, image in followers.items() if image not in declined}
    return replace(edit, labels=labels, changes=changes, files=texts), declined, followers


def _masks(source: Source, found: Annotations, index: int) -> dict[int, tuple[int, ...] | None]:
    """The shape of each, or None if it cannot be read."""
    shapes: dict[int, tuple[int, ...] | None] = dict.fromkeys(found.masks.get(index, ()))
    for batch in batches(source, list(shapes)):
        for mask, image in zip(batch.indices.tolist(), batch.images, strict=True):
            shapes[mask] = image.shape
            if not is_mask(image):
                del shapes[mask]
    return shapes


def _moves(
    transform: Transform, shape: tuple[int, ...], masks: Mapping[int, tuple[int, ...] | None]
) -> Transform:
    if not (moves := geometry(transform, shape)):
        raise InputError(NOT_RIGID)
    any_size = all(isinstance(step, Turn) for step in steps_of(moves))
    for own in masks.values():
        if own is None:
            raise InputError("its mask cannot be read")
        if not any_size and (own[:2] != shape[:2] or not geometry(moves, own)):
            raise InputError(NOT_RIGID)
    return moves


def _movement(change: Callable[[Array], Array], shape: tuple[int, ...]) -> Movement:
    def move(plane: Array) -> Array:
        return change(plane[None, :, :, None])[0, :, :, 0]

    return Movement((shape[0], shape[1]), move(np.zeros(shape[:2], np.uint8)).shape, move)


def _try_writing(found: Annotations, edit: Edit, indices: list[int]) -> None:
    """A file that cannot take its change would be left behind."""
    if isinstance(found.files, FileSource):
        for index in (index for index in indices if index < len(found.files.names)):
            found.files.check_change(edit, index)


def _sharing_masks(found: Annotations, moving: Mapping[int, Transform]) -> dict[int, str]:
    staying = {mask for image, own in found.masks.items() if image not in moving for mask in own}
    shared = (index for index in moving if staying.intersection(found.masks.get(index, ())))
    return dict.fromkeys(shared, "its mask serves another image too")
