"""Estimate a fixed key for each sample, by which a group of images was XORed or offset.

Across the images, a sample rises and falls with its true neighbours wherever a shuffle has put
them. So its key is the one under which it agrees best with the samples that it resembles most.
"""

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.faults.permutation.neighbours import most_similar
from ungarble.transforms import PixelKey

FEWEST, MOST_IMAGES, MOST_SAMPLES = 50, 2000, 3 * 96 * 96
ALIKE = (400, 400, 200, 60, 20, 6, 4)  # in each round, the samples from which each is predicted
BIAS = 3.0  # images for which a difference of means counts. Values that wrap round say far more
SPREAD, USUAL = 60, np.r_[6, np.ones(254), 6]  # the deviation and the frequency of true values
_KEYS, _VALUES = np.indices((256, 256), np.uint8)
DECODED = {"xor": _VALUES ^ _KEYS, "add": _VALUES - _KEYS}
"""For each operation, the true value by the key and the stored value."""


def find_key(images: Array) -> PixelKey | None:
    """Estimate the key of images that seem to have one, by whichever operation explains more."""
    if images.dtype != np.uint8 or len(images) < FEWEST or images[0].size > MOST_SAMPLES:
        return None
    if not _seem_keyed(images := images[:MOST_IMAGES]):
        return None
    found = {operation: _estimate_key(images, operation) for operation in DECODED}
    operation = min(found, key=lambda each: found[each][1])
    return PixelKey(operation, found[operation][0])


def _seem_keyed(images: Array) -> bool:
    """Test whether all values are equally common, as in noise, though not at any one position."""
    octaves = images.reshape(len(images), -1)[:, :: images[0].size // 2048 * 3 + 1] >> 5
    shares = np.array([(octaves == value).mean(axis=0) for value in range(8)]) * 8
    chance = 7 / len(images)  # the variance of a share, for noise
    return bool(shares.mean(axis=1).std() < 0.06 and shares.var() > chance + 0.05)


def _estimate_key(images: Array, operation: str) -> tuple[Array, float]:
    """Return a key in the shape of one image, and the mean error of prediction under it.

    Green goes first, and is the first prediction for the other channels, which lean more to the
    ends of their range.
    """
    channels = np.ascontiguousarray(images.reshape(len(images), -1, images.shape[3]).T)
    table, first = DECODED[operation], channels[min(1, len(channels) - 1)]
    key, error = _refine_key(first, _guess_key(first, operation), table)
    if operation == "xor":  # the negative fits as well, but bright parts are mostly the smaller
        decoded = table[key[:, None], first]
        key ^= np.uint8(255 * (np.mean(decoded > decoded.mean(axis=0)) > 0.5))
    guide, keys = table[key[:, None], first].astype(float), [key]
    if len(channels) > 1:
        guesses = (_fit_keys(x, guide, table, (SPREAD / 2) ** 2, USUAL, 0.1) for x in channels)
        keys = [_refine_key(x, own, table)[0] for x, own in zip(channels, guesses, strict=True)]
    return np.array(keys).T.reshape(images.shape[1:]), error


def _guess_key(samples: Array, operation: str) -> Array:
    """Centre the values of each sample, which is a row with a column for each image."""
    table = DECODED[operation]
    key = _fit_keys(samples, np.full(samples.shape, 127.5), table, SPREAD**2, USUAL, 0.1)
    if operation == "xor":  # each may be a negative, which falls as the images grow brighter
        centred = table[key[:, None], samples].astype(np.float32)
        centred -= centred.mean(axis=1, keepdims=True)
        key[centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1] < 0] ^= 255
    return key


def _refine_key(samples: Array, key: Array, table: Array) -> tuple[Array, float]:
    """Predict from many samples at first, since a few near ones can agree on a wrong key."""
    for count in ALIKE:
        decoded = table[key[:, None], samples]
        similar = most_similar(decoded.astype(np.float32), min(count, len(samples) - 1))
        decoded = table[_fit_common_key(decoded, decoded[similar[:, 0]], table)][decoded]
        predicted = np.mean([decoded[each] for each in similar.T[:: count // 8 + 1]], axis=0)
        shares = np.bincount(decoded.ravel(), minlength=256) + 1
        variance = np.square(decoded - predicted).mean() + 1
        key = _fit_keys(samples, predicted, table, variance, shares, BIAS / samples.shape[1])
    return key, float(np.abs(table[key[:, None], samples] - predicted).mean())


def _fit_keys(
    samples: Array, predicted: Array, table: Array, variance: float, shares: Array, bias: float
) -> Array:
    """Return each sample's likeliest key, from sums over its stored values.

    Args:
        variance: That of the errors of prediction.
        shares: How common each true value is. A peak, such as that of white, fixes a key exactly.
        bias: The weight of the mean of a sample's errors, against that of their spread.
    """
    cells = (np.arange(len(samples))[:, None] * 256 + samples).ravel()
    counts, sums = (
        np.bincount(cells, weights, 256 * len(samples)).reshape(-1, 256)
        for weights in (None, predicted.ravel())
    )
    values = table.T.astype(float)
    offsets = counts @ values - sums.sum(axis=1, keepdims=True)
    errors = counts @ values**2 - 2 * sums @ values - (1 - bias) * offsets**2 / samples.shape[1]
    return (errors / (2 * variance) - counts @ np.log(shares)[table.T]).argmin(axis=1).astype("u1")


def _fit_common_key(ours: Array, theirs: Array, table: Array) -> int:
    """Return the key for all samples at once under which similar ones lie nearest each other."""
    pairs = np.bincount((ours.astype(int) * 256 + theirs).ravel(), minlength=256**2)
    pairs, values = pairs.reshape(256, 256), table.astype(float)
    squares = values**2 @ (pairs.sum(axis=0) + pairs.sum(axis=1))
    return int((squares - 2 * (values @ pairs * values).sum(axis=1)).argmin())
