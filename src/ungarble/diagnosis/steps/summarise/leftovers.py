"""Groups without a repair: garbled images that no cause explains, and shared overlays."""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy.special import expit

from ungarble._core import Array
from ungarble._threads import threaded
from ungarble.datasets import Source, chunked, readable
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.evidence.decision import rarity
from ungarble.diagnosis.faults import overlays
from ungarble.diagnosis.findings.results import Group
from ungarble.diagnosis.steps.discover.groups import sample
from ungarble.diagnosis.steps.score import Scores
from ungarble.execution.workers import Chunk, Workers

MANY = 4
UNSOLVED = (
    "these seem to share one pixel order, but no picture emerges from them: they are too few, or "
    "they never were pictures"
)
ONE_NOISY = "this is noise or a scrambled picture, and one image cannot reveal a permutation"
NOISY = "these are noise, or are scrambled with too few images for each permutation"
UNKNOWN = "the picture looks garbled, but no known fault explains it"


def garbled_groups(scores: Scores, unexplained: Array, related: Sequence[Array]) -> Iterator[Group]:
    """Groups for the images that the detector calls damaged, by how much structure they have."""

    def group(members: Array, oddity: str, remark: str) -> Group:
        confidence = float(expit(np.median(scores.odds[members]))) if len(members) else 0
        return Group("", members, None, oddity, remark, confidence=confidence)

    suspects = unexplained & (scores.odds > thresholds.GARBLED)
    needed = thresholds.GARBLED - rarity(suspects.sum() / max(scores.examined.sum(), 1))
    garbled = suspects & (scores.odds > needed)
    noise = unexplained & (scores.rows["disorder"] > thresholds.NOISE)
    # One small image of noise passes for a texture. Many, which are mostly suspect, do not.
    noise &= garbled | (noise.sum() > MANY and np.median(scores.odds[noise]) > thresholds.NOISY_SET)
    yield group(np.flatnonzero(garbled & ~noise), "unknown", UNKNOWN)
    for kin in related:
        if len(members := np.sort(kin[noise[kin]])) > 2:
            noise[members] = False
            yield group(members, "unsolved", UNSOLVED)
    yield group(np.flatnonzero(noise), "noise", ONE_NOISY if noise.sum() == 1 else NOISY)


def overlaid_groups(scores: Scores, pictures: Array, workers: Workers) -> Iterator[Group]:
    """Groups among `pictures` that share a fixed pattern or a watermark."""

    def search(members: Array) -> list[overlays.Overlay]:
        if scores.shapes(members[0])[:2].min() < overlays.SMALLEST_SIDE:
            return []
        return list(overlays.find_overlays(sample(scores, members, overlays.MOST_IMAGES)[1]))

    kinds = list(scores.by_kind(pictures, overlays.FEWEST_BEARERS))
    for done, (left, found) in enumerate(zip(kinds, threaded(search, kinds), strict=True)):
        workers.progress("Looking for shared patterns", done, len(kinds))
        for overlay in found:
            chunks = chunked(scores.source, left)
            parts = workers.map(partial(_bearers, overlay), scores.source, chunks, "Assigning")
            members = np.sort(np.concatenate([left[:0], *itertools.chain.from_iterable(parts)]))
            left = np.setdiff1d(left, members)
            yield Group("", members, None, "pattern", overlay.describe(), confidence=0.5)


def _bearers(overlay: overlays.Overlay, source: Source, chunk: Chunk) -> list[Array]:
    return [batch.indices[overlay.is_on(batch.images)] for batch in readable(source, chunk)]
