"""Candidates with no repair: garbled images, palette indices, false tags and shared overlays."""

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
from ungarble.diagnosis.hypothesis import Fault
from ungarble.diagnosis.registry import registered
from ungarble.diagnosis.steps.discover.groups import sample
from ungarble.diagnosis.steps.eligibility import mark_comparable
from ungarble.diagnosis.steps.score import Scores
from ungarble.diagnosis.steps.shots import extend_over_shots
from ungarble.execution.workers import Chunk, Workers

Test = Callable[[Array], Array]
"""From a batch of images to a mark for each."""

MANY = 4  # images like noise, above which they are judged together
ALL_SAMPLED, FEWEST_SAMPLED = 128_000_000, 48  # for overlays: samples in all, and images of a shape
UNSOLVED = (
    "these seem to share one pixel order, but no picture emerges from them: they are too few, or "
    "they never were pictures"
)
ONE_NOISY = "this is noise or a scrambled picture, and one image cannot reveal a permutation"
NOISY = "these are noise, or are scrambled with too few images for each permutation"
UNKNOWN = "the picture looks garbled, but no known fault explains it"


def find_unexplained(
    scores: Scores, explained: Array, related: Sequence[Array], workers: Workers
) -> list[Candidate]:
    """Propose the false tags, palette indices and garbled images that are in no group yet.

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
    indexed = _find_palette_indices(scores, unexplained, workers)
    unexplained[indexed.indices] = False
    unexplained[_find_look_alikes(scores, unexplained, workers)] = False
    return [*candidates, indexed, *_find_garbled(scores, unexplained, related)]


def _find_garbled(
    scores: Scores, unexplained: Array, related: Sequence[Array]
) -> Iterator[Candidate]:
    """Propose the images that the detector calls damaged, split by the structure that they have."""

    def propose(members: Array, oddity: str, remark: str) -> Candidate:
        log_odds = float(np.median(scores.log_odds[members])) if len(members) else 0
        return Candidate(members, "garbling", log_odds, oddity=oddity, remark=remark)

    garbled = unexplained & (scores.log_odds >= _find_least_reported(scores, unexplained))
    garbled = unexplained & extend_over_shots(scores, garbled)
    noise = unexplained & (scores.rows["disorder"] > thresholds.NOISE)
    # One small image of noise passes for a texture. Many, which are mostly suspect, do not.
    noise &= garbled | (
        noise.sum() > MANY and np.median(scores.log_odds[noise]) > thresholds.NOISY_SET
    )
    yield propose(np.flatnonzero(garbled & ~noise), "unknown", UNKNOWN)
    for kin in related:
        if len(members := np.sort(kin[noise[kin]])) > 2:
            noise[members] = False
            yield propose(members, "unsolved", UNSOLVED)
    yield propose(np.flatnonzero(noise), "noise", ONE_NOISY if noise.sum() == 1 else NOISY)


def _find_least_reported(scores: Scores, unexplained: Array) -> float:
    """Return the lowest log-odds that are enough, given how many images have as much or more.

    Every image was shown to the detector, so its share may count for less than a search's does.
    """
    log_odds = -np.sort(-scores.log_odds[unexplained & (scores.log_odds > thresholds.GARBLED)])
    shares = (np.arange(len(log_odds)) + 1) / max(scores.examined.sum(), 1)
    needed = thresholds.GARBLED - thresholds.RARITY * np.log(shares.clip(thresholds.RAREST / 10))
    return float(log_odds[log_odds > needed].min(initial=np.inf))


def _find_false_tags(scores: Scores, unexplained: Array) -> Iterator[Candidate]:
    """Propose the medical files that have an untrue tag, and whose pixels need no repair."""
    for words in sorted({*scores.contradictions.values()}):
        members = [k for k, own in scores.contradictions.items() if own == words and unexplained[k]]
        yield Candidate(np.sort(np.array(members, int)), oddity="tag", remark=words)


def _find_look_alikes(scores: Scores, unexplained: Array, workers: Workers) -> Array:
    """Return the images that look garbled, but that their likeliest family knows to be clean."""
    suspects, found = unexplained & (scores.log_odds > thresholds.GARBLED), [np.zeros(0, int)]
    for fault in registered():
        if fault.name in families() and type(fault).excuses is not Fault.excuses:
            own = suspects & (scores.rows["family"] == families().index(fault.name))
            found.append(_select_passing(fault.excuses, scores, np.flatnonzero(own), workers))
    return np.concatenate(found)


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
