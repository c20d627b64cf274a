"""A change to a picture that is stored as indices into a palette.

In a label mask the indices are the data, and two of them may have one colour. So they are never
looked up from the colours: they move with their pixels, and new colours go into the palette.
"""

from collections.abc import Iterator

import numpy as np

from ungarble._core import Array
from ungarble.datasets.codecs.picture import Edited
from ungarble.datasets.source import CannotKeep


def reindexed(edit: Edited, indices: Array, palette: Array) -> tuple[Array, Array]:
    """The new indices and palette. `palette` is (entries, 3), and `indices` are those of `old`."""
    edit.check_same_kind()
    if edit.new.ndim == 2:  # the palette is a scale of greys
        return _places(edit.new, palette[:, 0]), palette
    shown = np.full((max(len(palette), int(indices.max()) + 1), edit.old.shape[2]), 255, np.uint8)
    shown[: len(palette), :3], shown[indices] = palette, edit.old
    moved = list(_moved(edit, indices, len(shown)))
    for new in moved:
        made_up = (new == 0) & ~edit.new.any(axis=2)  # what a fault destroyed is filled with zeros
        if ((shown[new] == edit.new).all(axis=2) | made_up).all():
            return new, palette
    for new in (indices, *moved):
        if new.shape == edit.new.shape[:2]:
            colours = shown.copy()
            colours[new] = edit.new
            if (colours[new] == edit.new).all() and (colours[:, 3:] == shown[:, 3:]).all():
                return new, colours[: len(palette), :3]
    raise CannotKeep("the change mixes the colours of its palette, so its indices would be lost")


def _moved(edit: Edited, indices: Array, entries: int) -> Iterator[Array]:
    """The indices after the change, if that keeps the channels of each pixel together."""
    planes = edit.change(np.repeat(indices[..., None], edit.old.shape[2], axis=2).astype(np.uint8))
    if (planes[..., :3] == planes[..., :1]).all() and planes[..., 0].max() < entries:
        yield planes[..., 0]


def _places(greys: Array, scale: Array) -> Array:
    places = np.full(256, -1)
    places[scale] = np.arange(len(scale))
    if (places[greys] < 0).any():
        raise CannotKeep("the change needs greys that its palette lacks")
    return places[greys].astype(np.uint8)
