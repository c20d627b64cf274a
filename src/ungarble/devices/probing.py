"""Images to send through a pipeline, made so that `fit` can identify it exactly."""

from collections.abc import Sequence

import imagecodecs
import numpy as np

from ungarble._core import Array, PathLike
from ungarble._scipy import ndimage, stats
from ungarble.datasets import Hints, claim

# The spread of the values in each image. Narrow ones show a pattern without clipping it.
SPANS = [(0, 255), (40, 215)] * 6
NAMES = [f"probe-{number:02}.png" for number in range(len(SPANS))]


def probe(
    shape: str | Sequence[int], *, out: PathLike | None = None, overwrite: bool = False
) -> Array:
    """Make images to send through a pipeline, so that `fit` can identify it exactly.

    Each has detail at every scale: broad shapes to find the geometry by, and grain that tells
    kernels apart and gives each sample a signature of its own.

    Args:
        shape: (height, width[, channels]), or the same as "HxW[xC]".
        out: A folder to write them in, as PNG files.
        overwrite: Replace `out` if it is a file, or an earlier output.

    Returns:
        Twelve uint8 images, always the same.

    Example:
        >>> probe("40x48x3").shape
        (12, 40, 48, 3)
    """
    size = Hints.parse(shape, None, False, None).shape or ()
    rng, images = np.random.default_rng(0), []
    for low, high in SPANS:
        layers = [
            ndimage.gaussian_filter(rng.normal(size=size), sigma, axes=(0, 1), truncate=2)
            for sigma in (0.3, 1, *(max(size[:2]) / parts for parts in (30, 12, 6)))
        ]
        texture = sum(layer / (layer.std() + 1e-12) for layer in layers)
        evenly = (stats.rankdata(texture).reshape(size) - 0.5) / np.prod(size)
        images.append((low + evenly * (high - low + 1)).astype(np.uint8))
    if out is not None:
        with claim(out, overwrite=overwrite, folder=lambda _: NAMES).staged() as folder:
            folder.mkdir()
            for name, image in zip(NAMES, images, strict=True):
                (folder / name).write_bytes(imagecodecs.png_encode(image))
    return np.stack(images)
