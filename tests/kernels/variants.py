"""Call a kernel in every variant that this processor can run, and require the same bits of all.

The tests of this folder compare each kernel with a short, slow statement of what it computes.
"""

import copy
from importlib import import_module

import numpy as np

from tests.real import cifar
from ungarble._kernels import load_kernels


def list_variants(module):
    name = f"ungarble.{module}_kernels"
    return list(dict.fromkeys([load_kernels(name), import_module(name)]))


def bind(module):
    """Return a function that calls a kernel of this module by its name."""

    def call(name, *arguments):
        fastest, *others = list_variants(module)
        copies = [copy.deepcopy(arguments) for _ in others]
        result = getattr(fastest, name)(*arguments)
        for other, own in zip(others, copies, strict=True):
            np.testing.assert_equal(getattr(other, name)(*own), result)
            np.testing.assert_equal(own, arguments)  # some kernels work in place
        return result

    return call


def make_images(height, width, channels, count=2):
    """Make uint8 images of any size from a collage of photographs, with noise to prevent ties."""
    rng = np.random.default_rng(height * width + channels)
    collages = cifar()[: count * 49].reshape(count, 7, 7, 32, 32, 3).swapaxes(2, 3)
    images = collages.reshape(count, 224, 224, 3)[:, :height, :width, np.arange(channels) % 3]
    return np.ascontiguousarray((images + rng.integers(-3, 4, images.shape)).clip(0, 255), np.uint8)


def approximate_log2(values):
    """Interpolate the base-2 logarithm linearly between powers of two."""
    mantissas, exponents = np.frexp(values)
    return exponents + 2 * mantissas - 2


def signed_root(values):
    return np.sign(values) * np.sqrt(np.abs(values))
