"""Find the order in which the axes of one array were mixed up, if they were."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit

from ungarble._core import Array
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.axes.orders import Order, as_given, candidates, cost, roughness, strides
from ungarble.diagnosis.axes.periods import Planes
from ungarble.diagnosis.evidence.code_length import coding_cost
from ungarble.diagnosis.evidence.detector import SMALLEST_SIDE, detect
from ungarble.diagnosis.evidence.levels import filled

FIRST_PROBES, FINALISTS, PROBES = 256, 16, 6000
MOVE = 0.04  # of the cost: what each axis that an order moves must earn, and the margin of a tie
RELATED = 0.85  # a roughness below which an axis is no mere list of images
BANDS_AGREE = 0.3  # the correlation of detail, between planes that lie far apart
SHOWN = 12  # planes that the detector and the code see

Strength = Literal["leaning", "suspected", "firm"]


@dataclass(frozen=True)
class Mixup:
    order: Order
    strength: Strength
    confidence: float
    sides: tuple[int, int]  # the axes of a picture, once repaired
    third: str = ""  # of three axes, the letter for what the other one holds: n, z or c
    twin: bool = False  # the transposed pictures fit as well, by as common a mistake
    tied: bool = False  # so does another order


def find_mixup(array: Array, sides: tuple[int, int], volume: bool = False) -> Mixup | None:
    """`sides` are the axes that seem to be those of the pictures. `volume` says that all are in
    space or time."""
    array = np.ascontiguousarray(array)
    orders = candidates(array.shape)
    sound = [each for each in orders if all(each.keeps(axis, array.shape) for axis in sides)]
    garbling = [each for each in orders if _cuts_up(each, array.shape, sides)]
    found = _of_garbled(array, sides, garbling, volume)
    return (
        found if found and found.strength != "leaning" else _of_sound(array, sides, sound) or found
    )


def _cuts_up(order: Order, shape: Sequence[int], sides: tuple[int, int]) -> bool:
    """A square picture that is only transposed is as sound as ever."""
    ours, theirs = ({(strides(each, shape)[k], shape[k]) for k in sides} for each in order)
    return ours != theirs


def _of_sound(array: Array, sides: tuple[int, int], orders: Sequence[Order]) -> Mixup | None:
    """An order of whole planes."""
    if not orders:
        return None
    planes = Planes(array, sides)
    weighed = {order: planes.evidence(order) for order in orders}
    hopeful = [order for order, (new, lost, _) in weighed.items() if new > max(lost, 0)]
    if not hopeful:
        return None
    order = max(hopeful, key=lambda each: weighed[each][2] - MOVE * each.moves)
    new, lost, _ = weighed[order]
    lead = new - 2 * max(lost, 0)
    strength: Strength = "firm" if lead > thresholds.PERIOD else "leaning"
    return Mixup(
        order, strength, float(expit(thresholds.APPLIED * lead / thresholds.PERIOD)), sides
    )


def _of_garbled(
    array: Array, sides: tuple[int, int], orders: Sequence[Order], volume: bool
) -> Mixup | None:
    """An order that cut up the pictures."""
    shape, given = array.shape, as_given(array.ndim)
    first = {
        x: cost(roughness(array, x, sides, FIRST_PROBES), shape, sides) for x in (given, *orders)
    }
    if min(first.values()) == first[given]:
        return None
    finalists = sorted(first, key=lambda each: first[each] + MOVE * each.moves)[:FINALISTS]
    rough = {order: roughness(array, order, sides, PROBES) for order in (given, *finalists)}
    costs = {order: cost(own, shape, sides) for order, own in rough.items()}
    best = min(costs, key=lambda each: costs[each] + MOVE * each.moves)
    if costs[best] > costs[given] - 2 * MOVE:
        return None
    pictures = _sides_of(shape, rough[best], sides)
    third = _third(best.undo(array), rough[best], pictures, volume)
    ties = [x for x in costs if costs[x] < costs[best] + MOVE and x.moves <= best.moves]
    # Volumes are often kept in Fortran's order, and batches and bands seldom.
    order = min(ties, key=lambda x: (x.reverses != (volume or third == "z"), x != best))
    turned = [_transposes(order, each, shape, pictures) for each in ties if each != order]
    strength, confidence = _witnessed(array, order, pictures, costs[given] - costs[order])
    if strength == "firm" and all(_only_exchanges(order, shape)):
        strength = "suspected"  # the array may simply hold its images along another axis
    return strength and Mixup(
        order, strength, confidence, pictures, third, any(turned), not all(turned)
    )


def _only_exchanges(order: Order, shape: Sequence[int]) -> list[bool]:
    return [shape[a] == shape[b] for a, b in zip(*order, strict=True)]


def _sides_of(shape: Sequence[int], rough: Array, sides: tuple[int, int]) -> tuple[int, int]:
    """Three axes may be a stack of pictures, or one picture with its bands or slices last."""
    if len(shape) != 3:
        return sides
    last = rough[0] < RELATED and (shape[2] < min(shape[:2]) or rough[2] > RELATED)
    return (0, 1) if last else (1, 2)


def _third(repaired: Array, rough: Array, sides: tuple[int, int], volume: bool) -> str:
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
    """Whether two orders give the same pictures, but for a transpose."""
    ours, theirs = strides(one.written, shape), strides(other.written, shape)
    ours[sides[0]], ours[sides[1]] = ours[sides[1]], ours[sides[0]]
    return one.read == other.read and ours == theirs


def _witnessed(
    array: Array, order: Order, sides: tuple[int, int], smoothing: float
) -> tuple[Strength | None, float]:
    """What the code length and the detector say of some planes, before and after. `smoothing` is
    the fall in the cost of the whole array."""
    if min(array.shape[axis] for axis in sides) < SMALLEST_SIDE:
        return None, 0
    before, after = (_some_planes(each, sides) for each in (array, order.undo(array)))
    saving = 1 - coding_cost(after).sum() / max(coding_cost(before).sum(), 1)
    given, repaired = (float(np.median(detect(_varied(x)).odds)) for x in (before, after))
    odds = given - repaired + thresholds.AXES_SMOOTHING * smoothing - thresholds.AXES_DROP
    if saving < thresholds.AXES_SAVING or repaired > min(thresholds.GARBLED, max(given, 0)):
        return None, 0
    return "firm" if odds > 0 else "leaning", float(expit(thresholds.APPLIED + odds))


def _some_planes(array: Array, sides: tuple[int, int]) -> Array:
    planes = np.moveaxis(array, sides, (-2, -1))
    count = planes[..., 0, 0].size
    chosen = np.unique(((np.arange(SHOWN) + 0.5) * count / SHOWN).astype(int))
    return np.ascontiguousarray(planes[np.unravel_index(chosen, planes.shape[:-2])][..., None])


def _varied(planes: Array) -> Array:
    """Without those that are blank, unless all are."""
    varied = (planes != planes[:, :1, :1]).any(axis=(1, 2, 3))
    return planes[varied] if varied.any() else planes
