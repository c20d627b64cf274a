"""Fingerprints of images, by which findings and workers know that they have the same data."""

import hashlib

import numpy as np

from ungarble._core import Array
from ungarble.datasets.source import Batch, Source, batches

SPOTS = 16


def digests(batch: Batch) -> Array:
    """A fingerprint of each image, by which `repair` knows that findings were made for it."""
    kind = repr((batch.images.shape[1:], batch.images.dtype.name)).encode()
    hashes = (hashlib.sha256(kind + image.tobytes()).digest() for image in batch.images)
    return np.array([int.from_bytes(each[:8]) for each in hashes], np.uint64)


def spot_check(source: Source) -> str:
    """A fingerprint of a few images from all over a source."""
    spots = np.unique(np.linspace(0, len(source.names) - 1, SPOTS).astype(int))
    return f"{sum(int(d) for batch in batches(source, spots) for d in digests(batch)) % 2**64:016x}"
