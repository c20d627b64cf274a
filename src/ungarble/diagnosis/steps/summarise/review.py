"""A last look at the images of a group: what they are now, and how they look once repaired."""

import itertools
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets import Form, Source, chunked, readable
from ungarble.datasets.digests import digests
from ungarble.datasets.source import Tags
from ungarble.diagnosis.evidence.reference.features import describe
from ungarble.diagnosis.evidence.reference.weighing import MOST_COMPARED
from ungarble.diagnosis.faults.tags import contradicted
from ungarble.diagnosis.findings.results import Group
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.execution.workers import Chunk, Workers
from ungarble.transforms import Transform


@dataclass(frozen=True)
class Review:
    digests: Array
    lossy: Array
    form: Form
    features: Array  # of the first few thousand, repaired
    extremes: Array  # their least and their greatest samples: (2, channels)
    tags: Tags | None = None
    channels: int = 0  # of every image, or 0 if they differ

    def group(self, indices: Array, hypothesis: Hypothesis, caveat: str) -> Group:
        """The group of these images. An array that may be read otherwise is never changed."""
        if self.form.rival:
            hints = f"{self.form.rival} if it does, or --shape if not"
            caveat = f"the array may hold its images otherwise: pass {hints}"
        remark = contradicted(hypothesis.transform, self.tags) if self.tags else ""
        group = Group("", indices, hypothesis, remark=remark, caveat=caveat, form=self.form)
        return replace(group, digests=self.digests, lossy=self.lossy, channels=self.channels)


def review(workers: Workers, source: Source, indices: Array, transform: Transform | None) -> Review:
    """`indices` must be in order."""
    step = partial(_review_chunk, transform, int(indices[:MOST_COMPARED][-1]))
    results = workers.map(step, source, chunked(source, indices), "Reviewing")
    prints, lossy = np.zeros(len(indices), np.uint64), np.zeros(len(indices), bool)
    looks, counts = list[Review](), set[int]()
    for own, seen in itertools.chain.from_iterable(results):
        rows = np.searchsorted(indices, own)
        prints[rows], lossy[rows] = seen.digests, seen.lossy
        counts.add(seen.form.shape[2])
        looks += [seen] * bool(len(seen.features))
    if not looks:
        raise InputError(f"{source.names[indices[0]]} changed while it was being read")
    features = np.concatenate([look.features for look in looks])
    extremes = looks[0].extremes.copy()
    extremes[0] = min(each.extremes.min() for each in looks)
    extremes[1] = max(each.extremes.max() for each in looks)
    channels = counts.pop() if len(counts) == 1 else 0
    return Review(prints, lossy, looks[0].form, features, extremes, looks[0].tags, channels)


def _review_chunk(
    transform: Transform | None, last: int, source: Source, chunk: Chunk
) -> list[tuple[Array, Review]]:
    """Of the images after the index `last`, only the digests are taken."""
    reviews = []
    for batch in readable(source, chunk):
        seen = Review(digests(batch), np.array(batch.lossy), batch.form, np.zeros(0), np.zeros(0))
        if batch.indices[0] <= last:
            repaired = transform.undo(batch.images) if transform else batch.images
            features = describe(repaired, batch.orientation)
            extremes = np.array([[repaired.min()], [repaired.max()]]).repeat(repaired.shape[3], 1)
            seen = replace(seen, features=features, extremes=extremes, tags=batch.tags)
        reviews.append((batch.indices, seen))
    return reviews
