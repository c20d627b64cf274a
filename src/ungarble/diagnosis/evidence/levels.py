"""Samples as ranks, so that no measure depends on their type or scale."""

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels
from ungarble._scipy import ndimage

_kernels = load_kernels("ungarble.diagnosis.evidence._code_length_kernels")

ENOUGH = 1_000_000  # samples of a large image that stand for the whole
BAND = 16  # rows


def filled(images: Array) -> Array:
    """Images with each NaN or infinite sample replaced by the nearest finite one of its channel.

    A hole says nothing about damage, so it must add no roughness, however the image is arranged.
    """
    if images.dtype.kind != "f" or (known := np.isfinite(images)).all():
        return images
    images = np.where(known, images, 0)
    for row, channel in np.argwhere(known.any(axis=(1, 2)) & ~known.all(axis=(1, 2))):
        holes, plane = ~known[row, ..., channel], images[row, ..., channel]
        nearest = ndimage.distance_transform_edt(holes, return_distances=False, return_indices=True)
        plane[:] = plane[tuple(nearest)]
    return images


def levels(images: Array) -> Array:
    """Each sample's rank among its image's distinct values, as float32 planes (n, c, h, w).

    Stretching or shifting the values changes nothing, so 8-bit data that is stored in 16 bits, or
    a mask of 0 and 255, looks no rougher than it is.
    """
    return compact_levels(images).astype(np.float32, copy=False)


def compact_levels(images: Array) -> Array:
    """The `levels`, left as bytes if the images are. Make floats of any part before subtracting."""
    if images.dtype == np.uint8:
        count, height, width, channels = images.shape
        pixels = np.ascontiguousarray(images).reshape(count, height * width, channels)
        return _kernels.rank_bytes(pixels).reshape(count, channels, height, width)
    ranks = np.empty(images.shape, np.float32)
    for image, rank in zip(filled(images), ranks, strict=True):
        if image.dtype == np.uint16 and image.size > 4096:
            rank[:] = (np.cumsum(np.bincount(image.ravel()) > 0) - 1)[image]
        else:
            rank[:] = np.unique(image, return_inverse=True)[1]
    return np.ascontiguousarray(np.moveaxis(ranks, 3, 1))


def some_rows(images: Array, enough: int = ENOUGH) -> Array:
    """Of large images, evenly spaced bands of rows that hold about so many samples."""
    if (spacing := images[0].size // enough + 1) == 1:
        return images
    return images[:, np.arange(images.shape[1]) // BAND % spacing == 0]


def to_bytes(images: Array) -> Array:
    """Each image as uint8. Wider samples are stretched to fill it, but for a few outliers."""
    if images.dtype == np.uint8:
        return np.ascontiguousarray(images)
    with np.errstate(all="ignore"):
        samples = filled(images).astype(np.float32).clip(-1e37, 1e37)
        flat = samples.reshape(len(images), -1)
        some = np.sort(flat[:, :: flat.shape[1] // 4096 * 6 + 1])
        outliers = some.shape[1] // 1000
        low, high = some[:, outliers], some[:, -1 - outliers]
        low = np.where(high > low, low, flat.min(axis=1))
        span = np.where(high > low, high - low, flat.max(axis=1) - low)
        scale = np.float32(255) / np.maximum(span, np.float32(1e-35))
        stretched = (flat - low[:, None]) * scale[:, None] + np.float32(0.5)
    return stretched.clip(0, 255).astype(np.uint8).reshape(images.shape)


def to_colours(image: Array) -> Array:
    """Convert any image to three channels of bytes, in which its alpha shows too."""
    image = to_bytes(image[None])[0]
    colours = image[..., [0, 1, 2] if image.shape[2] >= 3 else [0, 0, 0]]
    if image.shape[2] in (2, 4) and np.ptp(image[..., -1]):
        weights = 0.5 + image[..., -1:] / np.float32(510)
        return (128 + (colours - np.float32(128)) * weights).astype(np.uint8)
    return colours
