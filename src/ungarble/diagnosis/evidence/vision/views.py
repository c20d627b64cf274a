"""An image as the backbone is shown it: a small square of RGB bytes."""

import math

import numpy as np
from einops import reduce
from PIL import Image

from ungarble._core import Array
from ungarble.diagnosis.evidence.levels import to_bytes

PATCH = 14
COARSE, CLOSE, CLOSEST = 98, 168, 224  # sides, in pixels. They cost as 1 to 3 to 6
THUMBNAIL = 80  # under this side, a close pass shows no more than a coarse one
KEPT = 2 * CLOSE  # the longest side that is worth keeping in memory


def shown(image: Array) -> Array:
    """RGB bytes of at most KEPT pixels a side, from one to four channels of any type.

    What is transparent becomes middle grey, which a negative leaves as it is.
    """
    step = max(min(image.shape[:2]) // (4 * KEPT), 1)
    image = image[::step, ::step]
    colours = to_bytes(image[None, ..., : 3 if image.shape[2] > 2 else 1])[0]
    if image.shape[2] in (2, 4) and np.ptp(alpha := to_bytes(image[None, ..., -1:])[0]):
        colours = (128 + (colours - np.float32(128)) * (alpha / alpha.max())).astype(np.uint8)
    height, width = np.minimum(image.shape[:2], KEPT).tolist()
    return _resized(np.broadcast_to(colours, (*image.shape[:2], 3)), height, width)


def square(picture: Array, side: int) -> Array:
    """Squeezed, so that all of it shows and its proportions say nothing."""
    return _resized(picture, side, side)


def portrait(image: Array) -> Array:
    """Return the largest view that is worth having of an image."""
    side = math.sqrt(image.shape[0] * image.shape[1])
    return square(shown(image), COARSE if side <= THUMBNAIL else CLOSE if side <= 128 else CLOSEST)


def patch_colours(views: Array) -> Array:
    """(n, patches, 4, 3): the mean colour of each quarter of each patch, in bytes."""
    pattern = "n (h q1 y) (w q2 x) c -> n (h w) (q1 q2) c"
    means = reduce(
        views.astype(np.float32), pattern, "mean", q1=2, q2=2, y=PATCH // 2, x=PATCH // 2
    )
    return np.rint(means).astype(np.uint8)


def _resized(picture: Array, height: int, width: int) -> Array:
    image = Image.fromarray(np.ascontiguousarray(picture))
    return np.asarray(image.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=3))


def places(patches: int) -> Array:
    """For each patch of a square: down and across, from -1 to 1."""
    count = math.isqrt(patches)
    return (np.indices((count, count), np.float32).reshape(2, -1).T + 0.5) * 2 / count - 1
