"""From all that the families propose for one image to the few causes worth a hearing."""

import itertools
from collections.abc import Iterable, Sequence

from ungarble._core import Array
from ungarble.diagnosis.cause import Cause
from ungarble.diagnosis.families import FAMILIES, Family
from ungarble.diagnosis.judge import FOUNDS, Judge, merit
from ungarble.diagnosis.proof import Proof
from ungarble.diagnosis.workers import map_large
from ungarble.transforms import ByteSwap, FftShift, Layout, Offset, Roll, Stride, Width, chain

FINALISTS = 6

Lead = tuple[float, Cause]
"""A cause, and what its repair is worth."""


def find_leads(
    judge: Judge, families: Iterable[Family], helpers: Sequence[Array] = ()
) -> list[Lead]:
    """What the families propose for the judge's one image, as far as it shortens the code."""
    image = judge.images[0]
    proposals = map_large(lambda family: list(family(image, helpers)), families, image.size)
    return _leads(judge, list(itertools.chain.from_iterable(proposals)))


def shortlist(judge: Judge, leads: list[Lead]) -> list[Cause]:
    """The best of these, alone or with a second fault, if they could found a group."""
    leads = _without_false_shears(judge, best_first(leads))
    # The largest gain may be a false one, or half of a chain that is not yet fit to pass.
    firsts = leads[:1] + _passing(judge, leads)[:1]
    kinds = {cause.transform.kind for _, cause in firsts}
    unlike = [each for each in leads if each[1].transform.kind not in kinds]
    firsts += _passing(judge, unlike)[:1]
    chains = [lead for first in dict.fromkeys(firsts) for lead in _second_faults(judge, *first)]
    return [cause for _, cause in _passing(judge, best_first(leads + chains))]


def _leads(judge: Judge, causes: list[Cause]) -> list[Lead]:
    gains = map_large(lambda c: judge.gains(c.transform, Proof.LEAD)[0], causes, judge.images.size)
    leads = zip(gains, causes, strict=True)
    return best_first([(float(merit(c.transform, gain)), c) for gain, c in leads if gain > 0])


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


def best_first(leads: list[Lead]) -> list[Lead]:
    return sorted(leads, key=lambda lead: lead[1].transform.bits - lead[0])


def _second_faults(judge: Judge, worth: float, first: Cause) -> list[Lead]:
    """Chains of the best lead with whatever further fault its repair brings to light."""
    second_judge = Judge(first.transform.undo(judge.images), judge.lossy)
    leads = find_leads(second_judge, FAMILIES)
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
