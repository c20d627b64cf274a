"""The data ended early, and the decoder filled the rest of the picture with one colour.

Padding also leaves plain rows, but ends on a straight line. Data ends in the middle of a row of
pixels, or of a JPEG's blocks, and so leaves one step in that line.
"""

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.signs import Sign

SHORTEST = 0.04  # of the rows. A repair of a stride or an offset leaves fewer blank
NARROWEST = 64  # pixels, under which a sprite's outline may have such a step by chance
BLOCK_ROWS = (8, 16)
JPEG_FILL = 128
SOLID = 0.9  # of the pixels beside the tail must differ from it
BUSY = 0.3  # and this share from their neighbours, as those of a drawing on a plain ground do not


class FilledTail(Sign):
    name = "filled-tail"

    def recognise(self, images: Array) -> Array:
        if images.shape[2] < NARROWEST:
            return np.zeros(len(images), bool)
        row = images[:, -1 - int(SHORTEST * images.shape[1])]
        marks = (row == images[:, -1, -1:]).all(axis=(1, 2))
        for k in np.flatnonzero(marks):
            marks[k] = _ends_in_step(images[k])
        return marks

    def describe(self, image: Array) -> str:
        return (
            "the data ends early, and the rest of the picture was filled with one colour: "
            "copy or download the files again, and compare their sizes"
        )

    def plant(self, images: Array, rng: np.random.Generator) -> Array:
        _, height, width, _ = images.shape
        side = int(rng.choice([1, *BLOCK_ROWS]))
        top, left = (int(rng.uniform(0.05, 0.85) * n) // side * side for n in (height, width))
        filled = images.copy()
        fill = JPEG_FILL if side > 1 else rng.choice([0, 0, 255, 205])
        filled[:, top:, left:] = filled[:, top + side :] = fill
        return filled


SIGN = FilledTail()


def _ends_in_step(image: Array) -> bool:
    """Test whether the picture ends on a line with one step, which is deeper on the left."""
    fill, width = image[-1, -1], image.shape[1]
    if len(fill) in (2, 4) and fill.any() and not fill[-1]:
        return False  # a colour under transparent pixels, which an editor left and no decoder
    rows = np.flatnonzero((image[:, :: width // 64] != fill).any(axis=(1, 2)))
    if not len(rows) or (end := int(rows[-1]) + 1) < 3:
        return False
    near = image[max(end - 2 * BLOCK_ROWS[-1], 0) : end]
    shown = (near != fill).any(axis=2)
    left = width - int(shown[-1, ::-1].argmax())
    if left > width - 4 or (step := int(shown[::-1, left + 2 :].any(axis=1).argmax())) == 0:
        return False
    # A decoder blends the colours of the last blocks into one more row and column.
    blocks = (fill[:3] == JPEG_FILL).all() and min(abs(step - n) for n in BLOCK_ROWS) <= 1
    if not (blocks or step == 1):
        return False
    edge = np.concatenate(
        [near[-1 - blocks, :left], near[max(-1 - blocks - step, -len(near)), left:]]
    )
    solid, busy = ((edge[1:] != other).any(axis=1).mean() for other in (fill, edge[:-1]))
    return bool(solid > SOLID and (blocks or busy > BUSY))
