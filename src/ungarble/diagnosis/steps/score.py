"""The first step of a scan: show every image to the detector, and keep a few numbers about it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ungarble._core import Array
from ungarble.datasets import Batch, Skipped, Source
from ungarble.diagnosis.evidence.block_steps import measure_block_steps
from ungarble.diagnosis.evidence.detector import SMALLEST_SIDE
from ungarble.diagnosis.evidence.margins import have_margins
from ungarble.diagnosis.evidence.measures import disorder, flatness
from ungarble.diagnosis.evidence.reference.features import FEATURES, describe
from ungarble.diagnosis.evidence.reference.table import FeatureFile, Features
from ungarble.diagnosis.faults.scaling import signatures
from ungarble.diagnosis.registry import list_signs
from ungarble.diagnosis.suspicion import detect_in_views
from ungarble.execution.workers import Chunk, Workers

LEAST_KNOWN = 0.5  # the share of finite samples; with a quarter, a wrong width went unseen
FLAT = 0.75
ALL_NAN = "every sample is NaN or infinite"
_MIXER = np.uint64(0x9E3779B97F4A7C15) ** np.arange(1, FEATURES + 1, dtype=np.uint64)

Kind = tuple[tuple[int, ...], str]
"""The shape and type of an image."""

ROW = np.dtype(
    [
        ("log_odds", "f4"),  # of damage: the detector's, or the map's if those are higher
        ("family", "u1"),  # its likeliest
        ("disorder", "f2"),  # how like noise the image is, from 0 to about 1
        ("upright", "?"),  # it is displayed as stored, and no tag says which way round it is
        ("medical", "?"),
        ("lossy", "?"),  # it comes from a lossy format
        ("block_step", "f2"),  # the sign of an error in a JPEG's scan
        ("flat", "?"),  # it is mostly regions of one value, as a mask is
        ("margins", "?"),  # it may be a figure
        ("signature", "u1"),  # of a mistake in scaling
        ("sign", "u1"),  # the number of a sign of loss, counting from 1
        ("fingerprint", "u8"),  # of its features, which copies of a picture share
    ]
)


@dataclass(frozen=True)
class Scores:
    """A row for each image of a source."""

    source: Source
    kind: Array  # an index into `kinds`; -1 for an image that was skipped
    rows: Array  # of the type ROW
    features: Features  # for the comparison with clean images
    kinds: list[Kind]
    skipped: list[Skipped]
    contradictions: dict[int, str]  # of a medical file's tags

    def without(self, indices: Array) -> "Scores":
        """Return the scores as if these images had been skipped."""
        if not len(indices):
            return self
        kind = self.kind.copy()
        kind[indices] = -1
        return replace(self, kind=kind)

    @cached_property
    def examined(self) -> Array:
        return self.kind >= 0

    @cached_property
    def log_odds(self) -> Array:
        """Return the log-odds of damage, or minus infinity for an image that was skipped."""
        return np.where(self.examined, self.rows["log_odds"], -np.inf).astype(np.float32)

    def shapes(self, indices: Array | int) -> Array:
        """Return the height, width and channels of these images, or ones for a skipped one."""
        return self._shapes[self.kind[indices]]

    def shaped(self, test: Callable[[Array], Array]) -> Array:
        """Mark the images whose shape passes a test of rows of height, width and channels."""
        return test(self._shapes)[self.kind]

    @cached_property
    def _shapes(self) -> Array:
        return np.array([*(shape for shape, _ in self.kinds), (1, 1, 1)], np.int64)

    def by_kind(self, indices: Array, fewest: int) -> Iterator[Array]:
        """Split these images by shape and type, where there are enough of one kind."""
        members = indices[np.argsort(self.kind[indices], kind="stable")]
        parts = np.split(members, np.flatnonzero(np.diff(self.kind[members])) + 1)
        return (part for part in parts if len(part) >= fewest)


@dataclass(frozen=True)
class _Part:
    indices: Array
    kind: Kind
    rows: Array
    features: Array
    contradiction: str


def score(
    source: Source, workers: Workers, wanted: Array | None = None, title: str = "Scoring"
) -> Scores:
    """Read every image once, or those marked as `wanted`. Any that cannot be judged is skipped."""
    count, features, skipped = len(source.names), FeatureFile(), list(source.others)
    kind, rows = np.full(count, -1, np.int32), np.zeros(count, ROW)
    numbers: dict[Kind, int] = {}
    contradictions: dict[int, str] = {}
    chunks: list[Chunk] = [*source.chunks]
    if wanted is not None and not wanted.all():
        chunks = [chunk.start + np.flatnonzero(wanted[chunk]) for chunk in source.chunks]
    results = workers.map(_score_chunk, source, chunks, title)
    for parts, chunk in zip(results, source.chunks, strict=True):
        described = np.zeros((len(chunk), FEATURES), np.float16)
        for part in parts:
            if isinstance(part, Skipped):
                skipped.append(part)
                continue
            kind[part.indices] = numbers.setdefault(part.kind, len(numbers))
            rows[part.indices], described[part.indices - chunk.start] = part.rows, part.features
            if part.contradiction:
                contradictions |= dict.fromkeys(part.indices.tolist(), part.contradiction)
        features.append(described)
    table = Features(features, np.arange(count, dtype=np.int32))
    return Scores(source, kind, rows, table, list(numbers), skipped, contradictions)


def _score_chunk(source: Source, chunk: Chunk) -> list[_Part | Skipped]:
    parts: list[_Part | Skipped] = []
    for item in source.read(np.asarray(chunk).tolist()):
        if isinstance(item, Skipped):
            parts.append(item)
        else:
            reasons = _reasons_to_skip(item)
            names = {row: source.names[item.indices[row]] for row in reasons}
            parts += [Skipped(names[row], why, why == ALL_NAN) for row, why in reasons.items()]
            if len(reasons) < len(item.images):
                parts.append(_part(item, list(reasons)))
    return parts


def _part(batch: Batch, skipped: list[int]) -> _Part:
    images = np.delete(batch.images, skipped, axis=0) if skipped else batch.images
    rows, detection = np.zeros(len(images), ROW), detect_in_views(images)
    rows["log_odds"], rows["family"] = detection.log_odds, detection.beliefs.argmax(axis=1)
    rows["disorder"], rows["medical"] = disorder(detection.measures), bool(batch.tags)
    rows["lossy"] = batch.lossy
    rows["flat"] = flatness(detection.measures) > FLAT
    rows["upright"] = batch.orientation == 1 and not batch.tags
    rows["margins"] = have_margins(images)
    for number, sign in enumerate(list_signs(), 1):
        if (tested := detection.log_odds > sign.least_odds).any():
            marks = sign.recognise(images if tested.all() else images[tested])
            rows["sign"][np.flatnonzero(tested)[marks]] = number
    if batch.lossy:  # which blurs every signature
        rows["block_step"] = measure_block_steps(images)
    else:
        rows["signature"] = signatures(images)
    features = describe(images, batch.orientation).astype(np.float16)
    rows["fingerprint"] = features.view(np.uint16) @ _MIXER
    return _Part(
        np.delete(batch.indices, skipped),
        (images.shape[1:], images.dtype.name),
        rows,
        features,
        batch.tags.contradiction if batch.tags else "",
    )


def _reasons_to_skip(batch: Batch) -> dict[int, str]:
    count, height, width, channels = batch.images.shape
    if min(height, width) < SMALLEST_SIDE:
        return dict.fromkeys(range(count), f"{height}x{width} pixels are too few to judge")
    samples = batch.images.reshape(count, -1)
    flat = np.flatnonzero((batch.images[:, height // 2] == batch.images[:, 0, :1]).all(axis=(1, 2)))
    flat = flat[(samples[flat, channels:] == samples[flat, :-channels]).all(axis=1)]
    reasons = dict.fromkeys(flat.tolist(), "every pixel is the same")
    if samples.dtype.kind == "f":
        known = np.isfinite(samples).mean(axis=1)
        for row in np.flatnonzero(known < LEAST_KNOWN).tolist():
            reasons[row] = "most of its samples are NaN or infinite" if known[row] else ALL_NAN
    return reasons
