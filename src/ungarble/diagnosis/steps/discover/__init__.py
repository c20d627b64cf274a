"""The second step of a scan: find new causes, from a bounded sample of the unexplained suspects.

Faults that one image reveals are searched for first. Those that need a group of images, which is
far slower, get what is left.
"""

from dataclasses import dataclass, field, replace

from ungarble._core import Progress
from ungarble.diagnosis.hypothesis import Suspects
from ungarble.diagnosis.steps.assign import Assignment, Found
from ungarble.diagnosis.steps.discover.groups import GroupSearch, from_groups
from ungarble.diagnosis.steps.discover.seeds import choose_seeds, from_seeds
from ungarble.diagnosis.steps.score import Scores

MOST_CAUSES = 300


@dataclass(frozen=True)
class Discovery:
    """What a round of discovery found, and what the next one need not try again."""

    found: tuple[Found, ...] = ()
    seeds: frozenset[int] = frozenset()
    groups: GroupSearch = field(default_factory=GroupSearch)


def discover(
    scores: Scores,
    assignment: Assignment,
    earlier: Discovery,
    reference: Scores | None,
    options: Suspects,
    progress: Progress,
) -> Discovery:
    """One round. `options` carries the user's method to the families."""
    if len(assignment.causes) >= MOST_CAUSES:
        return replace(earlier, found=())
    # Only a cause that is likely to be applied can have kept others out of the last sample.
    hidden = not earlier.found or any(each.cause.is_firm for each in earlier.found)
    seeds = choose_seeds(scores, assignment, earlier.seeds) if hidden else {}
    found = from_seeds(scores, assignment.causes, seeds, options, progress)
    searched = replace(earlier, found=tuple(found), seeds=earlier.seeds | set(seeds))
    if found:
        return searched
    groups = from_groups(scores, assignment, earlier.groups, reference, options, progress)
    return replace(searched, found=groups.found, groups=groups)
