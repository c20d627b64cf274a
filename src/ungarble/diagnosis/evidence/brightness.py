"""The brightness of an image that went through a lossy format, before and after a repair.

JPEG smooths the colours in whatever order it finds them, which would always favour that order. It
keeps the brightness far better, so a move is judged by what it does to the brightness alone.
"""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from ungarble._core import Array
from ungarble.transforms import Transform


def brightness(images: Array) -> Array:
    luma = images @ np.array([0.299, 0.587, 0.114], np.float32)
    return (luma + 0.5).astype(images.dtype)[..., None]


@lru_cache(maxsize=256)
def without_repeats(move: Transform, shape: tuple[int, ...]) -> Callable[[Array], Array] | None:
    """Given the brightness in all three channels, how to keep one copy of each after a repair.

    None where the channels hold different parts of the picture, so that all of them are needed.
    """
    by_channel, numbered = _probes(shape)
    channels = move.undo(by_channel)[0]
    first_row = channels[0, : channels.shape[1] // 2]
    if (np.ptp(first_row, axis=1) > 0).all() and (first_row == first_row[0]).mean() > 0.9:
        return lambda repaired: repaired[..., 1:2]
    start = move.undo(numbered)[0, 0, :, 0]
    if np.array_equal(start, numbered.ravel()[: len(start)]):  # a row of a plane was read as pixels
        return lambda repaired: repaired[:, :, ::3]
    return None


@lru_cache(maxsize=2)
def _probes(shape: tuple[int, ...]) -> tuple[Array, Array]:
    """An image whose samples tell their channel, and one whose samples count up."""
    size = math.prod(shape)
    ramps = (np.arange(1, 4, dtype=np.uint8), np.arange(251, dtype=np.uint8))
    by_channel, numbered = (np.tile(r, size // len(r) + 1)[:size].reshape(1, *shape) for r in ramps)
    return by_channel, numbered
