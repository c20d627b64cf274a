"""What the map is shown of an image: statistics of every part of it, and the detector's opinion.

The picture is divided into a grid of cells. The mean colours of the cells show it at a coarse
scale, and the steps between the pixels inside each show it at a fine one. The planes are:

- 0 to 3: the mean brightness, two colour differences, and transparency.
- 4 to 11, each across and then down: the step in brightness to the next pixel, that to the next but
  one, the excess of a step over those beside it, which shows seams, and the step in colour.
- 12 and 13: the steps in brightness along the two diagonals.
- 14 and 15: the shares of flat and of steep pixels.

A change here needs a new training.
"""

from typing import NamedTuple

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels
from ungarble.diagnosis.evidence.detector import Detection
from ungarble.diagnosis.evidence.levels import to_bytes

_kernels = load_kernels("ungarble.diagnosis.evidence._map_kernels")

# A side of over LONGEST pixels is thinned, so that the work for an image is bounded.
CELLS, PLANES, LONGEST = _kernels.LAYOUT


class MapInputs(NamedTuple):
    """The inputs of the map for a batch of images."""

    grids: Array  # (n, PLANES, CELLS, CELLS) uint8
    facts: Array  # (n, any): the size and type, and statistics of the bits of the samples
    opinions: Array  # (n, any): what the detector measured and concluded


def prepare_map_inputs(images: Array, detection: Detection) -> MapInputs:
    """Summarise (n, height, width, channels) images of any type, which the detector has seen."""
    count, height, width, channels = images.shape
    down, across = _choose_spacing(height, width)
    sizes = np.log([height / down / 256, width / across / 256, max(down, across)])
    kinds = [channels < 3, channels in (2, 4), channels > 4, images.itemsize > 1]
    if channels > 4:
        images = images[..., channels // 2 - 1 : channels // 2 + 2]
    samples = to_bytes(images if images.dtype == np.uint8 else images[:, ::down, ::across])
    bits = _kernels.describe_bits(samples.reshape(*samples.shape[:2], -1), samples.shape[3])
    facts = np.empty((count, 7 + bits.shape[1]), np.float32)
    facts[:, :3], facts[:, 3:7], facts[:, 7:] = sizes, kinds, bits
    opinions = [detection.log_odds[:, None], np.exp(detection.beliefs), detection.measures]
    return MapInputs(summarise_cells(samples), facts, np.hstack(opinions, dtype=np.float32))


def summarise_cells(images: Array) -> Array:
    """Compute the grids of uint8 images with up to four channels."""
    return _kernels.summarise_cells(to_bytes(images), *_choose_spacing(*images.shape[1:3]))


def _choose_spacing(height: int, width: int) -> tuple[int, int]:
    """Thin both axes alike, unless that would leave one with fewer pixels than cells."""
    spacing = (max(height, width) - 1) // LONGEST + 1
    down, across = (max(min(spacing, side // CELLS), 1) for side in (height, width))
    return down, across
