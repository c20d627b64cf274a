"""How does an array hold its images? Its shape usually says. Where it does not, the data do."""

import math

import numpy as np
from scipy import fft

from ungarble._core import Array, InputError, dimensions
from ungarble.datasets import Form, Hints, Stored
from ungarble.datasets.form import readings
from ungarble.diagnosis.coding import coding_cost
from ungarble.diagnosis.families.digits import divisors
from ungarble.diagnosis.scramble.grouping import kin
from ungarble.diagnosis.scramble.lattice import find_lattice
from ungarble.diagnosis.scramble.neighbours import neighbour_graph, pixel_signals
from ungarble.diagnosis.signs import Sign, measure_signs

SAMPLES = 4_000_000  # looked at to decide
ROWS_RELATED = 0.3  # the likeness of rows: 0.4 to 0.9 within a picture, 0.2 for one person's faces
LONGEST = 8  # times as long as wide


def find_form(array: Stored, hints: Hints) -> Form:
    stored = array.shape
    flat = len(stored) == 2 and (
        stored != hints.shape
        if hints.shape
        else len(hints.axes or "") != 2 and (bool(hints.axes) or _is_table(array))
    )
    if flat:
        return _flat_form(array, hints)
    options = [hints.axes] if hints.axes else _readings(array)
    for form in (Form.of(stored, axes) for axes in options):
        if hints.shape is None or form.shape[: len(hints.shape)] == hints.shape:
            return form
    if hints.shape:
        raise InputError(f"an array of shape {stored} does not hold images of shape {hints.shape}")
    raise InputError(f"cannot tell the channels of an array of shape {stored}: pass --axes")


def _readings(array: Stored) -> list[str]:
    """Three or four planes with the same detail are the channels of one image."""
    options = readings(array.shape)
    if options == ["nhw", "chw"] and array.shape[0] in (3, 4):
        planes = np.asarray(array[:2]).reshape(2, -1)
        return options[::-1] if _likeness(planes, shifts=False) > 0.6 else options
    return options


def _is_table(array: Stored) -> bool:
    """Whether each row is an image. The rows of one picture resemble each other, even sheared."""
    rows, length = array.shape
    if length < 64 or rows < 2:
        return length >= 64
    if not 1 / 4 < rows / length < 4:
        return True
    middle = np.asarray(array[max(rows // 2 - 256, 0) : rows // 2 + 256], np.float64)
    return _likeness(np.nan_to_num(middle - middle.mean(axis=0)), shifts=True) < ROWS_RELATED


def _likeness(rows: Array, shifts: bool) -> float:
    """The highest correlation between the detail of different rows."""
    detail = np.nan_to_num(np.diff(rows.astype(np.float64), axis=1), posinf=0, neginf=0)
    detail = np.sign(detail) * np.sqrt(np.abs(detail))
    echoes = fft.irfft2(np.abs(fft.rfft2(detail)) ** 2, detail.shape)
    others = echoes[1:] if shifts else echoes[1:, 0]
    return float(others.max() / (echoes[0, 0] + 1e-30))


def _flat_form(array: Stored, hints: Hints) -> Form:
    length = array.shape[1]
    forms = [
        Form((height, length // channels // height, channels), axes, flat=True, batch_axis=0)
        for channels in (hints.shape or ())[2:] or (1, 3, 4)
        if length % channels == 0
        for height in divisors(length // channels)
        for axes in (("hw",) if channels == 1 else ("hwc", "chw"))
        if "c" not in (hints.axes or "") or channels == 1 or (hints.axes or "").endswith(axes)
    ]
    if hints.shape:
        forms = [form for form in forms if form.shape[:2] == hints.shape[:2]]
    else:
        forms = [f for f in forms if max(4, max(f.shape[:2]) / LONGEST) <= min(f.shape[:2])]
    if not forms:
        wanted = "images of " + dimensions(hints.shape) if hints.shape else "any image shape"
        advice = "" if hints.shape else ": pass --shape, or --axes hw for a single image"
        raise InputError(f"rows of {length} values do not fit {wanted}{advice}")
    rows = np.asarray(array[:: math.prod(array.shape) // SAMPLES + 1])
    rows = rows[np.isfinite(rows).all(axis=1)].astype(rows.dtype.newbyteorder("="))
    if len(forms) == 1 or not len(rows):
        return forms[0]
    return _best_form(rows.astype(np.uint8) if rows.dtype == bool else rows, forms)


def _best_form(rows: Array, forms: list[Form]) -> Form:
    """The form with the shortest code. If all rows are scrambled, that of the best lattice."""
    few = rows[:: len(rows) // 300 + 1]
    costs = np.array([coding_cost(form.to_images(few)) for form in forms])
    winners = np.flatnonzero(costs.min(axis=0) < 0.93 * np.median(costs, axis=0))
    best = forms[int(costs[:, winners if len(winners) else slice(None)].sum(axis=1).argmin())]
    images = best.to_images(rows)
    if (measure_signs(images)[:, Sign.NOISE] < 0.5).mean() > 0.02:
        return best
    alike = {f.shape[:2]: f for f in forms if (f.shape[2], f.axes) == (best.shape[2], best.axes)}
    shapes = sorted((s for s in alike if s[0] <= s[1] or s[::-1] not in alike), key=np.ptp)
    members = max(kin(images), key=len, default=np.arange(len(images)))
    graph = neighbour_graph(pixel_signals(images[members]))
    height, width = find_lattice(graph, shapes, np.random.default_rng(0)).shape
    return alike[height, width]
