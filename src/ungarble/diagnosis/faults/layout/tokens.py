"""Find how patches were packed and unpacked. Every pair of orders is tried, on a few samples."""

import itertools
import math
from functools import lru_cache

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels
from ungarble.diagnosis.faults.layout.digits import divisors
from ungarble.transforms import Patches

_kernels = load_kernels("ungarble.diagnosis.faults.layout._layout_kernels")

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
    planes = np.ascontiguousarray(planes, np.float32)
    for samples, kept in ROUNDS:
        sides, own = np.unique(table[rows, 0], return_inverse=True)
        given = np.array([[side, *range(5), *range(5)] for side in sides])
        ours, theirs = (
            _kernels.measure_patch_orders(planes, each.astype(np.int64), _draws(samples))
            for each in (table[rows], given)
        )
        costs = (ours + 1) / (theirs[own] + 1)
        best = np.argsort(costs, kind="stable")[:kept]
        rows, smoother = rows[best], costs[best] < SMOOTHER
    return [found[row] for row in rows[smoother]]


@lru_cache
def _draws(count: int) -> Array:
    return np.random.default_rng(0).random((count, 3))


def random_patches(images: Array, rng: np.random.Generator) -> tuple[Patches, Array]:
    """Two orders, and the images cropped so that the patches fit them."""
    _, height, width, channels = images.shape
    sides = [side for side in (2, 4, 4, 7, 8, 8, 14, 16, 16, 32) if 2 * side <= min(height, width)]
    side = int(rng.choice(sides))
    found = _candidates(side, channels == 1)[0]
    usual = [each for each in found if each.side == side and each.bits <= 22]
    cropped = images[:, : height - height % side, : width - width % side]
    return usual[rng.integers(len(usual))], cropped
