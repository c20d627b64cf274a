"""The plain ground on which a figure or a window lies."""

import numpy as np

from ungarble._core import Array

SMALLEST_SIDE, MOST_PIXELS = 128, 1 << 24
INSET = 3  # pixels, which pass over a window's outline
FILLED = 0.7  # the share of the margins that the ground must have
TOLERANCE = 16  # levels; a line darkens the pixels beside it by less


def ground_colours(image: Array) -> Array:
    """The few light or dark greys that fill an image's margins: (colours, 3). Mostly none."""
    packed, counts = np.unique(
        _rings(image[None])[0] @ np.array([1 << 16, 1 << 8, 1]), return_counts=True
    )
    colours = packed[:, None] >> np.array([16, 8, 0]) & 255
    plain = _is_plain(colours) & (counts > 0.08 * counts.sum())
    return colours[plain & (counts[plain].sum() > FILLED * counts.sum())]


def _rings(images: Array) -> Array:
    """Some colours from all round each image."""
    sides = (images[:, INSET], images[:, -1 - INSET], images[:, :, INSET], images[:, :, -1 - INSET])
    return np.concatenate(sides, axis=1)[:, ::4, :3]


def _is_plain(colours: Array) -> Array:
    planes = np.moveaxis(colours, -1, 0).astype(np.int16, order="C")
    return (np.ptp(planes, axis=0) < 32) & (np.abs(planes.sum(axis=0) - 3 * 135) > 3 * 60)


def have_margins(images: Array) -> Array:
    """Mark those that may be figures."""
    _, height, width, channels = images.shape
    sized = min(height, width) >= SMALLEST_SIDE and height * width <= MOST_PIXELS
    if not (sized and images.dtype == np.uint8 and channels in (3, 4)):
        return np.zeros(len(images), bool)
    marks = _is_plain(_rings(images)).mean(axis=1) > FILLED
    marks[marks] = [len(ground_colours(images[row])) > 0 for row in np.flatnonzero(marks)]
    return marks


def off_ground(image: Array) -> Array:
    """Mark the pixels that have none of the ground's colours."""
    marks = np.ones(image.shape[:2], bool)
    for colour in ground_colours(image):
        near = np.abs(np.arange(256) - colour[:, None]) <= TOLERANCE
        marks &= ~(near[0][image[..., 0]] & near[1][image[..., 1]] & near[2][image[..., 2]])
    return marks
