"""Put the images of a source before the backbone, as they are or as a repair leaves them."""

from collections.abc import Iterator
from functools import partial

from ungarble._core import Array
from ungarble._threads import threaded
from ungarble.datasets import Source, chunked, readable
from ungarble.diagnosis.evidence.vision.loading import Vision
from ungarble.diagnosis.evidence.vision.panel import Panel
from ungarble.diagnosis.evidence.vision.views import portrait
from ungarble.diagnosis.steps.score import Scores
from ungarble.transforms import EXIF_TURNS

SMALLEST_SIDE, LONGEST = 16, 5  # in pixels, and in times as long as wide


def panel_of(vision: Vision, source: Source) -> Panel:
    """Its images as they are displayed."""
    return Panel(vision, partial(_portraits, source))


def is_viewable(shapes: Array) -> Array:
    """Marks those of (n, 3) shapes that the heads were trained for."""
    short, long = shapes[..., :2].min(axis=-1), shapes[..., :2].max(axis=-1)
    return (short >= SMALLEST_SIDE) & (long <= LONGEST * short) & (shapes[..., 2] <= 4)


def viewable(scores: Scores) -> Array:
    return scores.examined & scores.shaped(is_viewable) & ~scores.rows["medical"]


def _portraits(source: Source, indices: list[int]) -> Iterator[tuple[int, Array]]:
    def of_chunk(chunk: Array) -> list[tuple[int, Array]]:
        return [
            (index, EXIF_TURNS[batch.orientation].apply(portrait(image)[None])[0])
            for batch in readable(source, chunk)
            for index, image in zip(batch.indices.tolist(), batch.images, strict=True)
        ]

    return (each for part in threaded(of_chunk, chunked(source, indices)) for each in part)
