"""Arrays as images that live inside the page."""

import base64
import io

import matplotlib
import numpy as np
from PIL import Image

from ungarble._core import Array

LARGEST = 256  # pixels a side
EXACT_UP_TO = 100 * 100  # pixels; a larger picture is compressed with loss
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


def address(image: Array, largest: int = LARGEST) -> str:
    picture, file = Image.fromarray(np.ascontiguousarray(visible(image))), io.BytesIO()
    picture.thumbnail((largest, largest), Image.Resampling.NEAREST)  # blurring would hide a fault
    picture.save(file, "WEBP", lossless=picture.width * picture.height <= EXACT_UP_TO, quality=70)
    return "data:image/webp;base64," + base64.b64encode(file.getvalue()).decode()


def marked(image: Array, mask: Array) -> Array:
    return np.where(
        np.atleast_3d(mask).any(axis=2, keepdims=True), np.array(MARK, np.uint8), visible(image)
    )


def signed(plane: Array) -> Array:
    """Blue below zero and red above it."""
    reach = np.quantile(np.abs(plane), 0.995) or 1
    return matplotlib.colormaps["RdBu_r"](0.5 + plane / (2 * reach), bytes=True)[..., :3]
