"""For the solver's benchmarks: HiGHS on its own, and programs of five classic kinds."""

import highspy
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ungarble.optimize import program


def holding(model):
    """HiGHS at its defaults, but for a gap of 0, with the program as it is."""
    solver, count, matrix = highspy.Highs(), len(model.costs), model.matrix
    solver.silent()
    solver.setOptionValue("mip_rel_gap", 0.0)
    solver.addVars(count, model.lower, model.upper)
    solver.changeColsCost(count, np.arange(count), model.costs)
    solver.changeColsIntegrality(count, np.arange(count), model.integer.astype(np.uint8))
    rows = matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data
    solver.addRows(len(model.low), model.low, model.high, *rows)
    return solver


def highs_program(model):
    (solver := holding(model)).run()
    return solver.getObjectiveValue() + model.offset


def highs_tour(tour):
    """Solve, forbid the short loops in the solution, and solve again until there is one loop."""
    count, symmetric = len(tour.distances), tour.symmetric
    others = ~np.eye(count, dtype=bool)
    starts, ends = np.nonzero(np.triu(others) if symmetric else others)
    leaves, enters = (each == np.arange(count)[:, None] for each in (starts, ends))
    rows, degree = (leaves | enters, 2) if symmetric else (np.r_[leaves, enters], 1)
    solver = holding(program(tour.distances[starts, ends], rows, low=degree, high=degree, upper=1))
    while True:
        solver.run()
        used = np.array(solver.getSolution().col_value) > 0.5
        graph = sparse.coo_array((used[used], (starts[used], ends[used])), (count, count))
        loops, labels = connected_components(graph, directed=False)
        if loops == 1:
            return solver.getObjectiveValue()
        for loop in labels == np.arange(loops)[:, None]:
            inside = np.flatnonzero(loop[starts] & loop[ends])
            solver.addRow(-np.inf, loop.sum() - 1, len(inside), inside, np.ones(len(inside)))


def knapsacks(rng):
    weights = rng.integers(1, 1000, (5, 35))
    values = weights.sum(axis=0) // 5 + rng.integers(500, size=35)
    return program(-values, weights, high=weights.sum(axis=1) // 2, upper=1)


def set_cover(rng):
    return program(rng.integers(1, 100, 400), rng.random((300, 400)) < 0.05, low=1, upper=1)


def assignment(rng):
    sizes = rng.integers(5, 26, (6, 40))
    rows = np.r_[np.tile(np.eye(40), 6), np.kron(np.eye(6), np.ones(40)) * sizes.ravel()]
    low, high = np.r_[np.ones(40), np.zeros(6)], np.r_[np.ones(40), sizes.sum(axis=1) * 2 // 15]
    return program(rng.integers(10, 51, 240), rows, low=low, high=high, upper=1)


def facilities(rng):
    needs, rooms = rng.integers(5, 36, 40), rng.integers(60, 160, 20)
    serve = np.c_[np.zeros((40, 20)), np.tile(np.eye(40), 20)]
    fill = np.c_[np.diag(rooms), -np.kron(np.eye(20), np.ones(40))]
    costs = np.r_[rng.integers(300, 900, 20), rng.integers(1, 30, 800)]
    whole = np.arange(820) < 20
    low, upper = np.r_[needs, np.zeros(20)], np.where(whole, 1, np.inf)
    return program(costs, np.r_[serve, fill], low=low, upper=upper, integer=whole)


def lot_sizes(rng):
    needs, each = rng.integers(20, 100, 40), np.eye(40)
    rows = np.block([[200 * each, -each, 0 * each], [0 * each, each, np.eye(40, k=-1) - each]])
    costs = np.r_[rng.integers(200, 600, 40), rng.integers(1, 5, 80)]
    low, high = np.r_[np.zeros(40), needs], np.r_[np.full(40, np.inf), needs]
    whole = np.arange(120) < 40
    return program(costs, rows, low=low, high=high, upper=np.where(whole, 1, np.inf), integer=whole)


FAMILIES = (knapsacks, set_cover, assignment, facilities, lot_sizes)
