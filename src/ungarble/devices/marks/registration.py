"""Where does each pixel of an after image come from? A first answer, before any kernel is chosen.

Blurred pairs are compared under a grid of angles, scales and shifts, and the best is refined by
least squares on sharper and sharper copies.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels
from ungarble._scipy import ndimage, optimize

_kernels = load_kernels("ungarble.devices.marks._mark_kernels")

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
    return np.ascontiguousarray(offsets), _blurred(planes, blur)[places[0], places[1]]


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
    likeness = _correlate(source, grid, offsets, values)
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
    correlation = _correlate(source, guess[None], offsets, values)[0]
    return Placement((guess[0] + 180) % 360 - 180, guess[1:3], guess[3:], mirrored, correlation)


def _correlate(source: Array, grid: Array, offsets: Array, values: Array) -> Array:
    """Correlate the values with the source's samples, under each placement of a grid."""
    arrays = (np.ascontiguousarray(each, np.float64) for each in (grid, offsets, values))
    return _kernels.correlate_placements(np.ascontiguousarray(source, np.float32), *arrays)


def _sample(source: Array, placement: Array, offsets: Array) -> Array:
    """Sample the planes bilinearly at the origins of `offsets`, with zero outside."""
    arrays = (np.ascontiguousarray(each, np.float64) for each in (placement, offsets))
    return _kernels.sample_placement(np.ascontiguousarray(source, np.float32), *arrays)
