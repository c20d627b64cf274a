"""Measure readings of a raw buffer, by the bits that they need for every one of its bytes."""

import math
import zlib
from functools import cached_property

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence.code_length import coding_cost
from ungarble.diagnosis.evidence.detector import SMALLEST_SIDE, Detection
from ungarble.diagnosis.evidence.judge import Coded, Judge
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.transforms import Transform

EXCERPT = 1 << 20  # bytes that are enough to compare readings


class BufferJudge(Judge):
    """A judge of one buffer, given as (1, 1, bytes, 1). Undeciphered, a byte costs 8 bits."""

    @cached_property
    def detection(self) -> Detection:
        return Detection.of_buffers(1)

    def repaired(self, transform: Transform, rows: Array) -> Array:
        return transform.undo(self.images)

    def _code(self, hypothesis: Hypothesis) -> Coded:
        transform, before = hypothesis.transform, np.array([8.0 * self.images.size])
        marks = hypothesis.faults[0].marks(transform, self.images)
        if not marks[0] or min((picture := transform.undo(self.images)).shape[1:3]) < SMALLEST_SIDE:
            return Coded(np.zeros(1), before, marks)
        used = transform.apply(transform.undo(np.full_like(self.images, 1))).ravel() > 0
        data = self.images.ravel()
        unused = np.concatenate([data[: len(used)][~used], data[len(used) :]])
        excerpt = unused[:EXCERPT].tobytes()
        spare = 8 * max(len(zlib.compress(excerpt)) - 11, 0) * len(unused) / max(len(excerpt), 1)
        after = _rate(picture) * picture.nbytes + spare
        return Coded(before - after, before, marks, spare / (after + 1))

    def _changes(
        self, transform: Transform, rows: Array, repaired: Array
    ) -> dict[str, Array | float]:
        return {}


def _rate(picture: Array) -> float:
    """Bits a byte, with the list of the values that occur, since the code sees only their ranks."""
    height = picture.shape[1]
    rows = max(int(min(EXCERPT / picture.nbytes, 1) * height), SMALLEST_SIDE)
    excerpt = picture[:, (height - rows) // 2 :][:, :rows]
    values = len(np.unique(excerpt, equal_nan=False))
    listing = values * np.log2(math.e * 256.0**picture.itemsize / values)
    return float(coding_cost(excerpt)[0] + listing) / excerpt.nbytes
