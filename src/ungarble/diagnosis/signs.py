"""Signs: damage that destroyed samples, and so can be named but not repaired.

A module in `faults/` declares one as `SIGN`. The first pass of a scan tests the images for it, so
the test must give up quickly on a clean one. An image is reported for a sign only if no repair
explains it.
"""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from ungarble._core import Array


class Sign(ABC):
    """A kind of loss that the samples themselves show, with no search."""

    name: ClassVar[str]
    """The `fault` of the groups that it gives."""
    least_odds: ClassVar[float] = -math.inf
    """The log-odds of damage that an image needs to be tested, if the test is slow or may err."""

    @abstractmethod
    def recognise(self, images: Array) -> Array:
        """Mark those of (n, height, width, channels) images that show it."""

    @abstractmethod
    def describe(self, image: Array) -> str:
        """Say what happened to a marked image. Images with the same words form one group."""

    @abstractmethod
    def plant(self, images: Array, rng: np.random.Generator) -> Array:
        """Do this damage at random to clean uint8 images."""
