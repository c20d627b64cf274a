"""What the detector is shown of an image: a few crops, a thumbnail, and measures of the whole.

A change here needs a new training.
"""

from dataclasses import dataclass

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels
from ungarble.diagnosis.evidence.levels import to_bytes
from ungarble.diagnosis.evidence.measures import MEASURES, measure

_kernels = load_kernels("ungarble.diagnosis.evidence._view_kernels")

SIDE, PLANES = _kernels.LAYOUT  # the side of a crop, and the planes that the network sees of it
ONE_CROP = 40  # an image with no longer side than this is shown as one crop
TRAITS = MEASURES + 10

_STEPS = np.arange(-510, 511)
_SIGNED_LOG = (np.sign(_STEPS) * np.log1p(np.abs(_STEPS)) / 2.5).astype(np.float32)


@dataclass(frozen=True)
class Inputs:
    """The detector's inputs for a batch of images.

    Attributes:
        crops: (n, 1 or 4, 5, SIDE, SIDE) uint8: three colours, alpha and a mask.
        traits: (n, TRAITS): the measures, and then facts about the size and type.
    """

    crops: Array
    traits: Array


def prepare_inputs(images: Array) -> Inputs:
    """Crop and measure (n, height, width, channels) images of any type, from 4 pixels a side."""
    count, height, width, channels = images.shape
    shown = images[..., channels // 2 - 1 : channels // 2 + 2] if channels > 4 else images
    samples = np.ascontiguousarray(to_bytes(shown))
    measures, seams = measure(samples)
    facts = np.zeros((count, TRAITS - MEASURES), np.float32)
    facts[:, :2] = np.log([height, width]) / 2 - 2
    facts[:, 1 + min(channels, 5)] = 1
    facts[:, 7:9] = images.itemsize > 1, images.dtype.kind == "f"
    if images.itemsize > 1:  # a picture that was once 8 bits deep repeats its values
        flat = shown[:, :: height // 32 + 1, :: width // 16 + 1, 0].reshape(count, -1)
        some = np.sort(flat)
        facts[:, 9] = (some[:, 1:] != some[:, :-1]).mean(axis=1)
    crops = _kernels.cut_crops(samples, seams, 1 if max(height, width) <= ONE_CROP else 4)
    return Inputs(crops, np.hstack([measures, facts]))


def expand_planes(crops: Array) -> Array:
    """Expand (n, crops, 5, SIDE, SIDE) to the network's input, (n, crops, PLANES, SIDE, SIDE).

    These are the samples, the signed logarithms of their steps along both axes, of the steps in
    two colour differences and of the mixed derivative, and the mask.
    """
    flat = np.ascontiguousarray(crops, np.uint8).reshape(-1, 5, SIDE, SIDE)
    return _kernels.expand_planes(flat, _SIGNED_LOG).reshape(*crops.shape[:2], PLANES, SIDE, SIDE)
