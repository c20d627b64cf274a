"""Describe the images of a group as a repair leaves them, for a comparison with clean images."""

import itertools
from dataclasses import dataclass
from functools import partial

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets import Source, chunked, readable
from ungarble.diagnosis.evidence.reference.features import describe
from ungarble.diagnosis.evidence.reference.gaussian import MOST_COMPARED
from ungarble.execution.workers import Chunk, Workers
from ungarble.transforms import Transform


@dataclass(frozen=True)
class Repaired:
    """The first few thousand images of a group, once they are repaired."""

    features: Array  # for the comparison
    extremes: Array  # their least and their greatest samples: (2, channels)


def describe_repaired(
    workers: Workers, source: Source, indices: Array, transform: Transform | None
) -> Repaired:
    """Read the first few thousand of these images, whose indices must be in order."""
    chunks = chunked(source, indices[:MOST_COMPARED])
    results = workers.map(partial(_describe_chunk, transform), source, chunks, "Reviewing")
    if not (parts := list(itertools.chain.from_iterable(results))):
        raise InputError(f"{source.names[indices[0]]} changed while it was being read")
    extremes = parts[0].extremes.copy()
    extremes[0] = min(each.extremes.min() for each in parts)
    extremes[1] = max(each.extremes.max() for each in parts)
    return Repaired(np.concatenate([each.features for each in parts]), extremes)


def _describe_chunk(transform: Transform | None, source: Source, chunk: Chunk) -> list[Repaired]:
    parts = []
    for batch in readable(source, chunk):
        repaired = transform.undo(batch.images) if transform else batch.images
        extremes = np.array([[repaired.min()], [repaired.max()]]).repeat(repaired.shape[3], 1)
        parts.append(Repaired(describe(repaired, batch.orientation), extremes))
    return parts
