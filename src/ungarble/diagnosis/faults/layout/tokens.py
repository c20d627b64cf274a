"""Find how patches were packed and unpacked. Every pair of orders is tried, on a few samples."""

import itertools
import math
from functools import lru_cache

import numpy as np

from ungarble._compiled import compiled
from ungarble._core import Array
from ungarble.diagnosis.faults.layout.digits import divisors
from ungarble.transforms import Patches

LETTERS = "hwpqc"
ORDERS = [grid + "".join(rest) for grid in ("hw", "wh") for rest in itertools.permutations("pqc")]
LARGEST = 64  # side of a patch
ROUNDS = ((16, 64), (96, 16), (768, 4))  # the samples of each, and the candidates that it keeps
SMOOTHER = 0.95  # of the roughness as given


@lru_cache(maxsize=64)
def _candidates(common: int, grey: bool) -> tuple[list[Patches], Array]:
    """Those for sides with this common divisor, and a row of numbers for each."""
    orders = [order for order in ORDERS if not grey or order.endswith("c")]
    sides = [side for side in divisors(common) if 1 < side <= LARGEST]
    pairs = [pair for pair in itertools.permutations(orders, 2) if pair[0].startswith("hw")]
    pairs += [(packed, "hwpqc") for packed in orders if packed.startswith("wh")]
    for order in map("".join, itertools.permutations("hwpq")):  # as a wrong `einsum` gives
        pairs += [(f"{order}c", "hpwqc"), (f"c{order}", "chpwq")][: 2 - grey] * (order != "hpwq")
    found = [Patches(side, *pair) for side in sides for pair in pairs]
    rows = [(each.side, each.packed + each.unpacked) for each in found]
    return found, np.array([[side, *map(LETTERS.index, both)] for side, both in rows]).reshape(
        -1, 11
    )


def likeliest(planes: Array) -> list[Patches]:
    """The few that make an image smoothest, if they make it smoother at all."""
    channels, height, width = planes.shape
    found, table = _candidates(math.gcd(height, width), channels == 1)
    rows = np.flatnonzero(table[:, 0] < min(height, width))
    if not len(rows):
        return []
    planes = planes.astype(np.float32, copy=False)
    for samples, kept in ROUNDS:
        sides, own = np.unique(table[rows, 0], return_inverse=True)
        given = np.array([[side, *range(5), *range(5)] for side in sides])
        ours, theirs = (_roughness(planes, each, _draws(samples)) for each in (table[rows], given))
        costs = (ours + 1) / (theirs[own] + 1)
        best = np.argsort(costs, kind="stable")[:kept]
        rows, smoother = rows[best], costs[best] < SMOOTHER
    return [found[row] for row in rows[smoother]]


@lru_cache
def _draws(count: int) -> Array:
    return np.random.default_rng(0).random((count, 3))


@compiled("f4[chw], i8[nk], f8[d3]")
def _roughness(planes: Array, table: Array, draws: Array) -> Array:
    """For each candidate, the steps to the sample below and beside in its repair. Half of them
    cross from patch to patch, since only those tell the order of the grid."""
    channels, height, width = planes.shape
    costs, digits, values = np.zeros(len(table)), np.zeros(5, np.uint32), np.zeros(3, np.float32)
    for row, (side, order) in enumerate(zip(table[:, 0], table[:, 1:])):  # noqa: B905
        sizes = np.array([height // side, width // side, side, side, channels], np.uint32)
        for k in range(len(draws)):
            y, x = int(draws[k, 0] * (height - 1)), int(draws[k, 1] * (width - 1))
            if k % 2:
                y, x = max(y // side, 1) * side - 1, max(x // side, 1) * side - 1
            for step in range(3):
                digits[0], digits[2] = divmod(np.uint32(y + (step == 1)), sizes[2])
                digits[1], digits[3] = divmod(np.uint32(x + (step == 2)), sizes[2])
                digits[4], place = int(draws[k, 2] * channels), np.uint32(0)
                for letter in order[:5]:
                    place = np.uint32(place * sizes[letter] + digits[letter])
                for rank in range(9, 4, -1):
                    place, digits[order[rank]] = divmod(place, sizes[order[rank]])
                down, across = digits[0] * side + digits[2], digits[1] * side + digits[3]
                values[step] = planes[digits[4], down, across]
            costs[row] += np.sqrt(abs(values[1] - values[0])) + np.sqrt(abs(values[2] - values[0]))
    return costs


def random_patches(images: Array, rng: np.random.Generator) -> tuple[Patches, Array]:
    """Two orders, and the images cropped so that the patches fit them."""
    _, height, width, channels = images.shape
    sides = [side for side in (2, 4, 4, 7, 8, 8, 14, 16, 16, 32) if 2 * side <= min(height, width)]
    side = int(rng.choice(sides))
    found = _candidates(side, channels == 1)[0]
    usual = [each for each in found if each.side == side and each.bits <= 22]
    cropped = images[:, : height - height % side, : width - width % side]
    return usual[rng.integers(len(usual))], cropped
