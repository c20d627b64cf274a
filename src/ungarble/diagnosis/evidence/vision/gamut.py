"""BGR or U for V? They look alike, but undoing the wrong one gives colours that do not exist."""

import numpy as np

from ungarble._core import Array
from ungarble.transforms import ChromaSwap

RARE = 3e-4  # a share of the pixels that says nothing
WEIGHTS = (-1.0, 0.55)  # by logistic regression, on training photographs with and without JPEG
FITTED_ON = {"gamut": 1}  # the version of the features, see docs/models.md
MOST = 3.0


def odds_of_u_for_v(picture: Array) -> float:
    """Return the log-odds against BGR, for RGB bytes with one of the two.

    Undoing a true U for V leaves no colour out of range. That is held against how many would be,
    had the same scene been stored in BGR.
    """
    given = picture[None, ::2, ::2].astype(np.float32)
    rival = ChromaSwap().undo(given).clip(0, 255)[..., ::-1]
    shares = [np.log1p(_impossible(each) / RARE) for each in (given, rival)]
    return float(np.clip(np.dot(WEIGHTS, shares), -MOST, MOST))


def _impossible(images: Array) -> float:
    """Return the share of the pixels that have not clipped, and whose repair is no colour."""
    whole = (np.abs(images - 127.5) < 125).all(axis=3)
    return float((whole & (np.abs(ChromaSwap().undo(images) - 127.5) > 129.5).any(axis=3)).mean())
