"""Search single suspects, each with some peers, for the faults that one image can reveal."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ungarble._core import Array
from ungarble.datasets import UNTOUCHED, Source
from ungarble.diagnosis import search, thresholds
from ungarble.diagnosis.evidence.decision import rarity
from ungarble.diagnosis.evidence.judge import Judge
from ungarble.diagnosis.faults.registry import registered
from ungarble.diagnosis.hypothesis import Suspects
from ungarble.diagnosis.search import Cause
from ungarble.diagnosis.steps.assign import Assignment, Found, fit
from ungarble.diagnosis.steps.score import Scores
from ungarble.execution.workers import Chunk, Workers, gather

PEERS, PEER_SAMPLES = 32, 2_000_000  # suspects that are heard beside a seed, and their size in all
EFFORT, LEAST_EFFORT = 5_000_000, 140_000  # samples of seeds in a round, and what a small one costs
FEWEST_SEEDS = 8  # of those that the detector calls damaged, however large they are
CROWD = 8  # suspects of one shape that are like noise, and so may well share a permutation
DOUBTFUL_SEEDS = 2  # of each family, among those whose odds clean images may well have
DEARER = 4  # times its samples, that such a seed counts for
SMALL_SET = 100  # images, up to which any odds over even are no longer doubtful
FRUITLESS = 12  # seeds that gave no cause, after which the doubtful ones lie in a clean crowd
RANKS = (0, 1, 2, 3, 4, 6, *(9 << k for k in range(24)))
WAVES = (2, 8)  # seeds side by side: after a find, which others may share, and at the most
TITLE = "Looking for known faults"


class Seed(NamedTuple):
    """An image to search. Seeds sort in the order of their search."""

    doubtful: bool
    rank: int  # in the queue of its family
    faintness: float
    images: tuple[int, ...]  # itself, and then its peers
    crowd: int | None  # its family, if it is one of many images like noise

    @property
    def image(self) -> int:
        return self.images[0]


@dataclass(frozen=True)
class SeedSearch:
    """What the search of single images has found in a round, and what it need not try again."""

    found: tuple[Found, ...] = ()
    done: frozenset[int] = frozenset()
    fruitless: int = 0
    crowds: frozenset[int] = frozenset()  # the families in which an image like noise gave nothing

    @cached_property
    def explained(self) -> set[int]:
        return {index for each in self.found for index in each.founders.indices.tolist()}

    def after(self, seed: Seed, found: Found | None, failed: bool) -> "SeedSearch":
        crowds = self.crowds | {seed.crowd} if failed and seed.crowd is not None else self.crowds
        causes = (*self.found, found) if found else self.found
        return SeedSearch(causes, self.done | {seed.image}, self.fruitless + failed, crowds)


def choose_seeds(scores: Scores, assignment: Assignment, earlier: SeedSearch) -> list[Seed]:
    """The images to search, but for those that an earlier round did.

    Suspects queue by their likeliest family, the most suspicious first. The ranks that are taken
    thin out, so that a crowd of odd but clean images hides no fault. Those that were searched
    keep their ranks, unless their family has just given a cause.
    """
    waiting = np.flatnonzero((scores.odds > thresholds.TRIED) & (assignment.labels == UNTOUCHED))
    waiting = waiting[np.argsort(-scores.odds[waiting], kind="stable")]
    noisy = waiting[scores.rows["disorder"][waiting] > thresholds.NOISE]
    crowded = {*itertools.chain(*(each.tolist() for each in scores.by_kind(noisy, CROWD)))}
    # The more clean images there are, the higher the odds that some of them reach by chance.
    plain = np.clip(-rarity(SMALL_SET / max(scores.examined.sum(), 1)), 0, thresholds.GARBLED)
    families, picks = scores.rows["family"][waiting], []
    for family in np.unique(families).tolist():
        queue = waiting[families == family]
        if any(family in scores.rows["family"][each.founders.indices] for each in earlier.found):
            queue = queue[~np.isin(queue, [*earlier.done])]
        for rank in (rank for rank in RANKS if rank < len(queue)):
            odds = float(scores.odds[seed := int(queue[rank])])
            if odds <= plain + thresholds.SEARCHED * (rank < DOUBTFUL_SEEDS):
                break
            near = queue[max(rank - PEERS // 2, 0) :][:PEERS]
            peers = near[near != seed]
            peers = peers[scores.shapes(peers).prod(axis=1).cumsum() <= PEER_SAMPLES]
            crowd = family if seed in crowded else None
            picks.append(Seed(bool(odds < plain), rank, -odds, (seed, *peers.tolist()), crowd))
    seeds, effort = list[Seed](), 0
    for pick in sorted(each for each in picks if each.image not in earlier.done):
        cost = max(int(scores.shapes(pick.image).prod()), LEAST_EFFORT)
        effort += cost * (DEARER if pick.doubtful else 1)
        if effort <= EFFORT or len(seeds) < (1 if pick.doubtful else FEWEST_SEEDS):
            seeds.append(pick)
    return seeds


def from_seeds(
    scores: Scores,
    known: Sequence[Cause],
    seeds: Sequence[Seed],
    earlier: SeedSearch,
    options: Suspects,
    workers: Workers,
    patient: bool,
) -> SeedSearch:
    """Search a few seeds side by side, and then the next that those leave unexplained.

    Unless it is `patient`, the search leaves the doubtful seeds, and gives up on a crowd after one.
    """
    state, size = replace(earlier, found=()), WAVES[0]
    while waiting := [seed for seed in seeds if _is_due(seed, state, patient)]:
        workers.progress(TITLE, len(seeds) - len(waiting), len(seeds))
        wave, before = waiting[:size], len(state.found)
        chunks = [np.array([i for i in seed.images if i not in state.explained]) for seed in wave]
        step = partial(search_seed, known, [each.cause for each in state.found], options)
        results = workers.map_here(step, scores.source, chunks)
        for seed, (found, failed) in zip(wave, results, strict=True):
            repeats = found and _repeats(found, state.found[before:], scores)
            state = state.after(seed, None if repeats else found, failed)
        size = WAVES[0] if state.found[before:] else min(2 * size, WAVES[1])
    workers.progress(TITLE, len(seeds), len(seeds))
    return state


def _is_due(seed: Seed, state: SeedSearch, patient: bool) -> bool:
    if seed.image in state.done or seed.image in state.explained:
        return False
    if seed.doubtful:
        return patient and state.fruitless < FRUITLESS
    return patient or seed.crowd not in state.crowds


def search_seed(
    known: Sequence[Cause], new: Sequence[Cause], options: Suspects, source: Source, chunk: Chunk
) -> tuple[Found | None, bool]:
    """A new cause of the first image, as its peers bear it out; and whether it is left with no
    firm one. The `new` causes have not been assigned yet."""
    if not (own := _judges(source, np.array(chunk[:1]))):
        return None, True
    ((_, judge),) = own
    if any(fit(cause, judge).odds[0] > thresholds.FITS for cause in new):
        return None, False
    heard = _judges(source, np.array(chunk[1:], np.int64))
    judges = [judge, *(each for _, each in heard)]
    suspects = replace(options, images=[image for each in judges for image in each.images])
    finalists = search.finalists(registered("image"), suspects, judge, judges[1:])
    if not (cause := search.choose(finalists, judges)):
        return None, True
    indices = np.concatenate([chunk[:1], *(rows for rows, _ in heard)])
    found = Found.among(cause, indices, judges) if is_new(cause, [*known, *new], judges) else None
    return found, not cause.is_firm


def _repeats(found: Found, others: Sequence[Found], scores: Scores) -> bool:
    """Whether a cause that was found beside it does as well on the images that it came from."""
    if not others:
        return False
    judges = [judge for _, judge in _judges(scores.source, found.founders.indices)]
    return not _beats(
        found.founders.gains.mean(), [each.cause for each in others], judges, slice(None)
    )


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
    return _beats(search.gains(cause.hypothesis, judges)[members].mean(), known, judges, members)


def _beats(
    gain: Array, known: Sequence[Cause], judges: Sequence[Judge], rows: Array | slice
) -> bool:
    others = (search.gains(each.hypothesis, judges)[rows].mean() for each in known[-32:])
    return all(search.clearly_more(gain, other) for other in others if other)
