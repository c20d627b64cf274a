"""The chains with a rotation or a warp that could have moved the landmarks."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ungarble._core import Array
from ungarble.devices.alignment.landmarks import Landmarks
from ungarble.devices.alignment.ranking import oddity, ranked
from ungarble.devices.alignment.rules import USUAL_SIDES, Chain, Measures, plain_chains
from ungarble.devices.alignment.views import (
    Views,
    between,
    matrices_of,
    sizes_of,
    varied,
    without_first,
    without_last,
)
from ungarble.transforms.pipelines import Placing, Rotate, Warp
from ungarble.transforms.pipelines.framing import Frame
from ungarble.transforms.pipelines.placing import homography
from ungarble.transforms.resampling.operators import Size

BENT = 1.5  # pixels by which perspective must move a corner, to be real
WARP_KERNELS = ("opencv5-bilinear", "pillow-bilinear", "torch-bilinear")


def with_rotation(views: Views) -> Iterator[Chain]:
    yield from _among_guesses(views, _rotations)
    yield from _expanding(views, matrices_of(views)[:, :, :2])


def with_warp(views: Views) -> Iterator[Chain]:
    return _among_guesses(views, _warps)


def _among_guesses(
    views: Views, left_over: Callable[[Views], Iterator[Placing]]
) -> Iterator[Chain]:
    """Each guess at the plain stages, with what is then left over at each place among them."""
    few = varied(views, 5)
    for plain in _best_guesses(views, matrices_of(views)[:, :, :2]):
        for at in range(len(plain) + 1):
            inner = [between(plain[:at], plain[at:], view) for view in few]
            yield from ((*plain[:at], warp, *plain[at:]) for warp in left_over(inner))


def _best_guesses(views: Views, linear: Array) -> list[Chain]:
    """Plain chains for the scales that a rotation would leave, and for the usual ones."""
    olds, news = sizes_of(views)
    ratios = news / olds
    guesses = [1 / np.linalg.norm(linear, axis=axis)[:, ::-1] for axis in (1, 2)]
    cover, within = (np.repeat(f(ratios, axis=1, keepdims=True), 2, 1) for f in (np.max, np.min))
    guesses += [ratios**0, ratios, cover, within]
    larger = [
        s
        for s in {*USUAL_SIDES, news.min() + 32, round(news.min() / 0.875)}
        if 1 < s / news.min() < 1.4
    ]
    guesses += [each * side / news.min() for side in larger for each in (cover, ratios)]
    if np.ptp(guesses[0], axis=0).max() < 0.02 * guesses[0].mean():  # a crop, and then a resize
        window = np.median(news / guesses[0]) / 16
        guesses += [news / (16 * side) for side in range(max(int(window) - 1, 1), int(window) + 3)]
    chains: list[Chain] = [()]
    for scales in {each.round(3).tobytes(): each for each in guesses}.values():
        found = (
            chain for chain in plain_chains(_centred(olds, news, scales)) if _is_centred(chain)
        )
        chains += sorted(found, key=oddity)[:2]
    return list(dict.fromkeys(chains))


def _centred(olds: Array, news: Array, scales: Array) -> Measures:
    return Measures(olds, news, scales, (news - olds * scales) / 2)


def _is_centred(chain: Chain) -> bool:
    return not any(isinstance(stage, Frame) and stage.anchor != "floor" for stage in chain)


def _warps(views: Views) -> Iterator[Placing]:
    """A warp in its best forms, with the median of the values that the pairs ask for."""
    sizes = [view.old_size for view in views]
    matrices = [homography(view.new, view.old) for view in views]
    bend = np.median(np.abs(np.array(matrices)[:, 2, :2] * np.square(sizes)[:, ::-1]).max(axis=1))
    if not (perspective := bool(bend > BENT)):
        matrices = [homography(view.new, view.old, False) for view in views]
    size = None if all(view.new_size == view.old_size for view in views) else views[0].new_size
    blank, warps = Warp((0.0,) * (8 if perspective else 6), size=size), list[Chain]()
    for kernel in WARP_KERNELS[: 3 - perspective]:
        for form in (each for each in blank.but(kernel=kernel).forms() if not each.inset):
            values = [each.values for each in map(form.placed, matrices, sizes)]
            warps.append((form.but(values=tuple(np.median(values, axis=0).tolist())),))
    # For one size, every form can say the same.
    return (warp for (warp,) in (warps[:1] if len(set(sizes)) == 1 else ranked(warps, views)[:2]))


def _rotations(views: Views) -> Iterator[Placing]:
    matrices = matrices_of(views)
    angle = _middle_angle(_angles(matrices))
    zoom = float(np.median(np.abs(np.linalg.det(matrices[:, :, :2]) + 1e-12) ** -0.5))
    middles = sizes_of(views)[0][:, ::-1] / 2
    ends = np.linalg.pinv(matrices[:, :, :2]) @ (middles - matrices[:, :, 2])[..., None]
    right, down = np.median(ends[..., 0] - middles, axis=0).round(2).tolist()
    zooms = [1.0, *[round(zoom, 4)] * (abs(zoom - 1) > 0.005)]
    shifts = [(0.0, 0.0), *[(right, down)] * (math.hypot(right, down) > 0.7)]
    return (Rotate(round(angle, 3), zoom=z, shift=s) for z in zooms for s in shifts)


def _angles(linear: Array) -> Array:
    """Degrees anticlockwise, roughly, if the matrices are unevenly scaled."""
    return np.degrees(
        np.arctan2(linear[:, 1, 0] - linear[:, 0, 1], linear[:, 0, 0] + linear[:, 1, 1])
    )


def _middle_angle(angles: Array) -> float:
    """The median, of angles that may lie on both sides of 180."""
    return float((angles[0] + np.median((angles - angles[0] + 180) % 360)) % 360 - 180)


def _expanding(views: Views, linear: Array) -> Iterator[Chain]:
    """Chains that begin or end with a rotation whose frame grows to hold it."""
    for axis in (1, 2):
        angle = _middle_angle(_angles(linear / np.linalg.norm(linear, axis=axis, keepdims=True)))
        for near in dict.fromkeys(round(angle, digits) for digits in (0, 1, 2)):
            if abs(near - angle) > 0.15 or not near:
                continue
            turn = Rotate(near, expand=True)
            if axis == 1:
                inner = [without_first(turn, view) for view in views]
            else:
                inner = [without_last(turn, v, _unexpanded(turn, v)) for v in views]
            scales = 1 / np.linalg.norm(matrices_of(inner)[:, :, :2], axis=1)[:, ::-1]
            for chain in plain_chains(_centred(*sizes_of(inner), scales)):
                yield (turn, *chain) if axis == 1 else (*chain, turn)


def _unexpanded(turn: Rotate, view: Landmarks) -> Size:
    """About the size that a rotation expanded to that of the after image."""
    spans = np.abs(turn.place((1, 1))[1][:2, :2])
    height, width = np.linalg.lstsq(spans, np.array(view.new_size) - 0.5, rcond=0.02)[0]
    return max(round(height), 1), max(round(width), 1)
