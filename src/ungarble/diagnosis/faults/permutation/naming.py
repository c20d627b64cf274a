"""Say a recovered table of positions in its simplest form, which may settle its orientation."""

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.faults.layout.digits import Axis, divisors
from ungarble.diagnosis.faults.layout.fault import as_hypotheses
from ungarble.diagnosis.faults.permutation.recovery import Recovery
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.transforms import CHANNEL_ORDERS, TURNS, Permutation, Tiles, Turn

MOSTLY_HOME = 0.6  # of the distance that pixels moved under the next best orientation


def name_recovery(found: Recovery, shape: tuple[int, ...]) -> Hypothesis:
    table = np.atleast_3d(found.places)[None]
    turned = {t.name: t.apply(table)[0] for t in TURNS if t.apply(table).shape == table.shape}
    if found.places.ndim == 3:
        names = [*list(turned)[1:], *(order.name for order in CHANNEL_ORDERS[1:])]
        return Hypothesis(Permutation(found.places), tuple(names), _doubt(found, "samples"))
    tables = [each[..., 0] for each in turned.values()]
    if formulas := [f for each in tables if (f := _as_layout(each, shape) or _as_tiles(each))]:
        return min(formulas, key=lambda formula: formula.transform.bits)
    doubt = _doubt(found, "pixels")
    nearest, second, *_ = sorted(tables, key=_distance_moved)
    if _distance_moved(nearest) < MOSTLY_HOME * _distance_moved(second):
        return Hypothesis(Permutation(nearest), doubt=doubt)
    if arithmetic := [places for places in tables if Permutation(places).code()]:
        hypothesis = Hypothesis(Permutation(arithmetic[0]))
        others = [n for n in list(turned)[1:] if hypothesis.turned(Turn(n)).transform.code()]
        return Hypothesis(hypothesis.transform, tuple(others))
    return Hypothesis(Permutation(found.places), tuple(turned)[1:], doubt)


def _doubt(found: Recovery, units: str) -> str:
    count = f"about {found.doubtful:,} of {found.places.size:,}"
    return f"the places of {count} {units} are in doubt" if found.doubtful else ""


def _distance_moved(places: Array) -> float:
    return float(np.abs(np.indices(places.shape) - np.divmod(places, places.shape[1])).mean())


def _as_layout(places: Array, shape: tuple[int, ...]) -> Hypothesis | None:
    if places[0, 0] or not np.array_equal(places, places[:, :1] + places[:1]):
        return None
    down, across = _digits(places[:, 0]), _digits(places[0])
    hypotheses = as_hypotheses(shape, "hwc", 1, (down, across)) if down and across else []
    return hypotheses[0] if hypotheses else None


def _digits(steps: Array) -> Axis | None:
    """The digits of an axis whose cells lie at `steps`, if those count in mixed radix."""
    digits = []
    while len(steps) > 1:
        regular = steps == steps[1] * np.arange(len(steps))
        size = len(steps) if regular.all() else int(regular.argmin())
        if len(steps) % size or not np.array_equal(
            steps, (steps[::size, None] + steps[:size]).ravel()
        ):
            return None
        digits.append((int(steps[1]), size))
        steps = steps[::size]
    return tuple(digits)


def _as_tiles(places: Array) -> Hypothesis | None:
    height, width = places.shape
    identity = np.arange(places.size).reshape(1, height, width, 1)
    grids = [(rows, columns) for rows in divisors(height) for columns in divisors(width)]
    for rows, columns in sorted(grids, key=np.prod)[1:-1]:
        tall, wide = height // rows, width // columns
        down, across = np.divmod(places[::tall, ::wide].ravel(), width)
        order = (down // tall * columns + across // wide).tolist()
        if len(set(order)) == len(order):
            tiles = Tiles(rows, columns, tuple(order))
            if np.array_equal(tiles.undo(identity)[0, ..., 0], places):
                return Hypothesis(tiles, open=("flip",) * (tall == 1) + ("mirror",) * (wide == 1))
    return None
