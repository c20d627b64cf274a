"""Fingerprints of images, by which findings and workers know that they have the same data."""

import hashlib

import numpy as np

from ungarble._core import Array
from ungarble._threads import threaded
from ungarble.datasets.local import BLOCK, let_go
from ungarble.datasets.source import Batch, Source, chunked, readable

SPOTS = 16


def digests(batch: Batch) -> Array:
    """A fingerprint of each image, by which `repair` knows that findings were made for it."""
    kind = repr((batch.images.shape[1:], batch.images.dtype.name)).encode()
    return np.array([_digest(kind, image) for image in batch.images], np.uint64)


def _digest(kind: bytes, image: Array) -> int:
    """A block at a time, since a raw buffer may be larger than memory."""
    digest, samples = hashlib.sha256(kind), image.ravel()
    for start in range(0, len(samples), BLOCK):
        digest.update(samples[start : start + BLOCK].tobytes())
        if len(samples) > BLOCK:
            let_go(samples)
    return int.from_bytes(digest.digest()[:8])


def spot_check(source: Source) -> str:
    """A fingerprint of a few images from all over a source."""
    spots = np.linspace(0, len(source.names) - 1, SPOTS).astype(int)
    for block in (block for block in source.blocks if block.sample):  # the others are slow to reach
        within = (spots >= block.indices.start) & (spots < block.indices.stop)
        sampled = np.add(block.indices.start, block.sample)
        spots[within] = sampled[np.searchsorted(sampled, spots[within]).clip(max=len(sampled) - 1)]

    def total(chunk: Array) -> int:
        return sum(int(each) for batch in readable(source, chunk) for each in digests(batch))

    return f"{sum(threaded(total, chunked(source, np.unique(spots)))) % 2**64:016x}"
