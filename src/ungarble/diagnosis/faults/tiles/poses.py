"""The ways in which a tile may have been turned and recoloured, and which of them a picture has.

A pose is a number: that of `Tiles.poses`, plus POSES if the tile is negated as well.
"""

import itertools
from functools import cache

import numpy as np

from ungarble._core import Array
from ungarble.transforms import CHANNEL_ORDERS, TURNS
from ungarble.transforms.tiles import POSES, pose_tiles

ALL = np.arange(2 * POSES)
KEEPING_SHAPE = [(0,), (0, 1), (0, 2), (0, 3), (0, 1, 2, 3)]  # groups of indices into TURNS
OF_SQUARES = [(0, 3, 5, 6), tuple(range(len(TURNS)))]


def list_groups(is_square: bool, has_colours: bool, may_negate: bool) -> list[Array]:
    """List the groups of poses that a picture may have. Each starts with the identity."""
    orders = [(0,)] + [tuple(range(0, POSES, len(TURNS)))] * has_colours
    signs = [(0,)] + [(0, POSES)] * may_negate
    choices = itertools.product(signs, orders, KEEPING_SHAPE + OF_SQUARES * is_square)
    return [np.array([*map(sum, itertools.product(*each))]) for each in choices]


def recolour(colours: Array, colouring: int) -> Array:
    """Apply the part of a pose that is no turn, `pose // 8`, to bytes with three channels last."""
    is_negated, order = divmod(colouring, len(CHANNEL_ORDERS))
    colours = colours[..., [*map("rgb".index, CHANNEL_ORDERS[order].name)]]
    return ~colours if is_negated else colours


@cache
def trace_sides() -> tuple[Array, Array]:
    """Return, for each pose and side of a tile, the side that it was and whether it is reversed."""

    def list_sides(tile: Array) -> list[list[int]]:
        return [each.tolist() for each in (tile[-1], tile[:, -1], tile[0], tile[:, 0])]

    probe = np.arange(4).reshape(1, 2, 2, 1)
    sides = list_sides(probe[0, ..., 0])
    sides += [each[::-1] for each in sides]
    found = [[*map(sides.index, list_sides(turn.apply(probe)[0, ..., 0]))] for turn in TURNS]
    reversals, origins = np.divmod(np.array(found)[ALL % len(TURNS)], 4)
    return origins, reversals


@cache
def tabulate_products() -> Array:
    """Return the table whose `[g, h]` is the pose that equals h followed by g."""
    probe = np.arange(12).reshape(1, 2, 2, 3)
    tables = np.array([pose_tiles(probe, pose).ravel() for pose in range(POSES)])
    numbers = {table.tobytes(): pose for pose, table in enumerate(tables)}
    products = np.array([[numbers[first[then].tobytes()] for first in tables] for then in tables])
    return np.block([[products, products + POSES], [products + POSES, products]])
