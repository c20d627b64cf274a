"""A last look at the images of a group: what they are now, and how they look once repaired."""

import hashlib
import itertools
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets import Batch, Form, Source, batches, chunked, readable
from ungarble.diagnosis.comparison.features import describe
from ungarble.diagnosis.comparison.weighing import MOST
from ungarble.diagnosis.workers import Chunk, Workers
from ungarble.transforms import Transform

SPOTS = 16


@dataclass(frozen=True)
class Review:
    digests: Array
    lossy: Array
    form: Form
    features: Array  # of the first few thousand, repaired
    brightest: float
    darkest: float


def digests(batch: Batch) -> Array:
    """A fingerprint of each image, by which `repair` knows that findings were made for it."""
    kind = repr((batch.images.shape[1:], batch.images.dtype.name)).encode()
    hashes = (hashlib.sha256(kind + image.tobytes()).digest() for image in batch.images)
    return np.array([int.from_bytes(each[:8]) for each in hashes], np.uint64)


def spot_check(source: Source) -> str:
    """A fingerprint of a few images from all over a source."""
    spots = np.unique(np.linspace(0, len(source.names) - 1, SPOTS).astype(int))
    return f"{sum(int(d) for batch in batches(source, spots) for d in digests(batch)) % 2**64:016x}"


def review(workers: Workers, source: Source, indices: Array, transform: Transform | None) -> Review:
    """`indices` must be in order."""
    step = partial(_review_chunk, transform, int(indices[:MOST][-1]))
    results = workers.map(step, source, chunked(source, indices), "Reviewing")
    prints, lossy = np.zeros(len(indices), np.uint64), np.zeros(len(indices), bool)
    looks: list[Review] = []
    for own, seen in itertools.chain.from_iterable(results):
        rows = np.searchsorted(indices, own)
        prints[rows], lossy[rows] = seen.digests, seen.lossy
        looks += [seen] * bool(len(seen.features))
    if not looks:
        raise InputError(f"{source.names[indices[0]]} changed while it was being read")
    features = np.concatenate([look.features for look in looks])
    brightest, darkest = max(each.brightest for each in looks), min(each.darkest for each in looks)
    return Review(prints, lossy, looks[0].form, features, brightest, darkest)


def _review_chunk(
    transform: Transform | None, last: int, source: Source, chunk: Chunk
) -> list[tuple[Array, Review]]:
    """Of the images after the index `last`, only the digests are taken."""
    reviews = []
    for batch in readable(source, chunk):
        seen = Review(digests(batch), np.array(batch.lossy), batch.form, np.zeros(0), 0, 0)
        if batch.indices[0] <= last:
            repaired = transform.undo(batch.images) if transform else batch.images
            features = describe(repaired, batch.orientation)
            seen = replace(
                seen, features=features, brightest=repaired.max(), darkest=repaired.min()
            )
        reviews.append((batch.indices, seen))
    return reviews
