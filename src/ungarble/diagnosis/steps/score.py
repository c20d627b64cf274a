"""The first step of a scan: show every image to the detector, and keep a few numbers about it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ungarble._core import Array
from ungarble.datasets import Batch, Skipped, Source
from ungarble.diagnosis.evidence.detector import SMALLEST_SIDE, Detection, detect
from ungarble.diagnosis.evidence.measures import disorder
from ungarble.diagnosis.evidence.reference.features import FEATURES, describe
from ungarble.diagnosis.evidence.reference.table import FeatureFile, Features
from ungarble.execution.workers import Chunk, Workers

LEAST_KNOWN = 0.5  # the share of finite samples; with a quarter, a wrong width went unseen
ALL_NAN = "every sample is NaN or infinite"

Kind = tuple[tuple[int, ...], str]
"""The shape and type of an image."""

ROW = np.dtype([("odds", "f4"), ("family", "u1"), ("disorder", "f2"), ("upright", "?")])
"""The detector's odds of damage and its likeliest family; how like noise the image is, from 0 to
about 1; and whether it is displayed as stored, with no EXIF turn."""


@dataclass(frozen=True)
class Scores:
    """A row for each image of a source."""

    source: Source
    kind: Array  # an index into `kinds`; -1 for an image that was skipped
    rows: Array  # of the type ROW
    features: Features  # for the comparison with clean images
    kinds: list[Kind]
    skipped: list[Skipped]

    @cached_property
    def examined(self) -> Array:
        return self.kind >= 0

    @cached_property
    def odds(self) -> Array:
        """Minus infinity for an image that was skipped."""
        return np.where(self.examined, self.rows["odds"], -np.inf).astype(np.float32)

    def shapes(self, indices: Array | slice | int = slice(None)) -> Array:
        """Height, width and channels of these images; ones where one was skipped."""
        return self._shapes[self.kind[indices]]

    @cached_property
    def _shapes(self) -> Array:
        return np.array([*(shape for shape, _ in self.kinds), (1, 1, 1)], np.int64)

    def by_kind(self, indices: Array, fewest: int) -> Iterator[Array]:
        """These images, parted by shape and type, where there are enough of one kind."""
        members = indices[np.argsort(self.kind[indices], kind="stable")]
        parts = np.split(members, np.flatnonzero(np.diff(self.kind[members])) + 1)
        return (part for part in parts if len(part) >= fewest)


@dataclass(frozen=True)
class _Part:
    indices: Array
    kind: Kind
    rows: Array
    features: Array


def score(source: Source, workers: Workers, title: str = "Scoring") -> Scores:
    """Read every image once. Those that cannot be judged are listed as skipped."""
    count, features, skipped = len(source.names), FeatureFile(), list(source.others)
    kind, rows = np.full(count, -1, np.int32), np.zeros(count, ROW)
    numbers: dict[Kind, int] = {}
    results = workers.map(_score_chunk, source, source.chunks, title)
    for parts, chunk in zip(results, source.chunks, strict=True):
        described = np.zeros((len(chunk), FEATURES), np.float16)
        for part in parts:
            if isinstance(part, Skipped):
                skipped.append(part)
                continue
            kind[part.indices] = numbers.setdefault(part.kind, len(numbers))
            rows[part.indices], described[part.indices - chunk.start] = part.rows, part.features
        features.append(described)
    return Scores(source, kind, rows, Features(features, np.arange(count)), list(numbers), skipped)


def _score_chunk(source: Source, chunk: Chunk) -> list[_Part | Skipped]:
    parts: list[_Part | Skipped] = []
    for item in source.read(list(chunk)):
        if isinstance(item, Skipped):
            parts.append(item)
        else:
            reasons = _reasons_to_skip(item)
            names = {row: source.names[item.indices[row]] for row in reasons}
            parts += [Skipped(names[row], why, why == ALL_NAN) for row, why in reasons.items()]
            images = np.delete(item.images, list(reasons), axis=0) if reasons else item.images
            if len(images):
                features = describe(images, item.orientation)
                parts.append(_part(item, list(reasons), detect(images), features))
    return parts


def _part(batch: Batch, skipped: list[int], detection: Detection, features: Array) -> _Part:
    rows = np.zeros(len(features), ROW)
    rows["odds"], rows["family"] = detection.odds, detection.beliefs.argmax(axis=1)
    rows["disorder"], rows["upright"] = disorder(detection.measures), batch.orientation == 1
    kind = (batch.images.shape[1:], batch.images.dtype.name)
    return _Part(np.delete(batch.indices, skipped), kind, rows, features.astype(np.float16))


def _reasons_to_skip(batch: Batch) -> dict[int, str]:
    count, height, width, channels = batch.images.shape
    if min(height, width) < SMALLEST_SIDE:
        return dict.fromkeys(range(count), f"{height}x{width} pixels are too few to judge")
    samples = batch.images.reshape(count, -1)
    flat = np.flatnonzero((samples[:, channels:] == samples[:, :-channels]).all(axis=1))
    reasons = dict.fromkeys(flat.tolist(), "every pixel is the same")
    if samples.dtype.kind == "f":
        known = np.isfinite(samples).mean(axis=1)
        for row in np.flatnonzero(known < LEAST_KNOWN).tolist():
            reasons[row] = "most of its samples are NaN or infinite" if known[row] else ALL_NAN
    return reasons
