"""The YUV samples that a picture was decoded from, even where the conversion clipped.

The pixels that share chroma give more numbers than they have samples. Each block is solved from
those of its numbers that did not clip, and what they leave open is taken from typical blocks.
"""

from collections.abc import Mapping

import numpy as np

from ungarble._core import Array
from ungarble.transforms.pixel_formats.colours import conversion
from ungarble.transforms.pixel_formats.format import PixelFormat

ROUNDING = 0.1  # the variance of a decoded sample
BLANK = 1.0  # that of chroma which is thought to be zero
BLOCKS_AT_ONCE = 1 << 16


def blocks_of(form: PixelFormat, samples: Mapping[str, Array]) -> Array:
    """(blocks, samples): the luma of the pixels that share chroma, and then U and V."""
    luma = _cut(samples["Y"].reshape(-1, *samples["Y"].shape[-2:], 1), *form.steps("U"))
    return np.column_stack([luma, samples["U"].ravel(), samples["V"].ravel()]).astype(np.float32)


def unclipped(
    form: PixelFormat, pictures: Array, colours: str, typical: Array, blank: Array
) -> dict[str, Array]:
    """The samples of a format of 8 bits, for (n, height, width, 3) pictures.

    Args:
        typical: Blocks like the true ones.
        blank: (blocks of one picture, 2): whether U, and V, were read from bytes that hold nothing.
    """
    (down, across), (count, height, width, _) = form.steps("U"), pictures.shape
    offsets, matrix = conversion(form, colours)
    shown, pixels = _cut(pictures, down, across), down * across
    to_rgb = np.hstack([np.kron(np.eye(pixels), matrix[:1].T), np.tile(matrix[1:].T, (pixels, 1))])
    gives = np.vstack([to_rgb, np.eye(pixels + 2)[pixels:]])
    mean, spread = typical.mean(axis=0), np.cov(typical.T) + np.eye(pixels + 2)
    expected = gives @ mean - np.r_[np.tile(offsets @ matrix, pixels), 0, 0]
    solver = _Solver(gives, np.linalg.inv(spread))
    blank, blocks = np.tile(blank, (count, 1)), np.empty((len(shown), pixels + 2), np.uint8)
    for start in range(0, len(shown), BLOCKS_AT_ONCE):
        some = np.s_[start : start + BLOCKS_AT_ONCE]
        seen = np.pad(shown[some], ((0, 0), (0, 2)))
        known = np.hstack([(shown[some] > 0) & (shown[some] < 255), blank[some]])
        surprises = (seen - expected).astype(np.float32)
        moves = solver.moves(surprises, known)
        # A number that clipped lay beyond its limit. If the solution falls short, it lay at it.
        beyond = (moves @ gives.T - surprises)[:, :-2] * np.where(shown[some], 1, -1)
        short = ~known[:, :-2] & (beyond < 0)
        known[:, :-2] |= short
        again = short.any(axis=1)
        moves[again] = solver.moves(surprises[again], known[again])
        blocks[some] = np.rint(mean + moves).clip(0, 255)
    grid = blocks.reshape(count, -(-height // down), -(-width // across), -1)
    luma = grid[..., :pixels].reshape(*grid.shape[:3], down, across).swapaxes(2, 3)
    luma = luma.reshape(count, grid.shape[1] * down, -1)[:, :height, :width]
    return {"Y": luma, "U": grid[..., -2], "V": grid[..., -1]}


class _Solver:
    """Least squares under a normal prior, for each choice of the numbers that are known."""

    def __init__(self, gives: Array, precision: Array) -> None:
        self._gives, self._precision = gives, precision
        self._weights = np.r_[np.full(len(gives) - 2, 1 / ROUNDING), 1 / BLANK, 1 / BLANK]

    def moves(self, surprises: Array, known: Array) -> Array:
        """How far each block's samples lie from the mean."""
        keys = known @ (1 << np.arange(known.shape[1]))
        _, firsts, choices = np.unique(keys, return_index=True, return_inverse=True)
        weighted = self._gives.T * (known[firsts] * self._weights)[:, None]
        gains = np.linalg.solve(self._precision + weighted @ self._gives, weighted)
        return np.einsum("bsn,bn->bs", gains.astype(np.float32)[choices], surprises)


def _cut(pictures: Array, down: int, across: int) -> Array:
    """(blocks, their samples). Blocks at the edges are filled up with their last pixels."""
    count, height, width, channels = pictures.shape
    whole = np.pad(pictures, ((0, 0), (0, -height % down), (0, -width % across), (0, 0)), "edge")
    grid = whole.reshape(count, -1, down, whole.shape[2] // across, across, channels)
    return grid.swapaxes(2, 3).reshape(-1, down * across * channels)
