"""What every container of images looks like from outside."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np

from ungarble._core import Array
from ungarble.datasets.form import Form

BATCH_SAMPLES = 1 << 22  # samples that a batch aims to hold
UNTOUCHED = -1


@dataclass(frozen=True)
class Batch:
    """Images of one shape and type, and their places in the source."""

    indices: Array
    images: Array  # (n, height, width, channels)
    form: Form  # how the source stores one of them
    lossy: bool = False
    orientation: int = 1  # the EXIF tag; the images are as stored, not as displayed


@dataclass(frozen=True)
class Skipped:
    """Something that was not examined, and why."""

    name: str
    reason: str
    unreadable: bool = False  # it should have been an image, and is broken


@dataclass(frozen=True)
class Edit:
    """Changes to make while copying: image `i` goes through `changes[labels[i]]`."""

    labels: Array  # UNTOUCHED for an image that is copied as it is
    changes: Sequence[Callable[[Array], Array]]


@dataclass
class Outcome:
    """What could not be written as asked."""

    inexact: set[int] = field(default_factory=set)  # the format altered these images' samples
    set_aside: dict[int, Array] = field(default_factory=dict)  # these no longer fit their array
    unwritten: set[int] = field(default_factory=set)  # `skipped` says why
    skipped: list[Skipped] = field(default_factory=list)


class Source(Protocol):
    """Named images that can be read in any order, and copied with changes."""

    @property
    def names(self) -> Sequence[str]:
        """Each image's path inside the source, or its index as text."""

    @property
    def others(self) -> Sequence[Skipped]:
        """What the source holds besides images."""

    @property
    def paths(self) -> Sequence[Path]:
        """Where the source lies, then every place that a link in it leads to."""

    @property
    def forms(self) -> dict[str, Form]:
        """How each array in the source is read."""

    def chunks(self) -> list[range]:
        """All indices, in runs that fit in memory."""

    def read(self, indices: Sequence[int]) -> Iterator[Batch | Skipped]: ...

    def edited(self, edit: Edit) -> Array | list[Array | None]:
        """A copy in memory: an array where that is possible, with None for an unreadable image."""

    def save(self, target: Path, edit: Edit) -> Outcome:
        """Write a copy of the same kind to `target`, which does not exist yet."""


def batches(source: Source, indices: Sequence[int] | Array) -> Iterator[Batch]:
    """The readable images among `indices`, a chunk at a time."""
    wanted = np.unique(np.asarray(indices, np.int64))
    starts = np.searchsorted(wanted, [chunk.start for chunk in source.chunks()])
    for part in np.split(wanted, np.unique(starts)):
        if len(part):
            yield from (item for item in source.read(part.tolist()) if isinstance(item, Batch))


def collate(singles: Sequence[Batch]) -> Iterator[Batch]:
    """Join batches that agree in everything but their images."""
    alike: dict[object, list[Batch]] = {}
    for single in singles:
        key = (single.images.dtype, single.form, single.lossy, single.orientation)
        alike.setdefault(key, []).append(single)
    for first, *rest in alike.values():
        indices = np.concatenate([batch.indices for batch in (first, *rest)])
        images = (
            np.concatenate([batch.images for batch in (first, *rest)]) if rest else first.images
        )
        yield Batch(indices, images, first.form, first.lossy, first.orientation)


def runs(count: int, length: int) -> list[range]:
    return [range(start, min(start + length, count)) for start in range(0, count, length)]
