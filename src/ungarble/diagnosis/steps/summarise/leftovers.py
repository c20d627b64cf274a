"""Groups without a repair: garbled images that no cause explains, indices, and shared overlays."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from ungarble._core import Array, expit
from ungarble._threads import threaded
from ungarble.datasets import Source, chunked, readable
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.evidence.decision import rarity
from ungarble.diagnosis.evidence.detector import families
from ungarble.diagnosis.faults import overlays, palettes
from ungarble.diagnosis.faults.registry import registered
from ungarble.diagnosis.findings.results import Group
from ungarble.diagnosis.hypothesis import Fault
from ungarble.diagnosis.steps.discover.groups import sample
from ungarble.diagnosis.steps.score import Scores
from ungarble.execution.workers import Chunk, Workers

Test = Callable[[Array], Array]
"""From a batch of images to a mark for each."""

MANY = 4
ALL_SAMPLED, FEWEST_SAMPLED = 128_000_000, 48  # for overlays: samples in all, and images of a shape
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

    garbled = unexplained & (scores.odds >= _least_reported(scores, unexplained))
    noise = unexplained & (scores.rows["disorder"] > thresholds.NOISE)
    # One small image of noise passes for a texture. Many, which are mostly suspect, do not.
    noise &= garbled | (noise.sum() > MANY and np.median(scores.odds[noise]) > thresholds.NOISY_SET)
    yield group(np.flatnonzero(garbled & ~noise), "unknown", UNKNOWN)
    for kin in related:
        if len(members := np.sort(kin[noise[kin]])) > 2:
            noise[members] = False
            yield group(members, "unsolved", UNSOLVED)
    yield group(np.flatnonzero(noise), "noise", ONE_NOISY if noise.sum() == 1 else NOISY)


def _least_reported(scores: Scores, unexplained: Array) -> float:
    """The lowest odds that pass for a group of all images with as much or more.

    Every image was shown to the detector, so its share may count for less than a search's does.
    """
    odds = -np.sort(-scores.odds[unexplained & (scores.odds > thresholds.GARBLED)])
    shares = (np.arange(len(odds)) + 1) / max(scores.examined.sum(), 1)
    needed = thresholds.GARBLED - thresholds.RARITY * np.log(shares.clip(thresholds.RAREST / 10))
    return float(odds[odds > needed].min(initial=np.inf))


def mistagged(scores: Scores, unexplained: Array) -> Iterator[Group]:
    """Medical files whose reader found a tag to be untrue, and whose pixels need no repair."""
    for words in sorted({*scores.contradictions.values()}):
        members = [k for k, own in scores.contradictions.items() if own == words and unexplained[k]]
        yield Group("", np.sort(np.array(members, int)), None, "tag", words, confidence=1.0)


def excused(scores: Scores, unexplained: Array, workers: Workers) -> Array:
    """The images that would be called garbled, but that their likeliest family knows for clean."""
    suspects, found = unexplained & (scores.odds > thresholds.GARBLED), [np.zeros(0, int)]
    for fault in registered():
        if fault.name in families() and type(fault).excuses is not Fault.excuses:
            own = suspects & (scores.rows["family"] == families().index(fault.name))
            found.append(_passing(fault.excuses, scores, np.flatnonzero(own), workers))
    return np.concatenate(found)


def indexed_group(scores: Scores, unexplained: Array, workers: Workers) -> Group:
    """The images that the detector and their own statistics take for the indices of a palette."""
    suspects = unexplained & (scores.rows["family"] == families().index("palette"))
    suspects &= scores.shaped(lambda shapes: shapes[:, 2] == 1) & (
        scores.odds > thresholds.SEARCHED
    )
    suspects &= scores.odds > thresholds.SEARCHED - rarity(suspects.mean())
    members = _passing(_hold_indices, scores, np.flatnonzero(suspects), workers)
    confidence = (
        float(expit(np.median(scores.odds[members]) - thresholds.SEARCHED)) if len(members) else 0
    )
    return Group("", members, None, "palette", palettes.REMARK, confidence=confidence)


def _hold_indices(images: Array) -> Array:
    return np.array([*map(palettes.holds_indices, images)])


def overlaid_groups(scores: Scores, pictures: Array, workers: Workers) -> Iterator[Group]:
    """Groups among `pictures` that share a fixed pattern or a watermark."""

    def search(members: Array) -> list[overlays.Overlay]:
        if scores.shapes(members[0])[:2].min() < overlays.SMALLEST_SIDE:
            return []
        most = min(max(round(share * len(members)), FEWEST_SAMPLED), overlays.MOST_IMAGES)
        return list(overlays.find_overlays(sample(scores, members, most)[1]))

    kinds = list(scores.by_kind(pictures, overlays.FEWEST_BEARERS))
    share = ALL_SAMPLED / max(sum(len(own) * scores.shapes(own[0]).prod() for own in kinds), 1)
    for done, (left, found) in enumerate(zip(kinds, threaded(search, kinds), strict=True)):
        workers.progress("Looking for shared patterns", done, len(kinds))
        for overlay in found:
            members = _passing(overlay.is_on, scores, left, workers)
            left = np.setdiff1d(left, members)
            yield Group("", members, None, "pattern", overlay.describe(), confidence=0.5)


def _passing(test: Test, scores: Scores, indices: Array, workers: Workers) -> Array:
    """Those of some images that pass a test, in order."""
    if not len(indices):
        return indices
    chunks = chunked(scores.source, indices)
    parts = workers.map(partial(_passing_in, test), scores.source, chunks, "Assigning")
    return np.sort(np.concatenate([indices[:0], *itertools.chain.from_iterable(parts)]))


def _passing_in(test: Test, source: Source, chunk: Chunk) -> list[Array]:
    return [batch.indices[test(batch.images)] for batch in readable(source, chunk)]
