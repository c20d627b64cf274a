"""Pixels that were moved by a linear map modulo the side of a square, as Arnold's cat map does.

Such a map takes each pixel's neighbour to one fixed lag. The strongest lags of the circular
autocorrelation therefore hold the map's two columns.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import ClassVar

import numpy as np

from ungarble._core import Array, InputError
from ungarble.diagnosis.evidence.levels import compact_levels
from ungarble.diagnosis.faults.rolls import CLOSE, VAGUE, rate_starts
from ungarble.diagnosis.hypothesis import Fault, Hypothesis, OwnOdds, Planted, Suspects
from ungarble.transforms import TURNS, Transform, Turn, chain
from ungarble.transforms.protocol import require

SIDES = (16, 4096)
LAGS, PROPOSED = 12, 4
PLAIN = 0.02  # the deviation of a border of one colour, as a share of white
ASKEW = 0.6  # of the plainest seams that any map leaves, under which another is dropped
USUAL = 0.9  # in plainest seams: the prior of a map with no shift, and again of a cat map
SURE = OwnOdds(
    4.5
)  # where its borders showed, the best map was wrong in 1 of 126 calibration cases
CAT_MAPS = (((1, 1), (1, 2)), ((2, 1), (1, 1)))
FEW_ROUNDS = 40  # of a cat map, which settle the orientation unless another does so with as few

Matrix = tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class LinearMap(Transform):
    """The pixel at (row, column) went to `matrix @ (row, column) + shift`, modulo the side.

    Attributes:
        side: Of the square images.
        matrix: Two rows of two whole numbers. Its determinant must share no factor with the side.
        shift: Rows down and columns to the right.
    """

    kind: ClassVar[str] = "linear-map"
    side: int
    matrix: Matrix
    shift: tuple[int, ...] = (0, 0)

    def __post_init__(self) -> None:
        if not _is_invertible(self.matrix, self.side):
            raise InputError(f"the matrix {self.matrix} has no inverse modulo {self.side}")

    def apply(self, images: Array) -> Array:
        moved, (rows, columns) = np.empty_like(images), self._locate(images)
        moved[:, rows, columns] = images
        return moved

    def undo(self, images: Array) -> Array:
        rows, columns = self._locate(images)
        return np.ascontiguousarray(images[:, rows, columns])

    def _locate(self, images: Array) -> list[Array]:
        fits = images.shape[1:3] == (self.side, self.side)
        require(fits, self, f"images of {self.side}x{self.side}", images)
        steps = np.arange(self.side, dtype=np.int32)
        rows = zip(self.matrix, self.shift, strict=True)
        return [(a * steps[:, None] + b * steps + k) % self.side for (a, b), k in rows]

    def after(self, earlier: Transform) -> Transform:
        if not isinstance(earlier, Turn):
            return chain(earlier, self)
        places = np.stack(self._locate(np.empty((0, self.side, self.side, 1))), axis=2)
        (corner,) = earlier.undo(places[None])[:, :2, :2]
        columns = (np.array([corner[1, 0], corner[0, 1]]) - corner[0, 0]) % self.side
        return LinearMap(self.side, _as_matrix(columns.T), tuple(corner[0, 0].tolist()))

    def count_rounds(self) -> int:
        """Return the fewest rounds of Arnold's cat map that give its matrix, or else 0."""
        return _tabulate_cat_maps(self.side).get(self.matrix, 0)

    def describe(self) -> str:
        what = f"the matrix {[*map(list, self.matrix)]} modulo {self.side}"
        if rounds := self.count_rounds():
            what += f", which is {rounds} round{'s' * (rounds > 1)} of Arnold's cat map"
        return f"the pixels were moved by {what}" + ", and then rolled" * any(self.shift)

    def code(self) -> str:
        terms = (
            f"({a} * i + {b} * j{f' + {k}' * bool(k)}) % {self.side}"
            for (a, b), k in zip(self.matrix, self.shift, strict=True)
        )
        return f"x[np.fromfunction(lambda i, j: ({', '.join(terms)}), x.shape[:2], dtype=int)]"

    @property
    def bits(self) -> float:
        return 12 + (4 + 2 * any(self.shift)) * math.log2(self.side)


class LinearMaps(Fault):
    name = "linear-maps"
    commonness = 0.3
    work = 0.3
    needs_views = False

    def propose(self, suspects: Suspects) -> Iterator[Hypothesis]:
        side, width, _ = (image := suspects.images[0]).shape
        if side != width or not SIDES[0] <= side <= SIDES[1]:
            return
        planes = compact_levels(image[None])[0]
        found = [_find_start(LinearMap(side, each), planes) for each in _list_matrices(planes)]
        # Under a shear of the right map, one of the seams where the borders meet runs askew.
        plainest = max((seams for _, seams in found), default=0)
        kept = [each for each, seams in found if seams >= ASKEW * plainest]
        yield from kept if len(kept) == 1 else (replace(each, own_odds=None) for each in kept)

    def plant(self, images: Array, rng: np.random.Generator) -> Planted:
        side, (p, q) = min(images.shape[1:3]), rng.integers(1, 4 if rng.random() < 0.7 else 50, 2)
        matrix = np.eye(2, dtype=int)
        for _ in range(rng.integers(1, 12)):
            matrix = matrix @ [[1, p], [q, p * q + 1]] % side
        return Planted.by(LinearMap(side, _as_matrix(matrix)), images[:, :side, :side])


FAULT = LinearMaps()


@cache
def _tabulate_cat_maps(side: int) -> dict[Matrix, int]:
    powers, rounds = np.array(CAT_MAPS), dict[Matrix, int]()
    for count in range(1, 3 * side):  # the map's period is no longer
        for power in powers:
            rounds.setdefault(_as_matrix(power), count)
        powers = powers @ CAT_MAPS % side
    return rounds


def _as_matrix(array: Array) -> Matrix:
    return tuple(map(tuple, array.tolist()))


def _is_invertible(matrix: Matrix, side: int) -> bool:
    (a, b), (c, d) = matrix
    return math.gcd(a * d - b * c, side) == 1


def _list_matrices(planes: Array) -> list[Matrix]:
    """List the invertible pairs of strong lags, unless the picture's own neighbours are as good.

    The four neighbours and the four diagonal ones must all be alike, or the pair is a shear.
    """
    side, grey = planes.shape[1], planes.mean(axis=0, dtype=np.float32)
    likeness = np.fft.irfft2(np.abs(np.fft.rfft2(grey - grey.mean())) ** 2, grey.shape)
    strongest = np.argpartition(-likeness, 2 * LAGS, axis=None)[: 2 * LAGS + 1]
    lags = {
        min(x, (-x[0] % side, -x[1] % side)) for x in (divmod(k, side) for k in strongest.tolist())
    }

    def measure(pair: tuple[tuple[int, int], ...]) -> float:
        down, right = np.array(pair)
        steps = np.array([down, right, down + right, down - right]) % side
        return float(np.log(likeness[0, 0] - likeness[*steps.T] + 1) @ [1, 1, 0.5, 0.5])

    pairs = [x for x in itertools.combinations(sorted(lags), 2) if _is_invertible(x, side)]
    best = sorted(pairs, key=measure)[:PROPOSED]
    # A slanted texture gains a little by a shear. One round of a cat map gains far more.
    return [_as_matrix(np.array(x).T) for x in best if measure(x) < measure(((1, 0), (0, 1))) - 0.3]


def _find_start(linear: LinearMap, planes: Array) -> tuple[Hypothesis, float]:
    """Shift and turn a map so that the picture's borders lie outside, and rate their seams."""
    (repaired,) = linear.undo(np.moveaxis(planes, 0, 2)[None])
    views = repaired.transpose(2, 0, 1), repaired.transpose(2, 1, 0)
    seams = np.array([rate_starts(each) for each in views])
    shares = seams / (seams.max(axis=1, keepdims=True) + 0.1)
    # Most maps keep a corner in place. It lies in row 0 or, if the rows are reversed, before row 1.
    for axis, start in itertools.product((0, 1), (0, 1)):
        if views[axis][:, [start - 1, start]].std(axis=(1, 2)).max() < PLAIN * planes.max():
            shares[axis, start] = max(shares[axis, start], 0.6)  # a plain border hides the seam
    options = []
    for starts in dict.fromkeys([*itertools.product((0, 1), (0, 1)), (*seams.argmax(axis=1),)]):
        shift = tuple((np.array(linear.matrix) @ starts % linear.side).tolist())
        for turn in TURNS:
            option = replace(linear, shift=shift).after(turn)
            assert isinstance(option, LinearMap)
            rounds = 0 if any(option.shift) else option.count_rounds()
            prior = USUAL * (not any(option.shift)) + USUAL * (0 < rounds <= FEW_ROUNDS)
            merit = shares[(0, 1), starts].sum() + prior + 1e-3 * (rounds and 1 + 1 / rounds)
            options.append((merit, starts, option))
    (merit, starts, best), *others = sorted(options, key=lambda each: -each[0])
    shares[(0, 1), starts] = 0
    is_cat_map = 0 < best.count_rounds() <= FEW_ROUNDS and not any(best.shift)
    is_plain = shares[:, : 2 if is_cat_map else None].max() < CLOSE
    is_settled = is_cat_map and is_plain and others[0][0] < merit - USUAL / 2
    turns = () if is_settled else tuple(turn.name for turn in TURNS[1:])
    hypothesis = (
        Hypothesis(best, turns, own_odds=SURE) if is_plain else Hypothesis(best, turns, VAGUE)
    )
    return hypothesis, float(seams.max(axis=1).min())
