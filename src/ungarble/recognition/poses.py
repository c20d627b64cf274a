"""Where a face lies in a picture, and cutting it out upright.

A pose is two complex numbers, x + iy in pixels from the picture's top left corner: the centre of
the face, and the step from there to the middle of its right edge. The step's length is half the
face's side, and its angle is the tilt. The square reaches from above the brows to the chin.
"""

import numpy as np
from PIL import Image

from ungarble._core import Array
from ungarble._scipy import ndimage
from ungarble.transforms import EXIF_TURNS

Box = tuple[int, int, int, int]
"""Left, top, width and height, in pixels of the picture as it is displayed."""

LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def grey(stored: Array, orientation: int = 1) -> Array:
    """(height, width) floats from 0 to 1, as the image is displayed."""
    image = EXIF_TURNS[orientation].apply(np.atleast_3d(stored)[None])[0]
    plane = image[..., :3] @ LUMA if image.shape[2] > 2 else image[..., 0] * np.float32(1)
    black = min(plane.min(), 0)
    white = 255 if stored.dtype == np.uint8 else plane.max()
    return ((plane - black) / (white - black or 1)).astype(np.float32)


def resized(plane: Array, size: tuple[int, int]) -> Array:
    return np.array(Image.fromarray(plane).resize(size[::-1], Image.Resampling.BILINEAR))


def compose(poses: Array, moves: Array) -> Array:
    """Apply (..., 2) moves, each given in the units of its pose. (0, 1) changes nothing."""
    centres = poses[..., 0] + poses[..., 1] * moves[..., 0]
    return np.stack([centres, poses[..., 1] * moves[..., 1]], axis=-1)


def inverse(moves: Array) -> Array:
    return np.stack([-moves[..., 0] / moves[..., 1], 1 / moves[..., 1]], axis=-1)


def grid(size: tuple[int, int], reach: float = 1) -> Array:
    """The pixels' centres, in the units of a pose, for a view from -`reach` to `reach` across."""
    rows, columns = ((np.arange(side) - (side - 1) / 2) * 2 * reach / size[1] for side in size)
    return columns + 1j * rows[:, None]


def box_of(pose: Array, shape: tuple[int, ...]) -> Box:
    """The upright square of a face, as far as it lies in a picture of this shape."""
    centre, half = np.array([pose[0].real, pose[0].imag]), abs(pose[1])
    (left, top), (right, bottom) = np.rint([centre - half, centre + half]).clip(0, shape[::-1])
    return int(left), int(top), int(right - left), int(bottom - top)


class Pyramid:
    """A grey picture at ever smaller sizes, so that a cut of any size is free of aliasing."""

    RATIO = 2**0.5  # between one level and the next

    def __init__(self, plane: Array) -> None:
        self.shape = plane.shape
        self._levels = {0: plane}

    def level(self, number: int) -> Array:
        """The picture shrunk `number` times by the ratio; enlarged, if that is negative."""
        if number not in self._levels:
            height, width = (max(round(side / self.RATIO**number), 1) for side in self.shape)
            self._levels[number] = resized(self.level(max(number - 3, 0)), (height, width))
        return self._levels[number]

    def cut(self, poses: Array, points: Array) -> Array:
        """(n, height, width) views of (n, 2) poses at a `grid`. The picture's edge is repeated."""
        views = np.empty((len(poses), *points.shape), np.float32)
        steps = np.abs(poses[:, 1]) * abs(points[0, 1] - points[0, 0])
        numbers = (np.log(steps) / np.log(self.RATIO)).clip(0).astype(int)
        for number in np.unique(numbers):
            plane, chosen = self.level(number), numbers == number
            places = poses[chosen, 0, None, None] + poses[chosen, 1, None, None] * points
            down, across = np.divide(plane.shape, self.shape)
            where = [places.imag * down - 0.5, places.real * across - 0.5]
            views[chosen] = ndimage.map_coordinates(plane, where, order=1, mode="nearest")
        return views
