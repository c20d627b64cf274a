"""Find the shape of the images that the rows of a table hold."""

import math

import numpy as np

from ungarble._core import Array, InputError, dimensions
from ungarble.datasets import Form, Hints, Stored
from ungarble.datasets.stacks import examinable
from ungarble.diagnosis.evidence.code_length import coding_cost
from ungarble.diagnosis.evidence.detector import SMALLEST_SIDE, detect
from ungarble.diagnosis.evidence.measures import disorder
from ungarble.diagnosis.evidence.seams import channel_agreement
from ungarble.diagnosis.faults.layout.digits import divisors
from ungarble.diagnosis.faults.permutation.grouping import kin
from ungarble.diagnosis.faults.permutation.lattice import find_lattice
from ungarble.diagnosis.faults.permutation.neighbours import neighbour_graph, pixel_signals
from ungarble.diagnosis.readings.samples import (
    LONGEST,
    list_interleavings,
    measure_roughness,
    restore_byte_order,
)
from ungarble.diagnosis.thresholds import CHANNELS_AGREE

SAMPLES = 4_000_000  # looked at to decide
FOLDED = 0.93  # of a row's code, that a picture needs in its true shape at the most


def list_forms(length: int, hints: Hints) -> list[Form]:
    """List the ways in which a row of so many values may hold an image."""
    found = [
        Form((height, length // channels // height, channels), axes, flat=True, batch_axis=0)
        for channels in (hints.shape or ())[2:] or (1, 3, 4)
        if length % channels == 0
        for height in divisors(length // channels)
        for axes in (("hw",) if channels == 1 else ("hwc", "chw"))
        if "c" not in (hints.axes or "") or channels == 1 or (hints.axes or "").endswith(axes)
    ]
    if hints.shape:
        return [form for form in found if form.shape[:2] == hints.shape[:2]]
    return [f for f in found if max(SMALLEST_SIDE, max(f.shape[:2]) / LONGEST) <= min(f.shape[:2])]


def fold_well(rows: Array) -> bool:
    """Test whether many of the rows code far shorter in one image shape than as lines."""
    few = rows[:: max(len(rows) // 64, rows.size // 200_000, 1)]
    # Splitting a row into its channels shortens it too, which says nothing of its shape.
    few = min(np.moveaxis(list_interleavings(few)[-1], 2, 0), key=measure_roughness)
    if not (forms := list_forms(few.shape[1], Hints())):
        return False
    costs = np.array([coding_cost(form.to_images(few)) for form in forms])
    folded = costs < FOLDED * coding_cost(few[:, None, :, None])
    return bool(folded.mean(axis=1).max() > 0.25)


def find_shape(array: Stored, hints: Hints) -> Form:
    """Find the form with the shortest code or, if all rows are scrambled, the best lattice."""
    length = array.shape[1]
    if not (options := list_forms(length, hints)):
        wanted = "images of " + dimensions(hints.shape) if hints.shape else "any image shape"
        advice = "" if hints.shape else ": pass --shape, or --axes hw for a single image"
        raise InputError(f"rows of {length} values do not fit {wanted}{advice}")
    if len(options) == 1:
        return options[0]
    rows = restore_byte_order(examinable(array[:: math.prod(array.shape) // SAMPLES + 1]))
    rows = rows[np.isfinite(rows).any(axis=1)]
    if not len(rows):
        return options[0]
    few = rows[:: len(rows) // 300 + 1]
    best = _find_shortest(few, options)
    if not _are_scrambled(images := best.to_images(few)):
        return best
    # Sparse scrambles code shorter with any channels, so those must be borne out by their detail.
    square = [form for form in options if form.shape == (form.shape[0], form.shape[0], 1)]
    if square and not np.median(channel_agreement(images)) > CHANNELS_AGREE:
        best = square[0]
    return _fit_lattice(rows, best, options)


def _find_shortest(rows: Array, options: list[Form]) -> Form:
    """Return the form that codes the rows shortest, going by those that favour any form."""
    costs = np.array([coding_cost(form.to_images(rows)) for form in options])
    decisive = costs.min(axis=0) < FOLDED * np.median(costs, axis=0)
    if decisive.any():
        costs = costs[:, decisive]
    return options[int(costs.sum(axis=1).argmin())]


def _are_scrambled(images: Array) -> bool:
    """Test whether next to none of the images has related neighbours."""
    if min(images.shape[1:3]) < SMALLEST_SIDE:
        return False
    ordered = disorder(detect(np.ascontiguousarray(images)).measures) < 0.7
    return bool(ordered.mean() <= 0.02)


def _fit_lattice(rows: Array, guess: Form, options: list[Form]) -> Form:
    """Return the form, with the guess's channels, whose grid fits the pixels' correlations best."""
    images = guess.to_images(rows)
    alike = {
        form.shape[:2]: form
        for form in options
        if (form.shape[2], form.axes) == (guess.shape[2], guess.axes)
    }
    shapes = sorted((s for s in alike if s[0] <= s[1] or s[::-1] not in alike), key=np.ptp)
    members = max(kin(images), key=len, default=np.arange(len(images)))
    graph = neighbour_graph(pixel_signals(images[members]))
    height, width = find_lattice(graph, shapes, np.random.default_rng(0)).shape
    return alike[height, width]
