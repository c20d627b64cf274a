"""An array of two axes whose rows are flat images: whether it is one, and the images' shape."""

import math

import numpy as np

from ungarble._core import Array, InputError, dimensions
from ungarble._scipy import fft
from ungarble.datasets import Form, Hints, Stored
from ungarble.datasets.stacks import examinable
from ungarble.diagnosis.evidence.code_length import coding_cost
from ungarble.diagnosis.evidence.detector import detect
from ungarble.diagnosis.evidence.levels import filled
from ungarble.diagnosis.evidence.measures import disorder
from ungarble.diagnosis.faults.layout.digits import divisors
from ungarble.diagnosis.faults.permutation.grouping import kin
from ungarble.diagnosis.faults.permutation.lattice import find_lattice
from ungarble.diagnosis.faults.permutation.neighbours import neighbour_graph, pixel_signals

SAMPLES = 4_000_000  # looked at to decide
ROWS_RELATED = 0.3  # the likeness of rows: 0.4 to 0.9 within a picture, 0.2 for one person's faces
LONGEST = 8  # times as long as wide
FOLDED = 0.93  # of a row's code, that a picture needs in its true shape at the most
SMOOTH = 0.8  # the step between neighbours as a share of that between strangers; scrambles give 1


def could_be_picture(array: Stored) -> bool:
    """Whether it has the proportions of one."""
    return 1 / 4 < array.shape[0] / array.shape[1] < 4


def is_likely(array: Stored) -> bool:
    """Whether it looks like a table. The rows of one picture resemble each other, even sheared."""
    rows, length = array.shape
    if length < 64 or rows < 2:
        return length >= 64
    if not could_be_picture(array):
        return True
    middle = np.asarray(array[max(rows // 2 - 256, 0) : rows // 2 + 256], np.float64)
    middle = filled(middle[None, ..., None])[0, ..., 0]
    with np.errstate(all="ignore"):
        detail = np.nan_to_num(np.diff(middle - middle.mean(axis=0)), posinf=0, neginf=0)
        detail = np.sign(detail) * np.sqrt(np.abs(detail) / (np.abs(detail).max() + 1e-300))
    echoes = fft.irfft2(np.abs(fft.rfft2(detail)) ** 2, detail.shape)
    return bool(echoes[1:].max() / (echoes[0, 0] + 1e-30) < ROWS_RELATED)


def is_smooth(rows: Array) -> bool:
    """Whether neighbours in a row are related."""
    values, lags = rows.astype(np.float64), (1, min(37, rows.shape[1] // 2))
    near, far = (np.sqrt(np.abs(values - np.roll(values, lag, 1))).mean() for lag in lags)
    return bool(near < SMOOTH * far)


def forms(length: int, hints: Hints) -> list[Form]:
    """The ways in which a row may hold an image."""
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
    return [f for f in found if max(4, max(f.shape[:2]) / LONGEST) <= min(f.shape[:2])]


def fold_well(rows: Array) -> bool:
    """Whether a good part of the rows have a far shorter code in one shape than as lines."""
    few = rows[:: max(len(rows) // 64, rows.size // 200_000, 1)]
    costs = np.array([coding_cost(form.to_images(few)) for form in forms(rows.shape[1], Hints())])
    folded = costs < FOLDED * coding_cost(few[:, None, :, None])
    return bool(folded.mean(axis=1).max() > 0.25)


def find_shape(array: Stored, hints: Hints) -> Form:
    """The form with the shortest code. If all rows are scrambled, that of the best lattice."""
    length = array.shape[1]
    if not (options := forms(length, hints)):
        wanted = "images of " + dimensions(hints.shape) if hints.shape else "any image shape"
        advice = "" if hints.shape else ": pass --shape, or --axes hw for a single image"
        raise InputError(f"rows of {length} values do not fit {wanted}{advice}")
    rows = examinable(array[:: math.prod(array.shape) // SAMPLES + 1])
    rows = rows[np.isfinite(rows).any(axis=1)]
    if len(options) == 1 or not len(rows):
        return options[0]
    return _best_form(rows, options)


def _best_form(rows: Array, options: list[Form]) -> Form:
    few = rows[:: len(rows) // 300 + 1]
    costs = np.array([coding_cost(form.to_images(few)) for form in options])
    winners = np.flatnonzero(costs.min(axis=0) < FOLDED * np.median(costs, axis=0))
    best = options[int(costs[:, winners if len(winners) else slice(None)].sum(axis=1).argmin())]
    if min(best.shape[:2]) < 4:
        return best
    if (disorder(detect(np.ascontiguousarray(best.to_images(few))).measures) < 0.7).mean() > 0.02:
        return best
    images = best.to_images(rows)
    alike = {f.shape[:2]: f for f in options if (f.shape[2], f.axes) == (best.shape[2], best.axes)}
    shapes = sorted((s for s in alike if s[0] <= s[1] or s[::-1] not in alike), key=np.ptp)
    members = max(kin(images), key=len, default=np.arange(len(images)))
    graph = neighbour_graph(pixel_signals(images[members]))
    height, width = find_lattice(graph, shapes, np.random.default_rng(0)).shape
    return alike[height, width]
