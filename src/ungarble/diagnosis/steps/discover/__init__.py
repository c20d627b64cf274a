"""The second step of a scan: find new causes, from a bounded sample of the unexplained suspects.

Faults that one image reveals are searched for first. Those that need a group of images, which is
far slower, get what is left.
"""

from dataclasses import dataclass, field, replace
from functools import partial

from ungarble.diagnosis.hypothesis import Method
from ungarble.diagnosis.steps.assign import Assignment, Found
from ungarble.diagnosis.steps.discover.groups import GroupSearch, search_groups
from ungarble.diagnosis.steps.discover.queries import QuerySearch, choose_queries, search_queries
from ungarble.diagnosis.steps.score import Scores
from ungarble.execution.workers import Workers

MOST_CAUSES = 300


@dataclass(frozen=True)
class Discovery:
    """What a round of discovery found, and what the next one need not try again."""

    found: tuple[Found, ...] = ()
    queries: QuerySearch = field(default_factory=QuerySearch)
    groups: GroupSearch = field(default_factory=GroupSearch)


def discover(
    scores: Scores,
    assignment: Assignment,
    earlier: Discovery,
    reference: Scores | None,
    method: Method,
    workers: Workers,
) -> Discovery:
    """Run one round, which ends with the first of three searches that finds anything.

    These are of the plainly damaged images, of groups, and of the images that were put off.
    """
    if len(assignment.causes) >= MOST_CAUSES:
        return replace(earlier, found=())
    chosen = choose_queries(scores, assignment, earlier.queries)
    search = partial(search_queries, scores, assignment.causes, workers=workers)
    # Only a cause that is likely to be applied can have kept others out of the last sample.
    may_hide_more = not earlier.found or any(each.cause.is_firm for each in earlier.found)
    queries = search(chosen if may_hide_more else [], earlier.queries, patient=False)
    if queries.found:
        return Discovery(queries.found, queries, earlier.groups)
    groups = search_groups(scores, assignment, earlier.groups, reference, method, workers.progress)
    if groups.found:
        return Discovery(groups.found, queries, groups)
    put_off = [query for query in chosen if query.doubtful or query.crowd is not None]
    queries = search(put_off, queries, patient=True)
    return Discovery(queries.found, queries, groups)
