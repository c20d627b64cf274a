"""What is measured of an aligned face. Each descriptor takes (n, height, width) grey levels from 0
to 1, and gives a row of numbers for each."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from ungarble._core import Array
from ungarble.recognition.poses import grid

# Chosen on the people of ORL with even labels, where values near these do as well.
CELL, DIRECTIONS = 4, 8  # pixels a side, and around the circle
TUNING = 0.7  # the cosine at which a gradient stops counting towards a direction
FALLOFF = 0.5  # of the weights towards the rim, where hair and background show


def pixels(faces: Array) -> Array:
    return faces.reshape(len(faces), -1)


def logs(faces: Array) -> Array:
    """Standardised log intensity, which galleries of format version 1 compare."""
    rows = pixels(_logarithms(faces))
    rows -= rows.mean(axis=1, keepdims=True)
    return rows / (rows.std(axis=1, keepdims=True) + 1e-6)


def gradients(faces: Array) -> Array:
    """Histograms of oriented gradients, of unit length, with each cell's contrast evened out."""
    down, across = np.gradient(_logarithms(faces), axis=(1, 2))
    floor = TUNING * np.hypot(down, across)
    rows, columns = _pooling(faces.shape[1]), _pooling(faces.shape[2]).T
    ways = np.exp(2j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS).astype(np.complex64)
    cells = np.stack(
        [rows @ (across * way.real + down * way.imag - floor).clip(0) @ columns for way in ways], 1
    )
    contrast = cells.mean(axis=1, keepdims=True)
    cells = np.sqrt(cells / (contrast + contrast.mean(axis=(2, 3), keepdims=True) + 1e-6))
    cells -= cells.mean(axis=(1, 2, 3), keepdims=True)
    cells *= np.exp(-FALLOFF * abs(grid(cells.shape[2:])) ** 2)
    return unit(pixels(cells))


def unit(rows: Array) -> Array:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12)


def _logarithms(faces: Array) -> Array:
    """On this scale, light that is brighter or dimmer only adds a constant."""
    return np.log(faces + 0.1 * faces.mean(axis=(1, 2), keepdims=True) + 1e-3)


def _pooling(side: int) -> Array:
    """(cells, pixels): Gaussian weights about each cell's middle."""
    middles = np.arange((CELL - 1) / 2, side, CELL)
    weights = np.exp(-2 * ((np.arange(side) - middles[:, None]) / CELL) ** 2)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


Descriptor = Literal["pixels", "logs", "gradients"]
DESCRIPTORS: dict[Descriptor, Callable[[Array], Array]] = {
    "pixels": pixels,
    "logs": logs,
    "gradients": gradients,
}
