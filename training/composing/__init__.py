"""Compose damage at random, so that the map learns what garbling looks like in general.

A picture gets one or two operations, in all of it or in a part. What people then do to such a
picture is done to its clean twin too. The kinds in `tests/unseen.py` are kept out of this package.
"""

from dataclasses import dataclass

import numpy as np

from training.composing import aftermath, losses, moves, values
from training.sampling import Rng
from ungarble._core import Array
from ungarble.diagnosis.evidence.code_length import variation
from ungarble.diagnosis.evidence.damage_map import Appearance

OPERATIONS = [*moves.OPERATIONS, *values.OPERATIONS, *losses.OPERATIONS]
"""Each is a function of a (height, width, channels) uint8 picture, an appearance and a weight."""

IN_PART, TWICE = 0.55, 0.12  # chances
CHANGED = 16  # levels by which a sample must change to count
VISIBLE = 0.06  # the share of the samples inside the struck rectangle that must so change
SMALLEST_STRUCK = 0.04  # of the picture
ROUGHER = dict.fromkeys(moves.REARRANGING, 1.01) | dict.fromkeys(values.MAPPING, 1.25)
"""The least factor by which some operations must raise the variation of their part."""

OF_WHOLE = (*losses.OF_FILES, moves.tears)
LIKE_ERASING = (values.noise, values.false_palette)

_WEIGHTS = np.array([weight for *_, weight in OPERATIONS])


@dataclass(frozen=True)
class Pair:
    """A picture before and after its damage, and the mask of the rectangle that was struck."""

    clean: Array
    damaged: Array
    struck: Array
    appearance: Appearance
    cause: str


def compose(picture: Array, rng: Rng) -> Pair | None:
    """Damage a picture at random. Return None if that left too little to see."""
    operation, appearance, _ = OPERATIONS[rng.choice(len(OPERATIONS), p=_WEIGHTS / _WEIGHTS.sum())]
    whole = appearance == "missing data" or operation in OF_WHOLE or rng.random() > IN_PART
    part = np.s_[:, :] if whole else _draw_part(picture.shape[:2], rng, operation in LIKE_ERASING)
    if min(picture[part].shape[:2]) < 8:
        return None
    turn = rng.random() < (0.03 if whole and appearance == "missing data" else 0.18)
    flip = -1 if rng.random() < 0.15 else 1
    damaged = picture.copy()
    held = damaged[part].swapaxes(0, int(turn))[::flip]
    held[:] = operation(np.ascontiguousarray(held), rng)
    if rng.random() < TWICE:
        held[:] = OPERATIONS[rng.integers(len(OPERATIONS))][0](np.ascontiguousarray(held), rng)
    if operation in ROUGHER:
        before, after = (variation(each[part][None])[0] for each in (picture, damaged))
        if after <= ROUGHER[operation] * before:
            return None
    if (struck := find_struck(picture, damaged)) is None:
        return None
    if operation in losses.OF_FILES and (damaged[-len(damaged) // 5 :] == damaged[-1, -1]).all():
        appearance = "missing data"
    return Pair(picture, damaged, struck, appearance, operation.__name__)


def find_struck(clean: Array, damaged: Array) -> Array | None:
    """Mask the rectangle round all changes, unless they are too slight to see."""
    change = (np.maximum(clean, damaged) - np.minimum(clean, damaged)).reshape(len(clean), -1)
    rows, columns = (np.flatnonzero(change.max(axis=axis) > 3) for axis in (1, 0))
    if not len(rows):
        return None
    inside = change[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    if inside.size < SMALLEST_STRUCK * clean.size or (inside[::2] > CHANGED).mean() < VISIBLE:
        return None
    struck, (left, right) = np.zeros(clean.shape[:2], np.uint8), columns[[0, -1]] // clean.shape[2]
    struck[rows[0] : rows[-1] + 1, left : right + 1] = 255
    return struck


def handle(pair: Pair, rng: Rng, screen: aftermath.Screen) -> Pair:
    """Do the same to both pictures as people do before they scan or share one."""
    if 0 < pair.struck.mean() < 0.2 * 255 and rng.random() < 0.5:
        return pair  # little of a small part would be left to see
    clean, damaged, struck = aftermath.handle(pair.clean, pair.damaged, pair.struck, rng, screen)
    return Pair(clean, damaged, struck, pair.appearance, pair.cause)


def _draw_part(size: tuple[int, ...], rng: Rng, full_width: bool) -> tuple[slice, slice]:
    """Draw a band or a rectangle. A rectangle of noise is random erasing, which is clean."""
    area = np.exp(rng.uniform(np.log(0.06), np.log(0.45)))
    shape = "rows" if full_width else rng.choice(["rows", "box", "columns"], p=[0.42, 0.48, 0.1])
    tall = {"rows": area, "columns": 1, "box": area ** rng.uniform(0.3, 0.7)}[shape]
    spans = []
    for side, share in zip(size, (tall, area / tall), strict=True):
        length = round(side * share)
        start = round((side - length) * np.clip(rng.uniform(-0.15, 1.35), 0, 1))
        spans.append(slice(start, start + length))
    return spans[0], spans[1]


__all__ = ["Pair", "compose", "find_struck", "handle"]
