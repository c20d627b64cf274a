"""Mistakes in the scaling of tensors to bytes. Each leaves a signature in the values that occur,
while the picture may be as smooth as ever, so they are recognised and not searched for."""

from functools import cache

import numpy as np

from ungarble._compiled import compiled, inner
from ungarble._core import Array
from ungarble.transforms import Standardised

STANDARDS = (
    Standardised((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),  # ImageNet
    Standardised((0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)),  # CLIP
    Standardised((0.4914, 0.4822, 0.4465), (0.2023, 0.1994, 0.201)),  # CIFAR-10, as often copied
    Standardised((0.4914, 0.4822, 0.4465), (0.247, 0.2435, 0.2616)),  # and as it is
    Standardised((0.5, 0.5, 0.5), (0.5, 0.5, 0.5)),
    Standardised((0.1307,), (0.3081,)),  # MNIST
)
NONE, TRUE_ZEROS, FAINT, RESCALED, AT_BOTH_ENDS, ROUNDED, STANDARDISED = range(7)
"""Signatures. TRUE_ZEROS rules out RESCALED, and FAINT is too little of it to go by alone. In
AT_BOTH_ENDS, what was white also piles up at 1. Each standard has one, from STANDARDISED on."""

ROUNDED_REMARK = (
    "samples in 0..1 were rounded to integers, which left a black picture of 0 and 1: multiply by "
    "255 before the cast"
)
UNLIKELY = (
    30.0  # the log odds against the values of a clean picture all lying in a standard's table
)
DRAWN = 0.4  # of its samples repeat in a drawing, which may have black beside any colour
NEAR = 48  # levels from either end of the range


def signatures(images: Array) -> Array:
    """That of each image."""
    found = np.zeros(len(images), np.uint8)
    if images.dtype == np.uint8 and images.shape[3] in (1, 3):
        tables, rarity, numbers = _tables(images.shape[3])
        found = _of_bytes(np.ascontiguousarray(images), tables, rarity, numbers)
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
    """The bytes that each standard can give in each channel, for each way in which floats may be
    rounded; how rare such a byte is, as a logarithm; and the signature of each table."""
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
    return np.array(tables), -np.log(np.mean(tables, axis=(1, 2))), np.array(numbers)


@compiled("u1[nhwc], b1[tcv], f8[t], i8[t]")
def _of_bytes(images: Array, tables: Array, rarity: Array, numbers: Array) -> Array:
    found = np.zeros(len(images), np.uint8)
    counts = np.zeros((images.shape[3], 256), np.int32)
    for i in range(len(images)):
        counts[:], image = 0, images[i]
        pixels = image.reshape(-1, len(counts))
        for channel in range(len(counts)):
            for pixel in range(len(pixels)):
                counts[channel, pixels[np.uint64(pixel), channel]] += 1
        if not counts[:, 0].any():
            continue
        found[i] = _by_zeros(image, counts)
        for k in range(len(tables)):
            if _values_within(counts, tables[k]) * rarity[k] > UNLIKELY:
                found[i] = numbers[k]
    return found


@inner
def _values_within(counts: Array, table: Array) -> int:
    """How many values occur, if all lie in the table."""
    used = 0
    for channel, value in np.ndindex(counts.shape):
        if counts[channel, value]:
            if not table[channel, value]:
                return 0
            used += 1
    return used


@inner
def _by_zeros(image: Array, counts: Array) -> int:
    """Bytes times 255 are a negative whose whitest samples are 0. So zeros lie among values that
    crowd towards 255, and yet do not pile up there, as those of paper under black ink do."""
    beside = np.zeros(256, np.int64)
    samples, row = image.ravel(), image.shape[1] * image.shape[2]
    for place in np.flatnonzero(samples[row:-row] == 0) + row:
        for step in (-row, -image.shape[2], image.shape[2], row):
            beside[samples[place + step]] += 1
    total, low, high = beside[1:].sum(), beside[1:NEAR].sum(), beside[-NEAR:]
    if low > high.sum():
        return TRUE_ZEROS
    crowded = high.sum() > 0.5 * total and high.sum() > 4 * low
    whites = counts[:, -NEAR:].sum(axis=0)
    combed = np.minimum(whites[1:], whites[:-1]).sum() < 0.3 * whites.sum()  # as doubling leaves
    if not crowded or combed or counts[:, 255].sum() > counts[:, 252:255].sum() + 6:
        return NONE
    shaded = image[:, 1:] > 1
    if (shaded & (image[:, 1:] == image[:, :-1])).sum() > DRAWN * shaded.sum():
        return NONE
    if high[-8:].sum() < 0.15 * high.sum() or np.count_nonzero(high) < 4:
        return FAINT
    ones = counts[:, 1].sum()
    return AT_BOTH_ENDS if ones > 1.5 * counts[:, 2].sum() + 4 * beside[1] + 12 else RESCALED
