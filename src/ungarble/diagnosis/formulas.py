"""Discover the faults that have a formula, from the most suspicious images.

For each sign, images are examined in order of suspicion, by the families that raise that sign. The
ranks examined thin out as they fail, so that a crowd of odd but clean images hides no fault.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.casework import Casework
from ungarble.diagnosis.cause import Cause
from ungarble.diagnosis.families import FAMILIES, Family
from ungarble.diagnosis.judge import FOUNDS, TABLE_PIXELS, Judge, merit
from ungarble.diagnosis.leads import FINALISTS, best_first, find_leads, shortlist
from ungarble.diagnosis.proof import Proof
from ungarble.diagnosis.signs import Sign
from ungarble.diagnosis.workers import gather, map_large

RANKS = (0, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144, 233)  # examined while nothing is found
ODDITIES = 0.001  # of a set, which may be clean and yet outrank all of its damage
SAMPLE_SAMPLES = 20_000_000  # held in memory for one sign
PEERS = 64  # suspects that help to choose between repairs
PEER_SAMPLES = 3_000_000  # large images need few peers
PURE_NOISE = 0.85
SUPPORTERS = 4  # images that found a group together, where none can alone
CLOSE_CALL = 12.0  # bits over all of the peers, beyond the noise of a large gain

Peers = Mapping[Judge, float]
"""Other suspects, each with what its best explanation so far is worth."""


class FormulaSearch:
    def __init__(self, case: Casework) -> None:
        self._case, self._progress = case, case.workers.progress
        self._tried = defaultdict[int, set[Family]](set)

    def run(self) -> None:
        """Add to the case every cause that is found."""
        case = self._case
        for sign in Sign:
            self._progress("Looking for known faults", sign, len(Sign))
            tables = [k for k, c in enumerate(case.causes) if c.transform.kind == "permutation"]
            suspects = np.flatnonzero(case.survey.examined & ~np.isin(case.labels, tables))
            ranked, start = self._ranked(suspects, sign), 0
            while start <= ODDITIES * len(ranked):
                self.follow(sign, ranked[start:][: RANKS[-1] + 1])
                start = 2 * start or RANKS[-1] + 1
        self._progress("Looking for known faults", len(Sign), len(Sign))

    def follow(self, sign: Sign, among: Array, families: Iterable[Family] = ()) -> None:
        """Add the causes that the most suspicious of these images reveal."""
        case = self._case
        families = list(families) or [f for f, signs in FAMILIES.items() if sign in signs]
        suspects = self._ranked(among, sign)[: RANKS[-1] + 1]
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
        # Noise is alike, and slow to search. So are large images, whose signs are the surer.
        affordable = max(int(np.searchsorted(sizes.cumsum(), SAMPLE_SAMPLES)), 2)
        ranks = list(RANKS[::3] if sign == Sign.NOISE else RANKS)[:affordable]
        while True:
            for indices, judge in held:
                case.hear(indices, judge)
            queue = self._ranked(np.array(list(images), int), sign).tolist()
            hearings = (
                (queue[rank], images[queue[rank]], self._peers(queue, rank, images))
                for rank in ranks
                if rank < len(queue) and not self._tried[queue[rank]].issuperset(families)
            )
            if not (cause := self._first_cause(list(hearings), families)):
                return
            case.causes.append(cause)

    def _peers(self, queue: list[int], rank: int, images: Mapping[int, Judge]) -> Peers:
        near = queue[max(rank - PEERS // 2, 0) :][:PEERS]
        near = near[: PEER_SAMPLES // images[queue[rank]].images.size + 5]
        return {images[i]: float(self._case.merits[i]) for i in near}

    def _first_cause(
        self, hearings: list[tuple[int, Judge, Peers]], families: list[Family]
    ) -> Cause | None:
        """Where there is damage, the first suspect mostly shows it. The rest are heard at once."""
        for some in (hearings[:1], hearings[1:]):
            samples = min((judge.images.size for _, judge, _ in some), default=0)
            fit = max((judge.images.size for _, judge, _ in some), default=0) < PEER_SAMPLES
            verdicts = map_large(lambda each: self._explain(*each, families), some, samples * fit)
            for (index, _, _), (cause, tried) in zip(some, verdicts, strict=True):
                self._tried[index].update(tried)
                if cause:
                    return cause
        return None

    def _ranked(self, indices: Array, sign: Sign) -> Array:
        """Most suspicious first. Pure noise tops every sign, so it is left to its own."""
        signs = self._case.signs
        if sign != Sign.NOISE:
            indices = indices[signs[indices, Sign.NOISE] < PURE_NOISE]
        return indices[np.argsort(-signs[indices, sign], kind="stable")]

    def _explain(
        self, index: int, judge: Judge, peers: Peers, families: list[Family]
    ) -> tuple[Cause | None, Iterable[Family]]:
        """The cause of an image's damage, if that explains it better than any known so far, and
        the families that were asked."""
        known = self._case.merits[index] * 1.01 + FOUNDS
        # A cause that other images have shown is preferred to a rival that only this one favours.
        hinted = False
        for cause in self._case.causes[-FINALISTS * 2 :]:
            if gain := judge.gains(cause.transform, Proof.LEAD)[0]:
                known = max(known, float(merit(cause.transform, gain)) + 2 * FOUNDS)
                hinted = judge.images[0, ..., 0].size < TABLE_PIXELS
        families = [family for family in families if family not in self._tried[index]]
        helpers = [peer.images[0] for peer in peers if peer is not judge]
        leads = find_leads(judge, families, helpers)
        if not leads or leads[0][0] < known:
            return None, families
        others = [family for family in FAMILIES if family not in families]
        finalists = shortlist(judge, leads + find_leads(judge, others, helpers))
        best = _best_for_all(finalists, judge, peers, not hinted) if finalists else None
        if best and merit(best.transform, judge.gains(best.transform)[0]) > known:
            return best, FAMILIES
        return None, FAMILIES


def _best_for_all(finalists: list[Cause], seed: Judge, peers: Peers, alone: bool) -> Cause | None:
    """The finalist that saves most over the seed and its peers, if they can found it.

    The seed may do that `alone`, or else needs supporters.
    """
    judges = list({judge.images.tobytes(): judge for judge in (*peers, seed)}.values())  # no copies
    standings = [
        (float(sum(merit(cause.transform, j.gains(cause.transform)[0]) for j in judges)), cause)
        for cause in finalists
    ]
    (most, best), *rivals = best_first(standings)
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
