"""The second step of a scan: find new causes, from a bounded sample of the unexplained suspects.

Faults that one image reveals are searched for first. Those that need a group of images, which is
far slower, get what is left.
"""

from dataclasses import dataclass, field, replace
from functools import partial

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
    put_off: bool = False  # some seeds are still to be searched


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
    seeds = choose_seeds(scores, assignment, earlier.seeds) if hidden or earlier.put_off else {}
    search = partial(from_seeds, scores, assignment.causes, options=options, progress=progress)
    found, later = search(seeds, patient=False)
    done = earlier.seeds | (seeds.keys() - later.keys())
    if found:
        return Discovery(tuple(found), done, earlier.groups, bool(later))
    groups = from_groups(scores, assignment, earlier.groups, reference, options, progress)
    if groups.found:
        return Discovery(groups.found, done, groups, bool(later))
    return Discovery(tuple(search(later, patient=True)[0]), done | later.keys(), groups)
