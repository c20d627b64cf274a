"""Read an array of two axes as one picture, or as a table with a flat image in each row."""

from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble._scipy import fft
from ungarble.datasets import Form, Hints, Stored
from ungarble.diagnosis.evidence.code_length import joint_cost
from ungarble.diagnosis.evidence.detector import SMALLEST_SIDE
from ungarble.diagnosis.readings.flat_images import SAMPLES, find_shape, fold_well, list_forms
from ungarble.diagnosis.readings.samples import (
    is_large_enough,
    list_interleavings,
    measure_roughness,
    prepare_samples,
)
from ungarble.diagnosis.thresholds import SHORTER_READING

SHORTEST_ROW = 64  # values, for a table whose shape is not told
ROWS_RELATED = 0.3  # the likeness of rows: 0.4 to 0.9 within a picture, 0.2 for one person's faces
SMOOTH = 0.8  # the roughness under which neighbours are related


def choose_picture_or_table(array: Stored, hints: Hints) -> Form:
    """Follow the hints, or else weigh the two readings on the array's middle rows."""
    told_picture = len(hints.axes or "") == 2
    picture = Form.of(array.shape, hints.axes if hints.axes and told_picture else "hw")
    if hints.shape or hints.axes:
        single = array.shape == hints.shape if hints.shape else told_picture
        return picture if single else find_shape(array, hints)
    likely_table = _looks_like_table(array)
    if not is_large_enough(picture):
        return find_shape(array, hints) if likely_table else picture
    if not list_forms(array.shape[1], hints):
        # Rough rows are no picture either, and `find_shape` then tells the user what to pass.
        neither = likely_table and not _is_smooth(prepare_samples(array[:64]))
        return find_shape(array, hints) if neither else picture
    samples = _read_middle(array, max(SAMPLES // array.shape[1], SMALLEST_SIDE))
    folds = fold_well(samples)
    if not likely_table and not folds:
        return picture
    table = find_shape(array, hints)
    table_bits = joint_cost(table.to_images(samples))
    picture_bits = min(joint_cost(each[None]) for each in list_interleavings(samples))
    undecided = replace(table, rival="--axes hw")
    rows_follow = measure_roughness(samples.T) < SMOOTH
    if table_bits < SHORTER_READING * picture_bits:
        # Each row of a regular picture may fold well, but separate images are no smooth sequence.
        return undecided if rows_follow else table
    if not likely_table:
        return picture
    if not _is_smooth(samples) and not (rows_follow and _has_usual_aspect(array)):
        return table  # scrambled images, which no reading shortens
    # Frames of one scene are shorter as a picture too, but so long a picture is unlikely.
    if picture_bits < SHORTER_READING * table_bits and (_has_usual_aspect(array) or not folds):
        return picture
    return undecided


def _has_usual_aspect(array: Stored) -> bool:
    return 1 / 4 < array.shape[0] / array.shape[1] < 4


def _is_smooth(rows: Array) -> bool:
    """Test whether neighbours in a row are related, in any of their components."""
    return min(map(measure_roughness, _list_components(rows))) < SMOOTH


def _list_components(rows: Array) -> list[Array]:
    return [plane for each in list_interleavings(rows) for plane in np.moveaxis(each, 2, 0)]


def _read_middle(array: Stored, rows: int) -> Array:
    start = max(array.shape[0] - rows, 0) // 2
    return prepare_samples(array[start : start + rows])


def _looks_like_table(array: Stored) -> bool:
    """Test whether the array is too long for a picture, or has rows that are unrelated."""
    rows, length = array.shape
    if length < SHORTEST_ROW:
        return False
    if rows < 2 or not _has_usual_aspect(array):
        return True
    components = _list_components(_read_middle(array, 512))
    return all(_correlate_rows(each) < ROWS_RELATED for each in components)


def _correlate_rows(samples: Array) -> float:
    """Return the best correlation of detail between rows at any offset, so a shear keeps it."""
    with np.errstate(all="ignore"):
        values = samples.astype(np.float64)
        detail = np.nan_to_num(np.diff(values - values.mean(axis=0)), posinf=0, neginf=0)
        detail = np.sign(detail) * np.sqrt(np.abs(detail) / (np.abs(detail).max() + 1e-300))
    correlations = fft.irfft2(np.abs(fft.rfft2(detail)) ** 2, detail.shape)
    return float(correlations[1:].max() / (correlations[0, 0] + 1e-30))
