"""From sightings to groups. The backbone alone only suspects: a repair needs the comparison too."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ungarble._core import Array, expit
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.evidence.reference.stretches import FEWEST_CONFIRMED, Examiner
from ungarble.diagnosis.evidence.vision import states
from ungarble.diagnosis.evidence.vision.loading import Vision
from ungarble.diagnosis.evidence.vision.panel import Panel
from ungarble.diagnosis.evidence.vision.states import BGR, NEGATIVE, OUT_OF_PHASE, U_FOR_V, State
from ungarble.diagnosis.findings.results import Group
from ungarble.diagnosis.sight.phases import out_of_phase
from ungarble.diagnosis.sight.reading import panel_of, viewable
from ungarble.diagnosis.sight.sightings import SAMPLE, Sighting, sample
from ungarble.diagnosis.sight.strays import chances_clean
from ungarble.diagnosis.steps.score import Scores
from ungarble.diagnosis.steps.summarise.comparisons import OUTVOTED, symmetry_groups
from ungarble.execution.workers import Workers
from ungarble.transforms import Symmetry, Transform, Turn

ALONE = "a viewpoint or a light can look like this too, and no comparison has confirmed it"
FALSE_COLOURS = "coloured light can look like this too"
REORDERED = "the repaired colours still look false: scan the copy"
NOT_ALL = "some of these images may be right as they are"
OR_U_FOR_V = "it fits nearly as well that U and V were exchanged"
MISTAGGED = "as their EXIF tag displays them, it seems that {}: mend or remove that tag"
POLLED = 200  # images of a stretch that are asked, before any of them is changed


class _Cause(NamedTuple):
    """What the images of one group share."""

    faults: tuple[Transform, ...]
    open: tuple[str, ...]
    caveat: str
    doubt: str = ""


@dataclass(frozen=True)
class _Case:
    scores: Scores
    panel: Panel
    comparable: Array  # marks the images that count in a comparison
    clean: Examiner


def as_groups(
    sightings: Sequence[Sighting],
    panel: Panel,
    scores: Scores,
    comparable: Array,
    reference: Scores | None,
    workers: Workers,
) -> list[Group]:
    """`comparable` marks the images that count in a comparison."""
    if reference:
        meant = _state_of(reference, panel.vision)
        sightings = [each for each in sightings if each.state != meant]
    rest = comparable.copy()
    for each in sightings:
        rest[each.members] = False
    clean = reference.features[reference.examined] if reference else scores.features[rest]
    case = _Case(scores, panel, comparable, Examiner(clean.sample()))
    outvoted = not reference and bool(2 * rest.sum() < comparable.sum())
    found: dict[_Cause, list[tuple[Array, float]]] = {}
    for each in sightings:
        for cause, members in _causes(case, each, outvoted):
            found.setdefault(cause, []).append((members, float(each.odds[each.state])))
    return [g for cause, own in found.items() for g in _groups(scores, cause, own, workers)]


def _state_of(reference: Scores, vision: Vision) -> State:
    """The user's clean images may be BGR themselves, and then that is how they are meant."""
    some = sample(np.flatnonzero(viewable(reference)), SAMPLE)
    return State.likeliest(panel_of(vision, reference.source).examine(some) + states.PRIOR / 2)


def _causes(case: _Case, sighting: Sighting, outvoted: bool) -> Iterator[tuple[_Cause, Array]]:
    """The members that are to be repaired, and then those that are only suspected."""
    (turn, colour), members = sighting.state, sighting.members
    turns = [_usual_turn(turn, case.scores.shapes(members))] * bool(turn)
    open_ = ("mirror",) * bool(turn)
    if colour == OUT_OF_PHASE:
        if phase := out_of_phase(case.panel.vision, case.scores.source, sample(members, SAMPLE)):
            yield _Cause((*turns, phase), open_, FALSE_COLOURS), members
        return
    members = members[case.scores.odds[members] < thresholds.GARBLED]
    near = abs(sighting.odds[turn, U_FOR_V] - sighting.odds[turn, BGR]) < thresholds.TOLD_APART
    colour = BGR if colour == U_FOR_V and near else colour  # it is far commoner, and loses nothing
    fault = states.COLOURS[colour]
    if not isinstance(fault, Symmetry):
        yield _Cause((*turns, fault), open_, FALSE_COLOURS), members
        return
    faults = (*[fault] * bool(colour), *turns)
    cause = _Cause(faults, open_, ALONE, OR_U_FOR_V * bool(colour == BGR and near))
    if colour == NEGATIVE and _is_reordered_too(case, members, turn):
        cause = cause._replace(doubt=REORDERED)
    if confirmed := _confirmed(case, sighting, members, cause, faults):
        agreed, sure = confirmed
        yield agreed._replace(caveat=agreed.caveat or OUTVOTED * outvoted), sure
        members, cause = np.setdiff1d(members, sure), agreed._replace(caveat=NOT_ALL)
    yield cause, members


def _is_reordered_too(case: _Case, members: Array, turn: int) -> bool:
    """A negative hides the order of its channels, which shows once it is undone."""
    heard, undone = case.panel.heard, State(turn, NEGATIVE)
    panel = Panel(case.panel.vision, lambda ks: ((k, undone.undo(heard[k].picture)) for k in ks))
    panel.glance(some := sample(members[np.isin(members, [*heard])], SAMPLE))
    return State.likeliest(panel.pooled(some) + states.PRIOR).colour not in (0, NEGATIVE)


def _usual_turn(way_up: int, shapes: Array) -> Turn:
    """Of a turn and its mirror image, the commoner mistake.

    Rows are often stored bottom up. An oblong picture on its side comes from a camera that was held
    so, and a square one from a transpose, which its shape did not give away.
    """
    square = (shapes[:, 0] == shapes[:, 1]).mean() > 0.5
    return (states.MIRRORED if way_up == 2 or (way_up == 1 and square) else states.TURNS)[way_up]


def _confirmed(
    case: _Case, sighting: Sighting, members: Array, cause: _Cause, faults: Sequence[Symmetry]
) -> tuple[_Cause, Array] | None:
    """The cause as the comparison has it, and the images of the subfolders that it holds for."""
    features, eligible = case.scores.features, members[case.comparable[members]]
    parts = [np.intersect1d(part, eligible) for part in sighting.parts]
    sure = np.sort(np.concatenate([members[:0], *parts]))
    if not (contrast := case.clean.confirm(features[sure].sample(), faults)):
        return None
    for part in (part for part in parts if FEWEST_CONFIRMED <= len(part) < len(sure)):
        if not case.clean.confirm(features[part].sample(), faults):
            sure = np.setdiff1d(sure, part)
    stretch = np.sort(np.concatenate(sighting.parts))
    chances = chances_clean(case.panel, stretch, sample(stretch, POLLED), sighting.state)
    agreed = _Cause(contrast.faults, contrast.open, NOT_ALL * contrast.mixed, cause.doubt)
    return agreed, np.intersect1d(sure, stretch[chances < 1 - thresholds.IN_RUN])


def _groups(
    scores: Scores, cause: _Cause, found: Sequence[tuple[Array, float]], workers: Workers
) -> Iterator[Group]:
    members = np.sort(np.concatenate([each for each, _ in found]))
    if not len(members):
        return
    chance = float(sum(len(each) * expit(odds) for each, odds in found) / len(members))
    for group in symmetry_groups(scores, members, cause.faults, cause.open, cause.caveat, workers):
        assert group.hypothesis
        doubt = "; ".join(filter(None, [group.hypothesis.doubt, cause.doubt]))
        yield replace(group, hypothesis=replace(group.hypothesis, doubt=doubt), confidence=chance)
    tagged = members[~scores.rows["upright"][members]]
    for turn in (each for each in cause.faults if isinstance(each, Turn)):
        yield Group("", tagged, None, "exif", MISTAGGED.format(turn.describe()), confidence=chance)
