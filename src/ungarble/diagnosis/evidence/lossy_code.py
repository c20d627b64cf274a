"""The length of an image in bits, when it need only be coded coarsely.

JPEG and video codecs smooth an image in whatever order they find its samples. An exact code then
always favours that order, even over the true one. A code that allows more distortion than the codec
did pays only for the picture's real structure. This one is the rate-distortion bound for
independent Haar coefficients: half of log2(1 + (coefficient / step)^2) bits for each.
"""

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels
from ungarble.transforms import Transform, steps_of

_kernels = load_kernels("ungarble.diagnosis.evidence._code_length_kernels")

STEP = 32.0  # of 256 levels. At 12, a reshape bug in H.264 at its default quality saved nothing
SCALES = 4
STRIP = 128  # rows of coefficients that are worked on at once, so that they stay in the cache
_OPPONENTS = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])


def needs_coarse_code(transform: Transform, images: Array) -> bool:
    """Test whether a lossy codec would hide what this repair saves in the exact code."""
    return images.dtype == np.uint8 and all(step.moves for step in steps_of(transform))


def measure_lossy_cost(images: Array) -> Array:
    """Return the bits of each of (n, height, width, channels) images of bytes."""
    channels = images.shape[3]
    basis = (_OPPONENTS if channels == 3 else np.eye(channels)) / STEP
    bits, planes = np.zeros(len(images)), np.moveaxis(images, 3, 1)
    for scale in range(SCALES):
        if min(planes.shape[2:]) < 2:
            break
        halved, count = [], (planes.shape[2] - 1) * (planes.shape[3] - 1)
        for top in range(0, planes.shape[2] - 1, STRIP):
            strip = planes[:, :, top : top + STRIP + 1].astype(np.float32, order="C")
            if scale == 0:
                mixed = basis.astype(np.float32) @ strip.reshape(len(strip), channels, -1)
                strip = mixed.reshape(strip.shape)
            means, cost = _code_details(strip)
            bits += cost / count * images[0, ..., 0].size / 4 ** (scale + 1)
            halved.append(means)
        planes = np.concatenate(halved, axis=2)
    return bits


def _code_details(planes: Array) -> tuple[Array, Array]:
    """Return the Haar means of (n, channels, rows, columns) planes, and the bits of their details.

    Every 2x2 square is taken, and not every fourth, so that a shift of the picture gains nothing.
    """
    means, energies = _kernels.split_haar(planes.reshape(-1, *planes.shape[2:]))
    bits = np.log2(energies, out=energies).reshape(len(planes), -1).sum(axis=1) / 2
    return means.reshape(*planes.shape[:2], *means.shape[1:]), bits
