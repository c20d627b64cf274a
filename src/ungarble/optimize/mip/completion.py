"""From whole values for the integers to a checked solution, and the proof of an unbounded cost."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble._scipy import sparse
from ungarble.optimize.mip.certificates import EPSILON
from ungarble.optimize.mip.relaxation import Relaxation, Relaxed
from ungarble.optimize.mip.solver import power_of_two
from ungarble.optimize.programs import DIGITS, Program, extremes

BALANCING_ROUNDS = 6  # of geometric scaling, which settles in a few
LEAST_COST = 1e-7  # differences below this count for nothing, where the smallest cost is about 1


def complete(program: Program, near: Array, deadline: float) -> Relaxed:
    """Round the integers of `near`, and give the other variables their best values.

    The integers move to the right-hand sides first, so that no big coefficient is left to blur
    the rest. The point, if there is one, holds. The bound is for these integers, and equals the
    point's cost if that is proven the best.
    """
    free = ~program.integer
    whole = np.where(free, 0, np.rint(near)) + 0.0
    fixed_cost, used = float(program.costs @ whole), program.matrix @ whole
    mixed = np.diff(program.matrix[:, free].indptr) > 0
    outside = (whole < program.lower) | (whole > program.upper)
    if (program.broken(whole) & ~mixed).any() or (outside & ~free).any():
        return Relaxed(math.inf)
    if not free.any():
        return Relaxed(fixed_cost, whole)
    rest = Program(
        program.costs[free],
        program.matrix[mixed][:, free],
        (program.low - used)[mixed],
        (program.high - used)[mixed],
        program.lower[free],
        program.upper[free],
        program.integer[free],
    )
    bound, best = -math.inf, None
    for relaxed in _attempts(rest, 4 * EPSILON * (program.sizes @ np.abs(whole))[mixed], deadline):
        bound = relaxed.bound if relaxed.bound == math.inf else max(bound, relaxed.bound)
        if relaxed.point is not None:
            point = whole.copy()
            point[free] = relaxed.point + 0.0
            best = point if program.holds(point) else best
        if best is not None:
            margin = LEAST_COST + DIGITS * np.abs(rest.costs) @ np.abs(best[free])
            if rest.costs @ best[free] <= bound + margin:
                return Relaxed(float(program.costs @ best), best)
        if bound == math.inf:
            break
    return Relaxed(fixed_cost + bound, best)


def _attempts(linear: Program, roundoff: Array, deadline: float) -> Iterator[Relaxed]:
    """Ever more careful solutions. The later ones allow for the `roundoff` in the rows' sides."""
    plain = Relaxation(linear, deadline).solve(linear.lower, linear.upper, presolve=True)
    if plain.bound < math.inf or not roundoff.any():
        yield plain
    wider = replace(linear, low=linear.low - roundoff, high=linear.high + roundoff)
    yield Relaxation(wider, deadline).solve_strictly(wider.lower, wider.upper)
    balanced, units = _balanced(wider)
    relaxation = Relaxation(balanced, deadline)
    for solve in (relaxation.solve, relaxation.solve_strictly):
        bound, point, _ = solve(balanced.lower, balanced.upper)
        yield Relaxed(bound, None if point is None else point * units)


def _balanced(linear: Program) -> tuple[Program, Array]:
    """The same program, in units for its variables that bring its numbers near to 1."""
    sides = np.abs(np.nan_to_num([linear.low, linear.high], posinf=0, neginf=0)).max(axis=0)
    sizes = sparse.hstack([linear.sizes, sparse.csr_array(sides[:, None])], format="csr")
    units = np.ones(sizes.shape[1])
    for _ in range(BALANCING_ROUNDS):
        rows = 1 / np.sqrt(np.prod(extremes(sizes @ sparse.diags_array(units)), axis=0))
        columns = (sparse.diags_array(rows) @ sizes).T.tocsr()
        units = 1 / np.sqrt(np.prod(extremes(columns), axis=0))
    units = power_of_two(units[:-1] / units[-1]).clip(2.0**-40, 2.0**40)
    balanced = replace(
        linear,
        costs=linear.costs * units,
        matrix=linear.matrix @ sparse.diags_array(units),
        lower=linear.lower / units,
        upper=linear.upper / units,
    )
    return balanced, units


def has_ray(program: Program, deadline: float) -> bool:
    """Whether some direction lowers the cost for ever. Then any solution leads to better ones."""
    low, high, lower, upper = (
        np.where(np.isinf(ends), ends, 0)
        for ends in (program.low, program.high, program.lower, program.upper)
    )
    if not ((program.costs > 0) & (lower < 0) | (program.costs < 0) & (upper > 0)).any():
        return False
    cone = Program(
        program.costs, program.matrix, low, high, lower, upper, np.zeros_like(lower, bool)
    )
    for each, units in ((cone, 1.0), _balanced(cone)):
        box = each.lower.clip(-1, 0), each.upper.clip(0, 1)
        bound, point, _ = Relaxation(each, deadline).solve_strictly(*box)
        if bound >= 0:
            break
        if point is not None:
            ray = np.where(np.abs(point) > 64 * EPSILON, point, 0) * units
            change, noise = program.matrix @ ray, DIGITS * (program.sizes @ np.abs(ray))
            falls = program.costs @ ray < -DIGITS * np.abs(program.costs) @ np.abs(ray)
            if falls and ((low - noise <= change) & (change <= high + noise)).all():
                return True
    return False
