"""Find where each of a picture's rolled rows starts.

Matching each row with the one above would drift wherever the texture is slanted. So a conditional
random field also scores three rows together, which shows a kink at any slant, and the seam in each
row at which the picture's two borders meet. Viterbi's algorithm finds the best starts.
"""

import itertools
from collections.abc import Iterator
from functools import cache

import numpy as np

from ungarble._core import Array
from ungarble._scipy import ndimage

SLIPS = (-2, -1, 0, 1, 2)  # pixels by which a row may start beside the one above, in one pass
PASSES = 5
COMPARED = 400  # columns, about

WEIGHTS = (
    (-0.15, -1.14, 0.53, -1.2, -0.07, -1.63, 0.8, 1.58, 1.28, -1.19),
    (-1.68, 0.25, 0.73, 1.91, -1.41, -0.42, -1.32, -0.71, -1.47),
    (-0.62, -1.4, -1.83, -0.92, -1.96, -2.74),
)
"""Of the features of one row, of two and of three. `python -m training rolled_lines` fits them."""
FITTED_ON = {"row_starts": 1}  # the version of the features, see docs/models.md


def start_at(rows: Array, starts: Array) -> Array:
    """Roll each row of (..., rows, width, channels) so that it begins at its start."""
    columns = (starts[:, None] + np.arange(rows.shape[-2])) % rows.shape[-2]
    return rows[..., np.arange(len(starts))[:, None], columns, :]


def match_rows(above: Array, below: Array) -> Array:
    """Return the shift at which each row correlates best with another, in its values and steps."""

    def transform(rows: Array) -> Array:
        steps = np.roll(rows, 1, axis=1).astype(np.float32) - np.roll(rows, -1, axis=1)
        return np.fft.rfft(
            np.dstack([np.copysign(np.sqrt(np.abs(steps)), steps), rows * np.float32(0.15)]), axis=1
        )

    products = (transform(above).conj() * transform(below)).sum(axis=2)
    return np.fft.irfft(products, above.shape[1]).argmax(axis=1)


def find_starts(rows: Array) -> Array:
    """Return the start of each row of (rows, width, 3) bytes."""
    starts, width = np.cumsum(np.r_[0, match_rows(rows[:-1], rows[1:])]), rows.shape[1]
    for _ in range(PASSES):
        features = zip(measure_features(start_at(rows, starts)), WEIGHTS, strict=True)
        more = _decode(*(np.asarray(sum(map(np.multiply, *each))) for each in features))
        starts, slips = (starts + more) % width, (np.diff(more) + width // 2) % width - width // 2
        if np.abs(slips).max() < SLIPS[-1]:
            break
    return starts


def measure_features(rows: Array) -> tuple[Iterator[Array], Iterator[Array], Iterator[Array]]:
    """Describe every way to start nearly aligned rows.

    Returns:
        The features of one row, each (rows, start); those of two rows, (rows - 1, slip, start);
        and those of three, (rows - 2, slip, slip). Some are the same for every start.
    """
    red, green, blue = np.moveaxis(rows, 2, 0).astype(np.float32)
    planes = np.stack([green, 2 * (red - green), 2 * (blue - green)])
    steps = planes - _move(planes, -1)
    peaks = steps - (_move(steps, 1) + _move(steps, -1)) / 2
    alone = (_move(each, k) for each in (_code(steps), _code(peaks)) for k in range(-2, 3))
    return alone, _describe_pairs(planes, steps), _describe_triples(planes)


def _describe_pairs(planes: Array, steps: Array) -> Iterator[Array]:
    values, slopes = (
        np.stack([_code(each[:, :-1] - _move(each[:, 1:], slip)) for slip in SLIPS], axis=1)
        for each in (planes, steps)
    )
    yield from (_move(values, k) + _move(values, -1 - k) for k in range(3))
    yield from (slopes, _move(slopes, 1) + _move(slopes, -1))
    yield from _compare_totals([each.mean(axis=2, keepdims=True) for each in (values, slopes)])


def _describe_triples(planes: Array) -> Iterator[Array]:
    width = planes.shape[2]
    columns = np.flatnonzero(np.arange(width) // 64 % (width // COMPARED + 1) == 0)
    moved = {k: planes.take(columns + k, axis=2, mode="wrap") for k in range(-4, 5)}

    def bend(up: int, down: int) -> Array:
        return moved[-up][:, :-2] + moved[down][:, 2:] - 2 * moved[0][:, 1:-1]

    @cache
    def code_locally(up: int, down: int) -> Array:
        return ndimage.uniform_filter1d(_code(bend(up, down)), 5, mode="wrap")

    totals = []
    for up, down in itertools.product(SLIPS, SLIPS):
        along_grain = np.min([code_locally(up + k, down + k) for k in SLIPS], axis=0)
        codes = code_locally(up, down), _code(np.diff(bend(up, down))), along_grain
        totals.append([each.mean(axis=1) for each in codes])
    return _compare_totals(
        [*np.transpose(totals, (1, 2, 0)).reshape(3, -1, len(SLIPS), len(SLIPS))]
    )


def _compare_totals(totals: list[Array]) -> Iterator[Array]:
    """Yield by how much each slip loses to the best, and the root of that."""
    excesses = [20 * (each - each.min(axis=(1, 2), keepdims=True)) for each in totals]
    yield from excesses
    yield from (np.sqrt(each + 0.05) for each in excesses)


def _move(values: Array, start: int) -> Array:
    return np.roll(values, -start, axis=-1)


def _code(steps: Array) -> Array:
    return np.log(1 + np.abs(steps).mean(axis=0))


def _decode(alone: Array, pairs: Array, triples: Array) -> Array:
    """Return the best starts. A state is the start of a row, and the slip to the next one."""
    width = alone.shape[1]
    lower = (np.arange(width) + np.array(SLIPS)[:, None]) % width
    totals = pairs + alone[1:, lower].astype(float)  # from each row downwards, once summed
    for row, turns in reversed([*enumerate(triples)]):
        best = (turns[..., None] + totals[row + 1]).max(axis=1)
        totals[row] += np.take_along_axis(best, lower, 1)
    slip, start = divmod(int((totals[0] + alone[0]).argmax()), width)
    starts = [start, lower[slip, start]]
    for row, turns in enumerate(triples, 1):
        slip = (turns[slip] + totals[row, :, starts[-1]]).argmax()
        starts.append(lower[slip, starts[-1]])
    return np.array(starts)
