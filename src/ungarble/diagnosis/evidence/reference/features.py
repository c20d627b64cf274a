"""What an image looks like, in a few numbers: where it is bright, rough or coloured.

The set is closed under turns, channel orders and negatives: each of those acts on the features as
a linear map. So every such fault can be tried on an image without looking at it again.
"""

from functools import cache

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels
from ungarble.diagnosis.evidence.levels import to_bytes
from ungarble.transforms import EXIF_TURNS, Symmetry

_kernels = load_kernels("ungarble.diagnosis.evidence.reference._feature_kernels")

FEATURES: int = _kernels.FEATURES


def describe(images: Array, exif_orientation: int = 1) -> Array:
    """Return the (n, FEATURES) features of the images as they are displayed."""
    count, height, width, channels = images.shape
    rows = np.ascontiguousarray(to_bytes(images)).reshape(count, height, width * channels)
    features = _kernels.describe_images(rows, channels)
    if exif_orientation == 1:
        return features
    return features @ undoing(EXIF_TURNS[exif_orientation].inverse)


@cache
def undoing(fault: Symmetry) -> Array:
    """Return the matrix that takes the features of damaged images to those of their repair."""
    probes, inverse = _probes()
    return (inverse @ describe(fault.undo(probes))).astype(np.float32)


@cache
def _probes() -> tuple[Array, Array]:
    rng = np.random.default_rng(0)
    blocks = rng.uniform(size=(3 * FEATURES, 4, 4, 3)).repeat(3, axis=1).repeat(3, axis=2)
    grain = rng.uniform(size=blocks.shape) * rng.uniform(size=(len(blocks), 1, 1, 3))
    probes = (256 * ((blocks + grain) % 1)).astype(np.uint8)
    return probes, np.linalg.pinv(describe(probes).astype(np.float64), rcond=1e-5)
