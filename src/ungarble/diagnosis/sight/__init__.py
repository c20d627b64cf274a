"""Turns and false colours, seen in what the pictures show, with no clean images to go by."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.evidence.reference.weighing import FEWEST_COMPARED
from ungarble.diagnosis.evidence.vision.loading import NOT_FETCHED, Blind, Vision
from ungarble.diagnosis.findings.results import Group
from ungarble.diagnosis.sight.lineup import Lineup
from ungarble.diagnosis.sight.reading import panel_of, viewable
from ungarble.diagnosis.sight.sightings import find_sightings
from ungarble.diagnosis.sight.verdicts import as_groups
from ungarble.diagnosis.steps.score import Scores
from ungarble.diagnosis.steps.summarise.witnesses import comparable, masks
from ungarble.execution.workers import Workers

UNCHECKED = "Flips, turns, channel orders and negatives were not checked {}: {} pass {}."
REFERENCE = f"{FEWEST_COMPARED} or more clean images as --reference"
NO_VIEW = 'these do not look like pictures with an "up" or usual colours, so'
NONE_VIEWABLE = "the backbone has no view on these images, so"


@dataclass(frozen=True)
class Seen:
    groups: Sequence[Group] = ()
    notes: Sequence[str] = ()  # of what the backbone left out
    failing: str = ""  # if it judged nothing: the start of a clause that leads to --reference

    def unchecked(self, compared: bool, referenced: bool) -> tuple[str, ...]:
        """What was not checked, given whether the comparison could be made, and with what."""
        if not self.failing or (compared and referenced):
            return tuple(self.notes)
        extent = "for the set as a whole" if compared else "at all"
        return (UNCHECKED.format(extent, self.failing, REFERENCE),)


def by_sight(
    scores: Scores, free: Array, reference: Scores | None, vision: Vision | Blind, workers: Workers
) -> Seen:
    """`free` marks the images that no other cause explains."""
    if isinstance(vision, Blind):
        return Seen(failing=f"{vision.remedy}, or")
    if not len(pictures := np.flatnonzero(free & viewable(scores) & ~masks(scores))):
        return Seen(failing=NONE_VIEWABLE * bool((free & scores.examined).any()))
    workers.progress("Looking at what the pictures show", 0, 1)
    if not vision.backbone:
        return Seen(failing=f"{NOT_FETCHED}, or")
    panel = panel_of(vision, scores.source)
    sightings, notes = find_sightings(panel, Lineup.of(scores, pictures))
    if not sightings:
        return Seen((), notes) if panel.trust > thresholds.JUDGED else Seen(failing=NO_VIEW)
    counted = free & comparable(scores, bool(reference))
    return Seen(as_groups(sightings, panel, scores, counted, reference, workers), notes)
