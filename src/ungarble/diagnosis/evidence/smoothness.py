"""Is there any picture here? The deviance δ, the ratio Δ, and a permutation test."""

import math
from dataclasses import dataclass

import numpy as np

from ungarble._core import Array, InputError
from ungarble._scipy import ndimage

Seed = np.random.Generator | int | None


@dataclass(frozen=True)
class PermutationTest:
    """A test of the null hypothesis that an image's pixels are in random order.

    Attributes:
        p_value: The share of the shuffles, and the image itself, that are at least as smooth.
        structured: The null was rejected.
        error_rate: How often a scrambled image is called structured, at the most.
        deviance: δ of the image.
        shuffles: How many were drawn.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> test = ungarble.permutation_test(cifar()[0], error_rate=0.05)
        >>> test.p_value, test.shuffles
        (0.05, 19)
    """

    p_value: float
    structured: bool
    error_rate: float
    deviance: float
    shuffles: int


def deviance(image: Array) -> float:
    """δ: the mean squared difference of an image from its 3x3 mean.

    Args:
        image: (height, width[, channels]).

    Returns:
        δ, in the square of the samples' unit.

    Example:
        >>> round(ungarble.deviance(np.array([[0, 3, 0]])), 6)
        2.0
    """
    samples = _samples(image)
    smoothed = ndimage.uniform_filter(samples, (3, 3, 1), mode="nearest")
    return float(np.mean((samples - smoothed) ** 2))


def deviance_ratio(image: Array, *, rng: Seed = 0) -> float:
    """Δ: by how much a shuffle of the pixels raises δ.

    Args:
        image: (height, width[, channels]).
        rng: The generator or seed of the shuffle.

    Returns:
        Δ, which is about 1 if the pixels were shuffled already.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> ungarble.deviance_ratio(cifar()[0]) > 3
        True
    """
    if not np.ptp(_samples(image), axis=(0, 1)).any():
        return 1.0
    return _shuffled_deviance(image, np.random.default_rng(rng)) / deviance(image)


def permutation_test(image: Array, *, error_rate: float = 0.001, rng: Seed = 0) -> PermutationTest:
    """Test whether an image is smoother than shuffles of itself.

    Args:
        image: (height, width[, channels]).
        error_rate: How often a scrambled image may be called structured. It takes 1 / `error_rate`
            shuffles.
        rng: The generator or seed of the shuffles.

    Returns:
        The p-value and the verdict.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> ungarble.permutation_test(cifar()[0], error_rate=0.01).structured
        True
    """
    if not 0 < error_rate < 1:
        raise InputError(f"the error rate must lie between 0 and 1, not {error_rate}")
    generator, observed = np.random.default_rng(rng), deviance(image)
    shuffles = math.ceil(1 / error_rate) - 1
    as_smooth = sum(_shuffled_deviance(image, generator) <= observed for _ in range(shuffles))
    p_value = (as_smooth + 1) / (shuffles + 1)
    return PermutationTest(p_value, p_value <= error_rate, error_rate, observed, shuffles)


def _shuffled_deviance(image: Array, rng: np.random.Generator) -> float:
    samples = _samples(image)
    return deviance(rng.permutation(samples.reshape(-1, samples.shape[2])).reshape(samples.shape))


def _samples(image: Array) -> Array:
    samples = np.asarray(image, np.float64)
    if samples.ndim not in (2, 3) or not samples.size:
        raise InputError(f"expected one (height, width[, channels]) image, not {samples.shape}")
    if not np.isfinite(samples).all():
        raise InputError("the image holds NaN or infinite values")
    return np.atleast_3d(samples)
