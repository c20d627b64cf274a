"""A change to some images of a source, which may need the others of their array."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ungarble._core import Array
from ungarble.datasets import Batch, Source, batches
from ungarble.transforms import Transform


def changed_images(
    change: Callable[[Array], Array], span: int, source: Source, indices: Sequence[int]
) -> Iterator[tuple[int, Array, Array, int]]:
    """For each readable image: its index, itself before and after, and its EXIF orientation.

    `span` is that of the transform whose `apply` or `undo` the change is.
    """
    if span == 1:
        for batch in batches(source, indices):
            for index, image in zip(batch.indices.tolist(), batch.images, strict=True):
                yield index, image, change(image[None])[0], batch.orientation
        return
    for together in dict.fromkeys(_together(source, index, span) for index in indices):
        before = np.concatenate([batch.images for batch in batches(source, together)])
        after = change(before)
        for row in (together.index(index) for index in indices if index in together):
            yield together[row], before[row], after[row], Batch.orientation


def repaired_image(transform: Transform, source: Source, index: int) -> Array:
    """(1, height, width, channels)."""
    ((_, _, repaired, _),) = changed_images(transform.undo, transform.span, source, [index])
    return repaired[None]


def _together(source: Source, index: int, span: int) -> range:
    block = next(block.indices for block in source.blocks if index in block.indices)
    span = span or len(block)
    return block[(index - block.start) // span * span :][:span]
