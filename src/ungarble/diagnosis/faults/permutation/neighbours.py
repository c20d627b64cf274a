"""Which pixels lay side by side before they were scrambled?

A pixel's *signal* is its value in each image of a group. Nearby pixels have similar signals, but
similarity fades too slowly with distance to tell a neighbour from a neighbour's neighbour.
Regression does: when a pixel is predicted from its most similar pixels, its four true neighbours
take nearly all of the weight.
"""

from dataclasses import dataclass

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels
from ungarble._scipy import sparse

_kernels = load_kernels("ungarble.diagnosis.faults.permutation._regression_kernels")

CANDIDATES = 20  # holds 98% of the true neighbours with as few as 20 images
LINKS = 12  # links kept for each pixel
BUCKET = 256  # pixels for each pivot in the search for candidates
PIVOTS_JOINED = 5
CHROMA_BELOW = 150  # with fewer images than this, their colour is worth its cost


@dataclass(frozen=True)
class Graph:
    """Each pixel's likeliest neighbours, strongest first. A pixel's strengths sum to about one."""

    others: Array  # (pixels, LINKS) int32
    strengths: Array  # (pixels, LINKS) float32; zero pads a short list

    def __len__(self) -> int:
        return len(self.others)

    def between(self, first: Array, second: Array) -> Array:
        """The strength of the link between pixels, pair by pair; zero where either is negative."""
        matches = self.others[first] == second[..., None]
        return (self.strengths[first] * matches).sum(axis=-1) * (first >= 0)


def pixel_signals(images: Array) -> Array:
    """Turn (n, height, width, channels) into (pixels, signals), each image stretched to 0..255."""
    pixels = images.reshape(len(images), -1, images.shape[3])
    has_alpha = images.shape[3] in (2, 4)
    colours = np.moveaxis(pixels[..., : images.shape[3] - has_alpha], 2, 0)
    grey = sum(colours[1:], colours[0].astype(np.float64)) / len(colours)
    brightness, gain = _stretched(grey)
    signals = [brightness]
    if has_alpha:  # an outline tells where a pixel lies as well as any shading does
        signals.append(_stretched(pixels[..., -1].astype(np.float64))[0])
    if images.shape[3] >= 3 and len(images) < CHROMA_BELOW:
        signals += [(pixels[..., channel] - grey) * 2 * gain for channel in (0, 2)]
    return np.ascontiguousarray(np.concatenate(signals).T, dtype=np.float32)


def _stretched(values: Array) -> tuple[Array, Array]:
    """Each row on the scale 0..255, and the gain that took it there."""
    low, high = np.quantile(values, [0.005, 0.995], axis=1, keepdims=True)
    span = np.where(high > low, high - low, np.ptp(values, axis=1, keepdims=True))
    gain = 255 / np.where(span > 0, span, 1)
    return (values - low) * gain, gain


def blank_pixels(signals: Array) -> Array:
    """Mark the pixels, such as a plain border, that equal too many others to be told apart."""
    fingerprint = np.random.default_rng(0).integers(1 << 32, size=signals.shape[1], dtype=np.uint32)
    hashes = np.einsum("pn,n->p", signals.view(np.uint32), fingerprint, dtype=np.uint64)
    _, kinds, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    return (counts[kinds] > 4) | (np.ptp(signals, axis=1) == 0)


def most_similar(signals: Array, count: int) -> Array:
    """For each pixel, the `count` others whose signals correlate best with its own.

    Each pixel joins the buckets of its few nearest pivots and searches only the nearest bucket,
    so no pixels-by-pixels matrix is ever formed.
    """
    unit = signals - signals.mean(axis=1, keepdims=True)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True) + 1e-6
    pivots = unit[np.random.default_rng(0).choice(len(unit), len(unit) // BUCKET + 1, False)]
    joined = _top(unit, pivots, min(PIVOTS_JOINED, len(pivots)))
    found = np.empty((len(unit), count), np.int32)
    for pivot in np.unique(joined[:, 0]):
        asking = np.flatnonzero(joined[:, 0] == pivot)
        bucket = np.flatnonzero((joined == pivot).any(axis=1))
        if len(bucket) <= 4 * count:
            bucket = np.arange(len(unit))
        nearest = bucket[_top(unit[asking], unit[bucket], count + 1)]
        itself_last = np.argsort(nearest == asking[:, None], axis=1, kind="stable")
        found[asking] = np.take_along_axis(nearest, itself_last[:, :count], axis=1)
    return found


def _top(queries: Array, items: Array, count: int) -> Array:
    """The items with the largest inner products with each query, largest first."""
    found = []
    for start in range(0, len(queries), BUCKET):
        products = -queries[start : start + BUCKET] @ items.T
        best = np.argpartition(products, count - 1, axis=1)[:, :count]
        order = np.argsort(np.take_along_axis(products, best, axis=1), axis=1)
        found.append(np.take_along_axis(best, order, axis=1))
    return np.concatenate(found)


def neighbour_graph(signals: Array) -> Graph:
    """Link the pixels that help to predict each other. Blank pixels get no links."""
    pixels, images = signals.shape
    graph = Graph(np.zeros((pixels, LINKS), np.int32), np.zeros((pixels, LINKS), np.float32))
    live = np.flatnonzero(~blank_pixels(signals))
    if len(live) <= LINKS:
        return graph
    signals = signals[live]
    candidates = most_similar(signals, min(CANDIDATES, len(live) - 1))
    ridge = 0.005 + 1.5 / images
    weights = np.empty(candidates.shape)
    for start in range(0, len(live), 4096):
        block = np.arange(start, min(start + 4096, len(live)))
        grams = difference_grams(signals, block, candidates[block])
        weights[block] = _kernels.fit_convex_weights(grams, ridge)

    rows = np.arange(len(live)).repeat(candidates.shape[1])
    links = sparse.csr_array((weights.ravel(), (rows, candidates.ravel())), (len(live),) * 2)
    links = links + links.T
    balance = sparse.diags_array(links.sum(axis=1) ** -0.5)
    links = (balance @ links @ balance).tocoo()
    order = np.lexsort((-links.data, links.row))
    row, column, strength = links.row[order], links.col[order], links.data[order]
    rank = np.arange(len(row)) - np.searchsorted(row, row)
    kept = rank < LINKS
    graph.others[live[row[kept]], rank[kept]] = live[column[kept]]
    graph.strengths[live[row[kept]], rank[kept]] = strength[kept]
    return graph


def difference_grams(signals: Array, pixels: Array, others: Array) -> Array:
    """Return the (pixels, k, k) mean products of each pixel's differences from its k `others`.

    Each image's differences are divided by their own size first, so that one sharp edge does not
    outvote many smooth images. A negative entry of `others` gives differences of zero.
    """
    indices = (np.ascontiguousarray(each, np.int32) for each in (pixels, others))
    return _kernels.multiply_differences(np.ascontiguousarray(signals, np.float32), *indices)
