"""Read the images of a group once more, for what a later repair must know about them."""

import itertools
from dataclasses import dataclass

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets import Form, Source, chunked, readable
from ungarble.datasets.digests import digests
from ungarble.datasets.source import Tags
from ungarble.execution.workers import Chunk, Workers


@dataclass(frozen=True)
class Inspection:
    """A record of how some images are stored.

    Attributes:
        digests: One for each image, by which a repair knows that it has not changed since.
        lossy: Marks the images that come from a lossy format.
        form: How the source holds the first of them.
        tags: The medical tags of the first, if it has any.
        channels: The number of channels of every image, or 0 if they differ.
    """

    digests: Array
    lossy: Array
    form: Form
    tags: Tags | None
    channels: int


def inspect_images(source: Source, indices: Array, workers: Workers) -> Inspection:
    """Read these images, whose indices must be in order."""
    results = workers.map(_inspect_chunk, source, chunked(source, indices), "Reviewing")
    if not (parts := list(itertools.chain.from_iterable(results))):
        raise InputError(f"{source.names[indices[0]]} changed while it was being read")
    prints, lossy = np.zeros(len(indices), np.uint64), np.zeros(len(indices), bool)
    for own, part in parts:
        rows = np.searchsorted(indices, own)
        prints[rows], lossy[rows] = part.digests, part.lossy
    _, first = parts[0]
    uniform = all(part.channels == first.channels for _, part in parts)
    return Inspection(prints, lossy, first.form, first.tags, first.channels if uniform else 0)


def _inspect_chunk(source: Source, chunk: Chunk) -> list[tuple[Array, Inspection]]:
    return [
        (
            batch.indices,
            Inspection(
                digests(batch), np.array(batch.lossy), batch.form, batch.tags, batch.form.shape[2]
            ),
        )
        for batch in readable(source, chunk)
    ]
