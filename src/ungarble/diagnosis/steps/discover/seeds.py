"""Search single suspects, each with some peers, for the faults that one image can reveal."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ungarble._core import Array, Progress
from ungarble.datasets import UNTOUCHED, Source
from ungarble.diagnosis import search, thresholds
from ungarble.diagnosis.evidence.judge import Judge
from ungarble.diagnosis.faults.registry import registered
from ungarble.diagnosis.hypothesis import Suspects
from ungarble.diagnosis.search import Cause
from ungarble.diagnosis.steps.assign import Assignment, Found, fit
from ungarble.diagnosis.steps.score import Scores
from ungarble.execution.workers import gather

PEERS, PEER_SAMPLES = 32, 2_000_000  # suspects that are heard beside a seed, and their size in all
EFFORT, LEAST_EFFORT = 5_000_000, 140_000  # samples of seeds in a round, and what a small one costs
FEWEST_SEEDS = 8  # of those that the detector calls damaged, however large they are
CROWD, TRIES = 7, 2  # peers that are noise, and the seeds among such that are searched at first
DOUBTFUL_SEEDS = 2  # of each family, among those that it calls clean on balance


def choose_seeds(scores: Scores, assignment: Assignment, done: frozenset[int]) -> dict[int, Array]:
    """The images to search, each with its peers.

    Suspects queue by their likeliest family, the most suspicious first. The ranks that are taken
    thin out, so that a crowd of odd but clean images hides no fault.
    """
    waiting = np.flatnonzero((scores.odds > thresholds.TRIED) & (assignment.labels == UNTOUCHED))
    waiting = waiting[np.argsort(-scores.odds[waiting], kind="stable")]
    ranks, picks = (0, 1, 2, 3, 4, 6, *(9 << k for k in range(24))), []
    for family in np.unique(scores.rows["family"][waiting]):
        queue = waiting[scores.rows["family"][waiting] == family]
        fresh = np.flatnonzero(
            ~np.isin(queue, list(done)) & (scores.odds[queue] > thresholds.SEARCHED)
        )
        for rank in (rank for rank in ranks if rank < len(fresh)):
            seed, near = queue[fresh[rank]], queue[max(fresh[rank] - PEERS // 2, 0) :][:PEERS]
            peers = near[near != seed]
            peers = peers[scores.shapes(peers).prod(axis=1).cumsum() <= PEER_SAMPLES]
            if rank >= DOUBTFUL_SEEDS and scores.odds[seed] < 0:
                break
            picks.append((scores.odds[seed] < 0, rank, -scores.odds[seed], int(seed), peers))
    seeds, effort = dict[int, Array](), 0
    for doubtful, _, _, seed, peers in sorted(picks, key=lambda pick: pick[:4]):
        effort += max(int(scores.shapes(seed).prod()), LEAST_EFFORT)
        if effort <= EFFORT or len(seeds) < (1 if doubtful else FEWEST_SEEDS):
            seeds[seed] = peers
    return seeds


def from_seeds(
    scores: Scores,
    known: Sequence[Cause],
    seeds: Mapping[int, Array],
    options: Suspects,
    progress: Progress,
    patient: bool,
) -> tuple[list[Found], dict[int, Array]]:
    """The new causes, and the seeds that were put off. Unless it is `patient`, the search gives up
    on many images of noise after a few, since they are likely to share a permutation."""
    source, found, explained = scores.source, list[Found](), set[int]()
    noisy, failures, later = scores.rows["disorder"] > thresholds.NOISE, 0, dict[int, Array]()
    faults = registered("image")
    for done, (seed, peers) in enumerate(seeds.items()):
        progress("Looking for known faults", done, len(seeds))
        crowded = noisy[seed] and noisy[peers].sum() >= CROWD and not patient
        if crowded and failures >= TRIES:
            later[seed] = peers
            continue
        if seed in explained or not (own := _judges(source, np.array([seed]))):
            continue
        ((_, judge),) = own
        if any(fit(each.cause, judge)[1][0] > thresholds.FITS for each in found):
            continue
        heard = _judges(source, peers[~np.isin(peers, list(explained))])
        indices = np.concatenate([[seed], *(rows for rows, _ in heard)])
        judges = [judge, *(each for _, each in heard)]
        suspects = replace(options, images=[image for each in judges for image in each.images])
        cause = search.choose(search.finalists(faults, suspects, judge, judges[1:]), judges)
        if cause and is_new(cause, [*known, *(each.cause for each in found)], judges):
            found.append(Found(cause, indices[cause.decision.founders]))
            explained.update(found[-1].founders.tolist())
        failures += crowded and not (cause and cause.is_firm)
    progress("Looking for known faults", len(seeds), len(seeds))
    return found, later


def _judges(source: Source, indices: Array) -> list[tuple[Array, Judge]]:
    """A judge for each shape and type among these images, and the images that it holds."""
    alike: dict[object, list[tuple[Array, Array, bool]]] = {}
    for batch in gather(source, indices):
        key = (batch.images.shape[1:], batch.images.dtype, batch.lossy)
        alike.setdefault(key, []).append((batch.indices, batch.images, batch.lossy))
    columns = (zip(*parts, strict=True) for parts in alike.values())
    return [
        (np.concatenate(rows), Judge(np.concatenate(images), lossy[0]))
        for rows, images, lossy in columns
    ]


def is_new(cause: Cause, known: Sequence[Cause], judges: Sequence[Judge]) -> bool:
    """A few images of a large group may favour a near miss of its cause, by chance alone."""
    members = cause.decision.members
    gain = search.gains(cause.hypothesis, judges)[members].mean()
    others = (search.gains(each.hypothesis, judges)[members].mean() for each in known[-32:])
    return all(search.clearly_more(gain, other) for other in others if other)
