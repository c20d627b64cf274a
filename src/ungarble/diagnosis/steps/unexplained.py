"""Candidates with no repair: signs of loss, palette indices, false tags and shared overlays."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from ungarble._core import Array
from ungarble._threads import threaded
from ungarble.datasets import Source, chunked, readable
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.candidate import Candidate
from ungarble.diagnosis.decision import estimate_prior
from ungarble.diagnosis.evidence.detector import families
from ungarble.diagnosis.faults import overlays, palettes
from ungarble.diagnosis.registry import list_signs
from ungarble.diagnosis.signs import Sign
from ungarble.diagnosis.steps.discover.groups import sample
from ungarble.diagnosis.steps.eligibility import mark_comparable
from ungarble.diagnosis.steps.garbled import find_garbled
from ungarble.diagnosis.steps.score import Scores
from ungarble.execution.workers import Chunk, Workers

Test = Callable[[Array], Array]
"""From a batch of images to a mark for each."""

ALL_SAMPLED, FEWEST_SAMPLED = 128_000_000, 48  # for overlays: samples in all, and images of a shape


def find_unexplained(
    scores: Scores, explained: Array, related: Sequence[Array], workers: Workers
) -> list[Candidate]:
    """Propose the false tags, signs, palette indices and garbled images that are in no group yet.

    Args:
        scores: Those of the source.
        explained: The indices of the images that are in a group.
        related: Sets of images that seem to share a fault that was not found.
        workers: They read the suspects once more.
    """
    unexplained = scores.examined.copy()
    unexplained[explained] = False
    candidates = list(_find_false_tags(scores, unexplained))
    unexplained[list(scores.contradictions)] = False
    candidates += _find_signs(scores, unexplained, workers)
    unexplained &= scores.rows["sign"] == 0
    indexed = _find_palette_indices(scores, unexplained, workers)
    unexplained[indexed.indices] = False
    return [*candidates, indexed, *find_garbled(scores, unexplained, related, workers)]


def _find_signs(scores: Scores, unexplained: Array, workers: Workers) -> Iterator[Candidate]:
    """Propose the images that the first pass marked with a sign, split by what it says of them."""
    for number, sign in enumerate(list_signs(), 1):
        marked = np.flatnonzero(unexplained & (scores.rows["sign"] == number))
        if not (chunks := chunked(scores.source, marked)):
            continue
        parts = workers.map(partial(_describe_chunk, sign), scores.source, chunks, "Assigning")
        pairs = sorted(itertools.chain.from_iterable(parts))
        for remark, own in itertools.groupby(pairs, lambda pair: pair[0]):
            yield Candidate(np.array([index for _, index in own]), oddity=sign.name, remark=remark)


def _describe_chunk(sign: Sign, source: Source, chunk: Chunk) -> list[tuple[str, int]]:
    return [
        (sign.describe(image), index)
        for batch in readable(source, chunk)
        for index, image in zip(batch.indices.tolist(), batch.images, strict=True)
    ]


def _find_false_tags(scores: Scores, unexplained: Array) -> Iterator[Candidate]:
    """Propose the medical files that have an untrue tag, and whose pixels need no repair."""
    for words in sorted({*scores.contradictions.values()}):
        members = [k for k, own in scores.contradictions.items() if own == words and unexplained[k]]
        yield Candidate(np.sort(np.array(members, int)), oddity="tag", remark=words)


def _find_palette_indices(scores: Scores, unexplained: Array, workers: Workers) -> Candidate:
    """Propose the images that the detector and their own statistics take for palette indices."""
    suspects = unexplained & (scores.rows["family"] == families().index("palette"))
    suspects &= scores.shaped(lambda shapes: shapes[:, 2] == 1) & (
        scores.log_odds > thresholds.SEARCHED
    )
    suspects &= scores.log_odds > thresholds.SEARCHED - estimate_prior(suspects.mean())
    members = _select_passing(_hold_indices, scores, np.flatnonzero(suspects), workers)
    return Candidate(members, oddity="palette", remark=palettes.REMARK)


def _hold_indices(images: Array) -> Array:
    return np.array([*map(palettes.holds_indices, images)])


def find_overlaid(scores: Scores, free: Array, workers: Workers) -> Iterator[Candidate]:
    """Propose the images that share a fixed pattern or a watermark, among those marked `free`."""

    def search(members: Array) -> list[overlays.Overlay]:
        if scores.shapes(members[0])[:2].min() < overlays.SMALLEST_SIDE:
            return []
        most = min(max(round(share * len(members)), FEWEST_SAMPLED), overlays.MOST_IMAGES)
        return list(overlays.find_overlays(sample(scores, members, most)[1]))

    pictures = np.flatnonzero(free & mark_comparable(scores, has_reference=False))
    kinds = list(scores.by_kind(pictures, overlays.FEWEST_BEARERS))
    share = ALL_SAMPLED / max(sum(len(own) * scores.shapes(own[0]).prod() for own in kinds), 1)
    for done, (left, found) in enumerate(zip(kinds, threaded(search, kinds), strict=True)):
        workers.progress("Looking for shared patterns", done, len(kinds))
        for overlay in found:
            members = _select_passing(overlay.is_on, scores, left, workers)
            left = np.setdiff1d(left, members)
            yield Candidate(members, oddity="pattern", remark=overlay.describe())


def _select_passing(test: Test, scores: Scores, indices: Array, workers: Workers) -> Array:
    """Return the indices of the images that pass a test, in order."""
    if not len(indices):
        return indices
    chunks = chunked(scores.source, indices)
    parts = workers.map(partial(_test_chunk, test), scores.source, chunks, "Assigning")
    return np.sort(np.concatenate([indices[:0], *itertools.chain.from_iterable(parts)]))


def _test_chunk(test: Test, source: Source, chunk: Chunk) -> list[Array]:
    return [batch.indices[test(batch.images)] for batch in readable(source, chunk)]
