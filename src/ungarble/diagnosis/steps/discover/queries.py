"""Search single suspects, each with some peers, for the faults that one image can reveal."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ungarble._core import Array
from ungarble.datasets import UNTOUCHED, Source
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.decision import estimate_prior
from ungarble.diagnosis.evidence.extractor import Extractor
from ungarble.diagnosis.hypothesis import Suspects
from ungarble.diagnosis.registry import registered
from ungarble.diagnosis.search import explain
from ungarble.diagnosis.search.choice import Cause
from ungarble.diagnosis.search.gains import measure_gains, saves_clearly_more
from ungarble.diagnosis.steps.assign import Assignment, Found, fit
from ungarble.diagnosis.steps.score import Scores
from ungarble.execution.workers import Chunk, Workers, gather

PEERS = 32  # suspects that are assessed with a query
PEER_SAMPLES = 2_000_000  # their size in all
EFFORT = 5_000_000  # samples of the queries of one round
LEAST_EFFORT = 140_000  # what a small query counts for
FEWEST_QUERIES = 8  # of those that the detector calls damaged, however large they are
CROWD = 8  # suspects of one shape that are like noise, and so may well share a permutation
DOUBTFUL_QUERIES = 2  # of each family, among those whose odds clean images may well have
DEARER = 4  # times its samples, that such a query counts for
SMALL_SET = 100  # images, up to which any odds over even are no longer doubtful
FRUITLESS = 12  # queries that gave no cause, after which the doubtful ones lie in a clean crowd
RANKS = (0, 1, 2, 3, 4, 6, *(9 << k for k in range(24)))
WAVES = (2, 8)  # queries side by side: after a find, which others may share, and at the most
TITLE = "Looking for known faults"


class Query(NamedTuple):
    """An image to search. Queries sort in the order of their search."""

    doubtful: bool
    rank: int  # in the queue of its family
    faintness: float
    images: tuple[int, ...]  # itself, and then its peers
    crowd: int | None  # its family, if it is one of many images like noise

    @property
    def image(self) -> int:
        return self.images[0]


@dataclass(frozen=True)
class QuerySearch:
    """The causes that a round of searches has found, and the images not to search again."""

    found: tuple[Found, ...] = ()
    done: frozenset[int] = frozenset()
    fruitless: int = 0
    crowds: frozenset[int] = frozenset()  # the families in which an image like noise gave nothing

    @cached_property
    def explained(self) -> set[int]:
        return {index for each in self.found for index in each.founders.indices.tolist()}

    def record(self, query: Query, found: Found | None, failed: bool) -> "QuerySearch":
        crowds = self.crowds | {query.crowd} if failed and query.crowd is not None else self.crowds
        causes = (*self.found, found) if found else self.found
        return QuerySearch(causes, self.done | {query.image}, self.fruitless + failed, crowds)


def choose_queries(scores: Scores, assignment: Assignment, earlier: QuerySearch) -> list[Query]:
    """Choose the images to search, but for those that an earlier round did.

    Suspects queue by their likeliest family, the most suspicious first. The ranks that are taken
    thin out, so that a crowd of odd but clean images hides no fault. Those that were searched
    keep their ranks, unless their family has just given a cause.
    """
    waiting = np.flatnonzero(
        (scores.log_odds > thresholds.TRIED) & (assignment.labels == UNTOUCHED)
    )
    waiting = waiting[np.argsort(-scores.log_odds[waiting], kind="stable")]
    noisy = waiting[scores.rows["disorder"][waiting] > thresholds.NOISE]
    crowded = {*itertools.chain(*(each.tolist() for each in scores.by_kind(noisy, CROWD)))}
    plain = -_estimate_set_prior(int(scores.examined.sum()))
    families, picks = scores.rows["family"][waiting], []
    for family in np.unique(families).tolist():
        queue = waiting[families == family]
        if any(family in scores.rows["family"][each.founders.indices] for each in earlier.found):
            queue = queue[~np.isin(queue, [*earlier.done])]
        for rank in (rank for rank in RANKS if rank < len(queue)):
            log_odds = float(scores.log_odds[query := int(queue[rank])])
            if log_odds <= plain + thresholds.SEARCHED * (rank < DOUBTFUL_QUERIES):
                break
            near = queue[max(rank - PEERS // 2, 0) :][:PEERS]
            peers = near[near != query]
            peers = peers[scores.shapes(peers).prod(axis=1).cumsum() <= PEER_SAMPLES]
            crowd = family if query in crowded else None
            picks.append(
                Query(bool(log_odds < plain), rank, -log_odds, (query, *peers.tolist()), crowd)
            )
    queries, effort = list[Query](), 0
    for pick in sorted(each for each in picks if each.image not in earlier.done):
        cost = max(int(scores.shapes(pick.image).prod()), LEAST_EFFORT)
        effort += cost * (DEARER if pick.doubtful else 1)
        if effort <= EFFORT or len(queries) < (1 if pick.doubtful else FEWEST_QUERIES):
            queries.append(pick)
    return queries


def _estimate_set_prior(count: int) -> float:
    """Return the log-odds against a suspect. The more clean images, the more look damaged."""
    return float(np.clip(estimate_prior(SMALL_SET / max(count, 1)), -thresholds.GARBLED, 0))


def search_queries(
    scores: Scores,
    known: Sequence[Cause],
    queries: Sequence[Query],
    earlier: QuerySearch,
    workers: Workers,
    patient: bool,
) -> QuerySearch:
    """Search a few queries side by side, and then the next that those leave unexplained.

    Unless it is `patient`, it skips doubtful queries, and gives up on a crowd after one query.
    """
    state, size = replace(earlier, found=()), WAVES[0]
    while waiting := [query for query in queries if _is_due(query, state, patient)]:
        workers.progress(TITLE, len(queries) - len(waiting), len(queries))
        wave, before = waiting[:size], len(state.found)
        chunks = [np.array([i for i in query.images if i not in state.explained]) for query in wave]
        step = partial(search_query, known, [each.cause for each in state.found])
        results = workers.map_here(step, scores.source, chunks)
        for query, (found, failed) in zip(wave, results, strict=True):
            repeats = found and _repeats(found, state.found[before:], scores)
            state = state.record(query, None if repeats else found, failed)
        size = WAVES[0] if state.found[before:] else min(2 * size, WAVES[1])
    workers.progress(TITLE, len(queries), len(queries))
    return state


def _is_due(query: Query, state: QuerySearch, patient: bool) -> bool:
    if query.image in state.done or query.image in state.explained:
        return False
    if query.doubtful:
        return patient and state.fruitless < FRUITLESS
    return patient or query.crowd not in state.crowds


def search_query(
    known: Sequence[Cause], new: Sequence[Cause], source: Source, chunk: Chunk
) -> tuple[Found | None, bool]:
    """Search the first image of a chunk, with the others as its peers.

    Returns a cause that is not among those `known` or `new`, and whether the image is left with no
    firm one. The `new` causes have not been assigned yet.
    """
    if not (own := _read_extractors(source, np.array(chunk[:1]))):
        return None, True
    ((_, extractor),) = own
    if any(fit(cause, extractor).log_odds[0] > thresholds.FITS for cause in new):
        return None, False
    peers = _read_extractors(source, np.array(chunk[1:], np.int64))
    extractors = [extractor, *(each for _, each in peers)]
    images = [image for each in extractors for image in each.images]
    suspects = Suspects(images, prior=_estimate_set_prior(len(source.names)))
    if not (cause := explain(registered("image"), suspects, extractors)):
        return None, True
    indices = np.concatenate([chunk[:1], *(rows for rows, _ in peers)])
    found = (
        Found.among(cause, indices, extractors)
        if is_new(cause, [*known, *new], extractors)
        else None
    )
    return found, not cause.is_firm


def _repeats(found: Found, others: Sequence[Found], scores: Scores) -> bool:
    """Test whether another cause does as well on the images that this one came from."""
    if not others:
        return False
    extractors = [
        extractor for _, extractor in _read_extractors(scores.source, found.founders.indices)
    ]
    return not _beats(
        found.founders.gains.mean(), [each.cause for each in others], extractors, slice(None)
    )


def _read_extractors(source: Source, indices: Array) -> list[tuple[Array, Extractor]]:
    """Return the indices and an extractor for each shape and type among these images."""
    alike: dict[object, list[tuple[Array, Array, bool]]] = {}
    for batch in gather(source, indices):
        key = (batch.images.shape[1:], batch.images.dtype, batch.lossy)
        alike.setdefault(key, []).append((batch.indices, batch.images, batch.lossy))
    columns = (zip(*parts, strict=True) for parts in alike.values())
    return [
        (np.concatenate(rows), Extractor(np.concatenate(images), lossy[0]))
        for rows, images, lossy in columns
    ]


def is_new(cause: Cause, known: Sequence[Cause], extractors: Sequence[Extractor]) -> bool:
    """Test whether a cause clearly beats the known ones, of which it may be a near miss."""
    members = cause.assessment.members
    return _beats(
        measure_gains(cause.hypothesis, extractors)[members].mean(), known, extractors, members
    )


def _beats(
    gain: Array, known: Sequence[Cause], extractors: Sequence[Extractor], rows: Array | slice
) -> bool:
    others = (measure_gains(each.hypothesis, extractors)[rows].mean() for each in known[-32:])
    return all(saves_clearly_more(gain, other) for other in others if other)
