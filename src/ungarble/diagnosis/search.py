"""Find the cause of one suspect's damage: families propose, the judge measures, trees decide."""

import itertools
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ungarble._core import Array
from ungarble._threads import map_large
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.evidence.decision import Decision, best, decide
from ungarble.diagnosis.evidence.judge import WITH_EVIDENCE, Judge
from ungarble.diagnosis.evidence.record import FIELDS
from ungarble.diagnosis.hypothesis import Fault, Hypothesis, Suspects
from ungarble.transforms import Mismatch, chain

HEARD, MOST_HEARD = 4, 12  # families, and repairs of the best of them; and repairs in all
HEARD_IF_LARGE = 2  # its code tells repairs apart, and their evidence is slow to gather
BEHIND = 1.3  # times the least roughness, for a repair of a large image to be coded
OUTDONE = 0.3  # of the best gain, under which the detector's choice is not the first to be followed
FAINT = 0.05  # of the best gain. A false shear may save more than a true roll, but not 20 times
STILL_DAMAGED = -2.5  # the detector's odds of a repair, above which a second fault is looked for
SECOND_OPINIONS = 2  # members that propose too, since one small image can put a seam a row off
SMALL = 40_000  # samples
NEAR_RIVAL = 0.5  # of a repair's gain
AS_SIMPLE = 16  # bits by which a near rival may be longer to state


@dataclass(frozen=True)
class Cause:
    """A hypothesis, the decision on it, and the near rivals that each image is held against."""

    hypothesis: Hypothesis
    decision: Decision
    rivals: tuple[Hypothesis, ...] = ()

    @property
    def is_firm(self) -> bool:
        """Whether its repair would be applied, if enough of the set has it."""
        return self.decision.damaged > thresholds.APPLIED


def clearly_more(gain: Array, other: Array) -> Array:
    """Whether one repair saves more bits than another by more than chance would give."""
    margin = thresholds.CLEAR_BITS + thresholds.CLEAR_SPREAD * np.sqrt(np.abs(gain))
    return gain - other > np.maximum(margin, thresholds.CLEAR_SHARE * gain)


def gains(hypothesis: Hypothesis, judges: Sequence[Judge]) -> Array:
    """The bits that a repair saves on each image of several batches."""
    return np.concatenate([judge.gains(hypothesis) for judge in judges])


def finalists(
    faults: Sequence[Fault], suspects: Suspects, seed: Judge, peers: Sequence[Judge]
) -> list[Hypothesis]:
    """The few repairs that are worth a decision. No two give the same samples.

    Args:
        faults: The families to ask.
        suspects: The seed's image, and then those of its peers.
        seed: The judge of that one image.
        peers: The judges of other suspects, which may share its fault.
    """
    leads = _first_faults(faults, suspects, seed)
    if not leads:
        return []
    judges = [seed, *peers]
    chosen = _shortlist(leads + _chains(faults, leads, seed), seed, judges)
    if not peers or seed.images.size > SMALL:
        return chosen
    favourite = max(chosen, key=lambda each: gains(each, judges).sum())
    theirs = gains(favourite, peers)
    for row in np.argsort(-theirs)[: min(SECOND_OPINIONS, np.count_nonzero(theirs))]:
        member = Judge(suspects.images[1 + row][None], seed.lossy)
        if len(favourite.faults) == 1 and member.images.size <= SMALL:
            chosen += proposed(favourite.faults, Suspects([member.images[0]]), member)[:2]
    return _distinct(chosen, seed, judges)[:MOST_HEARD]


def evidence_of(hypotheses: Sequence[Hypothesis], judges: Sequence[Judge]) -> Array:
    """(hypotheses, images, FIELDS), with NaN for an image that a repair saves nothing on."""

    def table(hypothesis: Hypothesis) -> Array:
        saved = gains(hypothesis, judges)
        rows = np.full((len(saved), len(FIELDS)), np.nan, np.float32)
        rows[saved > 0] = np.concatenate([judge.evidence(hypothesis) for judge in judges])
        return rows

    return np.stack(list(map_large(table, hypotheses, WITH_EVIDENCE * judges[0].images.size)))


def choose(hypotheses: Sequence[Hypothesis], judges: Sequence[Judge]) -> Cause | None:
    """The best of rival hypotheses, if the decision finds it worth offering."""
    hypotheses = [each for each in hypotheses if gains(each, judges).any()]
    if not hypotheses:
        return None
    decided = zip(hypotheses, decide(evidence_of(hypotheses, judges)), strict=True)
    decisions = [replace(own, damaged=own.damaged + each.proof) for each, own in decided]
    winner = best(*np.array([(each.damaged, each.mends, each.exact) for each in decisions]).T)
    hypothesis, decision = hypotheses[winner], decisions[winner]
    if decision.damaged < hypothesis.least_odds or decision.mends < thresholds.MENDS:
        return None
    totals = [gains(each, judges)[decision.members].sum() for each in hypotheses]
    if len(families := hypothesis.faults) > 1:
        # The decision has met too few chains to choose among those of one pair of families.
        alike = [
            k for k, each in enumerate(hypotheses) if Counter(each.faults) == Counter(families)
        ]
        winner = max(alike, key=lambda k: totals[k] - hypotheses[k].transform.bits)
        hypothesis, decision = (
            hypotheses[winner],
            replace(decisions[winner], damaged=decision.damaged),
        )
    near = [
        each
        for each, total in zip(hypotheses, totals, strict=True)
        if each is not hypothesis and total > NEAR_RIVAL * totals[winner]
    ]
    if decision.exact < thresholds.EXACT and not hypothesis.doubt:
        rival = hypotheses[decision.rival] if near and decision.rival is not None else None
        hypothesis = replace(hypothesis, doubt=_doubt(hypothesis, rival))
    words = ""
    if decision.rival is not None:
        share = totals[decision.rival] / totals[winner]
        words = _rival(hypothesis, hypotheses[decision.rival], share)
    hypothesis = replace(hypothesis, rival=words)
    limit = hypothesis.transform.bits + AS_SIMPLE
    return Cause(hypothesis, decision, tuple(each for each in near if each.transform.bits < limit))


def _rival(hypothesis: Hypothesis, rival: Hypothesis, share: float) -> str:
    words = rival.transform.describe()
    if words == hypothesis.transform.describe():
        return f"another repair of this kind, which saves {share:.0%} as many bits"
    return f"that {words}; its repair saves {share:.0%} as many bits"


def _doubt(hypothesis: Hypothesis, rival: Hypothesis | None) -> str:
    if rival is None:
        return "the evidence is too slight to be sure of every sample"
    if (words := rival.transform.describe()) == hypothesis.transform.describe():
        return "another order fits nearly as well"
    return f"it fits nearly as well that {words}"


def proposed(faults: Iterable[Fault], suspects: Suspects, judge: Judge) -> list[Hypothesis]:
    """What these families propose, as far as it shortens the judge's code. The best is first."""

    def ask(fault: Fault) -> list[Hypothesis]:
        return [replace(each, faults=(fault,)) for each in fault.propose(suspects)]

    proposals = itertools.chain.from_iterable(map_large(ask, faults, judge.images.size))
    return _gaining(list(proposals), judge)


def _gaining(hypotheses: list[Hypothesis], judge: Judge) -> list[Hypothesis]:
    if judge.is_large and len(hypotheses) > HEARD:  # too slow to code under every one
        rough = list(map_large(judge.roughness, hypotheses, judge.images.size))
        least = min(filter(None, rough), default=0)
        hypotheses = [h for h, own in zip(hypotheses, rough, strict=True) if own <= BEHIND * least]
    saved = map_large(lambda each: judge.gains(each).any(), hypotheses, judge.images.size)
    return sorted(itertools.compress(hypotheses, saved), key=lambda each: -_worth(each, [judge]))


def _worth(hypothesis: Hypothesis, judges: Sequence[Judge]) -> float:
    return float(gains(hypothesis, judges).sum()) - hypothesis.transform.bits


def _first_faults(
    faults: Sequence[Fault], suspects: Suspects, seed: Judge, again: bool = False
) -> list[Hypothesis]:
    """Ask the families that the detector believes in, and the rest only if damage remains.

    A large image that has been repaired once, as it has if it is searched `again`, must show more.
    """
    unlikely = thresholds.UNLIKELY_FAMILY[seed.is_large and again]
    least = np.log(unlikely) + np.logaddexp(0, -seed.detection.odds[0])
    likely = [fault for fault in faults if seed.detection.belief(fault.name)[0] > least]
    leads = proposed(likely, suspects, seed)
    remaining = _after(leads[0], seed) if leads else seed
    damaged = thresholds.GARBLED * (seed.is_large and (again or bool(leads)))
    if len(likely) < len(faults) and remaining.detection.odds[0] > damaged:
        leads += proposed([fault for fault in faults if fault not in likely], suspects, seed)
    return sorted(leads, key=lambda each: -_worth(each, [seed]))


def _after(hypothesis: Hypothesis, seed: Judge) -> Judge:
    return Judge(seed.repaired(hypothesis.transform, np.zeros(1, int)), seed.lossy)


def _by_family(leads: list[Hypothesis]) -> list[list[Hypothesis]]:
    families: dict[tuple[Fault, ...], list[Hypothesis]] = {}
    for lead in leads:
        families.setdefault(lead.faults, []).append(lead)
    return list(families.values())


def _promising(leads: list[Hypothesis], judge: Judge, count: int) -> list[list[Hypothesis]]:
    """The leads of some families: the one that the detector believes in, and the best others.

    The code alone would favour a shear that merely straightens a slanted texture.
    """
    families = _by_family(leads)
    beliefs = [judge.detection.belief(family[0].faults[0].name)[0] for family in families]
    return [families.pop(int(np.argmax(beliefs))), *families][:count] if families else []


def _chains(faults: Sequence[Fault], leads: list[Hypothesis], seed: Judge) -> list[Hypothesis]:
    """The best leads, each with a further fault that its repair brings to light."""
    if seed.detection.odds[0] < 0 or faults[0].works_on != "image":
        return []
    chains, faults = [], [fault for fault in faults if not fault.rereads]
    starts = [family[0] for family in _promising(leads, seed, 2)]
    outdone = [each for each in starts if seed.gains(each)[0] < OUTDONE * seed.gains(leads[0])[0]]
    for first in [each for each in starts if each not in outdone] + outdone * (not seed.is_large):
        remaining = _after(first, seed)
        if remaining.detection.odds[0] < STILL_DAMAGED:
            break
        if first.faults[0].rereads or seed.thins(first.transform):
            continue
        seconds = _first_faults(faults, Suspects([remaining.images[0]]), remaining, again=True)
        seconds = [
            each for each in seconds if _can_join(first, each) and not seed.thins(each.transform)
        ]
        for family in _promising(seconds, remaining, 2):
            for second in family[:3]:
                chains += _joined(first, second, seed.images.shape[3])
    single = seed.gains(leads[0])
    worthwhile = single + thresholds.CLEAR_BITS + np.sqrt(single)
    return [each for each in _gaining(chains, seed) if _worth(each, [seed]) > worthwhile[0]]


def _can_join(first: Hypothesis, second: Hypothesis) -> bool:
    """Two lossy steps, or a lossy one and a change of values, could make a picture of anything."""
    steps = (first.transform, second.transform)
    return sum(bool(each.loss) for each in steps) <= any(each.moves for each in steps)


def _joined(first: Hypothesis, second: Hypothesis, channels: int) -> list[Hypothesis]:
    """Two faults in either order. Values are changed before samples are moved, as either may be."""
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
        )
        for earlier, later in orders
    ]


def _shortlist(leads: list[Hypothesis], seed: Judge, judges: list[Judge]) -> list[Hypothesis]:
    leads = sorted(leads, key=lambda each: -_worth(each, [seed]))
    least = FAINT * seed.gains(leads[0])[0]
    families = _by_family([each for each in leads if seed.gains(each)[0] > least])
    most = HEARD_IF_LARGE if seed.is_large else HEARD
    heard = [
        each
        for rank, family in enumerate(families[:most])
        for each in _distinct(family[: 2 * most], seed, judges)[: most - rank]
    ]
    # A common mistake is always heard, even where chance lets stranger ones save a little more.
    fitting = (each for each in leads if seed.gains(each)[0] > NEAR_RIVAL * seed.gains(leads[0])[0])
    return _distinct([*heard, min(fitting, key=lambda each: each.transform.bits)], seed, judges)


def _distinct(hypotheses: list[Hypothesis], seed: Judge, judges: list[Judge]) -> list[Hypothesis]:
    """Best first. Of those that give the seed the same samples, the simplest speaks for all,
    unless another fits more of its peers."""
    alike: dict[object, Hypothesis] = {}
    for each in sorted(hypotheses, key=lambda each: (-_worth(each, judges), bool(each.doubt))):
        try:
            repaired = np.ascontiguousarray(seed.repaired(each.transform, np.zeros(1, int)))
            alike.setdefault((repaired.shape, repaired.dtype, zlib.crc32(repaired.data)), each)
        except Mismatch:
            alike.setdefault(each.transform, each)
    return list(alike.values())
