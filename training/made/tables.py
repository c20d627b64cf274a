"""Arrays that are no pictures at all, and so cannot be damaged ones."""

import numpy as np
from scipy import ndimage

from training.made.canvas import Canvas
from ungarble._core import Array


def _kept(c: Canvas, values: Array) -> Array:
    if c.chance(0.12):
        return (values / np.abs(values).max() * 3000).astype(np.int16)
    return values.astype(c.pick("f4", "f4", "f8", "f2")).astype(np.float32)


def signals(c: Canvas) -> Array:
    """A channel in each row: tones, random walks, or mixtures of a few sources."""
    rng, time = c.rng, np.arange(c.width)
    tones = np.sin(
        time * rng.uniform(0.01, c.pick(0.1, 0.3, 1), (c.height, 1))
        + rng.uniform(0, 7, (c.height, 1))
    )
    noise = rng.normal(size=c.shape)
    smooth = ndimage.gaussian_filter1d(noise, c.pick(1, 3, 8), axis=1)
    chord = np.sin(time * rng.uniform(0.02, 0.5) + rng.uniform(0, 7, (c.height, 1)))
    rows = c.pick(tones, chord, noise.cumsum(axis=1), smooth, smooth**3)
    if c.chance(0.4):
        sources = c.pick(2, 4, 8)
        rows = c.style.normal(size=(c.height, sources)) @ rows[:sources]
    rows = rows / rows.std() + c.pick(0, 0.05, 0.3, 1) * rng.normal(size=c.shape)
    return _kept(c, rows * np.exp(c.style.normal(0, c.pick(0, 0.5), (c.height, 1))))


def tokens(c: Canvas) -> Array:
    """Patches of a picture in reading order, each projected to a row, with its position added."""
    side = max(int(c.height**0.5), 2)
    patches = c.photograph(4 * side, 4 * side).reshape(side, 4, side, 4, 3).swapaxes(1, 2)
    rows = (patches.reshape(side**2, -1) / 128 - 1) @ c.style.normal(0, 0.2, (48, c.width))
    rows = np.tanh(rows * c.pick(0.3, 2)) + c.rng.normal(0, c.pick(0, 0.1, 0.6), rows.shape)
    angles = np.arange(len(rows))[:, None] / 1000 ** (np.arange(c.width) / c.width)
    rows += c.pick(0, 0.3, 3) * np.sin(angles + np.arange(c.width) % 2 * np.pi / 2)
    return _kept(c, rows + c.pick(0, 0.3) * c.style.standard_t(3, c.width))


def embeddings(c: Canvas) -> Array:
    """Rows of features or weights, with columns of their own scale."""
    rank = c.pick(2, 8, 64)
    rows = c.rng.normal(size=(c.height, rank)) @ c.style.normal(size=(rank, c.width)) / rank**0.5
    rows = rows * c.pick(0, 1, 1) + c.pick(0.1, 1) * c.rng.standard_t(c.pick(4, 50), c.shape)
    rows = rows * np.exp(c.style.normal(0, c.pick(0, 0.3, 0.7), c.width))
    rows += c.style.normal(0, c.pick(0, 1), c.width)
    return _kept(c, rows.clip(0) if c.chance(0.2) else rows)


def similarities(c: Canvas) -> Array:
    """Attention, correlations and distances between all pairs of some things."""
    side = max(int(min(c.shape) ** 0.5), 3)
    patches = np.dstack([c.photograph(side, side) / 128 - 1, *np.indices((side, side)) / side])
    points = c.pick(
        patches.reshape(side**2, -1),
        c.rng.normal(size=(side**2, 6)).cumsum(axis=0) / side,
        c.rng.normal(size=(side**2, 6)),
    )
    products = points @ points.T
    distances = np.diag(products) + np.diag(products)[:, None] - 2 * products
    matrix = c.pick(products, distances, np.exp(-distances * c.pick(0.5, 4)))
    return _kept(c, np.tril(matrix) if c.chance(0.2) else matrix)


KINDS = (signals, tokens, embeddings, similarities)
