"""Made-up data for the demonstrations of faces and gait."""

from collections.abc import Sequence

import numpy as np
from skimage import data

from ungarble._core import Array
from ungarble._scipy import ndimage
from ungarble.motion import Track
from ungarble.recognition import Matches, enroll, identify


def portraits(people: Sequence[int], each: int, rng: np.random.Generator) -> Array:
    """Faces from scikit-image's sample of LFW, each nudged, lit and grained anew so many times."""
    pictures = []
    for face in data.lfw_subset()[list(people)].repeat(each, axis=0):
        large = ndimage.shift(ndimage.zoom(face, 2, order=1), rng.normal(0, 0.8, 2), mode="nearest")
        light = rng.uniform(0.6, 1) + rng.normal(0, 0.15) * np.linspace(-1, 1, 50)
        pictures.append((255 * large * light + rng.normal(0, 4, large.shape)).clip(0, 255))
    return np.array(pictures, np.uint8)


def faces() -> tuple[Matches, list[str | None]]:
    """The matches for 12 known people, 4 strangers and a rocket, and what they should be."""
    rng, names = np.random.default_rng(0), [f"person-{k}" for k in range(30)]
    gallery = enroll(portraits(range(30), 3, rng), labels=np.repeat(names, 3))
    asked = [*portraits([*range(18, 30), *range(40, 44)], 1, rng), data.rocket()]
    return identify(asked, gallery), [*names[18:], *[None] * 5]


def walk(name: str, period: float = 1.05, length: float = 1.4, stumble_at: float = np.inf) -> Track:
    """Eight seconds of a heel that stands for 60% of each stride, and swings for the rest."""
    time = np.arange(0, 8, 0.01)
    strides, phase = np.divmod(time / period, 1)
    swing, lift = ((phase - 0.55) / 0.45).clip(0), ((phase - 0.4) / 0.6).clip(0)
    forward = length * (strides + (1 - np.cos(np.pi * swing)) / 2)
    height = 0.03 + 0.24 * np.sin(np.pi * lift**0.8) ** 2
    return Track(time, forward, height + 0.15 * np.exp(-(((time - stumble_at) / 0.12) ** 2)), name)
