"""Discover the faults that have a formula, from the most suspicious images.

For each sign, images are examined in order of suspicion, by the families that raise that sign. The
ranks examined thin out as they fail, so that a crowd of odd but clean images hides no fault.
"""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.casework import Casework
from ungarble.diagnosis.cause import Cause
from ungarble.diagnosis.families import FAMILIES, Family
from ungarble.diagnosis.judge import FOUNDS, TABLE_PIXELS, Judge, merit
from ungarble.diagnosis.proof import Proof
from ungarble.diagnosis.signs import Sign
from ungarble.diagnosis.workers import gather, map_large
from ungarble.transforms import ByteSwap, FftShift, Layout, Offset, Roll, Stride, Width, chain

RANKS = (0, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144, 233)  # examined while nothing is found
SAMPLE_SAMPLES = 20_000_000  # held in memory for one sign
PEERS = 64  # suspects that help to choose between repairs
PEER_SAMPLES = 3_000_000  # large images need few peers
PURE_NOISE = 0.85
FINALISTS = 6
SUPPORTERS = 4  # images that found a group together, where none can alone
CLOSE_CALL = 12.0  # bits over all of the peers, beyond the noise of a large gain

Peers = Mapping[Judge, float]
"""Other suspects, each with what its best explanation so far is worth."""


class FormulaSearch:
    def __init__(self, case: Casework) -> None:
        self._case, self._progress = case, case.workers.progress
        self._tried: set[tuple[int, Family]] = set()

    def run(self) -> None:
        """Add to the case every cause that is found."""
        for sign in Sign:
            self._progress("Looking for known faults", sign, len(Sign))
            self._follow(sign)
        self._progress("Looking for known faults", len(Sign), len(Sign))

    def _follow(self, sign: Sign) -> None:
        case = self._case
        families = [family for family, signs in FAMILIES.items() if sign in signs]
        tables = [k for k, cause in enumerate(case.causes) if cause.transform.kind == "permutation"]
        suspects = np.flatnonzero(case.survey.examined & ~np.isin(case.labels, tables))
        suspects = self._ranked(suspects, sign)[: RANKS[-1] + 1]
        sizes = case.survey.shapes(suspects).prod(axis=1)
        suspects = suspects[: max(np.searchsorted(sizes.cumsum(), SAMPLE_SAMPLES), 8)]
        held = [
            (batch.indices, Judge(batch.images, batch.lossy))
            for batch in gather(case.source, suspects)
        ]
        images = {
            int(index): Judge(image[None], judge.lossy) if len(indices) > 1 else judge
            for indices, judge in held
            for index, image in zip(indices, judge.images, strict=True)
        }
        while True:
            for indices, judge in held:
                case.hear(indices, judge)
            queue = self._ranked(np.array(list(images), int), sign).tolist()
            ranks = (
                RANKS[::3] if sign == Sign.NOISE else RANKS
            )  # noise is alike, and slow to search
            for rank in (rank for rank in ranks if rank < len(queue)):
                untried = [f for f in families if (queue[rank], f) not in self._tried]
                near = queue[max(rank - PEERS // 2, 0) :][:PEERS]
                near = near[: PEER_SAMPLES // images[queue[rank]].images.size + 5]
                peers = {images[i]: float(case.merits[i]) for i in near}
                if untried and (
                    cause := self._explain(queue[rank], images[queue[rank]], untried, peers)
                ):
                    case.causes.append(cause)
                    break
            else:
                return

    def _ranked(self, indices: Array, sign: Sign) -> Array:
        """Most suspicious first. Pure noise tops every sign, so it is left to its own."""
        signs = self._case.signs
        if sign != Sign.NOISE:
            indices = indices[signs[indices, Sign.NOISE] < PURE_NOISE]
        return indices[np.argsort(-signs[indices, sign], kind="stable")]

    def _explain(
        self, index: int, judge: Judge, families: list[Family], peers: Peers
    ) -> Cause | None:
        """The cause of an image's damage, if that explains it better than any known so far."""
        known = self._case.merits[index] * 1.01 + FOUNDS
        # A cause that other images have shown is preferred to a rival that only this one favours.
        hinted = False
        for cause in self._case.causes[-FINALISTS * 2 :]:
            if gain := judge.gains(cause.transform, Proof.LEAD)[0]:
                known = max(known, float(merit(cause.transform, gain)) + 2 * FOUNDS)
                hinted = judge.images[0, ..., 0].size < TABLE_PIXELS
        self._tried.update((index, family) for family in families)
        leads = _leads(judge, _proposals(judge, families, peers))
        if not leads or leads[0][0] < known:
            return None
        self._tried.update((index, family) for family in FAMILIES)
        others = [family for family in FAMILIES if family not in families]
        leads = _sorted(leads + _leads(judge, _proposals(judge, others, peers)))
        leads = _without_false_shears(judge, leads)
        # The largest gain may be a false one, or half of a chain that is not yet fit to pass.
        firsts = leads[:1] + _passing(judge, leads)[:1]
        kinds = {cause.transform.kind for _, cause in firsts}
        firsts += _passing(judge, [each for each in leads if each[1].transform.kind not in kinds])[
            :1
        ]
        leads = _sorted(
            leads
            + [lead for first in dict.fromkeys(firsts) for lead in _second_faults(judge, *first)]
        )
        finalists = [cause for _, cause in _passing(judge, leads)]
        best = _best_for_all(finalists, judge, peers, not hinted) if finalists else None
        if best and merit(best.transform, judge.gains(best.transform)[0]) > known:
            return best
        return None


Lead = tuple[float, Cause]


def _proposals(seed: Judge, families: Iterable[Family], peers: Peers) -> list[Cause]:
    others = [peer.images[0] for peer in peers if peer is not seed]
    lists = map_large(lambda f: list(f(seed.images[0], others)), families, seed.images.size)
    return list(itertools.chain.from_iterable(lists))


def _leads(judge: Judge, causes: list[Cause]) -> list[Lead]:
    gains = map_large(lambda c: judge.gains(c.transform, Proof.LEAD)[0], causes, judge.images.size)
    leads = zip(gains, causes, strict=True)
    return _sorted([(float(merit(c.transform, gain)), c) for gain, c in leads if gain > 0])


def _without_false_shears(judge: Judge, leads: list[Lead]) -> list[Lead]:
    """A rolled picture runs on from each row's end to its start, as a sheared one does. So a
    shear that merely straightens its texture would pass, unless the roll is undone first."""
    rolls = [lead for lead in leads if isinstance(lead[1].transform, Roll | FftShift | Offset)]
    worth = max((lead[0] for lead in _passing(judge, rolls)), default=0)
    # A true shear gains many times what any roll does.
    return [
        (gain, cause)
        for gain, cause in leads
        if gain > 20 * worth or not isinstance(cause.transform, Stride | Width)
    ]


def _passing(judge: Judge, leads: list[Lead]) -> list[Lead]:
    """The best lead that could support a group, and the next few that its image could join."""
    ranked = itertools.dropwhile(
        lambda lead: not judge.gains(lead[1].transform, Proof.SUPPORT)[0], leads[: 2 * FINALISTS]
    )
    if (best := next(ranked, None)) is None:
        return []
    rivals = (
        lead for lead in ranked if lead[0] > 0.7 * best[0] and judge.gains(lead[1].transform)[0]
    )
    return [best, *itertools.islice(rivals, FINALISTS - 1)]


def _sorted(leads: list[Lead]) -> list[Lead]:
    return sorted(leads, key=lambda lead: lead[1].transform.bits - lead[0])


def _second_faults(judge: Judge, worth: float, first: Cause) -> list[Lead]:
    """Chains of the best lead with whatever further fault its repair brings to light."""
    second_judge = Judge(first.transform.undo(judge.images), judge.lossy)
    leads = _leads(second_judge, _proposals(second_judge, FAMILIES, {}))
    seconds = _passing(second_judge, _without_false_shears(second_judge, leads))
    chains = []
    for _, second in seconds:
        steps = sorted([second.transform, first.transform], key=lambda step: step.moves)
        two_wraps = not steps[1].moves and not any(isinstance(step, ByteSwap) for step in steps)
        if two_wraps or all(step.loss for step in steps):
            continue
        orders = [steps, steps[::-1]] if steps[0].moves else [steps]
        if isinstance(second.transform, Offset) and first.transform.moves:
            # Seen through a change between planar and interleaved, an offset is a multiple off.
            samples, channels = second.transform.samples, judge.images.shape[3]
            orders += [
                [first.transform, Offset(k)] for k in {samples // channels, samples * channels}
            ]
        strange = any(isinstance(step, Layout) and not step.familiar for step in steps)
        doubt = first.doubt or second.doubt or "so strange a layout may be wrong" * strange
        chains += [Cause(chain(*order), (*first.open, *second.open), doubt) for order in orders]
    return [lead for lead in _leads(judge, chains) if lead[0] > worth + FOUNDS + worth**0.5]


def _best_for_all(finalists: list[Cause], seed: Judge, peers: Peers, alone: bool) -> Cause | None:
    """The finalist that saves most over the seed and its peers, if they can found it.

    The seed may do that `alone`, or else needs supporters.
    """
    judges = list({judge.images.tobytes(): judge for judge in (*peers, seed)}.values())  # no copies
    standings = [
        (float(sum(merit(cause.transform, j.gains(cause.transform)[0]) for j in judges)), cause)
        for cause in finalists
    ]
    (most, best), *rivals = _sorted(standings)
    if not (alone and seed.gains(best.transform, Proof.FOUND)[0]):
        # An image that another cause explains better lends no support to half of that cause.
        support = (j for j in judges if j.gains(best.transform, Proof.SUPPORT)[0] > peers.get(j, 0))
        if len(list(itertools.islice(support, SUPPORTERS))) < SUPPORTERS:
            return None
    repaired = best.transform.undo(seed.images)
    for total, rival in rivals:
        close = total - rival.transform.bits > most - best.transform.bits - CLOSE_CALL - most**0.5
        if close and not np.array_equal(rival.transform.undo(seed.images), repaired):
            return replace(best, doubt=f"it fits nearly as well that {rival.transform.describe()}")
    return best
