"""Whether a mask lies on a picture: its outlines then follow the picture's edges."""

import numpy as np

from ungarble._core import Array
from ungarble._scipy import ndimage
from ungarble.diagnosis.evidence.levels import to_bytes

SIDE = 160  # pixels to which a picture is shrunk, since outlines are drawn a few pixels off
FEWEST_EDGES = 24
MOST_EDGES = 0.35  # of all pixels: more make a picture, and no mask


def is_mask(image: Array) -> bool:
    """Whether (height, width, channels) may be regions of one value each, however garbled."""
    values = np.unique(image[:: len(image) // 64 + 1].reshape(-1, image.shape[2]), axis=0)
    return len(values) <= 32 or bool(
        (image[:, 1:] != image[:, :-1]).any(axis=2).mean() < MOST_EDGES
    )


def alignment(picture: Array, mask: Array) -> float:
    """By how many deviations the picture's edges under the mask's outlines exceed those under
    shifted copies of them. It is 0 for a mask without outlines, and NaN for one of another shape.
    """
    if abs(np.log(len(picture) * mask.shape[1] / picture.shape[1] / len(mask))) > 0.03:
        return np.nan
    size = np.rint(np.array(picture.shape[:2]) * min(SIDE / max(picture.shape[:2]), 1)).astype(int)
    shown = to_bytes(picture[None])[0, ..., :3].astype(np.float32)
    shown = ndimage.uniform_filter(shown, (*np.array(picture.shape[:2]) // size.clip(1), 1))
    shown, regions = (_sampled(each, size) for each in (shown, mask))
    scores = np.zeros(size)
    outline = 0
    for axis in (0, 1):
        edges = np.sqrt(np.abs(ndimage.gaussian_filter1d(shown, 0.8, axis, 1)).sum(axis=2))
        drawn = _outlines(regions, axis)
        outline += int(drawn.sum())
        spectra = np.fft.rfft2(edges - ndimage.uniform_filter(edges, 15)), np.fft.rfft2(drawn)
        scores += np.fft.irfft2(spectra[0] * spectra[1].conj(), tuple(size))
    return float(scores[0, 0] / (scores.std() + 1e-9)) if outline >= 2 * FEWEST_EDGES else 0.0


def _sampled(image: Array, size: Array) -> Array:
    rows, columns = (
        ((np.arange(n) + 0.5) * image.shape[k] / n).astype(int) for k, n in enumerate(size)
    )
    return image[rows[:, None], columns]


def _outlines(regions: Array, axis: int) -> Array:
    """Mark the pixels on both sides of each change along an axis."""
    lines = np.moveaxis(regions, axis, 0)
    changes = np.pad((lines[1:] != lines[:-1]).any(axis=2), ((1, 1), (0, 0)))
    return np.moveaxis(changes[1:] | changes[:-1], 0, axis)
