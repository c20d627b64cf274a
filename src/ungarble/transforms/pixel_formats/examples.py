"""Pictures as a device would have them before it writes a format."""

from functools import cache

import numpy as np

from ungarble._core import Array
from ungarble._scipy import ndimage
from ungarble.transforms.pixel_formats.colours import white
from ungarble.transforms.pixel_formats.format import PixelFormat


def as_picture(form: PixelFormat, images: Array) -> Array:
    """(n, height, width, 3 or 4) shades from 0 to 255, in a format's channels, type and range."""
    shades = images[..., :3].astype(np.float32)
    if form.mosaic:
        rows, columns = np.indices(images.shape[1:3])
        filters = np.array([*map("rgb".index, form.mosaic)]).reshape(2, 2)[rows % 2, columns % 2]
        shades = np.take_along_axis(shades, filters[None, ..., None], axis=3)
    elif form.model == "grey":
        shades = shades @ np.array([[0.299], [0.587], [0.114]], np.float32)
    if "A" in form.holders:
        alpha = images[..., 3:] if images.shape[3] > 3 else np.full_like(shades[..., :1], 255)
        shades = np.concatenate([shades, alpha], axis=3)
    if form.dtype.kind == "f":
        return (shades / 255).astype(form.dtype)
    bits = form.bits(next(iter(form.holders)))
    filling = form.model in ("rgb", "yuv") or bits < 8
    top = white(form) if filling else (1 << bits) - 1
    return np.rint(shades.clip(0, 255) * (top / 255)).astype(form.dtype)


@cache
def typical_shades(side: int = 96) -> Array:
    """One made picture with the statistics of a photograph: broad shades, and faint colours."""
    noise = np.random.default_rng(0).standard_normal((2, side, side, 3))
    broad = ndimage.gaussian_filter(noise[0], (5, 5, 0), mode="wrap")
    broad /= broad.std(axis=(0, 1))
    tints = 22 * broad[..., 1:] @ [[1, -0.5, 0], [0, -0.2, 1]] + noise[1]
    return (128 + 55 * broad[..., :1] + 5 * noise[1, ::-1, :, :1] + tints).clip(0, 255)[None]
