"""The landmarks of several pairs, and what is left of them once a stage is accounted for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble.devices.alignment.landmarks import Landmarks
from ungarble.devices.alignment.rules import Chain, Measures
from ungarble.transforms.pipelines import Flip, Pad, Placing
from ungarble.transforms.pipelines.framing import FLIPS
from ungarble.transforms.pipelines.placing import homography, mapped, place_through
from ungarble.transforms.resampling.operators import Size

Views = Sequence[Landmarks]
LOOSE = 1.5  # pixels by which landmarks may miss their places, under a rule that holds
ALIKE = 0.88  # the cosine between two pairs' matrices, which their shapes may stretch apart


def matrices_of(views: Views) -> Array:
    """For each pair, the 2x3 matrix that best takes places in the new image to the old."""
    return np.array([homography(view.new, view.old, False)[:2] for view in views])


def sizes_of(views: Views) -> tuple[Array, Array]:
    return np.array([v.old_size for v in views]), np.array([v.new_size for v in views])


def is_mirrored(views: Views) -> bool:
    return bool(np.median(np.linalg.det(matrices_of(views)[:, :, :2])) <= 0)


def varied(views: Views, count: int) -> Views:
    by_size = {view.old_size: view for view in sorted(views, key=lambda view: view.correlation)}
    return [*by_size.values()][:count] if len(by_size) > 1 else views[:count]


def agreeing(views: Views) -> list[Landmarks]:
    """The pairs that were turned and moved like most others. Small pictures line up by chance."""
    if not views:
        return []
    linear = matrices_of(views)[:, :, :2]
    ways = linear / np.linalg.norm(linear, axis=(1, 2), keepdims=True)
    alike = np.einsum("aij,bij->ab", ways, ways) > ALIKE
    for a, one in enumerate(views):
        matrix = homography(one.new, one.old)
        for b, other in enumerate(views):
            if one.old_size == other.old_size:  # and so they must be placed just alike
                apart = np.hypot(*(mapped(matrix, other.new) - other.old).T).mean()
                alike[a, b] &= apart < LOOSE * max(other.step, 1)
    return [view for view, row in zip(views, alike, strict=True) if row.mean() >= 0.5]


def without_first(stage: Placing, view: Landmarks) -> Landmarks:
    size, matrix = stage.place(view.old_size)
    return replace(view, old_size=size, old=mapped(np.linalg.inv(matrix), view.old))


def without_last(stage: Placing, view: Landmarks, size: Size) -> Landmarks:
    return replace(view, new_size=size, new=mapped(stage.place(size)[1], view.new))


def between(first: Chain, last: Chain, view: Landmarks) -> Landmarks:
    """The landmarks of a stage that lies between two chains. Alone, it may change the size."""
    size, inwards = place_through(first, view.old_size)
    old, new = (
        mapped(np.linalg.inv(inwards), view.old),
        mapped(place_through(last, size)[1], view.new),
    )
    return replace(
        view, old_size=size, new_size=size if first + last else view.new_size, old=old, new=new
    )


def peeled_ends(views: Views) -> Iterator[tuple[Chain, Views, Chain]]:
    """Flips and borders that may come first or last, and what is left to explain between them."""
    ends: list[tuple[Chain, Views]] = [((), views)]
    top, bottom, left, right = np.min([view.margins for view in views], axis=0).tolist()
    if top + bottom + left + right:
        pad = Pad("margins", (top + bottom, left + right))
        pad = pad if (top, left) == (bottom, right) else pad.but(anchor="start", margin=(top, left))
        sizes = [(v.new_size[0] - top - bottom, v.new_size[1] - left - right) for v in views]
        ends.append(((pad,), list(map(without_last, [pad] * len(views), views, sizes))))
    for last, inner in ends:
        yield (), inner, last
        for flip in map(Flip, FLIPS):
            yield (flip,), [without_first(flip, view) for view in inner], last
            yield (
                (),
                [without_last(flip, v, flip.place(v.new_size)[0]) for v in inner],
                (flip, *last),
            )


def upright(views: Views) -> Iterator[tuple[Chain, Measures, Chain]]:
    """The flips and borders that leave the axes as they were, and the measures between them."""
    for first, inner, last in peeled_ends(views):
        matrices = matrices_of(inner)
        steps, skews = matrices[:, [1, 0], [1, 0]], np.abs(matrices[:, [1, 0], [0, 1]])
        if np.median(steps - 10 * skews, axis=0).min() > 0:
            scales = 1 / np.abs(steps).clip(1e-3)
            middles = [
                np.mean(v.new, axis=0) - np.mean(v.old, axis=0) * s[::-1]
                for v, s in zip(inner, scales, strict=True)
            ]
            yield first, Measures(*sizes_of(inner), scales, np.array(middles)[:, ::-1]), last


def around(
    middles: Callable[[Measures], Iterable[Chain]], upright: Iterable[tuple[Chain, Measures, Chain]]
) -> Iterator[Chain]:
    return ((*first, *c, *last) for first, measures, last in upright for c in middles(measures))
