"""Floats that were made from bytes, by a division and perhaps a well-known normalisation.

Each channel of such an image has at most 256 values, evenly spaced. An unknown mean cannot be
recovered from them, so only the usual constants are tried.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.faults.scaling import STANDARDS
from ungarble.transforms import Scaling

PROBED = 4  # pixels along each side that are tested before a whole image is


@cache
def _list_scalings(dtype: str) -> list[Scaling]:
    """List the usual scalings. A mask of 0 and 1 fits several, and gets the first."""
    plain = [Scaling(white, dtype=dtype, arithmetic=dtype) for white in (255, 256, 1)]
    normalised = []
    for each in STANDARDS:
        count = 1 if len({*each.mean}) == len({*each.deviation}) == 1 else len(each.mean)
        normalised.append(Scaling(255, each.mean[:count], each.deviation[:count], dtype, dtype))
    return [plain[0], *normalised, *plain[1:]]


def find_evident_views(images: Array) -> dict[Scaling, Array]:
    """Return the rows of the images that each scaling fits. An image has at most one."""
    found: dict[Scaling, Array] = {}
    if images.dtype not in (np.float16, np.float32, np.float64):
        return found
    probes = images[:, :: images.shape[1] // PROBED + 1, :: images.shape[2] // PROBED + 1]
    free = np.ones(len(images), bool)
    for scaling in _list_scalings(images.dtype.name):
        rows = np.flatnonzero(scaling.fits(probes) & free)
        if len(rows) and len(rows := rows[scaling.fits(images[rows])]):
            found[scaling], free[rows] = rows, False
    return found


def find_views(image: Array) -> list[Scaling]:
    """Return the scaling of one image, if possible with arithmetic that gives its very floats."""
    return [_find_arithmetic(scaling, image[None]) for scaling in find_evident_views(image[None])]


def _find_arithmetic(scaling: Scaling, images: Array) -> Scaling:
    for arithmetic in dict.fromkeys((scaling.dtype, "float32", "float64")):
        exact = replace(scaling, arithmetic=arithmetic)
        if np.array_equal(exact.apply(exact.present(images)), images):
            return exact
    return replace(scaling, rounded=True)
