"""Find turns and false colours: faults after which an image is still a good picture.

One image says little about them, so evidence is pooled over runs of images. It has two sources:
the backbone, which knows what pictures show, and the comparison with clean images.

1. `order` puts the images of each subfolder and camera together.
2. `chain` locates runs along that order, from the evidence of `backbone` and then, among the
   images that are left, from that of `comparison`.
3. `evaluation` tests each run against clean images, and splits off the images that are in doubt.
4. `candidates` fits the repairs. The verdicts are left to the decision.

`orientation` uses the same two sources for the turn that another family's repair has left open.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.candidate import Candidate
from ungarble.diagnosis.evidence.reference.comparison import Comparison
from ungarble.diagnosis.evidence.reference.gaussian import FEWEST_COMPARED
from ungarble.diagnosis.evidence.vision.loading import NOT_FETCHED, Blind, Vision
from ungarble.diagnosis.evidence.vision.states import PRIOR, State
from ungarble.diagnosis.runs.backbone import SAMPLE, detect, mark_viewable, observe
from ungarble.diagnosis.runs.candidates import make_candidates, merge_runs
from ungarble.diagnosis.runs.comparison import locate_runs, locate_scattered
from ungarble.diagnosis.runs.evaluation import OUTVOTED, choose_side, evaluate_run
from ungarble.diagnosis.runs.naming import name_runs
from ungarble.diagnosis.runs.order import order_images, sample_evenly
from ungarble.diagnosis.runs.run import Run, exclude
from ungarble.diagnosis.steps.eligibility import mark_comparable, mark_masks
from ungarble.diagnosis.steps.score import Scores
from ungarble.execution.workers import Workers

UNCHECKED = (
    "Flips, turns, channel orders and negatives were not checked {}: {} pass "
    f"{FEWEST_COMPARED} or more clean images as --reference."
)
NO_VIEW = 'these do not look like pictures with an "up" or usual colours, so'
NONE_VIEWABLE = "the backbone has no view on these images, so"


@dataclass(frozen=True)
class RunSearch:
    """The result of the search for runs of turned or recoloured images.

    Attributes:
        candidates: For the decision. They share no image.
        clean: The reference, or else the images that are in no candidate.
        unchecked: What could not be looked for, and why.
    """

    candidates: list[Candidate]
    clean: Comparison
    unchecked: tuple[str, ...]


def find_runs(
    scores: Scores, free: Array, reference: Scores | None, vision: Vision | Blind, workers: Workers
) -> RunSearch:
    """Search the images that `free` marks, which no other cause explains."""
    features, comparable = scores.features, free & mark_comparable(scores, bool(reference))
    given = reference and Comparison(reference.features[reference.examined].sample(), True)

    pictures = np.flatnonzero(comparable)
    evaluate = partial(evaluate_run, features=features, comparable=comparable)

    seen, notes, obstacle = _ask_backbone(scores, free, reference, vision, workers)
    rest = exclude(pictures, seen)
    clean = given or Comparison(features[rest].sample())
    runs = [each for run in seen for each in evaluate(run, clean=clean)]
    if not reference and 2 * len(rest) < len(pictures):
        runs = [replace(x, cause=replace(x.cause, caveat=x.cause.caveat or OUTVOTED)) for x in runs]
    if differing := _ask_comparison(scores, rest, clean, evaluate):
        runs += differing
        clean = given or Comparison(features[exclude(pictures, runs)].sample())

    compared = len(clean.clean) >= FEWEST_COMPARED * (1 if reference else 3)
    if obstacle and not (compared and reference):
        notes = [UNCHECKED.format("for the set as a whole" if compared else "at all", obstacle)]
    candidates = [x for run in merge_runs(runs) for x in make_candidates(run, scores, workers)]
    return RunSearch(candidates, clean, tuple(notes))


def _ask_backbone(
    scores: Scores, free: Array, reference: Scores | None, vision: Vision | Blind, workers: Workers
) -> tuple[list[Run], list[str], str]:
    """Return the backbone's runs, notes on what it left out, and why it judged nothing, if so."""
    if isinstance(vision, Blind):
        return [], [], f"{vision.remedy}, or"
    if not len(pictures := np.flatnonzero(free & mark_viewable(scores) & ~mark_masks(scores))):
        return [], [], NONE_VIEWABLE if (free & scores.examined).any() else ""
    workers.progress("Looking at what the pictures show", 0, 1)
    if not vision.backbone:
        return [], [], f"{NOT_FETCHED}, or"
    observer, order = observe(vision, scores.source), order_images(scores.source.names, pictures)
    detections, notes = detect(observer, order, scores.features)
    if not detections and observer.measure_trust() <= thresholds.JUDGED:
        return [], [], NO_VIEW
    if detections and reference:  # which may be BGR itself, and then that is how images are meant
        some = sample_evenly(np.flatnonzero(mark_viewable(reference)), SAMPLE)
        meant = State.likeliest(observe(vision, reference.source).examine(some) + PRIOR / 2)
        detections = [each for each in detections if each.state != meant]
    return [run for each in detections for run in name_runs(observer, scores, each)], notes, ""


def _ask_comparison(
    scores: Scores, pictures: Array, clean: Comparison, evaluate: Callable[..., list[Run]]
) -> list[Run]:
    """Return the runs among `pictures` that the comparison finds and confirms by itself."""
    if min(len(pictures), len(clean.clean)) < FEWEST_COMPARED:
        return []
    order, features = order_images(scores.source.names, pictures), scores.features[pictures]
    located, clean = locate_runs(order, features, clean)
    runs = merge_runs(each for run in located for each in evaluate(run, clean=clean))
    if clean.is_reference:
        runs += [x for run in locate_scattered(features, clean) for x in evaluate(run, clean=clean)]
        # An image that is in doubt as part of a run may be sure by itself, or the reverse.
        runs.sort(key=lambda run: bool(run.cause.oddity))
        return [replace(x, indices=exclude(x.indices, runs[:k])) for k, x in enumerate(runs)]
    rest, sure = exclude(pictures, runs), [run for run in runs if not run.cause.oddity]
    return [choose_side(x, rest, scores.features, len(sure) == 1) if x in sure else x for x in runs]
