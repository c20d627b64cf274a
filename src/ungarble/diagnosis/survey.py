"""The first step of a scan: look at every image once, and keep a few numbers about each."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ungarble._core import Array
from ungarble.datasets import Batch, Skipped, Source
from ungarble.diagnosis.comparison.features import FEATURES, describe
from ungarble.diagnosis.comparison.table import FeatureFile, Features
from ungarble.diagnosis.signs import Sign, measure_signs
from ungarble.diagnosis.workers import Chunk, Workers

SMALLEST_SIDE = 4
WILD_EXPONENTS = 40  # octaves between a float image's quartiles that only swapped bytes explain

Kind = tuple[tuple[int, ...], str]
"""The shape and type of an image."""


@dataclass(frozen=True)
class Survey:
    """A row for each image of a source."""

    source: Source
    kind: Array  # an index into `kinds`; -1 for an image that was skipped
    signs: Array
    features: Features
    upright: Array  # no EXIF tag turns it for display
    kinds: list[Kind]
    skipped: list[Skipped]

    @cached_property
    def examined(self) -> Array:
        return self.kind >= 0

    def shapes(self, indices: Array | slice = slice(None)) -> Array:
        """Height, width and channels of these images; ones where one was skipped."""
        return self._shapes[self.kind[indices]]

    @cached_property
    def _shapes(self) -> Array:
        return np.array([*(shape for shape, _ in self.kinds), (1, 1, 1)], np.int32)

    def by_kind(self, indices: Array, fewest: int) -> Iterator[tuple[int, Array]]:
        """Each kind of which there are enough among these images, and its members."""
        members = indices[np.argsort(self.kind[indices], kind="stable")]
        for part in np.split(members, np.flatnonzero(np.diff(self.kind[members])) + 1):
            if len(part) >= fewest:
                yield int(self.kind[part[0]]), part


@dataclass(frozen=True)
class _Part:
    indices: Array
    kind: Kind
    signs: Array
    features: Array
    upright: bool


def survey(source: Source, workers: Workers, title: str = "Scoring") -> Survey:
    count, features, skipped = len(source.names), FeatureFile(), list(source.others)
    kind, upright = np.full(count, -1, np.int32), np.ones(count, bool)
    signs = np.zeros((count, len(Sign)), np.float32)
    numbers: dict[Kind, int] = {}
    results = workers.map(_survey_chunk, source, source.chunks, title)
    for parts, chunk in zip(results, source.chunks, strict=True):
        rows = np.zeros((len(chunk), FEATURES), np.float16)
        for part in parts:
            if isinstance(part, Skipped):
                skipped.append(part)
                continue
            kind[part.indices] = numbers.setdefault(part.kind, len(numbers))
            signs[part.indices], upright[part.indices] = part.signs, part.upright
            rows[part.indices - chunk.start] = part.features
        features.append(rows)
    everything = Features(features, np.arange(count))
    return Survey(source, kind, signs, everything, upright, list(numbers), skipped)


def _survey_chunk(source: Source, chunk: Chunk) -> list[_Part | Skipped]:
    parts: list[_Part | Skipped] = []
    for item in source.read(list(chunk)):
        if isinstance(item, Skipped):
            parts.append(item)
            continue
        reasons = _reasons_to_skip(item)
        parts += [Skipped(source.names[item.indices[i]], why) for i, why in reasons.items()]
        images = np.delete(item.images, list(reasons), axis=0) if reasons else item.images
        if len(images):
            kept, kind = (
                np.delete(item.indices, list(reasons)),
                (images.shape[1:], images.dtype.name),
            )
            features = describe(images, item.orientation).astype(np.float16)
            parts.append(_Part(kept, kind, measure_signs(images), features, item.orientation == 1))
    return parts


def _reasons_to_skip(batch: Batch) -> dict[int, str]:
    count, height, width, channels = batch.images.shape
    if min(height, width) < SMALLEST_SIDE:
        return dict.fromkeys(range(count), f"{height}x{width} pixels are too few to judge")
    samples = batch.images.reshape(count, -1)
    flat = np.flatnonzero((samples[:, channels:] == samples[:, :-channels]).all(axis=1))
    reasons = dict.fromkeys(flat.tolist(), "every pixel is the same")
    if samples.dtype.kind == "f":
        for i in np.flatnonzero(~np.isfinite(samples).all(axis=1)).tolist():
            exponents = np.frexp(samples[i][np.isfinite(samples[i])])[1]
            if not len(exponents) or np.ptp(np.quantile(exponents, [0.25, 0.75])) < WILD_EXPONENTS:
                reasons[i] = "it holds NaN or infinite values"
    return reasons
