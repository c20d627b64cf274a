"""What people do to a picture before it is scanned: resize it, show it on a screen, save a JPEG."""

from collections.abc import Callable

import numpy as np

from training.made.canvas import resized
from training.sampling import Rng, through_jpeg
from ungarble._core import Array

Screen = Callable[[int, int], Array]
"""From a height and a width to an RGB picture of a desktop or a page."""

RESIZED, FRAMED, COMPRESSED = 0.22, 0.1, 0.3  # chances
LONGEST = 560  # pixels


def handle(clean: Array, damaged: Array, struck: Array, rng: Rng, screen: Screen) -> list[Array]:
    """Treat two (height, width, 1 or 3) pictures alike, and move a mask along with them."""
    layers = [clean, damaged, struck[..., None]]
    if rng.random() < RESIZED:
        scale = min(2 ** rng.uniform(-1.3, 1), LONGEST / max(clean.shape))
        size = (np.multiply(clean.shape[:2], scale) * rng.choice([1, 1, 1, 0.8], 2)).astype(int)
        kernel = int(rng.choice([0, 0, 2, 2, 3]))
        layers = [resized(each, *size.clip(40), kernel) for each in layers]
    if rng.random() < FRAMED:
        layers = _frame(layers, rng, screen)
    if rng.random() < COMPRESSED:
        quality = int(rng.integers(35, 96))
        layers[:2] = (through_jpeg(each, quality) for each in layers[:2])
    return [*layers[:2], layers[2][..., 0]]


def _frame(layers: list[Array], rng: Rng, screen: Screen) -> list[Array]:
    """Set the pictures into a screenshot, a figure's margins or a letterbox."""
    size = np.array(layers[0].shape[:2])
    margins = (size * rng.uniform(0.02, 0.35, (2, 2))).astype(int)
    if (way := rng.integers(3)) == 2:
        margins[:] = margins[0] * rng.permutation([0, 1])
    height, width = size + margins.sum(axis=0)
    ground = np.full((height, width, 3), 255 if way == 1 else rng.choice([0, 114]), np.uint8)
    grounds = [screen(height, width) if way == 0 else ground] * 2 + [0 * ground[..., :1]]
    framed, (top, left) = [each.copy() for each in grounds], margins[0]
    for whole, layer in zip(framed, layers, strict=True):
        whole[top : top + size[0], left : left + size[1]] = layer
    return framed
