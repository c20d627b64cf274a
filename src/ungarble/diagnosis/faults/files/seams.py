"""How well the blocks of a JPEG fit each other, judged from their coefficients.

Each block is extrapolated to its four borders, where two true neighbours nearly agree. A border is
kept as the first terms of its own DCT, so that a wrong DC value changes only the first of them.
Pixels are never computed, and so never clipped.
"""

import numpy as np

from ungarble._core import Array
from ungarble.datasets.codecs.jpeg.coefficients import ZIGZAG, Coding

TOP, LEFT, BOTTOM, RIGHT = range(4)
DOWN, ACROSS = TOP, LEFT  # the two kinds of seam, by the border of the later block
FREEDOM = 3.0  # of the t distribution of the difference between two borders
TERMS = 4  # of a border, for aligning
LEVEL = 8**-0.5  # what a DC coefficient adds to the first term
UNRELATED = (70.0, 20.0, 20.0)  # the spread of that term between strangers, for each component
SAMPLED = 2000  # units, from which the spreads of a file are estimated

_BASIS = np.cos(np.outer(np.arange(8), [1, 3]) * np.pi / 16) / 2
_BASIS[0] = LEVEL
_REACH = _BASIS @ [1.35, -0.35]  # what each frequency gives just outside the first pixel
_DOUBT = np.array([0, 0.05, 0.12, 0.2, 0.28, 0.33, 0.33, 0.3])  # how unsure that is
_SHARED = 0.12  # of the doubt of one term, which the others have too


class Seams:
    """Measures the borders of units, and compares them.

    Borders are arrays of (..., blocks, 4 sides, 2, terms): the values, and then their spreads.
    """

    def __init__(self, coding: Coding, units: Array, terms: int = TERMS) -> None:
        """Prepare for a coding. `units` are the coefficients of a file, in order."""
        self.components, self.terms = coding.components, terms
        self.quantisers = np.array(coding.quantisers, np.float32)[coding.components]
        _, *places = coding.blocks.T
        ends = np.array(coding.sampling)[coding.components].T - 1
        self.first = [np.flatnonzero(places[k] == 0) for k in (DOWN, ACROSS)]
        self.last = [np.flatnonzero(places[k] == ends[k]) for k in (DOWN, ACROSS)]
        self._inner = [
            (np.flatnonzero(places[k] < ends[k]), np.flatnonzero(places[k] > 0))
            for k in (DOWN, ACROSS)
        ]
        weights = np.zeros((2, 64, 4, 8), np.float32)
        for side in range(4):
            normal, along = ZIGZAG[:, side % 2], ZIGZAG[:, 1 - side % 2]
            weights[0, range(64), side, along] = _REACH[normal] * (-1) ** (normal * (side // 2))
            weights[1, range(64), side, along] = _DOUBT[normal]
        weights[1] += _SHARED * weights[1].sum(axis=2, keepdims=True)
        self._values, self._spreads = weights[..., :terms].reshape(2, 64, -1)
        self._floor = 0.08 * np.minimum(self.quantisers, 40)[:, :10].mean(axis=1) + 0.35
        self._scales = np.ones((len(self.components), terms), np.float32)
        self._fit_scales(units)

    def _fit_scales(self, units: Array) -> None:
        """Scale the spreads of each component and term to what this file's busy seams show."""
        some = np.arange(1, len(units), len(units) // SAMPLED + 1)
        earlier, later = self.pair(self.measure(units[some - 1]), self.measure(units[some]), ACROSS)
        spreads, blocks = (earlier + later)[..., 1, :], self.first[ACROSS]
        errors = np.abs(earlier - later)[..., 0, :] / spreads
        is_busy = spreads[..., 0] > 4 * self._floor[blocks]
        for component in set(self.components.tolist()):
            if len(own := errors[is_busy & (self.components[blocks] == component)]) > 30:
                self._scales[self.components == component] = np.quantile(own, 0.65, 0).clip(0.2, 3)

    def measure(self, units: Array) -> Array:
        """Compute the borders of (..., blocks, 64) quantised coefficients."""
        exact = (units * self.quantisers).reshape(-1, 64)
        shape = (*units.shape[:-1], 4, self.terms)
        values = (exact @ self._values).reshape(shape)
        spreads = (np.abs(exact, out=exact) @ self._spreads).reshape(shape)
        spreads = spreads * self._scales[:, None] + self._floor[:, None, None]
        return np.stack([values, spreads], axis=-2)

    def raise_levels(self, borders: Array, offsets: Array) -> None:
        """Change borders as if each component's DC coefficients had been raised by an offset."""
        steps = offsets[..., self.components] * self.quantisers[:, 0] * LEVEL
        borders[..., 0, 0] += steps[..., None]

    def pair(self, earlier: Array, later: Array, axis: int) -> tuple[Array, Array]:
        """Select the borders that meet, of units that lie above or left of others."""
        return earlier[..., self.last[axis], axis + 2, :, :], later[
            ..., self.first[axis], axis, :, :
        ]

    def compare(self, earlier: Array, later: Array, axis: int) -> Array:
        """Return the log likelihood ratio that pairs of units are neighbours, and not strangers."""
        return self.weigh(*self.pair(earlier, later, axis), self.first[axis])

    def compare_within(self, borders: Array) -> Array:
        """Return that ratio for the blocks inside each unit."""
        return np.sum([self.weigh(*each) for each in self._pair_within(borders)], axis=0)

    def weigh(self, one: Array, other: Array, blocks: Array) -> Array:
        """Return that ratio for the borders of these blocks of a unit."""
        errors, spreads = one[..., 0, :] - other[..., 0, :], one[..., 1, :] + other[..., 1, :]
        apart = one[..., 0, :] ** 2 + other[..., 0, :] ** 2
        apart[..., 0] = np.take(UNRELATED, self.components[blocks]) ** 2
        apart = np.sqrt(apart + 2 * spreads**2)
        return (estimate_cost(errors, apart) - estimate_cost(errors, spreads)).sum(axis=(-2, -1))

    def estimate_cost(self, earlier: Array, later: Array, axis: int) -> Array:
        """Return the negative log likelihood of the seams between pairs of neighbouring units."""
        return _sum_costs(*self.pair(earlier, later, axis))

    def estimate_cost_within(self, borders: Array) -> Array:
        """Return that of the seams inside each unit."""
        return np.sum([_sum_costs(a, b) for a, b, _ in self._pair_within(borders)], axis=0)

    def measure_steps(self, above: Array, below: Array) -> tuple[Array, Array]:
        """Return the fall in level at each block of a seam and its spread, in DC coefficients."""
        one, other = (each[..., 0] for each in self.pair(above, below, DOWN))
        unit = self.quantisers[self.first[DOWN], 0] * LEVEL
        return (one[..., 0] - other[..., 0]) / unit, (one[..., 1] + other[..., 1]) / unit

    def _pair_within(self, borders: Array) -> list[tuple[Array, Array, Array]]:
        return [
            (borders[..., earlier, axis + 2, :, :], borders[..., later, axis, :, :], later)
            for axis, (earlier, later) in enumerate(self._inner)
        ]


def estimate_cost(errors: Array, spreads: Array) -> Array:
    """Return the negative log density of a t distribution, but for a constant."""
    return np.log(spreads) + (FREEDOM + 1) / 2 * np.log1p((errors / spreads) ** 2 / FREEDOM)


def weigh_errors(errors: Array, spreads: Array) -> Array:
    """Return the weights with which a mean under that distribution is estimated."""
    return (FREEDOM + 1) / (FREEDOM * spreads**2 + errors**2)


def _sum_costs(one: Array, other: Array) -> Array:
    errors, spreads = one[..., 0, :] - other[..., 0, :], one[..., 1, :] + other[..., 1, :]
    return estimate_cost(errors, spreads).sum(axis=(-2, -1))
