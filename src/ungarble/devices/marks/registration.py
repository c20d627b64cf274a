"""Where does each pixel of an after image come from? A first answer, before any kernel is chosen.

Blurred pairs are compared under a grid of angles, scales and shifts, and the best is refined by
least squares on sharper and sharper copies.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from ungarble._compiled import compiled
from ungarble._core import Array
from ungarble._scipy import ndimage, optimize

PAIRS = 10
ANGLE_STEP = 5.0
GOOD = 0.9  # the correlation at which a wider search is needless
ZOOMS = (1.0, 1.14, 1.3, 1.5, 1.75, 2.0, 0.87, 0.76, 0.66, 0.57, 0.5)


@dataclass(frozen=True)
class Placement:
    """An offset from the after image's middle, divided by `scale` and turned back by `angle`,
    plus `shift`, is the offset of its origin from the before image's middle. All are (y, x)."""

    angle: float
    scale: Array
    shift: Array
    mirrored: bool
    correlation: float


def register(before: Array, after: Array) -> Placement:
    chosen = np.s_[:: len(before) // PAIRS + 1]
    old, new = (_varying_part(images[chosen]) for images in (before, after))
    ratio = np.array(new.shape[:2]) / old.shape[:2]
    scales = [np.ones(2), ratio] if (ratio != 1).any() else [ratio]
    best = _search(old, new, scales, [(0.0, 0.0)], mirrored=False)
    if best.correlation < GOOD:
        steps = [np.linspace(-0.3, 0.3, 9) * length for length in old.shape[:2]]
        scales += [ratio * zoom for zoom in ZOOMS[1:]]
        for mirrored in (False, True):
            if best.correlation < GOOD:
                wider = _search(old, new, scales, list(itertools.product(*steps)), mirrored)
                best = max(best, wider, key=lambda placement: placement.correlation)
    return best


def _varying_part(images: Array) -> Array:
    """(height, width, n) grey planes, less whatever they all share, such as a fixed pattern."""
    grey = np.moveaxis(images.mean(axis=3, dtype=np.float64), 0, 2)
    grey -= grey.mean(axis=2, keepdims=True) if len(images) > 2 else 0
    return np.ascontiguousarray(grey / (grey.std() + 1e-12), np.float32)


def _level(planes: Array, blur: float, points: int) -> tuple[Array, Array]:
    """About so many offsets from the middle, on a grid, and the blurred planes' values there."""
    step = max(round(np.sqrt(planes[..., 0].size / points)), 1)
    places = np.indices(planes.shape[:2])[:, step // 2 :: step, step // 2 :: step].reshape(2, -1)
    offsets = places.T - (np.array(planes.shape[:2]) - 1) / 2
    return offsets, _blurred(planes, blur)[places[0], places[1]]


def _blurred(planes: Array, sigma: float) -> Array:
    return ndimage.gaussian_filter(planes, (sigma, sigma, 0), mode="constant", truncate=2.5)


def _search(
    old: Array, new: Array, scales: list[Array], shifts: list[tuple[float, ...]], mirrored: bool
) -> Placement:
    old = np.ascontiguousarray(old[:, ::-1]) if mirrored else old
    blur = np.sqrt(min(old[..., 0].size, new[..., 0].size)) / 20
    ratio = np.sqrt(new[..., 0].size / old[..., 0].size)
    old_blur, new_blur = blur / min(ratio, 1), blur * max(ratio, 1)
    source, (offsets, values) = _blurred(old, old_blur), _level(new, new_blur, 200)
    angles = np.arange(-180, 180, ANGLE_STEP)
    grid = np.array([(a, *s, *t) for s in scales for t in shifts for a in angles])
    likeness = _correlations(source, grid, offsets, values)
    best = np.argsort(-likeness)[: 1 if len(shifts) == 1 else 4]
    return max(
        (_refine(old, new, grid[k], blur, mirrored) for k in best), key=lambda p: p.correlation
    )


def _refine(old: Array, new: Array, guess: Array, blur: float, mirrored: bool) -> Placement:
    def misfit(trial: Array) -> Array:
        return (_sample(source, trial, offsets) - values).ravel()

    for sigma in np.geomspace(max(blur, 1), 1, 2 + int(np.log2(max(blur, 1)))):
        scale = np.sqrt(abs(guess[1] * guess[2]))
        source = _blurred(old, sigma / min(scale, 1))
        offsets, values = _level(new, sigma * max(scale, 1), 1000)
        # The two were each scaled to unit spread over frames that may hold different things.
        values = values * _sample(source, guess, offsets).std() / (values.std() + 1e-12)
        guess = optimize.leastsq(
            misfit, guess, epsfcn=1e-7, ftol=1e-4, full_output=True, maxfev=90
        )[0]
        guess[1:3] = np.clip(guess[1:3], 0.02, 50)
    correlation = _correlations(source, guess[None], offsets, values)[0]
    return Placement((guess[0] + 180) % 360 - 180, guess[1:3], guess[3:], mirrored, correlation)


@compiled("f4[hwc], f8[n5], f8[p2], f8[pc]")
def _correlations(source: Array, grid: Array, offsets: Array, values: Array) -> Array:
    likeness = np.empty(len(grid))
    for i in range(len(grid)):
        found, shared, energy = _sample(source, grid[i], offsets).ravel(), 0.0, 1e-12
        for one, other in zip(found, values.ravel()):  # noqa: B905 (the compiler knows no `strict`)
            shared += one * other
            energy += one * one
        likeness[i] = shared / np.sqrt(energy)
    return likeness / np.sqrt((values * values).sum() + 1e-12)


@compiled("f4[hwc], f8[5], f8[p2]")
def _sample(source: Array, placement: Array, offsets: Array) -> Array:
    """Bilinear samples of the planes at the origins of `offsets`; zero outside."""
    height, width, planes = source.shape
    cos, sin = np.cos(np.radians(placement[0])), np.sin(np.radians(placement[0]))
    samples = np.zeros((len(offsets), planes))
    for i in range(len(offsets)):
        down, right = offsets[i, 0] / placement[1], offsets[i, 1] / placement[2]
        y = cos * down + sin * right + placement[3] + (height - 1) / 2
        x = cos * right - sin * down + placement[4] + (width - 1) / 2
        if -1 < y < height and -1 < x < width:
            top, left = int(np.floor(y)), int(np.floor(x))
            for row in range(max(top, 0), min(top + 2, height)):
                for column in range(max(left, 0), min(left + 2, width)):
                    weight = (1 - abs(y - row)) * (1 - abs(x - column))
                    for plane in range(planes):
                        samples[i, plane] += weight * source[row, column, plane]
    return samples
