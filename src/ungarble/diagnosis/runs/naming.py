"""Name the faults behind a state that the backbone has seen."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.evidence.vision import states
from ungarble.diagnosis.evidence.vision.observer import Observer
from ungarble.diagnosis.evidence.vision.states import BGR, NEGATIVE, OUT_OF_PHASE, U_FOR_V, State
from ungarble.diagnosis.runs.backbone import EXAMINED, SAMPLE, Detection, estimate_members
from ungarble.diagnosis.runs.order import sample_evenly
from ungarble.diagnosis.runs.phases import find_phase
from ungarble.diagnosis.runs.run import Cause, Run, join_indices
from ungarble.diagnosis.steps.score import Scores
from ungarble.transforms import Transform, Turn

ALONE = "a viewpoint or a light can look like this too, and no comparison has confirmed it"
FALSE_COLOURS = "coloured light can look like this too"
REORDERED = "the repaired colours still look false: scan the copy"
OR_U_FOR_V = "it fits nearly as well that U and V were exchanged"
OR_BGR = "it fits nearly as well that the channels are in the order BGR"
POLLED = 200  # images of a run that are looked at, before any of them is changed


def name_runs(observer: Observer, scores: Scores, detection: Detection) -> Iterator[Run]:
    """Yield the detection as a run with a cause, or as two if its subfolders have two."""
    state, members = detection.state, detection.indices
    core = join_indices(detection.core)
    run = Run(
        members,
        float(detection.log_odds[state]),
        core=detection.core,
        estimate_members=lambda _: estimate_members(observer, state, POLLED, core),
    )
    turns = (_choose_turn(state.turn, scores.shapes(members)),) if state.turn else ()
    open_ = ("mirror",) if state.turn else ()
    if state.colour == OUT_OF_PHASE:
        if phase := find_phase(observer.vision, scores.source, sample_evenly(members, SAMPLE)):
            yield replace(run, cause=Cause((*turns, phase), open_, FALSE_COLOURS))
        return
    members = members[scores.log_odds[members] < thresholds.GARBLED]
    if state.colour in (BGR, U_FOR_V):
        leads = _weigh_u_for_v(observer, detection, members)
        for swapped in np.unique(leads > 0):
            own = (leads > 0) == swapped
            cause = _choose_bgr_or_u_for_v(float(leads[own].mean()), turns, open_)
            yield replace(run, indices=members[own], cause=cause)
        return
    colours = (states.COLOURS[state.colour],) if state.colour else ()
    doubt = (
        REORDERED if state.colour == NEGATIVE and _is_reordered(observer, members, state) else ""
    )
    yield replace(run, indices=members, cause=Cause((*colours, *turns), open_, ALONE, doubt))


def _weigh_u_for_v(observer: Observer, detection: Detection, members: Array) -> Array:
    """Return the log-odds of U for V against BGR, for each member.

    The two look so alike that the chain joins a subfolder of one to a subfolder of the other. So
    each of the largest parts is weighed by itself, with the whole run as a bounded prior.
    """
    turn, bound = detection.state.turn, thresholds.SHARED_COLOURING
    whole = detection.log_odds[turn, U_FOR_V] - detection.log_odds[turn, BGR]
    leads = np.full(len(members), whole)
    parts = sorted((x for x in detection.core if len(x) >= SAMPLE // 2), key=len, reverse=True)
    for part in parts[: EXAMINED // SAMPLE] if len(parts) > 1 else ():
        observer.look(sample_evenly(part, SAMPLE))
        own = observer.pool(part)[turn]
        leads[np.isin(members, part)] = own[U_FOR_V] - own[BGR] + np.clip(whole, -bound, bound)
    return leads - thresholds.BGR_PRIOR


def _choose_bgr_or_u_for_v(
    lead: float, turns: tuple[Transform, ...], open_: tuple[str, ...]
) -> Cause:
    bgr, u_for_v = (states.COLOURS[BGR], *turns), (*turns, states.COLOURS[U_FOR_V])
    if lead > 0:
        cause = Cause(u_for_v, open_, FALSE_COLOURS, OR_BGR, rival=bgr)
    else:
        cause = Cause(bgr, open_, ALONE, OR_U_FOR_V, rival=u_for_v)
    return cause if abs(lead) < thresholds.TOLD_APART else replace(cause, doubt="", rival=())


def _is_reordered(observer: Observer, members: Array, state: State) -> bool:
    """Test a negative's order of channels, which shows only once it is undone."""
    seen = observer.seen
    undone = Observer(observer.vision, lambda ks: ((k, state.undo(seen[k].picture)) for k in ks))
    undone.look(some := sample_evenly(members[observer.mark_seen(members)], SAMPLE))
    return State.likeliest(undone.pool(some) + states.PRIOR).colour not in (0, NEGATIVE)


def _choose_turn(way_up: int, shapes: Array) -> Turn:
    """Return the commoner mistake, of a turn and its mirror image.

    Rows are often stored bottom up. An oblong picture on its side comes from a camera that was held
    so, and a square one from a transpose, which its shape did not give away.
    """
    square = (shapes[:, 0] == shapes[:, 1]).mean() > 0.5
    return (states.MIRRORED if way_up == 2 or (way_up == 1 and square) else states.TURNS)[way_up]
