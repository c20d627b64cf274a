"""The second step of a scan: find new causes, from a bounded sample of the unexplained suspects.

Faults that one image reveals are searched for first. Those that need a group of images, which is
far slower, get what is left.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ungarble._core import Array, Progress
from ungarble.datasets import UNTOUCHED, Source
from ungarble.diagnosis import search, thresholds
from ungarble.diagnosis.evidence.judge import Judge
from ungarble.diagnosis.faults.registry import registered
from ungarble.diagnosis.hypothesis import Fault, Suspects
from ungarble.diagnosis.search import Cause
from ungarble.diagnosis.steps.assign import Assignment, Found, fit
from ungarble.diagnosis.steps.score import Scores, holds_buffers, judge_for
from ungarble.execution.workers import gather

PEERS, PEER_SAMPLES = 32, 2_000_000  # suspects that are heard beside a seed, and their size in all
EFFORT, LEAST_EFFORT = 5_000_000, 140_000  # samples of seeds in a round, and what a small one costs
FEWEST_SEEDS = 8  # of those that the detector calls damaged, however large they are
DOUBTFUL_SEEDS = 2  # of each family, among those that it calls clean on balance
MOST_CAUSES = 300
FEWEST_IN_GROUP = 8
ENOUGH_IN_GROUP, MOST_IN_GROUP, GROUP_SAMPLES = 300, 4000, 64_000_000
SMALL_PIXELS = 96 * 96
TEMPLATE_PIXELS = 128 * 128  # of the largest clean images that are worth fetching for a group


@dataclass(frozen=True)
class Discovery:
    """What a round of discovery found, and what the next one need not try again."""

    found: tuple[Found, ...] = ()
    seeds: frozenset[int] = frozenset()
    groups: frozenset[bytes] = frozenset()
    related: tuple[Array, ...] = ()  # sets of images that seem to share a fault that was not found


def discover(
    scores: Scores,
    assignment: Assignment,
    earlier: Discovery,
    reference: Scores | None,
    options: Suspects,
    progress: Progress,
) -> Discovery:
    """One round. `options` carries the user's hints and method to the families."""
    if len(assignment.causes) >= MOST_CAUSES:
        return replace(earlier, found=())
    # Only a cause that is likely to be applied can have kept others out of the last sample.
    hidden = not earlier.found or any(each.cause.is_firm for each in earlier.found)
    seeds = _seeds(scores, assignment, earlier.seeds) if hidden else {}
    found = _from_seeds(scores, assignment.causes, seeds, options, progress)
    searched = replace(earlier, found=tuple(found), seeds=earlier.seeds | set(seeds))
    if found or holds_buffers(scores.source):
        return searched
    return _from_groups(scores, assignment, searched, reference, options, progress)


def _seeds(scores: Scores, assignment: Assignment, done: frozenset[int]) -> dict[int, Array]:
    """The images to search, each with its peers.

    Suspects queue by their likeliest family, the most suspicious first. The ranks that are taken
    thin out, so that a crowd of odd but clean images hides no fault.
    """
    waiting = np.flatnonzero((scores.odds > thresholds.TRIED) & (assignment.labels == UNTOUCHED))
    if holds_buffers(scores.source):
        return {index: waiting[:0] for index in waiting.tolist() if index not in done}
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


def _from_seeds(
    scores: Scores,
    known: Sequence[Cause],
    seeds: Mapping[int, Array],
    options: Suspects,
    progress: Progress,
) -> list[Found]:
    source, found, explained = scores.source, list[Found](), set[int]()
    faults = registered("bytes" if holds_buffers(source) else "image")
    for done, (seed, peers) in enumerate(seeds.items()):
        progress("Looking for known faults", done, len(seeds))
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
        if cause and _is_new(cause, [*known, *(each.cause for each in found)], judges):
            found.append(Found(cause, indices[cause.decision.founders]))
            explained.update(found[-1].founders.tolist())
    progress("Looking for known faults", len(seeds), len(seeds))
    return found


def _judges(source: Source, indices: Array) -> list[tuple[Array, Judge]]:
    """A judge for each shape and type among these images, and the images that it holds."""
    alike: dict[object, list[tuple[Array, Array, bool]]] = {}
    for batch in gather(source, indices):
        key = (batch.images.shape[1:], batch.images.dtype, batch.lossy)
        alike.setdefault(key, []).append((batch.indices, batch.images, batch.lossy))
    columns = (zip(*parts, strict=True) for parts in alike.values())
    return [
        (np.concatenate(rows), judge_for(source, np.concatenate(images), lossy[0]))
        for rows, images, lossy in columns
    ]


def _is_new(cause: Cause, known: Sequence[Cause], judges: Sequence[Judge]) -> bool:
    """A few images of a large group may favour a near miss of its cause, by chance alone."""
    members = cause.decision.members
    gain = search.gains(cause.hypothesis, judges)[members].mean()
    others = (search.gains(each.hypothesis, judges)[members].mean() for each in known[-32:])
    return all(search.clearly_more(gain, other) for other in others if other)


def _from_groups(
    scores: Scores,
    assignment: Assignment,
    earlier: Discovery,
    reference: Scores | None,
    options: Suspects,
    progress: Progress,
) -> Discovery:
    """Search the suspects of each shape together, but for those that are surely explained."""
    settled = [k for k, each in enumerate(assignment.causes) if not each.hypothesis.doubt]
    suspects = (scores.odds > thresholds.GROUPED) & ~np.isin(assignment.labels, settled)
    # A large image shows any other fault by itself, so only those like noise are worth the cost.
    small = scores.shapes()[:, :2].prod(axis=1) <= SMALL_PIXELS
    suspects &= small | (scores.rows["disorder"] > thresholds.NOISE / 2)
    # Those that the detector hardly suspects start no search, but may help to finish one.
    reserve = (
        small & ~suspects & (scores.odds > thresholds.TRIED) & (assignment.labels == UNTOUCHED)
    )
    clean = reference or scores
    sound = clean.odds < thresholds.GROUPED
    sound &= clean.examined & (reference is not None or assignment.labels == UNTOUCHED)
    found, tried, related = list[Found](), set(earlier.groups), list(earlier.related)
    for members in scores.by_kind(np.flatnonzero(suspects), 2):
        indices, images = sample(scores, members)
        strong, faint = (
            len(indices),
            np.flatnonzero(reserve & (scores.kind == scores.kind[members[0]])),
        )
        if FEWEST_IN_GROUP <= strong < ENOUGH_IN_GROUP and len(faint):
            more = sample(scores, faint, ENOUGH_IN_GROUP)
            indices, images = (
                np.concatenate(each) for each in zip((indices, images), more, strict=True)
            )
        options = replace(options, clean=partial(_template, clean, sound, images.shape[1:]))
        for fault in registered("group"):
            left, subsets = np.arange(len(images)) < strong, fault.subsets(images[:strong])
            for rows in _unclaimed([*subsets, np.arange(len(images))], left):
                progress("Recovering permutations", int((~left).sum()), len(left))
                if (key := indices[rows].tobytes()) in tried:
                    continue
                tried.add(key)
                if solved := _solve(fault, images, rows, options):
                    cause, heard, claimed = solved
                    left[claimed] = False
                    if _is_new(cause, assignment.causes, [Judge(images[heard])]):
                        found.append(Found(cause, indices[heard[cause.decision.founders]]))
            related += [indices[rows[left[rows]]] for rows in subsets]
            progress("Recovering permutations", len(left), len(left))
    return Discovery(tuple(found), earlier.seeds, frozenset(tried), tuple(related))


def _unclaimed(subsets: list[Array], left: Array) -> Iterator[Array]:
    """What is left of each subset by the time that its turn comes, if that is enough."""
    return (rows[left[rows]] for rows in subsets if left[rows].sum() >= FEWEST_IN_GROUP)


def _solve(
    fault: Fault, images: Array, rows: Array, options: Suspects
) -> tuple[Cause, Array, Array] | None:
    """Fit a cause to some rows, and again to those that it claims, if they are others.

    Returns the cause, the rows that the decision heard, and the rows that it claims.
    """
    solved = None
    for _ in range(3):
        judge = Judge(images[heard := rows[:: -(-len(rows) // PEERS)]])
        proposals = search.proposed([fault], replace(options, images=list(images[rows])), judge)
        if not (cause := search.choose(proposals, [judge])):
            break
        claimed = np.flatnonzero(fit(cause, Judge(images))[1] > thresholds.FITS)
        solved, same = (cause, heard, claimed), len(np.intersect1d(rows, claimed))
        if not proposals[0].doubt or same > 0.97 * max(len(rows), len(claimed)):
            break
        if len(rows := claimed) < FEWEST_IN_GROUP:
            break
    return solved


def sample(scores: Scores, indices: Array, most: int = MOST_IN_GROUP) -> tuple[Array, Array]:
    """As many of these images, all of one shape, as a sample may hold; and their indices."""
    fitting = max(GROUP_SAMPLES // int(scores.shapes(indices[0]).prod()), FEWEST_IN_GROUP)
    read = gather(
        scores.source, np.random.default_rng(0).permutation(indices)[: min(most, fitting)]
    )
    return np.concatenate([b.indices for b in read]), np.concatenate([b.images for b in read])


def _template(clean: Scores, sound: Array, shape: tuple[int, ...]) -> Array | None:
    """Clean images of this shape, if there are enough."""
    fitting = np.flatnonzero(sound & (clean.shapes() == shape).all(axis=1))
    if len(fitting) < 4 * FEWEST_IN_GROUP or math.prod(shape[:2]) > TEMPLATE_PIXELS:
        return None
    return sample(clean, fitting)[1]
