"""The plain ground on which a figure or a window lies."""

import numpy as np

from ungarble._core import Array

SMALLEST_SIDE, MOST_PIXELS = 128, 1 << 24
INSET = 3  # pixels, which pass over a window's outline
TOLERANCE = 16  # levels; a line darkens the pixels beside it by less


def ground_colours(image: Array) -> Array:
    """The few light or dark greys that fill an image's margins: (colours, 3). Mostly none."""
    ring = np.concatenate([image[INSET], image[-1 - INSET], image[:, INSET], image[:, -1 - INSET]])
    packed, counts = np.unique(ring[::4, :3] @ np.array([1 << 16, 1 << 8, 1]), return_counts=True)
    colours = packed[:, None] >> np.array([16, 8, 0]) & 255
    plain = (np.ptp(colours, axis=1) < 32) & (np.abs(colours.mean(axis=1) - 135) > 60)
    plain &= counts > 0.08 * counts.sum()
    return colours[plain & (counts[plain].sum() > 0.7 * counts.sum())]


def have_margins(images: Array) -> Array:
    """Mark those that may be figures."""
    _, height, width, channels = images.shape
    sized = min(height, width) >= SMALLEST_SIDE and height * width <= MOST_PIXELS
    if not (sized and images.dtype == np.uint8 and channels in (3, 4)):
        return np.zeros(len(images), bool)
    return np.array([len(ground_colours(image)) > 0 for image in images])


def off_ground(image: Array) -> Array:
    """Mark the pixels that have none of the ground's colours."""
    marks = np.ones(image.shape[:2], bool)
    for colour in ground_colours(image):
        near = np.abs(np.arange(256) - colour[:, None]) <= TOLERANCE
        marks &= ~(near[0][image[..., 0]] & near[1][image[..., 1]] & near[2][image[..., 2]])
    return marks
