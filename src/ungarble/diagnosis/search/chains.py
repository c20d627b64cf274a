"""Try chains of views and faults, best first, within a budget of work.

A node of the search is a picture: the query image, perhaps with one fault undone, and perhaps in a
view. Expanding a node asks the families for its faults. Nodes are expanded in the order of the bits
that it takes to state them, so a simple explanation is tried before a contrived one, and only where
the detector sees damage.

Work is counted in samples that a family is asked about, and never in seconds, so that the findings
do not depend on the machine or its load. The more suspicious an image is, the more work it gets.
"""

import heapq
import itertools
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ungarble.diagnosis import thresholds
from ungarble.diagnosis.evidence.extractor import Extractor
from ungarble.diagnosis.hypothesis import Fault, Hypothesis, Suspects
from ungarble.diagnosis.registry import find_evident_views, find_views
from ungarble.diagnosis.search.extents import narrow, spare_padding
from ungarble.diagnosis.search.gains import collect_proposals, keep_gaining, measure_net_gain
from ungarble.diagnosis.search.shortlist import differ_by_symmetry, group_by_family
from ungarble.diagnosis.views.family import FaultInView
from ungarble.transforms import Region, View, chain, steps_of

# These trade time alone, and so were not calibrated.
BUDGET = 150_000_000  # work beyond the first node, while the best repair leaves damage
BUDGET_IF_SOLVED = 4_000_000  # the same once it leaves none
FEWEST_ASKED = 12  # families in all nodes but the first, to which the squared log-odds are added
FOLLOWED = 2  # families whose best repair is searched for a second fault
SECOND_FAULTS = 3  # of one family, that are joined to such a repair
OUTDONE = 0.3  # of the best gain, under which a repair is followed last
LAST = 64.0  # bits that put a node behind all others


@dataclass(frozen=True)
class _Node:
    """The query image with the fault `undone` repaired, and then presented in `view`."""

    picture: Extractor  # repaired, but as it is stored
    undone: Hypothesis | None = None
    view: View | None = None

    @property
    def shown(self) -> Extractor:
        """Return the picture as the families are to see it."""
        return self.picture.present(self.view) if self.view else self.picture


def search_chains(
    faults: Sequence[Fault], suspects: Suspects, query: Extractor
) -> list[Hypothesis]:
    """Return every repair that was found to shorten the query image's code, the best first."""
    found = _ask_all(faults, suspects, query)
    queue: list[tuple[float, int, _Node]] = []
    serial, spent = itertools.count(), 0.0
    evident = find_evident_views(query.images)
    suspicion = max(each.suspicion for each in (query, *map(query.present, evident)))
    fewest = FEWEST_ASKED if suspicion > -suspects.prior or not suspects.prior else 0
    deserved = (fewest + max(suspicion + suspects.prior, 0) ** 2) * query.images.size

    def enqueue(node: _Node, leads: list[Hypothesis]) -> None:
        for bits, child in _list_children(node, leads, evident):
            heapq.heappush(queue, (bits, next(serial), child))

    enqueue(_Node(query), found)
    while queue:
        *_, node = heapq.heappop(queue)
        # A view that the image itself shows is searched in full, whatever was found without it.
        in_full = node.view in evident and not node.undone
        solved = not in_full and found and _leaves_no_damage(found[0], query)
        solution = found[0] if solved else None
        budget = min(BUDGET_IF_SOLVED if solution else BUDGET, deserved)
        if spent + query.images.size > budget:
            break
        answered = {fault for lead in found for fault in lead.faults if not fault.needs_views}
        asked = _select_families(
            [x for x in faults if x not in answered], node, solution, suspicion
        )
        if not asked:
            continue
        spent += sum(each.work for each in asked) * query.images.size
        alone = replace(suspects, images=[*node.picture.images])
        leads = collect_proposals(asked, alone, node.picture)
        found = _add_better(found, _extend(node, leads), query)
        enqueue(node, leads)
    found = spare_padding(found, query)
    leaders = [family[0] for family in group_by_family(found)[:FOLLOWED]]
    return _add_better(found, [x for lead in leaders for x in narrow(lead, query)], query)


def _ask_all(faults: Sequence[Fault], suspects: Suspects, query: Extractor) -> list[Hypothesis]:
    """Ask the families that the detector believes in, and the rest only if damage remains."""
    likely = _list_likely(faults, query)
    leads = collect_proposals(likely, suspects, query)
    remaining = query.undo(leads[0].transform) if leads else query
    if remaining.suspicion > 0:
        leads += collect_proposals([each for each in faults if each not in likely], suspects, query)
    return sorted(leads, key=lambda each: -measure_net_gain(each, [query]))


def _list_likely(faults: Sequence[Fault], picture: Extractor) -> list[Fault]:
    """List the families of which the detector gives the picture a chance worth the work."""

    def is_likely(name: str) -> bool:
        log_damaged = -np.logaddexp(0, -picture.estimate_odds(name))
        return picture.detection.belief(name)[0] + log_damaged > np.log(thresholds.UNLIKELY_FAMILY)

    return [fault for fault in faults if is_likely(fault.name)]


def _leaves_no_damage(hypothesis: Hypothesis, query: Extractor) -> bool:
    repaired = query.undo(hypothesis.transform)
    return repaired.detection.log_odds[0] < thresholds.STILL_DAMAGED and repaired.map_odds < 0


def _list_children(
    node: _Node, leads: list[Hypothesis], evident: Container[View]
) -> Iterator[tuple[float, _Node]]:
    """Yield the nodes that are one view or one repair further, with the bits that state each."""
    picture = node.picture
    if node.undone:
        return
    if not node.view:
        for view in find_views(picture.images[0]):
            yield view.bits * (view not in evident), _Node(picture, view=view)
    if node.shown.suspicion < 0:
        return
    leads = _drop_readings(leads)
    for lead, *_ in _select_promising(leads, node.shown):
        if not picture.thins(lead.transform):
            outdone = picture.gains(lead)[0] < OUTDONE * picture.gains(leads[0])[0]
            repaired = _Node(picture.undo(lead.transform), lead, node.view)
            yield lead.transform.bits + (LAST if outdone else 0), repaired


def _drop_readings(leads: list[Hypothesis]) -> list[Hypothesis]:
    """Drop the wrong pixel formats. They strike alone, and their gains are on another scale."""
    return [each for each in leads if not each.faults[0].rereads]


def _select_families(
    faults: Sequence[Fault], node: _Node, solution: Hypothesis | None, suspicion: float
) -> list[Fault]:
    """Choose whom to ask about a node.

    A `solution` leaves no visible damage, so only its own family may do better, in another view.
    `suspicion` is the log-odds of damage that the query image got before the search.
    """
    if solution:
        names = () if node.undone else [each.name for each in solution.faults]
        faults = [each for each in faults if each.name in names]
    if node.view and (solution or not isinstance(node.view, Region)):
        faults = [each for each in faults if each.needs_views]
    if node.undone or sorted(node.shown.images.shape) != sorted(node.picture.images.shape):
        # A wrong pixel format strikes alone, and all the pixels of an image.
        faults = [each for each in faults if not each.rereads]
    least = thresholds.STILL_DAMAGED
    if node.view and not node.undone:  # the cleaner the image looked, the more a view must show
        least = thresholds.IN_VIEW - min(suspicion, 0)
    elif node.view:
        least = thresholds.IN_VIEW
    faults = [each for each in faults if node.shown.estimate_odds(each.name) >= least]
    likely = _list_likely(faults, node.shown)
    return [FaultInView(each, node.view) for each in likely] if node.view else likely


def _select_promising(leads: list[Hypothesis], picture: Extractor) -> list[list[Hypothesis]]:
    """Return the leads of the family that the detector believes in most, and of the best others.

    The code length alone would favour a shear that merely straightens a slanted texture.
    """
    if not (families := group_by_family(leads)):
        return []
    beliefs = [picture.detection.belief(family[0].faults[0].name)[0] for family in families]
    return [families.pop(int(np.argmax(beliefs))), *families][:FOLLOWED]


def _extend(node: _Node, leads: list[Hypothesis]) -> list[Hypothesis]:
    """Turn the faults of a node's picture into hypotheses about the query image."""
    if not (first := node.undone):
        return leads
    picture = node.picture
    leads = [x for x in leads if _can_join(first, x) and not picture.thins(x.transform)]
    return [
        joined
        for family in _select_promising(leads, node.shown)
        for second in family[:SECOND_FAULTS]
        for joined in _join(first, second, picture.images.shape[3])
    ]


def _add_better(
    found: list[Hypothesis], new: list[Hypothesis], query: Extractor
) -> list[Hypothesis]:
    """Add the new hypotheses that earn their length, by a clearly shorter code than any so far."""
    better = []
    for each in keep_gaining(new, query):
        rivals = found if each.faults[0].rereads else _drop_readings(found)
        best = max(measure_net_gain(rivals[0], [query]), 0) if rivals else 0
        margin = thresholds.CLEAR_BITS
        if query.lossy or each.faults[0].rereads:
            margin += thresholds.ROUGH_SHARE * best
        elif sum(step.moves for step in steps_of(each.transform)) > 1:
            margin += np.sqrt(best)  # two moves have many more ways to gain by chance than one
        if measure_net_gain(each, [query]) > best + margin:
            better.append(each)
    better = [x for x in better if not (found and differ_by_symmetry(found[0], x, query))]
    return sorted(better + found, key=lambda each: -measure_net_gain(each, [query]))


def _can_join(first: Hypothesis, second: Hypothesis) -> bool:
    """Refuse two lossy steps, and two changes of values unless they are lossless and unlike."""
    losses = sum(bool(each.transform.loss) for each in (first, second))
    if first.transform.moves or second.transform.moves:
        return losses < 2
    return not losses and first.transform.kind != second.transform.kind


def _join(first: Hypothesis, second: Hypothesis, channels: int) -> list[Hypothesis]:
    """Chain two faults in either order. A change of values commutes with a move, so it is first."""
    orders = [sorted([second, first], key=lambda each: each.transform.moves)]
    if first.transform.moves and second.transform.moves:
        variants = second.faults[0].preceded_by(first.transform, second.transform, channels)
        orders += [[first, replace(second, transform=each)] for each in variants]
    return [
        Hypothesis(
            chain(earlier.transform, later.transform),
            tuple(dict.fromkeys(first.open + second.open)),
            first.doubt or second.doubt,
            earlier.faults + later.faults,
            max(first.proof, second.proof),
        )
        for earlier, later in orders
    ]
