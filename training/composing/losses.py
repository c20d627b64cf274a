"""Operations that lose data: files that end early or are corrupted, and slices that are dropped."""

import io
from unittest.mock import patch

import numpy as np
from PIL import Image, ImageFile

from training.composing.moves import draw_length
from training.sampling import Rng
from ungarble._core import Array

FILLS = ((128, 128, 128), (128, 128, 128), (0, 135, 0), (0, 0, 255), (255, 0, 255), (0, 255, 255))
"""What decoders leave where they have no data. Black, white and other greys are also padding."""


def _number_blocks(x: Array, side: int) -> Array:
    """Give each pixel the number of its block, in reading order."""
    rows, columns = np.indices(x.shape[:2], sparse=True)
    return rows // side * (x.shape[1] // side + 1) + columns // side


def _draw_fill(x: Array, rng: Rng) -> Array:
    fill = FILLS[rng.integers(len(FILLS))] if rng.random() < 0.75 else rng.integers(256, size=3)
    return np.uint8(fill)[:3] if x.shape[2] == 3 else np.uint8([128])


def tail_filled(x: Array, rng: Rng) -> Array:
    """Fill the end with a colour, or with the last row that was decoded."""
    numbers = _number_blocks(x, side := int(rng.choice([1, 2, 4, 8, 16])))
    lost = numbers > numbers.max() * rng.uniform(0.03, 0.88)
    if rng.random() < 0.75 or lost.mean() < 0.3:
        return np.where(lost[..., None], _draw_fill(x, rng), x)
    last = (lost.argmax(axis=0) - 1).clip(0)
    rows = last - (last - np.arange(len(x))[:, None]) % rng.choice([1, side])
    return np.where(lost[..., None], x[rows.clip(0), np.arange(x.shape[1])], x)


def slices_dropped(x: Array, rng: Rng) -> Array:
    """Leave runs of blocks or of rows unwritten, as lost packets do."""
    numbers = _number_blocks(x, int(rng.choice([1, 4, 8, 16, 16])))
    count = draw_length(rng, 3, 40)
    lost = np.zeros(numbers.max() + 1, bool)
    for start in rng.integers(len(lost), size=count):
        lost[start : start + int(len(lost) / count * rng.uniform(0.05, 0.5))] = True
    fill = _draw_fill(x, rng) * np.uint8(rng.random() < 0.7)
    return np.where(lost[numbers, None], fill, x)


def jpeg_corrupted(x: Array, rng: Rng) -> Array:
    """Change, lose or cut off bytes of a JPEG's scan, and decode what is left."""
    options = {"quality": int(rng.integers(80, 98)), "subsampling": int(rng.choice([0, 1, 2, 2]))}
    options["restart_marker_rows"] = int(rng.random() < 0.2)
    Image.fromarray(x.squeeze()).save(file := io.BytesIO(), "JPEG", **options)
    data = bytearray(file.getvalue()[:-2])
    start = data.index(b"\xff\xda") + 14
    for _ in range(draw_length(rng, 1, 80)):
        at, length = (
            rng.integers(start, max(len(data), start + 1)),
            draw_length(rng, 1, len(data) / 60),
        )
        junk = rng.integers(255, size=length, dtype=np.uint8).tobytes()
        data[at : at + length] = junk if rng.random() < 0.6 else b""
    if rng.random() < 0.2:
        del data[rng.integers(start, max(len(data), start + 1)) :]
    try:
        with patch.object(ImageFile, "LOAD_TRUNCATED_IMAGES", True):
            return np.atleast_3d(Image.open(io.BytesIO(data + b"\xff\xd9")))
    except OSError:
        return x


OPERATIONS = (
    *((tail_filled, "missing data", 5), (slices_dropped, "missing data", 3)),
    (jpeg_corrupted, "misplaced blocks", 9),
)
OF_FILES = (jpeg_corrupted,)
"""These strike a whole file, and choose their own part of the picture."""
