"""Select the few repairs whose evidence is gathered, which takes far longer than coding them."""

import zlib
from collections.abc import Sequence

import numpy as np

from ungarble.diagnosis.evidence.extractor import Extractor
from ungarble.diagnosis.hypothesis import Fault, Hypothesis, Suspects
from ungarble.diagnosis.search.gains import collect_proposals, measure_gains, measure_net_gain
from ungarble.transforms import TURNS, Mismatch

FAMILIES = (2, 4)  # the fewest and the most on a shortlist, and as many repairs of the best
EVIDENCE_BUDGET = 12_000_000  # families times samples
LONGEST = 12  # repairs
FAINT = 0.05  # of the best gain. A false shear may save more than a true roll, but not 20 times
NEAR_RIVAL = 0.5  # of the best gain
SECOND_OPINIONS = 2  # other images that propose too, since a small one can put a seam a row off
SMALL = 40_000  # samples


def shortlist(leads: list[Hypothesis], extractors: Sequence[Extractor]) -> list[Hypothesis]:
    """Select the best few repairs of the best few families, and the simplest that fits.

    `leads` are in the order of their gain on the query image, whose extractor is the first.
    """
    query = extractors[0]
    best = query.gains(leads[0])[0]
    families = group_by_family([each for each in leads if query.gains(each)[0] > FAINT * best])
    most = int(np.clip(EVIDENCE_BUDGET // query.images.size, *FAMILIES))
    chosen = [
        each
        for rank, family in enumerate(families[:most])
        for each in drop_duplicates(family[: 2 * most], extractors)[: most - rank]
    ]
    # A common mistake is always kept, even where chance lets stranger ones save a little more.
    fitting = (each for each in leads if query.gains(each)[0] > NEAR_RIVAL * best)
    simplest = min(fitting, key=lambda each: each.transform.bits)
    chosen = [x for x in chosen if len(x.faults) == 1 or not differ_by_symmetry(x, simplest, query)]
    return drop_duplicates([*chosen, simplest], extractors)


def add_second_opinions(
    chosen: list[Hypothesis], suspects: Suspects, extractors: Sequence[Extractor]
) -> list[Hypothesis]:
    """Ask the favourite's family about the other small images that it fits best."""
    query, *others = extractors
    if not others or query.images.size > SMALL:
        return chosen
    favourite = max(chosen, key=lambda each: measure_gains(each, extractors).sum())
    gains, more = measure_gains(favourite, others), []
    for row in np.argsort(-gains)[: min(SECOND_OPINIONS, np.count_nonzero(gains))]:
        image = suspects.images[1 + row]
        if len(favourite.faults) == 1 and image.size <= SMALL:
            member = Extractor(image[None], query.lossy)
            more += collect_proposals(favourite.faults, Suspects([image]), member)[:2]
    outdone = []
    # Two images may each find the same picture, but turned. The simpler repair then stands.
    for each in (x for x in more if query.gains(x)[0] and query.gains(favourite)[0]):
        simpler, longer = sorted((favourite, each), key=lambda x: x.transform.bits)
        if simpler.transform.bits < longer.transform.bits and differ_by_symmetry(
            simpler, longer, query
        ):
            outdone.append(longer)
    return drop_duplicates([x for x in chosen + more if x not in outdone], extractors)[:LONGEST]


def differ_by_symmetry(first: Hypothesis, second: Hypothesis, query: Extractor) -> bool:
    """Test whether two repairs give one picture, up to a turn and the order of its channels.

    The code length changes with both, but is no evidence of the right one.
    """
    one, other = (query.repair(each.transform, np.zeros(1, int)) for each in (first, second))
    one, other = np.sort(one, axis=3), np.sort(other, axis=3)
    return any(np.array_equal(turn.apply(one), other) for turn in TURNS)


def group_by_family(leads: list[Hypothesis]) -> list[list[Hypothesis]]:
    """Split repairs by their family, or pair of families, and keep their order."""
    families: dict[tuple[Fault, ...], list[Hypothesis]] = {}
    for lead in leads:
        families.setdefault(lead.faults, []).append(lead)
    return list(families.values())


def drop_duplicates(
    hypotheses: list[Hypothesis], extractors: Sequence[Extractor]
) -> list[Hypothesis]:
    """Sort repairs, best first, and keep one of those that give the query image the same samples.

    That is the simplest, unless another fits more of the other images.
    """

    def rank(hypothesis: Hypothesis) -> tuple[float, bool]:
        return -measure_net_gain(hypothesis, extractors), bool(hypothesis.doubt)

    distinct: dict[object, Hypothesis] = {}
    for each in sorted(hypotheses, key=rank):
        try:
            repaired = np.ascontiguousarray(extractors[0].repair(each.transform, np.zeros(1, int)))
            distinct.setdefault((repaired.shape, repaired.dtype, zlib.crc32(repaired.data)), each)
        except Mismatch:
            distinct.setdefault(each.transform, each)
    return list(distinct.values())
