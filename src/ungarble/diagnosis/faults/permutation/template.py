"""Clean images as a template, for sets whose pictures are all framed alike.

In digits, faces or X-rays each cell has its own typical brightness and spread. That fixes where a
lattice lies within a blank border, which growth cannot know, and it places the border's pixels.
"""

from dataclasses import dataclass

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.faults.permutation.growth import EMPTY

FEWEST_IMAGES = 30
AGREEMENT = 0.9  # correlation with the template: 0.97 or more for framed sets, 0.8 for photographs


@dataclass(frozen=True)
class Template:
    """The signals of clean images, and the profiles of their cells and of the scrambled pixels."""

    signals: Array
    shape: tuple[int, int]
    of_cells: Array  # (cells, traits), in units of their sampling error
    of_pixels: Array

    def costs(self, cells: Array, candidates: Array) -> Array:
        """The bits by which each candidate's profile strays from its cell's."""
        distance = np.zeros(candidates.shape)
        for of_cells, of_pixels in zip(self.of_cells.T, self.of_pixels.T, strict=True):
            distance += (of_cells[cells, None] - of_pixels[candidates]) ** 2
        return 4 * np.log2(1 + distance / 4)


def _profiles(signals: Array) -> Array:
    """The mean and spread of each pixel, on a root scale that evens out their sampling errors."""
    return np.sqrt(np.column_stack([signals.mean(axis=1).clip(0), signals.std(axis=1)]))


def align(grid: Array, sure: Array, signals: Array, clean: Array) -> tuple[Array, Template] | None:
    """Turn and shift the `sure` cells of a grid to fit clean signals. None if they never fit."""
    if min(clean.shape[1], signals.shape[1]) < FEWEST_IMAGES:
        return None
    of_cells, of_pixels = _profiles(clean), _profiles(signals)
    if np.corrcoef(np.sort(of_cells[:, 0]), np.sort(of_pixels[:, 0]))[0, 1] < AGREEMENT:
        return None
    halves = _profiles(clean[:, ::2]) - _profiles(clean[:, 1::2])
    error = halves.std(axis=0) / 2 * np.sqrt(1 + clean.shape[1] / signals.shape[1]) + 1e-6
    of_cells, of_pixels = of_cells / error, of_pixels / error
    target = of_cells.reshape(*grid.shape, -1)
    kept = np.where(sure, grid, EMPTY)
    turned = [np.rot90(side, turns) for side in (kept, kept.T) for turns in range(4)]
    misfit, placed = min((_slide(each, of_pixels, target) for each in turned), key=lambda t: t[0])
    if misfit > (1 - AGREEMENT) * 2 * of_cells.var(axis=0).sum():
        return None
    return placed, Template(clean, grid.shape, of_cells, of_pixels)


def _slide(grid: Array, of_pixels: Array, target: Array) -> tuple[float, Array]:
    """The least mean squared misfit over all shifts of `grid`, and the grid at that shift."""
    height, width, _ = target.shape
    present = (grid != EMPTY)[..., None]
    values = of_pixels[grid] * present

    def overlap(fixed: Array, moving: Array) -> Array:
        moving = np.broadcast_to(moving, values.shape)[::-1, ::-1]
        size = (height + len(moving) - 1, width + moving.shape[1] - 1)
        one, other = (np.fft.rfft2(each.astype(float), size, (0, 1)) for each in (fixed, moving))
        return np.fft.irfft2((one * other).sum(axis=2), size)

    inside = overlap(np.ones_like(target), present) / target.shape[2]
    squares = overlap(target**2, present) - 2 * overlap(target, values)
    squares += overlap(np.ones_like(target), values**2)
    outside = (present.sum() - inside) * 2 * target.var(axis=(0, 1)).sum()
    misfit = (squares + outside) / max(present.sum(), 1)
    row, column = np.unravel_index(misfit.argmin(), misfit.shape)
    padded = np.pad(grid, ((height - 1,) * 2, (width - 1,) * 2), constant_values=EMPTY)
    top, left = padded.shape[0] - height - row, padded.shape[1] - width - column
    return float(misfit.min()), padded[top : top + height, left : left + width]
