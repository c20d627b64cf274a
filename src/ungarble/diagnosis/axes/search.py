"""Find the order in which the axes of one array were mixed up, if they were."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from ungarble._core import Array
from ungarble.datasets.form import SIDE
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.axes.orders import (
    Order,
    as_given,
    candidates,
    cost,
    leftover_seam,
    roughness,
    strides,
)
from ungarble.diagnosis.axes.periods import Planes
from ungarble.diagnosis.evidence.detector import SMALLEST_SIDE, detect
from ungarble.diagnosis.evidence.levels import filled
from ungarble.diagnosis.evidence.reference.appearance import preference
from ungarble.diagnosis.evidence.reference.features import describe
from ungarble.transforms import Turn

FIRST_PROBES, FINALISTS, PROBES = 256, 16, 6000
MOVE = 0.04  # of the cost: what each axis that an order moves must earn, and the margin of a tie
CLOSE, SHORTLIST = 0.4, 4  # of the cost, and the orders so close that the detector is asked about
RELATED = 0.85  # a roughness below which an axis is no mere list of images
BANDS_AGREE = 0.3  # the correlation of detail, between planes that lie far apart
SHOWN = 12  # planes that the detector sees

Strength = Literal["leaning", "suspected", "firm"]


@dataclass(frozen=True)
class Mixup:
    order: Order
    strength: Strength
    log_odds: float
    sides: tuple[int, int]  # the axes of a picture, once repaired
    third: str = ""  # of three axes, the letter for what the other one holds: n, z or c
    twin: bool = False  # the transposed pictures fit as well, by as common a mistake
    tied: bool = False  # so does another order


def find_mixup(array: Array, sides: tuple[int, int], volume: bool = False) -> Mixup | None:
    """Find the order that the array's axes most likely had.

    `sides` are the axes that seem to be those of the pictures. `volume` says that all axes are of
    space or time.
    """
    array = np.ascontiguousarray(array)
    orders = candidates(array.shape)
    sound = [each for each in orders if all(each.keeps(axis, array.shape) for axis in sides)]
    garbling = [each for each in orders if _cuts_up(each, array.shape, sides)]
    found = _search_garbled(array, sides, garbling, volume)
    if found and found.strength != "leaning":
        return found
    return _search_sound(array, sides, sound) or found


def _cuts_up(order: Order, shape: Sequence[int], sides: tuple[int, int]) -> bool:
    """Test whether an order cuts up the pictures, which a transpose of square ones does not."""
    ours, theirs = ({(strides(each, shape)[k], shape[k]) for k in sides} for each in order)
    return ours != theirs


def _search_sound(array: Array, sides: tuple[int, int], orders: Sequence[Order]) -> Mixup | None:
    """Find an order that moved whole planes."""
    if not orders:
        return None
    planes = Planes(array, sides)
    hopeful = [order for order in orders if planes.lead(order)[0] > 0]
    if not hopeful:
        return None
    order = max(hopeful, key=lambda each: planes.shown(each) - MOVE * each.moves)
    lead, natural = planes.lead(order)
    strength: Strength = (
        "leaning" if lead < thresholds.PERIOD else "suspected" if natural else "firm"
    )
    log_odds = 0 if natural else thresholds.PERIOD_WEIGHT * lead
    return Mixup(order, strength, log_odds, sides)


def _search_garbled(
    array: Array, sides: tuple[int, int], orders: Sequence[Order], volume: bool
) -> Mixup | None:
    """Find an order that cut up the pictures."""
    shape, given = array.shape, as_given(array.ndim)
    if len(shape) == 3:  # a stack of pictures, or one picture with its bands or slices last
        sides = (0, 1) if shape[2] < min(shape[:2]) else (1, 2)
    rough, costs = _rank_orders(array, orders, sides)
    if len(shape) == 3 and rough[next(iter(costs))][2 * sides[0]] > RELATED:
        sides = (0, 1) if sides == (1, 2) and min(shape[:2]) >= SIDE else (1, 2)
        rough, costs = _rank_orders(array, orders, sides)
    if (
        min(costs.values()) > costs[given] - 2 * MOVE
        or min(map(shape.__getitem__, sides)) < SMALLEST_SIDE
    ):
        return None
    # The pictures of a false order can be as smooth, but they repeat or are cut into strips.
    kept = _select_by_periods(array, [x for x in costs if x != given], sides)
    close = [x for x in kept if costs[x] < min(map(costs.__getitem__, kept)) + CLOSE][:SHORTLIST]
    best = min(
        close,
        key=lambda x: _penalise(x, costs, sides) + MOVE * _detect_typical(x.undo(array), sides),
    )
    ties = [x for x in close if abs(costs[x] - costs[best]) < MOVE]
    least = min(_count_moves(x, sides) for x in ties)
    ties = [x for x in ties if _count_moves(x, sides) == least]
    third = _name_third_axis(best.undo(array), rough[best], sides, volume)
    # Volumes are often kept in Fortran's order, batches seldom, and cubes now and then.
    order = min(ties, key=lambda x: x.reverses != (volume or third == "z"))
    twins = [x for x in ties if _transposes(order, x, shape, sides)]
    if third == "c" and twins and _looks_transposed(order.undo(array), sides):
        order = twins[0]
    if (log_odds := _weigh_order(array, order, sides, costs[given] - costs[order])) is None:
        return None
    # If only axes of one length change places, the array may hold its images along other axes.
    strength: Strength = "suspected" if _only_exchanges(order, shape) else "firm"
    if log_odds <= thresholds.APPLIED:
        strength = "leaning"
    return Mixup(order, strength, log_odds, sides, third, bool(twins), len(ties) > 1 + len(twins))


def _rank_orders(
    array: Array, orders: Sequence[Order], sides: tuple[int, int]
) -> tuple[dict[Order, Array], dict[Order, float]]:
    """Return the roughness and cost of the likeliest orders and the given one, the best first."""
    given, shape = as_given(array.ndim), array.shape
    rough = {x: roughness(array, x, sides, FIRST_PROBES) for x in (given, *orders)}
    costs = {order: cost(own, shape, sides) for order, own in rough.items()}
    if min(costs.values()) < costs[given]:
        finalists = sorted(costs, key=lambda x: _penalise(x, costs, sides))[:FINALISTS]
        rough = {x: roughness(array, x, sides, PROBES) for x in (given, *finalists)}
        costs = {order: cost(own, shape, sides) for order, own in rough.items()}
    return rough, {x: costs[x] for x in sorted(costs, key=lambda x: _penalise(x, costs, sides))}


def _select_by_periods(
    array: Array, orders: Sequence[Order], sides: tuple[int, int]
) -> list[Order]:
    """Among orders that give the same planes, keep those whose periods the buffer shows best."""

    def planes_of(order: Order) -> object:
        return order.read, [strides(order.written, array.shape)[axis] for axis in sides]

    @cache
    def planes(order: Order) -> Planes:
        buffer = order.undo(array).transpose(order.written)
        return Planes(buffer, [*map(order.written.index, sides)])

    def shown(order: Order) -> float:
        return planes(order).shown(as_given(array.ndim)) - thresholds.PERIOD * order.moves

    def accounts_for(order: Order, other: Order) -> bool:
        """Seams every 3 planes are also seams every 24, so those say nothing for a period of 24."""
        (own, sharpness), (theirs, _) = planes(order).finest(), planes(other).finest()
        return own < theirs and theirs % own == 0 and sharpness > 2 * thresholds.PERIOD

    def holds_against(order: Order, other: Order) -> bool:
        if accounts_for(other, order):
            return False
        return accounts_for(order, other) or shown(order) > shown(other) - MOVE

    def is_best(order: Order) -> bool:
        rivals = [x for x in orders if x != order and planes_of(x) == planes_of(order)]
        return all(holds_against(order, each) for each in rivals)

    return [*filter(is_best, orders)] or [*orders]


def _count_moves(order: Order, sides: tuple[int, int]) -> int:
    """Count the mistakes. The width before the height is one, unless all axes are reversed."""
    written, read = (each.index(sides[0]) < each.index(sides[1]) for each in order)
    return order.moves + (written != read and not order.reverses)


def _penalise(order: Order, costs: Mapping[Order, float], sides: tuple[int, int]) -> float:
    """Return an order's cost, plus a penalty for each axis that it moves."""
    return costs[order] + MOVE * _count_moves(order, sides)


def _detect_typical(array: Array, sides: tuple[int, int]) -> float:
    """Return the detector's log-odds for a typical plane that is not blank."""
    planes = _sample_planes(array, sides)
    varied = (planes != planes[:, :1, :1]).any(axis=(1, 2, 3))
    return float(np.median(detect(planes[varied] if varied.any() else planes).log_odds))


def _looks_transposed(array: Array, sides: tuple[int, int]) -> bool:
    features = describe(_sample_planes(array, sides))
    return preference(features, [Turn("transpose")]) > thresholds.PREFERRED


def _only_exchanges(order: Order, shape: Sequence[int]) -> bool:
    return all(shape[a] == shape[b] for a, b in zip(*order, strict=True))


def _name_third_axis(repaired: Array, rough: Array, sides: tuple[int, int], volume: bool) -> str:
    if repaired.ndim != 3:
        return ""
    (axis,) = {0, 1, 2} - set(sides)
    planes = np.moveaxis(repaired, axis, 0)
    pair = filled(planes[[len(planes) // 4, len(planes) * 3 // 4], :, :, None].astype(float))
    first, second = np.diff(pair, axis=2).reshape(2, -1)
    if not volume and first @ second > BANDS_AGREE * np.linalg.norm(first) * np.linalg.norm(second):
        return "c"
    return "z" if volume or rough[axis] < RELATED else "n"


def _transposes(one: Order, other: Order, shape: Sequence[int], sides: tuple[int, int]) -> bool:
    """Test whether two orders give the same pictures, but for a transpose."""
    ours, theirs = strides(one.written, shape), strides(other.written, shape)
    ours[sides[0]], ours[sides[1]] = ours[sides[1]], ours[sides[0]]
    return one.read == other.read and ours == theirs


def _weigh_order(
    array: Array, order: Order, sides: tuple[int, int], smoothing: float
) -> float | None:
    """Return the log-odds of an order, or None if its repair leaves the array garbled.

    `smoothing` is the fall in the cost of the whole array.
    """
    given, repaired = _detect_typical(array, sides), _detect_typical(order.undo(array), sides)
    if repaired > min(thresholds.GARBLED, max(given, 0)):
        return None
    seam = thresholds.AXES_SEAM * np.log(leftover_seam(array, order))
    return given - repaired + thresholds.AXES_SMOOTHING * smoothing - thresholds.AXES_DROP - seam


def _sample_planes(array: Array, sides: tuple[int, int]) -> Array:
    planes = np.moveaxis(array, sides, (-2, -1))
    count = planes[..., 0, 0].size
    chosen = np.unique(((np.arange(SHOWN) + 0.5) * count / SHOWN).astype(int))
    return np.ascontiguousarray(planes[np.unravel_index(chosen, planes.shape[:-2])][..., None])
