"""Whether a mask lies on a picture: its outlines then follow the picture's edges."""

from collections.abc import Sequence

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
    edges = measure_edges(picture, SIDE)
    return float(correlate(edges, trace_outlines(mask, edges.shape[1:]))[0, 0])


def measure_edges(picture: Array, side: int) -> Array:
    """Shrink a picture to `side`, and return the strength of its edges down and across."""
    size = np.rint(np.array(picture.shape[:2]) * min(side / max(picture.shape[:2]), 1)).astype(int)
    shown = to_bytes(picture[None])[0, ..., :3].astype(np.float32)
    shown = ndimage.uniform_filter(shown, (*np.array(picture.shape[:2]) // size.clip(1), 1))
    shown = _sampled(shown, size)
    slopes = (ndimage.gaussian_filter1d(shown, 0.8, axis, 1) for axis in (0, 1))
    edges = np.array([np.sqrt(np.abs(each).sum(axis=2)) for each in slopes])
    return edges - ndimage.uniform_filter(edges, (1, 15, 15))


def trace_outlines(mask: Array, size: Sequence[int]) -> Array:
    """Shrink a mask to `size`, and mark its changes down and across."""
    regions = _sampled(mask, size)
    return np.array([_outlines(regions, axis) for axis in (0, 1)])


def correlate(edges: Array, outlines: Array) -> Array:
    """Return the fit of outlines to edges at every circular shift, in deviations of all shifts."""
    if outlines.sum() < 2 * FEWEST_EDGES:
        return np.zeros(edges.shape[1:])
    spectra = np.fft.rfft2(edges) * np.fft.rfft2(outlines.astype(np.float32)).conj()
    scores = np.fft.irfft2(spectra.sum(axis=0), edges.shape[1:])
    return scores / (scores.std() + 1e-9)


def _sampled(image: Array, size: Sequence[int] | Array) -> Array:
    rows, columns = (
        ((np.arange(n) + 0.5) * image.shape[k] / n).astype(int) for k, n in enumerate(size)
    )
    return image[rows[:, None], columns]


def _outlines(regions: Array, axis: int) -> Array:
    """Mark the pixels on both sides of each change along an axis."""
    lines = np.moveaxis(regions, axis, 0)
    changes = np.pad((lines[1:] != lines[:-1]).any(axis=2), ((1, 1), (0, 0)))
    return np.moveaxis(changes[1:] | changes[:-1], 0, axis)
