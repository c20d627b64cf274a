"""Mistakes in the scaling of tensors to bytes. Each leaves a signature in the values that occur,
while the picture may be as smooth as ever, so they are recognised and not searched for."""

from functools import cache

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels
from ungarble.transforms import Standardised

_kernels = load_kernels("ungarble.diagnosis.faults._value_kernels")

STANDARDS = (
    Standardised((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),  # ImageNet
    Standardised((0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)),  # CLIP
    Standardised((0.4914, 0.4822, 0.4465), (0.2023, 0.1994, 0.201)),  # CIFAR-10, as often copied
    Standardised((0.4914, 0.4822, 0.4465), (0.247, 0.2435, 0.2616)),  # and as it is
    Standardised((0.5, 0.5, 0.5), (0.5, 0.5, 0.5)),
    Standardised((0.1307,), (0.3081,)),  # MNIST
)
NONE, TRUE_ZEROS, FAINT, RESCALED, AT_BOTH_ENDS = _kernels.SIGNATURES
ROUNDED, STANDARDISED = AT_BOTH_ENDS + 1, AT_BOTH_ENDS + 2
"""Signatures. TRUE_ZEROS rules out RESCALED, and FAINT is too little of it to go by alone. In
AT_BOTH_ENDS, what was white also piles up at 1. Each standard has one, from STANDARDISED on."""

ROUNDED_REMARK = (
    "samples in 0..1 were rounded to integers, which left a black picture of 0 and 1: multiply by "
    "255 before the cast"
)


def signatures(images: Array) -> Array:
    """Return the signature of each image."""
    found = np.zeros(len(images), np.uint8)
    if images.dtype == np.uint8 and images.shape[3] in (1, 3):
        count, height, width, channels = images.shape
        rows = np.ascontiguousarray(images).reshape(count, height, width * channels)
        found = _kernels.find_signatures(rows, channels, *_tables(channels))
    if images.dtype.kind in "ui" and images.shape[3] == 3:
        for row in np.flatnonzero(images[:, ::8].max(axis=(1, 2, 3)) == 1):
            found[row] = ROUNDED * _is_rounded(images[row])
    return found


def _is_rounded(image: Array) -> bool:
    """Masks of 0 and 1 have smooth outlines, and mostly do not overlap or else are all alike."""
    if (image.min(), image.max()) != (0, 1):
        return False
    ones, changes = image.sum(axis=2), image[:, 1:] != image[:, :-1]
    specks = (changes[:, 1:] & changes[:, :-1]).sum() / (changes.sum() + 1)
    overlap = (ones > 1).sum() > 0.1 * (ones > 0).sum() and ((ones > 0) & (ones < 3)).any()
    return bool(overlap and specks > 0.08 and changes.mean() < 0.3)


@cache
def _tables(channels: int) -> tuple[Array, Array, Array]:
    """Tabulate the bytes that each standard can give in each channel, however floats are rounded.

    Also return how rare such a byte is, as a logarithm, and the signature of each table.
    """
    tables, numbers = [], []
    for number, standard in enumerate(STANDARDS):
        for kind in (np.float32, np.float64) if len(standard.mean) == channels else ():
            mean, deviation = (
                np.array(x, kind)[:, None] for x in (standard.mean, standard.deviation)
            )
            values = ((np.divide(np.arange(256), 255, dtype=kind) - mean) / deviation * 255).clip(
                0, 255
            )
            for cut in (np.trunc, np.rint):
                tables.append([np.isin(np.arange(256), own) for own in cut(values)])
                numbers.append(STANDARDISED + number)
    rarity = -np.log(np.mean(tables, axis=(1, 2)))
    return np.array(tables, np.uint8), rarity, np.array(numbers, np.int64)
