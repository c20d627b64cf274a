"""The repair of one image, which may need the others of its array."""

import numpy as np

from ungarble._core import Array
from ungarble.datasets import Source, batches
from ungarble.transforms import Transform


def repaired_image(transform: Transform, source: Source, index: int) -> Array:
    """(1, height, width, channels)."""
    together = range(index, index + 1)
    if transform.span != 1:
        block = next(block.indices for block in source.blocks if index in block.indices)
        span = transform.span or len(block)
        together = block[(index - block.start) // span * span :][:span]
    images = np.concatenate([batch.images for batch in batches(source, together)])
    return transform.undo(images)[together.index(index)][None]
