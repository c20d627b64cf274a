"""Which scrambled images share a permutation?

A permutation keeps inner products. So images that share one resemble each other as much as they
did when clean, while between two permutations the cosine is that of noise.
"""

import numpy as np

from ungarble._core import Array

NEAREST = 8
SURE = 5.5  # standard errors of a chance cosine; one pair in 26 million gets there
MOST_PIXELS = 8192


def kin(images: Array) -> list[Array]:
    """Sets of two or more images that seem to share an order, largest first."""
    count = len(images)
    if count < 2:
        return []
    pixels = images.reshape(count, -1, images.shape[3])
    pixels = pixels[:, :: pixels.shape[1] // MOST_PIXELS + 1].astype(np.float32)
    unit = np.zeros(pixels.shape[:2], np.float32)
    for channel in np.moveaxis(pixels, 2, 0):
        centred = channel - channel.mean(axis=1, keepdims=True)
        unit += np.copysign(np.sqrt(np.abs(centred)), centred)
    unit -= unit.mean(axis=1, keepdims=True)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True) + 1e-9
    likeness = unit @ unit.T
    np.fill_diagonal(np.abs(likeness, out=likeness), 0)
    # Two images are linked if each is among the other's nearest, or one is the other's best.
    first, second = np.nonzero(likeness > SURE / np.sqrt(unit.shape[1]))
    strength, ranked = likeness[first, second], np.unique(first)
    least, best = np.zeros((2, count), np.float32)
    rows = np.partition(likeness[ranked], [-min(NEAREST, count), -1], axis=1)
    least[ranked], best[ranked] = rows[:, -min(NEAREST, count)], rows[:, -1]
    kept = (strength >= np.maximum(least[first], least[second])) | (strength == best[first])
    labels = _components(count, first[kept], second[kept])
    sizes = np.bincount(labels)
    return [np.flatnonzero(labels == k) for k in np.argsort(-sizes, kind="stable") if sizes[k] > 1]


def _components(count: int, first: Array, second: Array) -> Array:
    """For each node, the least that it is linked to by any path. SciPy is slow to import."""
    labels = np.arange(count)
    while (labels[first] != labels[second]).any():
        least = np.minimum(labels[first], labels[second])
        np.minimum.at(labels, np.concatenate([labels[first], labels[second]]), np.tile(least, 2))
        while (labels != labels[labels]).any():
            labels = labels[labels]
    return labels
