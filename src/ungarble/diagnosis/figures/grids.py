"""Recover the grid of a picture that was enlarged.

The steps between pixels rise and fall with the period of its cells, which suggests their size and
place. The true grid explains the pixels to within their rounding.
"""

import math
from collections.abc import Iterator

import numpy as np

from ungarble._core import Array
from ungarble._scipy import optimize
from ungarble.transforms.figure import Figure, Span, fitted_cells

LINES = 8  # that a grid is fitted to
SUGGESTIONS, SPECTRUM = 5, 1 << 14
FEWEST_CELLS = 8
FOLDS = 6  # divides the number of cells of a picture that was shrunk
LEAST_ENLARGED, MOST_SMOOTHED = 1.08, 3.2  # beyond that, Matplotlib repeats pixels
ROUNDING = 0.8  # levels; rounding alone gives 0.29
FALSE_GRID = 2.0  # times the misfit of the true one, when it is moved by half a cell


def on_its_grid(image: Array, box: tuple[int, int, int, int], frame: int) -> Figure:
    """Find the cells of the picture in a box, whose outer `frame` pixels are a line."""
    size, inset = (len(image), image.shape[1]), frame + 1
    top, left, bottom, right = np.add(box, inset * np.array([1, 1, -1, -1])).tolist()
    seen = image[top:bottom, left:right, :3].astype(np.float32)
    for grid in (_repeated, _smoothed):
        across = grid(seen.swapaxes(0, 1), left, frame)
        if across and (down := grid(seen, top, frame)):
            return Figure(size, down, across, grid is _smoothed)
    return Figure(size, _span_shrunken(top, bottom, frame), _span_shrunken(left, right, frame))


def _span_shrunken(first: int, end: int, frame: int) -> Span:
    """Span a picture whose own size is lost, with about one cell for each pixel.

    A reshape folds a picture into halves or thirds, which must still start on whole cells.
    """
    reach, drawn = 1 + frame / 2, 0.5 * bool(frame)
    start, stop = first - reach - drawn, end + reach - drawn
    return Span(start, stop, FOLDS * math.ceil((stop - start) / FOLDS), first, end)


def _steps(seen: Array) -> Array:
    return np.abs(np.diff(seen[:, :: seen.shape[1] // 128 + 1], axis=0)).mean(axis=(1, 2))


def _span(pitch: float, border: float, first: int, length: int, frame: int) -> Span:
    """The cells of a size that have a border at some pixel, out to the middle of the frame. That
    is drawn half a pixel further on than the picture's true edge."""
    reach, drawn = 1 + frame / 2, 0.5 * bool(frame)
    start, stop = (round((end - drawn - border) / pitch) for end in (-reach, length + reach))
    ends = (round(first + border + pitch * each, 2) for each in (start, stop))
    return Span(next(ends), next(ends), stop - start, first, first + length)


def _repeated(seen: Array, first: int, frame: int) -> Span | None:
    """Along the first axis, for cells that are runs of equal pixels."""
    borders = np.flatnonzero(_steps(seen)) + 1
    if not 2 < len(borders) < 0.6 * len(seen):
        return None
    gaps = np.diff(borders)
    cells = np.cumsum([0, *np.rint(gaps / gaps[gaps <= gaps.min() + 1].mean())])
    pitch, border = np.polyfit(cells, borders, 1)
    span = _span(float(pitch), float(border), first, len(seen), frame)
    fits = np.abs(border + pitch * cells - borders).max() < 0.8 and pitch > 1.9
    return span if fits and span.cells >= FEWEST_CELLS else None


def _smoothed(seen: Array, first: int, frame: int) -> Span | None:
    """Along the first axis, for cells that were interpolated."""
    lines = seen[:, (np.arange(LINES) * 2 + 1) * seen.shape[1] // (2 * LINES)].reshape(
        len(seen), -1
    )

    def misfit(span: Span) -> float:
        matrix = span.matrix(smooth=True)
        errors = lines - matrix @ fitted_cells(matrix, lines)
        return float(np.sqrt((errors**2).mean() * len(seen) / (len(seen) - span.cells)))

    spans = [_span(*each, first, len(seen), frame) for each in _suggested(_steps(seen))]
    if not spans:
        return None
    span = min(spans, key=misfit)

    def moved(by: Array) -> Span:
        return span._replace(start=round(span.start + by[0], 2), stop=round(span.stop + by[1], 2))

    half = np.full(2, (span.stop - span.start) / span.cells / 2)
    if misfit(moved(half)) < FALSE_GRID * misfit(span):  # a smooth picture fits any grid
        return None
    options = {"initial_simplex": [[0, 0], [0.06, 0], [0, 0.06]], "maxfev": 16}
    best = optimize.minimize(
        lambda by: misfit(moved(by)), [0, 0], method="Nelder-Mead", options=options
    )
    fits = best.fun < max(ROUNDING, 0.1 * np.abs(np.diff(lines, axis=0)).mean())
    return moved(best.x.tolist()) if fits else None


def _suggested(steps: Array) -> Iterator[tuple[float, float]]:
    """Likely sizes of a cell, each with the place of a border. A cell of under two pixels shows
    in the spectrum as its alias."""
    spectrum = np.fft.fft([0, *(steps - steps.mean()) * np.hanning(len(steps))], SPECTRUM)
    half = np.abs(spectrum[: SPECTRUM // 2 + 2])
    peaks = np.flatnonzero((half[1:-1] > half[:-2]) & (half[1:-1] >= half[2:])) + 1
    peaks = peaks[peaks > (1 - 1 / LEAST_ENLARGED) * SPECTRUM]
    strongest = peaks[np.argsort(-half[peaks] * np.sqrt(peaks))[:SUGGESTIONS]].tolist()
    for peak in (*strongest, *(SPECTRUM - each for each in strongest)):
        if (pitch := SPECTRUM / peak) < MOST_SMOOTHED:
            yield pitch, float(-np.angle(spectrum[peak]) / (2 * np.pi) * pitch)
