"""Tell which row continues the end of a row: itself after a roll, or the next after an offset.

The code length is a poor judge of this. Its predictor is fixed, so a texture that slants is coded
shorter when one side of the join is a row off. Here a predictor is fitted to the columns on either
side of the join, anew for every row, and so follows the slant.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ungarble._core import Array
from ungarble._scipy import ndimage

COLUMNS, ROWS = 8, 15  # on each side of the join, to which a predictor is fitted
RIDGE = 10.0
SHIFTS = (0, 1, -1)  # after a roll, an offset, and an offset in a bottom-up buffer
RULED_OUT = 2.0  # standard errors
# The places in a window of 5 rows and 3 columns, counted along its rows: the sample that is
# predicted, its left neighbour, and the other samples that come before it.
TARGET, LEFT, CONTEXT = 8, 7, [1, 2, 3, 4, 5, 6, 9, 10, 13]


def list_possible_shifts(planes: Array) -> list[int]:
    """List the SHIFTS by which a row of (c, h, w) planes may run on, less those that fit worse.

    Of 1,000 rolled or offset calibration photographs, four in five have the other of the two ruled
    out and none has its own.
    """
    ends, starts = (x.astype(np.float32) for x in (planes[..., -COLUMNS:], planes[..., :COLUMNS]))
    if ends.shape[2] < 3:
        return list(SHIFTS)
    errors = _measure_joins(ends, starts)
    errors += _measure_joins(starts[:, ::-1, ::-1], ends[:, ::-1, ::-1])[:, ::-1]
    excess = errors[:, None] - errors
    beaten = excess.sum(axis=2) > RULED_OUT * np.linalg.norm(excess, axis=2) + 1e-3
    return [shift for shift, rivals in zip(SHIFTS, beaten, strict=True) if not rivals.any()]


def _measure_joins(left: Array, right: Array) -> Array:
    """Return (SHIFTS, rows): how badly `left` predicts the first columns of `right`, so shifted."""
    weights = _fit_predictors(np.concatenate([_list_windows(left), _list_windows(right)], axis=2))
    errors = []
    for shift in SHIFTS:
        following = np.roll(right[..., :2], -shift, axis=1)
        windows = _list_windows(np.concatenate([left[..., -2:], following], axis=2))
        predicted = np.einsum("cyxi,yi->cyx", windows[..., CONTEXT], weights)
        errors.append(np.log1p(np.abs(windows[..., TARGET] - predicted)).mean(axis=(0, 2)))
    return np.array(errors)


def _list_windows(planes: Array) -> Array:
    """Return the window of each sample but the first two of a row, less its left neighbour."""
    padded = np.pad(planes, ((0, 0), (2, 2), (0, 0)), "edge")
    windows = sliding_window_view(padded, (5, 3), axis=(1, 2))
    flat = windows.reshape(*windows.shape[:3], -1)
    return flat - flat[..., LEFT, None]


def _fit_predictors(windows: Array) -> Array:
    """Fit the weights of the context for each row, by least squares that discount sharp edges."""
    flat = np.moveaxis(windows, 1, 0).reshape(windows.shape[1], -1, windows.shape[3])
    context, target = flat[..., CONTEXT], flat[..., TARGET, None]
    weighted = (context / (np.abs(context).mean(axis=2, keepdims=True) + 2)).mT
    gram, moments = (
        ndimage.uniform_filter1d(weighted @ x, ROWS, axis=0) for x in (context, target)
    )
    return np.linalg.solve(gram + RIDGE * np.eye(len(CONTEXT)), moments)[..., 0]
