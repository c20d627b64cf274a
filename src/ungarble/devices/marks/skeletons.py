"""The chains of stages that could put pixels where registration found them."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble.devices.marks.registration import Placement
from ungarble.transforms.resampling import Canvas, Linear, Resize, Rotation
from ungarble.transforms.resampling.operators import Size

Stages = tuple[Linear, ...]
SLIGHT = 0.35  # pixels by which an edge must move, for a rotation or a scale to be real


def skeletons(found: Placement, source: Size, target: Size) -> list[Stages]:
    """Simplest first. Kernels are yet to be chosen, and a rotation is yet to be refined."""
    reach = max(target) / 2
    rotated = np.radians(abs(found.angle)) * reach
    scaled = np.abs(np.log(found.scale)).max() * reach
    chains: list[Stages] = []
    if scaled < 3 * SLIGHT:
        chains += _moves(found, source, target, found.shift, rotated)
    if scaled > SLIGHT or (source != target and scaled > SLIGHT / 3):
        for window in _sizes(target / found.scale, source):
            moves = _moves(found, source, window, found.shift, rotated)
            chains += [(*first, Resize(window, target, "torch-bilinear")) for first in moves]
        for scaled_size in _sizes(found.scale * source, target):
            moves = _moves(found, scaled_size, target, found.shift * found.scale, rotated)
            chains += [(Resize(source, scaled_size, "torch-bilinear"), *then) for then in moves]
    start = Canvas(source, source, mirrored=found.mirrored)
    tidy = [tuple(s for s in (start, *chain) if not _idle(s)) or (start,) for chain in chains]
    return sorted(dict.fromkeys(tidy), key=len)


def _idle(stage: Linear) -> bool:
    still = isinstance(stage, Resize) or stage == Canvas(stage.source, stage.source)
    return still and stage.source == stage.target


def _sizes(estimate: Array, likely: Size) -> list[Size]:
    """Conventions differ by a pixel in where an image ends, so the sizes around count too."""
    if np.abs(estimate - likely).max() < max(1.5, 0.02 * max(likely)):
        return [likely]
    near = {
        *_around(estimate, 0.3),
        *(tuple(np.rint(estimate + step).astype(int).tolist()) for step in (-1, 1)),
    }
    return [(height, width) for height, width in sorted(near) if min(height, width) > 0]


def _moves(
    found: Placement, source: Size, target: Size, shift: Array, rotated: float
) -> Iterator[Stages]:
    """From one frame to another without scaling: a canvas, a rotation, or both."""
    margin = (np.array(target) - source) / 2
    corner = margin - shift
    if rotated < SLIGHT:
        for top, left in {*_around(corner), *_around(margin if abs(shift).max() < 1 else corner)}:
            yield (Canvas(source, target, top, left),)
    if rotated > SLIGHT / 20 or np.abs(corner - np.rint(corner)).max() > 0.1:
        plain = Rotation(source, target, found.angle, "torch-bilinear")
        turn = plain.backwards[0]
        yield (replace(plain, shift=tuple((-turn.T @ shift).tolist())),)
        if (margin > 0).all():
            for top, left in {*_around(margin), *_around(corner)}:
                left_over = shift - margin + (top, left)
                moved = replace(plain, source=target, shift=tuple((-turn.T @ left_over).tolist()))
                yield Canvas(source, target, top, left), moved


def _around(place: Array, slack: float = 0.15) -> Iterator[tuple[int, ...]]:
    """The nearest whole place, or both where it lies about halfway."""
    return itertools.product(*({int(np.rint(v - slack)), int(np.rint(v + slack))} for v in place))
