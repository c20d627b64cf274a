"""What the judge may look at, in an image that went through a lossy format.

JPEG smooths the colours in whatever order it finds them, which would always favour that order. It
keeps the brightness far better, so a move is judged by what it does to the brightness alone.
"""

from collections.abc import Callable

import numpy as np

from ungarble._core import Array
from ungarble.transforms import Transform


def brightness(images: Array) -> Array:
    luma = images @ np.array([0.299, 0.587, 0.114], np.float32)
    return (luma + 0.5).astype(images.dtype)[..., None]


def without_repeats(move: Transform, image: Array) -> Callable[[Array], Array] | None:
    """Given the brightness in all three channels, how to keep one copy of each after a repair.

    None where the channels hold different parts of the picture, so that all of them are needed.
    """
    channels = move.undo(np.broadcast_to(np.array([1, 2, 3], np.uint8), (1, *image.shape)))[0]
    first_row = channels[0, : channels.shape[1] // 2]
    if (np.ptp(first_row, axis=1) > 0).all() and (first_row == first_row[0]).mean() > 0.9:
        return lambda repaired: repaired[..., 1:2]
    numbered = (np.arange(image.size) % 251).astype(np.uint8)[None]
    start = move.undo(numbered.reshape(1, *image.shape))[0, 0, :, 0]
    if np.array_equal(start, numbered[0, : len(start)]):  # a row of a plane was read as pixels
        return lambda repaired: repaired[:, :, ::3]
    return None
