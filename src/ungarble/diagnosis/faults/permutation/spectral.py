"""The spectral method: embed the graph of mutual neighbours, and match it to a clean one.

It needs a pixels-by-pixels matrix and misplaces pixels near the border, so growth is the default.
"""

from collections.abc import Callable

import numpy as np

from ungarble._core import Array, InputError
from ungarble._scipy import distance, linalg, optimize
from ungarble.transforms import TURNS

NOMINATED = 8
ALIGNMENTS = 12
MOST_PIXELS = 64 * 64
FRAMES = [np.diag([a, b])[::k] for k in (1, -1) for a in (1.0, -1.0) for b in (1.0, -1.0)]

Matcher = Callable[[Array], Array]
"""For a square matrix of costs, the column of each row in the cheapest one-to-one match."""


def correlations(images: Array) -> Array:
    """The correlation of each pixel with each other, over (n, height, width, channels) images."""
    signals = images.mean(axis=3, dtype=np.float64).reshape(len(images), -1)
    signals -= signals.mean(axis=0)
    signals /= np.linalg.norm(signals, axis=0) + 1e-12
    return signals.T @ signals


def mutual_neighbours(likeness: Array) -> Array:
    """Link the pixels that each nominate the other among those most like them."""
    others = np.where(np.eye(len(likeness), dtype=bool), -np.inf, likeness)
    named = np.zeros(likeness.shape, bool)
    np.put_along_axis(named, np.argsort(-others, axis=1)[:, :NOMINATED], True, axis=1)
    return named & named.T


def embedding(links: Array) -> Array:
    """Two coordinates for each pixel: the Laplacian's first eigenvectors after the constant."""
    laplacian = np.diag(links.sum(axis=1)) - links.astype(np.float64)
    return linalg.eigh(laplacian, subset_by_index=(1, 2))[1]


def _cheapest_match(costs: Array) -> Array:
    return optimize.linear_sum_assignment(costs)[1]


def match(points: Array, template: Array, matcher: Matcher) -> Array:
    """The template's point for each point, by Procrustes alignment from each of eight frames."""
    results = []
    for frame in FRAMES:
        rotation = frame
        for _ in range(ALIGNMENTS + 1):
            costs = distance.cdist(points, template @ rotation, "sqeuclidean")
            partners = matcher(costs)
            rotation = linalg.orthogonal_procrustes(template[partners], points)[0]
        results.append((costs[np.arange(len(points)), partners].sum(), partners))
    return min(results, key=lambda result: result[0])[1]


def spectral_grid(images: Array, clean: Array | None, matcher: Matcher = _cheapest_match) -> Array:
    """The pixel for each cell. Without clean images the template is a perfect lattice."""
    _, height, width, _ = images.shape
    if height * width > MOST_PIXELS:
        raise InputError(
            f"the spectral method holds a pixels-by-pixels matrix, and stops at {MOST_PIXELS} "
            f"pixels: use the default method for {height}x{width}"
        )
    cells = np.indices((height, width)).reshape(2, -1).T
    expected = np.exp(-distance.cdist(cells, cells) / 8) if clean is None else correlations(clean)
    found = correlations(images)
    points, template = (embedding(mutual_neighbours(each)) for each in (found, expected))
    partners = match(points, template, matcher)
    grid = np.argsort(partners).reshape(1, height, width, 1)

    def agreement(order: Array) -> float:
        return float(np.corrcoef(found[np.ix_(order, order)].ravel(), expected.ravel())[0, 1])

    turned = [each.ravel() for turn in TURNS if (each := turn.apply(grid)).shape == grid.shape]
    return max(turned, key=agreement).reshape(height, width)
