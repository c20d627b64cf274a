"""Arrays as images that live inside the page."""

import base64
import io

import matplotlib
import numpy as np
from PIL import Image

from ungarble._core import Array

LARGEST = 256  # pixels a side
EXACT_UP_TO = 100 * 100  # pixels; a larger picture is compressed with loss, as is a reduced one
MARK = (255, 0, 200)  # for what is lost or unknown


def visible(image: Array) -> Array:
    """Any (height, width[, channels]) image as RGB bytes."""
    image = np.atleast_3d(image)
    image = image[..., :3] if image.shape[2] > 2 else image[..., :1].repeat(3, axis=2)
    if image.dtype == np.uint8:
        return image
    with np.errstate(all="ignore"):
        values = np.nan_to_num(image.astype(np.float64), posinf=0, neginf=0)
        low, high = np.quantile(values, [0.002, 0.998])
        return np.nan_to_num(255 * (values - low) / (high - low)).clip(0, 255).astype(np.uint8)


def reduced(image: Array, largest: int) -> Array:
    """With no side over `largest`. Pixels are picked, since blurring them would hide a fault."""
    scale = min(largest / max(image.shape[:2]), 1)
    counts = ((side, max(round(side * scale), 1)) for side in image.shape[:2])
    rows, columns = ((2 * np.arange(count) + 1) * side // (2 * count) for side, count in counts)
    return image[np.ix_(rows, columns)]


def middle(image: Array, side: int) -> Array:
    top, left = (max(length - side, 0) // 2 for length in image.shape[:2])
    return image[top : top + side, left : left + side]


def address(image: Array, largest: int = LARGEST) -> str:
    shown, file = np.ascontiguousarray(visible(reduced(image, largest))), io.BytesIO()
    exact = shown.shape[:2] == image.shape[:2] and shown[..., 0].size <= EXACT_UP_TO
    Image.fromarray(shown).save(file, "WEBP", lossless=exact, quality=20 if exact else 70, method=2)
    return "data:image/webp;base64," + base64.b64encode(file.getvalue()).decode()


def marked(image: Array, mask: Array) -> Array:
    """The image with a mask on it. Of a mask that is larger than the image, nothing drops out."""
    rows, columns = np.nonzero(np.atleast_3d(mask).any(axis=2))
    shown = visible(image).copy()
    shown[rows * len(shown) // len(mask), columns * shown.shape[1] // mask.shape[1]] = MARK
    return shown


def tinted(image: Array, weights: Array) -> Array:
    """Blend the mark's colour into an image, by weights from 0 to 1 on a coarser grid."""
    shown = Image.fromarray(np.ascontiguousarray(visible(image)))
    mask = Image.fromarray((140 * weights).astype(np.uint8))
    shown.paste(MARK, mask=mask.resize(shown.size, Image.Resampling.BILINEAR))
    return np.asarray(shown)


def signed(plane: Array) -> Array:
    """Blue below zero and red above it."""
    reach = np.quantile(np.abs(plane), 0.995) or 1
    return matplotlib.colormaps["RdBu_r"](0.5 + plane / (2 * reach), bytes=True)[..., :3]
