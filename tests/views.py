"""Forms in which a picture may be held when a fault strikes, written in plain NumPy."""

import numpy as np

from tests.planted import keep

MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def flip(x):
    return x[::-1]


def transpose(x):
    return x.swapaxes(0, 1)


def to_blocks(x):
    """Crop a picture to whole blocks of 4x4, and make each one a pixel."""
    height, width = x.shape[0] // 4, x.shape[1] // 4
    blocks = x[: 4 * height, : 4 * width].reshape(height, 4, width, 4, -1)
    return blocks.swapaxes(1, 2).reshape(height, width, -1)


def from_blocks(x):
    height, width, _ = x.shape
    return x.reshape(height, width, 4, 4, -1).swapaxes(1, 2).reshape(4 * height, 4 * width, -1)


def divide(x):
    return (x / 255).astype("f4")


def normalise(x):
    return (x.astype("f4") / 255 - MEAN) / DEVIATION


# For each view: how the picture is held while the fault strikes, and how the result is stored.
VIEWS = {
    "plain": (keep, keep),
    "bottom-up": (flip, flip),
    "column-major": (transpose, transpose),
    "then divided by 255": (keep, divide),
    "then normalised": (keep, normalise),
}


def find_agreement(repaired, original):
    """Return the share of samples that are right, or 0 for another shape or type."""
    if (repaired.shape, repaired.dtype) != (original.shape, original.dtype):
        return 0.0
    return float((repaired == original).mean())


def inside_a_border(damage, x):
    """Return a picture that was letterboxed, and the same with its inside damaged first."""
    pads = (17, 17), (9, 9), (0, 0)
    return np.pad(x, pads), np.pad(damage(x), pads)


def below_a_tear(damage, x):
    """Return a picture under a strip of another, and the same with only itself damaged."""
    above = x[-48:, ::-1]
    return np.vstack([above, x]), np.vstack([above, damage(x)])


REGIONS = {"inside a border": inside_a_border, "below a tear": below_a_tear}
