"""Place and level the runs of a JPEG by its embedded thumbnail, where their seams cannot.

After a gap of a row or more, no seam tells how many rows are missing or what the DC values were.
The thumbnail shows both, if it agrees with the picture: an editor may have left an old one.
"""

import io
from dataclasses import replace

import numpy as np
from PIL import Image

from ungarble._core import Array
from ungarble.datasets.codecs.jpeg.coefficients import Coding
from ungarble.datasets.codecs.jpeg.segments import START
from ungarble.diagnosis.faults.files.canvas import WEAK, Canvas, Run

AGREES = 0.9  # the correlation of brightness, from which a thumbnail shows some units
FEWEST_UNITS, MOST_UNITS = 20, 3000  # that are compared
LARGEST_SIDE = 1024  # pixels of a thumbnail


def read_thumbnail(header: bytes, coding: Coding) -> Array | None:
    """Return the level of each component in each unit, as the thumbnail in a header shows it."""
    if (start := header.find(START + b"\xff", len(START))) < 0:
        return None
    try:
        with Image.open(io.BytesIO(header[start:]), formats=["JPEG"]) as file:
            if max(file.size) > LARGEST_SIDE:
                return None
            thumbnail = file.convert("YCbCr")
    except (OSError, Image.DecompressionBombError):
        return None
    # A thumbnail with another shape than the picture's has bars at two sides.
    size, full = np.array(thumbnail.size), np.array([coding.width, coding.height])
    margins = (size - full * (size / full).min()).clip(0) / 2
    box = (*margins.tolist(), *(size - margins).tolist())
    cells = (-(-full // 4)).tolist()
    fine = np.asarray(thumbnail.resize(cells, Image.Resampling.BICUBIC, box), np.float32)
    (rows, columns), (down, across) = coding.grid, coding.unit_size // 4
    spare = ((0, rows * down - len(fine)), (0, columns * across - fine.shape[1]), (0, 0))
    levels = np.pad(fine, spare, "edge").reshape(rows, down, columns, across, 3).mean(axis=(1, 3))
    return levels.reshape(-1, 3)[:, : len(coding.names)] - 128


def follow_thumbnail(
    canvas: Canvas, runs: list[Run], shown: Array, has_start: bool
) -> list[Run] | None:
    """Move each stretch of joined runs down to its rows, and level it. Return None if one misfits.

    `shown` is the result of `read_thumbnail`.
    """
    steps = np.array(canvas.coding.quantisers)[:, 0] / 8
    placed, rows, bias = list[Run](), 0, np.zeros(len(steps))
    for stretch in _split_at_gaps(runs):
        places = np.concatenate([np.arange(run.place, run.end) for run in stretch])
        places = places[places < len(shown)][:: len(places) // MOST_UNITS + 1]
        is_first = has_start and not placed
        errors = bias
        if len(places) >= FEWEST_UNITS:
            levels = _measure_levels(canvas, stretch, places) * steps
            spare = 0 if is_first else max((len(shown) - runs[-1].end) // canvas.width, rows)
            options = (places + canvas.width * np.arange(rows, spare + 1)[:, None]).clip(
                max=len(shown) - 1
            )
            best = int((shown[options] - levels).var(axis=1).sum(axis=1).argmin())
            rows, expected = rows + best, shown[options[best]]
            if not _agree(expected[:, 0], levels[:, 0]):
                return None
            errors = np.median(expected - levels, axis=0)
        bias = errors if is_first else bias
        raised = np.round((errors - bias) / steps).astype(int) * (not canvas.coding.interval)
        for run in stretch:
            offsets = tuple((run.offsets + raised).tolist())
            placed.append(replace(run, place=run.place + rows * canvas.width, offsets=offsets))
    return placed


def _split_at_gaps(runs: list[Run]) -> list[list[Run]]:
    stretches: list[list[Run]] = []
    for run in runs:
        if not stretches or run.fit < WEAK:
            stretches.append([])
        stretches[-1].append(run)
    return stretches


def _measure_levels(canvas: Canvas, runs: list[Run], places: Array) -> Array:
    """Return the mean DC value of each component, at some places that the runs fill."""
    values, components = canvas.get_units(runs, places)[1][..., 0], canvas.coding.components
    return np.column_stack([values[:, components == k].mean(axis=1) for k in np.unique(components)])


def _agree(expected: Array, found: Array) -> bool:
    """Test whether two rows of brightness correlate. Plain areas count as agreeing."""
    return bool((expected - found).var() < 2 * (1 - AGREES) * expected.var() + 4)
