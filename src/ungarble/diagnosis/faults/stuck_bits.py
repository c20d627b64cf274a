"""One bit of every sample is stuck, as when a data line of a camera is broken or shorted."""

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence.levels import some_rows
from ungarble.diagnosis.signs import Sign

SAMPLED = 100_000  # samples
FEWEST_LEVELS = 16  # on each side of the gaps that the bit leaves
FILLED = 0.8  # of the values that remain possible must occur, as they do not in a drawing


class StuckBit(Sign):
    name = "stuck-bit"

    def recognise(self, images: Array) -> Array:
        if images.dtype not in (np.uint8, np.uint16):
            return np.zeros(len(images), bool)
        colours = images[..., : 3 if images.shape[3] > 2 else 1]
        varying = _find_varying(colours[:, len(colours[0]) // 2].reshape(len(images), -1))
        marks = (varying & varying + 1) > 0  # some bit is constant, and a higher one is not
        for k in np.flatnonzero(marks):
            marks[k] = _find_stuck(colours[k]) is not None
        return marks

    def describe(self, image: Array) -> str:
        bit = _find_stuck(image[..., : 3 if image.shape[2] > 2 else 1]) or 0
        stuck = f"bit {bit} of every sample is stuck at {image.flat[0] >> bit & 1}"
        return f"{stuck}, and cannot be brought back: check that data line, or a mask in the code"

    def plant(self, images: Array, rng: np.random.Generator) -> Array:
        mask = np.uint8(1 << rng.integers(3, 7))
        return images | mask if rng.random() < 0.5 else images & ~mask


SIGN = StuckBit()


def _find_varying(samples: Array) -> Array:
    """Return the mask of the bits that are not the same all along the last axis."""
    return np.bitwise_or.reduce(samples ^ samples[..., :1], axis=-1).astype(np.int32)


def _find_stuck(image: Array) -> int | None:
    """Return the one constant bit among varying ones, if the samples fill all values around it."""
    samples = some_rows(image[None], SAMPLED).ravel()
    varying = int(_find_varying(samples))
    constant = ~varying & (1 << varying.bit_length()) - 1 & -(varying & -varying)
    if constant.bit_count() != 1 or _find_varying(image.ravel()) & constant:
        return None
    lowest = (varying & -varying).bit_length() - 1
    values = np.flatnonzero(np.bincount(samples))
    closed = (values >> 1 & -constant | values & constant - 1) >> lowest
    low, high = np.quantile(closed, [0.1, 0.9], method="nearest")
    sides = np.bincount(values >> varying.bit_length() - 1 & 1)
    is_filled = ((closed >= low) & (closed <= high)).sum() > FILLED * (high - low)
    return constant.bit_length() - 1 if is_filled and sides.min() >= FEWEST_LEVELS else None
