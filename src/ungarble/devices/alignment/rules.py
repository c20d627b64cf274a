"""The resizes, crops and pads that could have moved each image as it was measured to move."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ungarble._core import Array
from ungarble.transforms.pipelines import Crop, Fitted, Pad, Placing, Scale
from ungarble.transforms.pipelines.framing import Frame
from ungarble.transforms.pipelines.placing import place_through
from ungarble.transforms.pipelines.sizes import SIDES

Chain = tuple[Placing, ...]
SLACK = 1.6  # pixels by which a library's rounding and its pixel centres may move a length
USUAL_SIDES = (32, 48, 56, 64, 96, 112, 128, 160, 192, 200, 224, 256, 288, 299, 320, 384, 448, 512)
USUAL_RULES = ("fixed", "shorter", "longer", "factor", "square")
MULTIPLES = (32, 16, 8, 64, 14, 2)


@dataclass(frozen=True)
class Measures:
    """For each pair, a row of two numbers: one down, and one across."""

    olds: Array  # sizes
    news: Array  # which need not be whole, if they are worked out from the scales
    scales: Array
    corners: Array  # where the old image's top left corner lies in the new one

    def past(self, *chain: Placing) -> "Measures":
        """What is left to explain if a chain came first."""
        placed = [place_through(chain, tuple(old)) for old in self.olds.astype(int).tolist()]
        sizes, matrices = (np.array(each) for each in zip(*placed, strict=True))
        steps, starts = matrices[:, [1, 0], [1, 0]], matrices[:, [1, 0], 2]
        return Measures(sizes, self.news, self.scales * steps, self.corners + starts * self.scales)

    @property
    def unscaled(self) -> "Measures":
        """As they would be if a resize that came last were left out."""
        return Measures(
            self.olds, self.news / self.scales, self.scales**0, self.corners / self.scales
        )


def plain_chains(measures: Measures) -> Iterator[Chain]:
    """Chains that neither turn nor flip. Their roundings are yet to be chosen."""
    if _near(measures.olds * measures.scales, measures.olds):
        yield from _frames(measures)
    yield from _resized_first(measures)
    for frames in filter(None, _frames(measures.unscaled)):
        framed = measures.past(*frames)
        yield from ((*frames, scale) for scale in _scales(framed.olds, measures.news))
    for square in (Crop("square", (1,)), Pad("square", (1,))) * bool(np.diff(measures.olds).any()):
        yield from ((square, *rest) for rest in _resized_first(measures.past(square)) if rest[1:])
    if _is_one_size(measures.news):
        size = int(measures.news[0, 0]), int(measures.news[0, 1])
        yield (Fitted("fit", size),)


def twice_resized(measures: Measures) -> Iterator[Chain]:
    """A resize and a frame, both of usual sizes, and then another resize."""
    if not _is_one_size(measures.news):
        return
    last = Scale("fixed", tuple(measures.news[0].astype(int).tolist()))
    for side in (*USUAL_SIDES, 640):
        zoom = side / measures.news
        inner = replace(measures, news=measures.news * zoom, scales=measures.scales * zoom)
        for chain in _resized_first(replace(inner, corners=measures.corners * zoom)):
            first = chain[0]
            if chain[1:] and isinstance(first, Scale) and first.lengths[0] in (*USUAL_SIDES, 640):
                yield *chain, last


def _resized_first(measures: Measures) -> Iterator[Chain]:
    whole = measures.olds * measures.scales
    slack = SLACK * max(measures.scales.mean(), 1)
    if _near(whole, measures.news, slack):
        yield from ((scale,) for scale in _scales(measures.olds, measures.news))
    for scale in _scales(measures.olds, whole, slack, measures.news):
        yield from ((scale, *frames) for frames in _frames(measures.past(scale)) if frames)


def _is_one_size(sizes: Array) -> bool:
    return not np.ptp(sizes, axis=0).any()


def _near(these: Array, those: Array, slack: float = SLACK) -> bool:
    """Whether most pairs agree, which lets a badly measured one pass."""
    return bool((np.abs(these - those) <= slack).all(axis=1).sum() > 0.66 * len(these))


def _lengths(estimates: Array) -> list[int]:
    """The whole numbers that a length may be."""
    middle = float(np.median(estimates))
    near = [round(middle), round(middle - 0.35), round(middle + 0.35)]
    near += [round(middle / 8) * 8] * (abs(round(middle / 8) * 8 - middle) < 0.012 * middle + 0.5)
    return [length for length in dict.fromkeys(near) if length > 0]


def _shares(estimates: Array) -> list[float]:
    """The numbers that a person may have written for a ratio."""
    middle = float(np.median(estimates))
    simple = [round(round(middle * parts) / parts, 12) for parts in (20, 8, 3, 100, 1000)]
    return [share for share in dict.fromkeys(simple) if abs(share - middle) < 0.01 * share]


def _scales(
    olds: Array, wanted: Array, slack: float = SLACK, frames: Array | None = None
) -> Iterator[Placing]:
    """Resizes that take sizes near to those `wanted`. They may fit within or cover `frames`."""
    rules: list[Scale] = [
        Scale("fixed", size) for size in itertools.product(*map(_lengths, wanted.T))
    ]
    for rule, (side, *_) in SIDES.items():
        sides = np.array([side(size) for size in wanted])
        rules += [Scale(rule, (length,)) for length in _lengths(sides)]
        if rule in ("shorter", "longer"):
            rules.append(Scale(rule, (round(sides.max()),), grows=False))
    for box in (wanted.max(axis=0), wanted.min(axis=0), *(() if frames is None else frames[:1])):
        size = round(box[0]), round(box[1])
        if size[0] != size[1]:
            rules += [Scale("within", size, grows=grows) for grows in (True, False)]
            rules.append(Scale("covering", size))
    rules += [Scale("factor", (share,)) for share in _shares(wanted / olds) if share != 1]
    rules += [
        Scale("multiple", (step,), way) for step in MULTIPLES for way in ("floor", "round", "ceil")
    ]
    limits = round(wanted.min(axis=1).max()), round(wanted.max())
    if np.ptp(wanted.min(axis=1)) > slack and np.ptp(wanted.max(axis=1)) > slack:
        rules.append(Scale("capped", limits))
    if _is_one_size(olds):  # which a rarer rule could fit no better
        rules = [each for each in rules if each.rule in USUAL_RULES and each.grows]
    for scale in dict.fromkeys(rules):
        sizes = np.array([scale.place(tuple(old))[0] for old in olds.astype(int).tolist()])
        if _near(sizes, wanted, slack) and (sizes != olds).any():
            yield scale
            if scale.rule in ("longer", "within") and not scale.grows:
                yield Fitted("thumbnail", (int(scale.lengths[0]), int(scale.lengths[-1])))


def _frames(measures: Measures) -> Iterator[Chain]:
    """Crops and pads, or nothing, that take the old sizes near to the new."""
    olds, news = measures.olds, measures.news
    if _near(olds, news):
        yield ()
        if np.abs(olds - news).max() < 0.5:
            return
    fixed = [(tuple(size), "fixed") for size in itertools.product(*map(_lengths, news.T))]
    square = [((1,), "square")]
    multiples = [((each,), "multiple") for each in MULTIPLES]
    margins = [
        (tuple(np.rint(np.median(np.abs(news - olds), axis=0)).astype(int).tolist()), "margins")
    ]
    shares = news / olds
    cut: list[tuple[tuple[float, ...], str]] = [
        ((share,), "square") for share in _shares(news.min(axis=1) / olds.min(axis=1))
    ]
    cut += [(each, "share") for each in itertools.product(*map(_shares, shares.T))]
    cut += [((share,), "inset") for share in _shares((1 - shares) / 2 + 0.5 / olds)]
    common = [*fixed, *square, *margins, *multiples]
    options: list[tuple[Frame, ...]] = [(Crop(rule, each),) for each, rule in (*common, *cut)]
    options += [(Pad(rule, each),) for each, rule in common]
    if (news > olds + SLACK).any() and (news < olds - SLACK).any():
        options += [(Crop(rule, each), Pad(rule, each)) for each, rule in fixed]
    if _is_one_size(olds):
        options = [
            each
            for each in options
            if each[0].rule in USUAL_RULES and (each[0].rule != "square" or each[0].lengths == (1,))
        ]
    for frames in dict.fromkeys(options):
        sizes = np.array(
            [place_through(frames, tuple(old))[0] for old in olds.astype(int).tolist()]
        )
        if _near(sizes, news) and (sizes != olds).any():
            yield frames
            for anchor, margin in _anchors(np.abs(measures.corners), np.abs(sizes - olds)):
                yield tuple(frame.but(anchor=anchor, margin=margin) for frame in frames)


def _anchors(starts: Array, spares: Array) -> Iterator[tuple[str, tuple[int, ...]]]:
    """The corners from which a frame keeps one distance."""
    for anchor, distances in (("start", starts), ("end", spares - starts)):
        middle = np.median(distances, axis=0)
        if _near(distances, middle):
            near = ({max(round(each - 0.2), 0), max(round(each + 0.2), 0)} for each in middle)
            yield from ((anchor, margin) for margin in itertools.product(*near))
