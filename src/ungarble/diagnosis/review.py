"""A last look at the images of a group: what they are now, and how they look once repaired."""

import hashlib
from dataclasses import dataclass

import numpy as np

from ungarble._core import Array
from ungarble.datasets import Batch, Form, Source, batches
from ungarble.diagnosis.comparison.features import describe
from ungarble.diagnosis.comparison.weighing import MOST
from ungarble.transforms import Transform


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


def review(source: Source, indices: Array, transform: Transform | None) -> Review:
    """`indices` must be in order."""
    prints, lossy = np.zeros(len(indices), np.uint64), np.zeros(len(indices), bool)
    features: list[Array] = []
    forms, extremes = [], []
    for batch in batches(source, indices):
        rows = np.searchsorted(indices, batch.indices)
        prints[rows], lossy[rows] = digests(batch), batch.lossy
        forms.append(batch.form)
        if sum(map(len, features)) < MOST:
            repaired = transform.undo(batch.images) if transform else batch.images
            features.append(describe(repaired, batch.orientation))
            extremes += [repaired.min(), repaired.max()]
    return Review(prints, lossy, forms[0], np.concatenate(features), max(extremes), min(extremes))
