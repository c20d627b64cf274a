"""A torn frame: the rows on one side of a line lie to the left or right of the others.

If those rows wrapped round, the picture can be restored. If they belong to the next frame of a pan,
a part of the first frame is gone, and the tear can only be named.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence.levels import levels
from ungarble.diagnosis.hypothesis import Fault, Hypothesis, Planted, Suspects
from ungarble.diagnosis.signs import Sign
from ungarble.transforms.protocol import Mismatch, Transform, require

SMALLEST_SIDE, NEAREST_EDGE = 48, 8  # pixels of an image, and rows from a tear to its edge
WIDEST = 1024  # columns, in which the shift is sought
SHORTEST_SHIFT = 3  # pixels. Slanted texture gives less
BREAKS = 4  # rows that are tried, of those that fit the row above worst
ALIGNED = 0.2  # the correlation of most rows with the next. With less, far more than one is shifted
UNIQUE = 0.6  # of the best correlation, that any other shift may reach
BROKEN = 0.75  # of the correlation of the rows beside it, under which a row may start a tear
# These are standard deviations, by which a shift stands out: in all, and in each half of a row.
CLEAR, HALF_CLEAR = 8.0, 3.0
SUPPORT = 19  # columns that bear a shift out. In drawings, most false ones have fewer
SHARP = 5.0  # by which the seam of rolled rows must stand out. Edges in a picture seldom do
NO_SEAM = "those rows show no clear seam, so they may not have wrapped round"


@dataclass(frozen=True)
class Tear(Transform):
    """Some rows were rolled sideways, as when a capture loses its place within a frame.

    Attributes:
        start, stop: The rows.
        right: The pixels by which they moved.
    """

    kind: ClassVar[str] = "tear"
    start: int
    stop: int
    right: int

    def _roll(self, images: Array, right: int) -> Array:
        require(images.shape[1] >= self.stop, self, f"{self.stop} rows", images)
        moved, rows = images.copy(), slice(self.start, self.stop)
        moved[:, rows] = np.roll(images[:, rows], right, axis=2)
        return moved

    def apply(self, images: Array) -> Array:
        return self._roll(images, self.right)

    def undo(self, images: Array) -> Array:
        return self._roll(images, -self.right)

    def describe(self) -> str:
        side = "right" if self.right > 0 else "left"
        rows = f"rows {self.start} to {self.stop - 1}"
        return f"the frame is torn: {rows} are rolled {abs(self.right)} pixels to the {side}"

    def code(self) -> str:
        rolled = f"np.roll(x[{self.start}:{self.stop}], {-self.right}, axis=1)"
        return f"np.vstack([x[:{self.start}], {rolled}, x[{self.stop}:]])"

    @property
    def bits(self) -> float:
        return 16.0


class Tears(Fault):
    name = "tears"
    commonness = 0.5
    work = 0.2

    def propose(self, suspects: Suspects) -> Iterator[Hypothesis]:
        image = suspects.images[0]
        if min(image.shape[:2]) < SMALLEST_SIDE:
            return
        grey = levels(image[None, ..., :3])[0].mean(axis=0)
        steps = np.sqrt(np.abs(grey - np.roll(grey, 1, axis=1)))
        seams = steps - np.maximum(np.roll(steps, 1, axis=1), np.roll(steps, -1, axis=1))
        for row in _find_breaks(detail := _measure_detail(grey)):
            matches = _correlate(detail[row], detail[row - 1])
            yield from _propose_roll(matches, seams, row, len(grey), 1)
            yield from _propose_roll(matches, seams, 0, row, -1)

    def plant(self, images: Array, rng: np.random.Generator) -> Planted:
        _, height, width, _ = images.shape
        if min(height, width) < SMALLEST_SIDE:
            raise Mismatch("the image is too small to show a tear")
        row, right = int(height * rng.uniform(0.15, 0.85)), int(rng.integers(4, width // 3))
        return Planted.by(Tear(row, height, right * int(rng.choice([-1, 1]))), images)


class TornFrame(Sign):
    name = "torn-frame"
    least_odds = 0.0

    def recognise(self, images: Array) -> Array:
        return np.array([*map(_is_torn, images)])

    def describe(self, image: Array) -> str:
        return (
            "the frame is torn: below one row the picture continues further to one side, as in the "
            "next frame of a pan. Wait for the vertical sync, or copy the buffer before its reuse"
        )

    def plant(self, images: Array, rng: np.random.Generator) -> Array:
        row, shift = int(images.shape[1] * rng.uniform(0.15, 0.85)), int(rng.integers(4, 30))
        torn = images.copy()
        torn[:, row:] = np.pad(images, [(0, 0), (0, 0), (shift, 0), (0, 0)], "reflect")[
            :, row:, :-shift
        ]
        return torn


FAULT, SIGN = Tears(), TornFrame()


def _propose_roll(
    matches: Array, seams: Array, start: int, stop: int, sign: int
) -> Iterator[Hypothesis]:
    """Propose the roll of some rows that best joins them to the rest and explains a seam in them.

    Rolled rows have a seam where the two sides of the picture meet, and none at column 0. `sign` is
    1 if they lie below the break whose correlations are `matches`, and -1 if above.
    """
    sharpness, middle = seams[start:stop].mean(axis=0), len(matches) // 2
    sharpness = (sharpness - np.median(sharpness)) / (sharpness.std() + 0.01)
    shifts = sign * (np.arange(len(matches)) - middle)
    scores = matches + sharpness[shifts]
    scores[middle] = -np.inf
    right, lead = int(shifts[scores.argmax()]), scores.max() - matches[middle] - sharpness[0]
    if lead > 0 and sharpness[right] > sharpness[0]:
        doubt = NO_SEAM if sharpness[right] < SHARP else ""
        yield Hypothesis(Tear(start, stop, right), doubt=doubt, proof=float(min(lead / CLEAR, 1)))


def _measure_detail(grey: Array) -> Array:
    """Return the compressed steps along the middle of each row, scaled to a norm of about 1."""
    left = max(grey.shape[1] - WIDEST, 0) // 2
    part = grey[:, left : left + WIDEST]
    detail = part[:, 2:] - part[:, :-2]
    detail = np.copysign(np.sqrt(np.abs(detail)), detail)
    return detail / np.sqrt((detail**2).sum(axis=1, keepdims=True) + detail.shape[1] / 4)


def _find_breaks(detail: Array) -> list[int]:
    """List the few rows that fit the one above far worse than their neighbours fit theirs."""
    likeness = (detail[1:] * detail[:-1]).sum(axis=1)
    usual = np.minimum(np.roll(likeness, 1), np.roll(likeness, -1))
    dips = (likeness - usual)[NEAREST_EDGE:-NEAREST_EDGE]
    worst = NEAREST_EDGE + np.argsort(dips, kind="stable")[:BREAKS]
    broken = (likeness[worst] < BROKEN * usual[worst]) & (np.median(likeness) > ALIGNED)
    return (1 + worst[broken]).tolist()


def _correlate(below: Array, above: Array) -> Array:
    """Correlate two rows at each shift, in standard deviations. No shift lies in the middle."""
    matches = np.correlate(below, above, "same")
    return matches / (matches.std() + 1e-6)


def _is_torn(image: Array) -> bool:
    """Test whether both halves of some row fit the row above only after one and the same shift."""
    if min(image.shape[:2]) < SMALLEST_SIDE:
        return False
    detail = _measure_detail(levels(image[None, ..., :3])[0].mean(axis=0))
    middle = detail.shape[1] // 2
    is_left = np.arange(detail.shape[1]) < middle
    for row in _find_breaks(detail):
        left, right = (
            _correlate(detail[row] * half, detail[row - 1]) for half in (is_left, ~is_left)
        )
        best = int((both := left + right).argmax())
        agree = min(left[best], right[best]) > HALF_CLEAR and both[best] - both[middle] > CLEAR
        elsewhere = both[np.abs(np.arange(len(both)) - best) > 4 * SHORTEST_SHIFT].max()
        is_unique = elsewhere < UNIQUE * both[best]  # a repeating pattern fits at many shifts
        products = detail[row] * np.roll(detail[row - 1], best - middle)
        is_supported = products.sum() ** 2 > SUPPORT * (products**2).sum()  # not by a few edges
        if agree and is_unique and is_supported and abs(best - middle) >= SHORTEST_SHIFT:
            return True
    return False
