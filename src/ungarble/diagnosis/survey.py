"""The first step of a scan: look at every image once, and keep a few numbers about each."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ungarble._core import Array, Progress
from ungarble.datasets import Batch, Skipped, Source
from ungarble.diagnosis.comparison.features import FEATURES, describe
from ungarble.diagnosis.signs import Sign, measure_signs
from ungarble.diagnosis.workers import map_chunks

SMALLEST_SIDE = 4
WILD_EXPONENTS = 40  # octaves between a float image's quartiles that only swapped bytes explain

Kind = tuple[tuple[int, ...], str]
"""The shape and type of an image."""


@dataclass
class Survey:
    """A row for each image of a source."""

    kind: Array  # an index into `kinds`; -1 for an image that was skipped
    signs: Array
    features: Array
    upright: Array  # no EXIF tag turns it for display
    kinds: list[Kind] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    @property
    def examined(self) -> Array:
        return self.kind >= 0

    @property
    def shapes(self) -> Array:
        """Height, width and channels of each image; ones where it was skipped."""
        return np.array([*(shape for shape, _ in self.kinds), (1, 1, 1)])[self.kind]


@dataclass(frozen=True)
class _Part:
    indices: Array
    kind: Kind
    signs: Array
    features: Array
    upright: bool


def survey(source: Source, progress: Progress, step: str = "Scoring") -> Survey:
    count = len(source.names)
    result = Survey(
        kind=np.full(count, -1, np.int32),
        signs=np.zeros((count, len(Sign)), np.float32),
        features=np.zeros((count, FEATURES), np.float16),
        upright=np.ones(count, bool),
        skipped=list(source.others),
    )
    numbers: dict[Kind, int] = {}
    for parts in map_chunks(_survey_chunk, source, source.chunks(), progress, step):
        for part in parts:
            if isinstance(part, Skipped):
                result.skipped.append(part)
                continue
            result.kind[part.indices] = numbers.setdefault(part.kind, len(numbers))
            result.signs[part.indices] = part.signs
            result.features[part.indices] = part.features
            result.upright[part.indices] = part.upright
    result.kinds = list(numbers)
    return result


def _survey_chunk(source: Source, indices: Sequence[int]) -> list[_Part | Skipped]:
    parts: list[_Part | Skipped] = []
    for item in source.read(indices):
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
            features = describe(images, item.orientation)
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
