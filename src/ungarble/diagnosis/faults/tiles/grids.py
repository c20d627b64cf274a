"""Find the lines at which a picture was cut, from the seams that shuffled tiles have there."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.faults.tiles.edges import Grid
from ungarble.diagnosis.faults.tiles.lines import are_shuffled

MOST_TILES, MOST_STRIPS = 20_000, 64  # the strips of unequal size
NARROWEST = 4  # pixels of a tile, unless it divides the side
CUT = 0.07  # the mean contrast of the seams of a grid; JPEG's own blocks stay below it
UNEVEN_CUT = 0.03  # the contrast from which a line may be a cut between strips
PHASES = 3  # of the plainest seams, through which grids are tried


class Comb(NamedTuple):
    """Evenly spaced cuts along one axis."""

    merit: float
    contrast: float
    period: int
    cuts: tuple[int, ...]


def find_grids(planes: Array) -> list[Grid]:
    """List the grids that (channels, height, width) planes seem to be cut into."""
    profiles = [_measure_seams(each) for each in (planes, planes.mT)]
    wholes = [(0, len(each)) for each in profiles]
    combs = [
        None if are_shuffled(own) else _find_comb(each, range(2, len(each) * 2 // 3))
        for each, own in zip(profiles, (planes, planes.mT), strict=True)
    ]
    grids = [[comb.cuts if comb else whole for comb, whole in zip(combs, wholes, strict=True)]]
    is_square = combs[0] and combs[1] and combs[0].period == combs[1].period
    for axis, (comb, other) in enumerate([combs, combs[::-1]]):
        if comb and not is_square:  # the other axis may hide its seams, or show false ones
            square = _find_comb(profiles[1 - axis], [comb.period], least=0)
            options = [(comb.cuts, square.cuts)] if square else []
            options.append((comb.cuts, wholes[1 - axis]))
            if comb.contrast > 2 * (other.contrast if other else 0):
                options.append((_find_uneven_cuts(profiles[axis]), wholes[1 - axis]))
            grids += [[*each[:: 1 - 2 * axis]] for each in options]
    return [x for x in dict.fromkeys(Grid(*each) for each in grids) if 2 < x.size <= MOST_TILES]


def find_inner(grid: Grid) -> Array:
    """Return the numbers of the whole tiles, in their rows and columns. Strips all count."""
    numbers = np.arange(grid.size).reshape(grid.shape)
    if 1 in grid.shape:
        return numbers
    return numbers[np.ix_(*(np.diff(cuts) == np.diff(cuts).max() for cuts in grid))]


def _measure_seams(planes: Array) -> Array:
    """Rate the step into each row against the steps before and after it, from -1 to 1."""
    some = planes[:, :, :: planes.shape[2] // 400 * 2 + 1].astype(np.float32)
    steps = np.sqrt(np.abs(np.diff(some, axis=1))).mean(axis=(0, 2))
    sides = np.convolve(np.pad(steps, 1, mode="reflect"), [0.5, 0, 0.5], "valid")
    return np.r_[0, (steps - sides) / (steps + sides + 0.2)]


def _find_comb(contrasts: Array, periods: Iterable[int], least: float = CUT) -> Comb | None:
    """Find the comb that stands out most. A coarser one has seams as plain, but fewer of them."""
    size, best = len(contrasts), None
    plainest = np.argsort(-contrasts)[:PHASES].tolist()
    for period in periods if contrasts.max() > least else ():
        is_even = size % period == 0
        phases = {0, size % period, *(each % period for each in plainest)}
        for phase in sorted(phases) if period >= NARROWEST else [0] * is_even:
            teeth = contrasts[phase or period :: period]
            if len(teeth) < (1 if is_even and not phase else 2):
                continue
            mean = float(teeth.sum()) / len(teeth)
            merit = (mean - least / 2) * len(teeth) ** 0.5
            if mean > least and (not best or merit > best.merit):
                best = Comb(merit, mean, period, (0, *range(phase or period, size, period), size))
    return best


def _find_uneven_cuts(contrasts: Array) -> tuple[int, ...]:
    """Cut at every plain seam. A false cut does no harm, since its sides are joined again."""
    is_peak = (contrasts >= np.roll(contrasts, 1)) & (contrasts > np.roll(contrasts, -1))
    peaks = np.flatnonzero(is_peak & (contrasts > UNEVEN_CUT))
    plainest = peaks[np.argsort(-contrasts[peaks])][: MOST_STRIPS - 1]
    return (0, *np.sort(plainest).tolist(), len(contrasts))
