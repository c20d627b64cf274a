"""Wide values were cast to bytes, which kept only the low byte of each."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ungarble._core import Array
from ungarble._scipy import ndimage
from ungarble.diagnosis.evidence.levels import some_rows, to_bytes
from ungarble.diagnosis.hypothesis import Fault, Hypothesis, Planted, Suspects
from ungarble.transforms.protocol import Transform, require
from ungarble.transforms.wrapping import unwrap

SAMPLED = 100_000  # samples
SMALLEST_SIDE, SIDE = 48, 512  # pixels of an image, and of the part that is unwrapped on trial
WIDER = 520  # levels that the values must span. A sign fault or an overflow spans up to two turns
CONTINUOUS = 0.3  # the mean cosine between neighbours, as angles. Noise has 0
LEVEL = 0.3  # the length of the mean of those angles. Values that wrap only once have more
WRAPS = 0.004  # the share of neighbours that step from one end of the range to the other
LIKE_PHASES = "a map of phases or angles wraps round in just this way"


@dataclass(frozen=True)
class LowByte(Transform):
    """Samples of 16 bits were cast to uint8. Continuity tells how often each one wrapped round."""

    kind: ClassVar[str] = "low-byte"
    moves: ClassVar[bool] = False
    infers: ClassVar[bool] = True

    def apply(self, images: Array) -> Array:
        require(images.dtype == np.uint16, self, "uint16", images)
        return images.astype(np.uint8)

    def undo(self, images: Array) -> Array:
        require(images.dtype == np.uint8, self, "uint8", images)
        values = unwrap(images, 0, 255)
        values -= values.min(axis=(1, 2), keepdims=True) // 256 * 256
        return values.clip(0, 65535).astype(np.uint16)

    def describe(self) -> str:
        return "wide samples were cast to uint8 without scaling, which kept only their low byte"

    def code(self) -> None:
        return None

    @property
    def bits(self) -> float:
        return 8.0

    @property
    def loss(self) -> str:
        return "the high bytes are inferred from continuity, up to a multiple of 256"


class LowBytes(Fault):
    name = "low_bytes"
    commonness = 0.5
    work = 0.1

    def propose(self, suspects: Suspects) -> Iterator[Hypothesis]:
        image = suspects.images[0]
        top, left = (max(side - SIDE, 0) // 2 for side in image.shape[:2])
        middle = image[None, top : top + SIDE, left : left + SIDE]
        if min(image.shape[:2]) >= SMALLEST_SIDE and self.marks(LowByte(), image[None])[0]:
            spans = np.ptp(
                np.quantile(unwrap(middle, 0, 255), [0.01, 0.99], axis=(0, 1, 2)), axis=0
            )
            if spans.min() > WIDER:
                yield Hypothesis(LowByte(), proof=1.0)

    def plant(self, images: Array, rng: np.random.Generator) -> Planted:
        grey = to_bytes(images)[..., :1] + rng.random((*images.shape[:3], 1))
        smooth = ndimage.gaussian_filter(grey, rng.choice([0.5, 1]), axes=(1, 2))
        values = (smooth * rng.uniform(3, 12)).astype(np.uint16)
        lowest = values.min(axis=(1, 2), keepdims=True) // 256 * 256  # which no repair can know
        return Planted(LowByte(), LowByte().apply(values), values - lowest)

    def marks(self, transform: Transform, images: Array) -> Array:
        if images.dtype != np.uint8:
            return np.zeros(len(images))
        return np.array([_wraps_often(image) for image in some_rows(images, SAMPLED)], float)

    def caveat(self, transform: Transform) -> str:
        return LIKE_PHASES


FAULT = LowBytes()


def _wraps_often(image: Array) -> bool:
    """Test whether the samples are continuous as angles, and go round the circle several times."""
    angles = np.exp(2j * np.pi * np.arange(256) / 256)
    counts = np.bincount(image.ravel(), minlength=256)
    counts[0] = 0  # which marks the holes of a depth map
    if abs(counts @ angles) >= LEVEL * counts.sum():
        return False
    steps: Array = np.diff(image.astype(np.int16), axis=1)
    return bool((np.abs(steps) > 192).mean() > WRAPS and angles.real[steps].mean() > CONTINUOUS)
