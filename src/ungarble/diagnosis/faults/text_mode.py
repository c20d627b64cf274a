"""Bytes that were written in text mode. No line feed stands alone in them."""

from collections.abc import Iterator

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.hypothesis import Fault, Hypothesis, Planted, Suspects
from ungarble.transforms import Mismatch, TextMode, Transform

SURE = 8  # line feeds, beyond which more say nothing new


class LineEnds(Fault):
    name = "text_mode"
    commonness = 0.5

    def propose(self, suspects: Suspects) -> Iterator[Hypothesis]:
        yield Hypothesis(TextMode())

    def plant(self, images: Array, rng: np.random.Generator) -> Planted:
        planted = Planted.by(TextMode(), images)
        if (planted.damaged == images).mean(axis=(1, 2, 3)).max() > 0.8:
            raise Mismatch("an image has no line feed, or none that moves much of it")
        return planted

    def marks(self, transform: Transform, images: Array) -> Array:
        buffers = (image.tobytes() for image in images)
        feeds, pairs = np.transpose([(b.count(b"\n"), b.count(b"\r\n")) for b in buffers])
        return (feeds == pairs) * np.minimum(pairs / SURE, 1)


FAULT = LineEnds()
