"""The second step of a scan: find new causes, from a bounded sample of the unexplained suspects.

Faults that one image reveals are searched for first. Those that need a group of images, which is
far slower, get what is left.
"""

from dataclasses import dataclass, field, replace
from functools import partial

from ungarble.diagnosis.hypothesis import Suspects
from ungarble.diagnosis.steps.assign import Assignment, Found
from ungarble.diagnosis.steps.discover.groups import GroupSearch, from_groups
from ungarble.diagnosis.steps.discover.seeds import SeedSearch, choose_seeds, from_seeds
from ungarble.diagnosis.steps.score import Scores
from ungarble.execution.workers import Workers

MOST_CAUSES = 300


@dataclass(frozen=True)
class Discovery:
    """What a round of discovery found, and what the next one need not try again."""

    found: tuple[Found, ...] = ()
    seeds: SeedSearch = field(default_factory=SeedSearch)
    groups: GroupSearch = field(default_factory=GroupSearch)


def discover(
    scores: Scores,
    assignment: Assignment,
    earlier: Discovery,
    reference: Scores | None,
    options: Suspects,
    workers: Workers,
) -> Discovery:
    """One round, which ends with the first of three searches that finds anything: the plain seeds,
    the groups, and the seeds that were put off. `options` carries the user's method."""
    if len(assignment.causes) >= MOST_CAUSES:
        return replace(earlier, found=())
    chosen = choose_seeds(scores, assignment, earlier.seeds)
    search = partial(from_seeds, scores, assignment.causes, options=options, workers=workers)
    # Only a cause that is likely to be applied can have kept others out of the last sample.
    hidden = not earlier.found or any(each.cause.is_firm for each in earlier.found)
    if (seeds := search(chosen * hidden, earlier.seeds, patient=False)).found:
        return Discovery(seeds.found, seeds, earlier.groups)
    groups = from_groups(scores, assignment, earlier.groups, reference, options, workers.progress)
    if groups.found:
        return Discovery(groups.found, seeds, groups)
    put_off = [seed for seed in chosen if seed.doubtful or seed.crowd is not None]
    seeds = search(put_off, seeds, patient=True)
    return Discovery(seeds.found, seeds, groups)
