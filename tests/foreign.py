"""Damage from outside the catalogue, of families that the detector was not trained on.

Each function takes one RGB photograph.
"""

import hashlib

import numpy as np
from scipy import fft

from tests.planted import cropped, square


def _reordered(x, keys):
    """The pixels in the order of their keys."""
    return x.reshape(-1, 3)[np.argsort(keys, axis=None, kind="stable")].reshape(x.shape)


def hilbert_order(x):
    x = square(x)
    (y, column), keys, side = np.indices(x.shape[:2]), 0, len(x) // 2
    while side:
        right, low = (column & side) > 0, (y & side) > 0
        keys = keys + side * side * (3 * right ^ low)
        column, y = (np.where(right & ~low, len(x) - 1 - each, each) for each in (column, y))
        column, y = np.where(low, column, y), np.where(low, y, column)
        side //= 2
    return _reordered(x, keys)


def diagonal_order(x):
    return _reordered(x, np.indices(x.shape[:2]).sum(axis=0))


def spiral_order(x):
    y, column = np.indices(x.shape[:2]) - np.array(x.shape[:2])[:, None, None] / 2
    return _reordered(x, np.maximum(abs(y), abs(column)) * 7 + np.arctan2(y, column))


def png_filter_left_in(x):
    return np.diff(x, axis=1, prepend=x[:, :1] * 0)


def png_filter_undone_twice(x):
    return x.cumsum(axis=1, dtype="u1")


def dct_coefficients(x):
    blocks = cropped(x, 8).reshape(len(x) // 8, 8, -1, 8, 3) - 128.0
    spectra = fft.dctn(blocks, axes=(1, 3), norm="ortho")
    return spectra.round().astype(int).astype("u1").reshape(len(x) // 8 * 8, -1, 3)


def gray_code(x):
    return x ^ x >> 1


def nibbles_swapped(x):
    return x << 4 | x >> 4


def bit_planes(x):
    bits = np.unpackbits(x[:, : x.shape[1] // 8 * 8], axis=2).swapaxes(1, 2)
    return np.packbits(bits, axis=2).reshape(len(x), -1, 3)


def repeating_key(x):
    return x ^ np.resize(np.frombuffer(hashlib.sha256(b"key").digest(), "u1"), x.shape)


def rows_sorted(x):
    """The pixels of each row, in the order of their green."""
    return np.take_along_axis(x, np.argsort(x[..., 1:2], axis=1, kind="stable"), axis=1)


def columns_slid(x):
    slides = np.random.default_rng(0).integers(len(x), size=x.shape[1])
    return x[(np.arange(len(x))[:, None] + slides) % len(x), np.arange(x.shape[1])]


FAMILIES = [
    *(hilbert_order, diagonal_order, spiral_order, png_filter_left_in, png_filter_undone_twice),
    *(dct_coefficients, gray_code, nibbles_swapped, bit_planes, repeating_key, rows_sorted),
    columns_slid,
]
