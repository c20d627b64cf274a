"""Which scrambled images share a permutation?

A permutation keeps inner products. So images that share one resemble each other as much as they
did when clean, while between two permutations the cosine is that of noise.
"""

import numpy as np

from ungarble._core import Array
from ungarble._scipy import sparse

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
    likeness = np.abs(unit @ unit.T) * np.sqrt(unit.shape[1])
    np.fill_diagonal(likeness, 0)
    nearest = np.argpartition(likeness, -min(NEAREST, count), axis=1)[:, -NEAREST:]
    named = np.zeros(likeness.shape, bool)
    np.put_along_axis(named, nearest, True, axis=1)
    linked = named & named.T
    linked[np.arange(count), likeness.argmax(axis=1)] = True
    links = sparse.csr_array(linked & (likeness > SURE))
    labels = sparse.csgraph.connected_components(links, directed=False)[1]
    sizes = np.bincount(labels)
    return [np.flatnonzero(labels == k) for k in np.argsort(-sizes, kind="stable") if sizes[k] > 1]
