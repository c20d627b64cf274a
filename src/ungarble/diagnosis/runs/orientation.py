"""Resolve the turn and the order of colours that a repair has left open."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ungarble._core import Array
from ungarble.datasets import Source
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.evidence.reference.appearance import preference
from ungarble.diagnosis.evidence.reference.comparison import ORDER_FAMILY, TURN_FAMILY, Comparison
from ungarble.diagnosis.evidence.reference.features import undoing
from ungarble.diagnosis.evidence.reference.gaussian import FEWEST_COMPARED
from ungarble.diagnosis.evidence.vision.loading import Blind, Vision
from ungarble.diagnosis.evidence.vision.observer import Observer
from ungarble.diagnosis.evidence.vision.states import BGR, COLOURS, PRIOR, U_FOR_V, way_up
from ungarble.diagnosis.evidence.vision.views import portrait
from ungarble.diagnosis.faults import symmetries
from ungarble.diagnosis.findings.group import Group
from ungarble.diagnosis.findings.previews import repaired_image
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.diagnosis.runs.backbone import is_viewable
from ungarble.diagnosis.runs.order import sample_evenly
from ungarble.diagnosis.runs.repaired import describe_repaired
from ungarble.execution.workers import Workers
from ungarble.transforms import IDENTITIES, Decoding, Raw, Symmetry, Transform, Turn
from ungarble.transforms.false_colours import demosaiced
from ungarble.transforms.pixel_formats import PixelFormat, twin
from ungarble.transforms.raw import each_frame
from ungarble.transforms.symmetries import product

SHOWN = 12  # repaired images of a group that the backbone sees
EXCHANGEABLE = "may be exchanged"  # in a doubt: the format's twin gives as good a picture

Choose = Callable[[list[Symmetry]], tuple[int, Array]]
"""From the symmetries that may follow a repair, to the best one and marks for those ruled out."""


def resolve_orientation(
    source: Source, vision: Vision | Blind, workers: Workers, clean: Comparison | None, group: Group
) -> Group:
    """Turn and colour a group's repair like the clean images, and then like pictures in general.

    Args:
        source: Holds the group's images.
        vision: The backbone, if there is one.
        workers: They read the images.
        clean: The images to compare the repair with, if it has not been compared yet.
        group: One without a repair is returned as it is.
    """
    if not (hypothesis := group.hypothesis):
        return group
    if clean:
        seen = describe_repaired(workers, source, group.indices, hypothesis.transform)
        choose = partial(_choose_by_comparison, clean, seen.features, bool(hypothesis.twin))
        hypothesis, chosen = _narrow(hypothesis, choose)
        features = seen.features
        for each in chosen:
            features = features @ undoing(each.inverse)
        hypothesis = _undo_second_fault(hypothesis, features, seen.extremes, clean)
    in_doubt = {*hypothesis.open} - {"mirror"} or EXCHANGEABLE in hypothesis.doubt
    if in_doubt and isinstance(vision, Vision) and vision.backbone:
        read = partial(_read_repaired, next(each_frame(hypothesis.transform)), source)
        log_odds = Observer(vision, read).examine(sample_evenly(group.indices, SHOWN), PRIOR / 4)
        if EXCHANGEABLE in hypothesis.doubt:
            hypothesis = _choose_format(hypothesis, log_odds.max(axis=0))
        hypothesis, _ = _narrow(hypothesis, partial(_choose_by_backbone, log_odds))
    return replace(group, hypothesis=hypothesis)


def _narrow(hypothesis: Hypothesis, choose: Choose) -> tuple[Hypothesis, list[Symmetry]]:
    """Apply the best open turn and channel order, and close those that are ruled out.

    Returns:
        The new hypothesis, and the symmetries that were applied.
    """
    chosen, remaining = [], []
    for family in (TURN_FAMILY, ORDER_FAMILY):
        options = [each for each in family if each.name in (*IDENTITIES, *hypothesis.open)]
        if len(options) > 1:
            best, ruled_out = choose(options)
            others = [x for k, x in enumerate(options) if k != best and not ruled_out[k]]
            remaining += [product(options[best].inverse, each).name for each in others]
            chosen.append(options[best])
    for each in chosen:
        hypothesis = hypothesis.turned(each)
    return replace(hypothesis, open=tuple(remaining)), chosen


def _choose_by_comparison(
    clean: Comparison, features: Array, has_twin: bool, options: list[Symmetry]
) -> tuple[int, Array]:
    """Choose by the clean images. With too few, guess from the most usual look."""
    faults, best = [each.inverse for each in options], 0
    if has_twin or len(options) > 3:  # the repair as it was found is no likelier than the others
        best = int(np.argmax([preference(features, [fault]) for fault in faults]))
    if min(len(features), len(clean.clean)) < FEWEST_COMPARED // 2:
        return best, np.zeros(len(options), bool)
    model = clean.get_model(faults[1])
    ranking = model.rank(features).restrict([*map(model.symmetries.index, faults)])
    # A formula keeps its natural orientation unless that is beaten. A table has none.
    if len(options) > 2 or ranking.leads[ranking.best, best] >= 2:
        best = ranking.best
    distances = np.array([model.measure_distance(features @ undoing(x))[0] for x in faults])
    beaten = ~np.isin(np.arange(len(options)), ranking.unbeaten)
    return best, beaten & (distances[best] < thresholds.KINDRED * distances)


def _choose_by_backbone(log_odds: Array, options: list[Symmetry]) -> tuple[int, Array]:
    """Choose by the (turns, colourings) log-odds of the repaired images."""
    scores = np.array(
        [
            log_odds[way_up(each.inverse)].max()
            if isinstance(each, Turn)
            else log_odds[:, COLOURS.index(each.inverse)].max()
            for each in options
        ]
    )
    best = int(scores.argmax()) if scores.max() > scores[0] + thresholds.PICKED else 0
    # If the picture is still not right, a second fault is at work, and nothing is ruled out.
    return best, (scores < scores[best] - thresholds.RULED_OUT) & (scores[best] == log_odds.max())


def _undo_second_fault(
    hypothesis: Hypothesis, features: Array, extremes: Array, clean: Comparison
) -> Hypothesis:
    """Extend a repair whose images all still differ from the clean ones by a symmetry."""
    difference = clean.test(features) if len(features) >= FEWEST_COMPARED else None
    if not difference or difference.diluted:
        return hypothesis
    if not clean.is_reference and preference(features, difference.faults) < thresholds.PREFERRED:
        return hypothesis
    for fault in difference.faults:
        hypothesis = hypothesis.turned(symmetries.fitted(fault, extremes).inverse)
    return replace(hypothesis, open=tuple(dict.fromkeys(difference.open + hypothesis.open)))


def _choose_format(hypothesis: Hypothesis, colours: Array) -> Hypothesis:
    """Exchange U and V, or a mosaic's red and blue, if the colours look false.

    The doubt stays, and names the other format.
    """
    transform, form = hypothesis.transform, _get_format(hypothesis.transform)
    if not form or not (other := twin(form)):
        return hypothesis
    if colours[[BGR, U_FOR_V]].max() < colours[0] + thresholds.PICKED:
        return hypothesis
    if isinstance(transform, Raw):
        transform = replace(transform, pixel_format=other.name)
    elif isinstance(transform, Decoding):
        transform = replace(transform, written=other.name)
    names = {form.name: other.name, other.name: form.name}
    doubt = re.sub(r"(?<=--pixel-format )\w+", lambda m: names.get(m[0], m[0]), hypothesis.doubt)
    return replace(hypothesis, transform=transform, doubt=doubt)


def _read_repaired(
    transform: Transform, source: Source, indices: list[int]
) -> Iterator[tuple[int, Array]]:
    form = _get_format(transform)
    for index in indices:
        image = repaired_image(transform, source, index)
        if form and form.mosaic:  # a sensor sees more green, which says nothing of red and blue
            image = demosaiced(image, form.mosaic)
            image[..., 1] *= image[..., ::2].mean() / (image[..., 1].mean() + 1e-9)
        if is_viewable(np.array(image.shape[1:])):
            yield index, portrait(image[0])


def _get_format(transform: Transform) -> PixelFormat | None:
    if isinstance(transform, Raw):
        return transform.form
    return transform.true_form if isinstance(transform, Decoding) else None
