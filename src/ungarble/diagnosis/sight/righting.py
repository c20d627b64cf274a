"""Where a repair leaves a turn or an order of colours open, pick the one that looks right."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble.datasets import Source
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.evidence.vision.loading import Blind, Vision
from ungarble.diagnosis.evidence.vision.panel import Panel
from ungarble.diagnosis.evidence.vision.states import BGR, COLOURS, PRIOR, U_FOR_V, way_up
from ungarble.diagnosis.evidence.vision.views import portrait
from ungarble.diagnosis.findings.previews import repaired_image
from ungarble.diagnosis.findings.results import Group
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.diagnosis.sight.reading import is_viewable
from ungarble.diagnosis.sight.sightings import sample
from ungarble.transforms import CHANNEL_ORDERS, IDENTITIES, TURNS, Decoding, Raw, Transform, Turn
from ungarble.transforms.false_colours import demosaiced
from ungarble.transforms.pixel_formats import PixelFormat, twin
from ungarble.transforms.raw import each_frame
from ungarble.transforms.symmetries import ChannelOrder, product

SHOWN = 12  # repaired images of a group
EXCHANGEABLE = "may be exchanged"  # in a doubt: the format's twin gives as good a picture
FAMILIES: list[list[Turn | ChannelOrder]] = [
    sorted(TURNS, key=lambda turn: turn.name not in ("as-is", "flip", "transpose")),
    [*CHANNEL_ORDERS],
]


def righted(groups: Sequence[Group], source: Source, vision: Vision | Blind) -> tuple[Group, ...]:
    """The groups, with their repairs turned and coloured as pictures usually are."""
    return tuple(g if isinstance(vision, Blind) else _righted(g, source, vision) for g in groups)


def _righted(group: Group, source: Source, vision: Vision) -> Group:
    hypothesis = group.hypothesis
    if not hypothesis or not ({*hypothesis.open} - {"mirror"} or EXCHANGEABLE in hypothesis.doubt):
        return group
    if not vision.backbone:
        return group
    transform = next(each_frame(hypothesis.transform))
    panel = Panel(vision, lambda indices: _repaired(transform, source, indices))
    odds = panel.examine(sample(group.indices, SHOWN), PRIOR / 4)
    turns, colours = odds.max(axis=1), odds.max(axis=0)
    if EXCHANGEABLE in hypothesis.doubt:
        hypothesis = _with_likelier_twin(hypothesis, colours)
    remaining: list[str] = []
    for family, told in zip(FAMILIES, (turns, colours), strict=True):
        options = [each for each in family if each.name in (*IDENTITIES, *hypothesis.open)]
        scores = np.array([told[_state_before(each)] for each in options])
        best = int(scores.argmax()) if scores.max() > scores[0] + thresholds.PICKED else 0
        # If the picture is still not right, a second fault is at work, and nothing is settled.
        lost = (scores < scores[best] - thresholds.RULED_OUT) & (scores[best] == told.max())
        others = [each for k, each in enumerate(options) if k != best and not lost[k]]
        remaining += [product(options[best].inverse, each).name for each in others]
        hypothesis = hypothesis.turned(options[best])
    return replace(group, hypothesis=replace(hypothesis, open=tuple(remaining)))


def _state_before(mending: Turn | ChannelOrder) -> int:
    return way_up(mending.inverse) if isinstance(mending, Turn) else COLOURS.index(mending.inverse)


def _repaired(
    transform: Transform, source: Source, indices: list[int]
) -> Iterator[tuple[int, Array]]:
    form = _format_of(transform)
    for index in indices:
        image = repaired_image(transform, source, index)
        if form and form.mosaic:  # a sensor sees more green, which says nothing of red and blue
            image = demosaiced(image, form.mosaic)
            image[..., 1] *= image[..., ::2].mean() / (image[..., 1].mean() + 1e-9)
        if is_viewable(np.array(image.shape[1:])):
            yield index, portrait(image[0])


def _format_of(transform: Transform) -> PixelFormat | None:
    if isinstance(transform, Raw):
        return transform.form
    return transform.true_form if isinstance(transform, Decoding) else None


def _with_likelier_twin(hypothesis: Hypothesis, colours: Array) -> Hypothesis:
    """U for V, or a mosaic's red for blue. The doubt stays, and names the other format."""
    transform, form = hypothesis.transform, _format_of(hypothesis.transform)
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
