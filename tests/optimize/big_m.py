"""Random programs with a big M from 1e4 to 1e9, and their optima by trying every whole point."""

import itertools

import highspy
import numpy as np

from ungarble.optimize import program


def numbers(rng, low, high, *shape):
    return rng.integers(low, high, shape) / rng.choice([1, 1, 10])


def mixed(costs, matrix, switches, upper=np.inf, **others):
    """The first variables are 0 or 1, and the rest are continuous."""
    whole = np.arange(len(costs)) < switches
    return program(costs, matrix, upper=np.where(whole, 1, upper), integer=whole, **others)


def fixed_charges(rng, big):
    """A plant makes nothing unless it is open. What is not made is bought."""
    plants, needs = rng.integers(2, 6), rng.integers(1, 4)
    links = np.c_[big * np.eye(plants), -np.eye(plants), np.zeros(plants)]
    demands = np.c_[np.zeros((needs, plants)), numbers(rng, 0, 5, needs, plants), np.ones(needs)]
    costs = np.r_[numbers(rng, 20, 900, plants), numbers(rng, 1, 9, plants), 30]
    low = np.r_[np.zeros(plants), numbers(rng, 5, 90, needs)]
    return mixed(costs, np.r_[links, demands], plants, low=low)


def jobs_in_turn(rng, big):
    """Of each two jobs, one ends before the other starts."""
    pairs = list(itertools.combinations(range(jobs := rng.integers(3, 5)), 2))
    lengths, rows, high = numbers(rng, 1, 30, jobs), [], []
    for place, (one, other) in enumerate(pairs):
        row = np.r_[big * np.eye(len(pairs))[place], np.eye(jobs)[one] - np.eye(jobs)[other]]
        rows += [row, -row]
        high += [big - lengths[one], -lengths[other]]
    costs, lower = (np.r_[np.zeros(len(pairs)), numbers(rng, 1, top, jobs)] for top in (9, 20))
    return mixed(costs, rows, len(pairs), high=high, lower=lower)


def switched_rows(rng, big):
    """Each row holds only when its switch is on, or only when it is off."""
    switches, others = rng.integers(2, 6), rng.integers(1, 4)
    signs = rng.choice([-1, 1], count := switches + rng.integers(4))
    links = np.eye(switches)[np.arange(count) % switches] * signs[:, None] * big
    rows = np.r_[
        np.c_[links, numbers(rng, -5, 6, count, others)], numbers(rng, -2, 5, 1, switches + others)
    ]
    return mixed(
        np.r_[numbers(rng, -90, 90, switches), numbers(rng, -9, 10, others)],
        rows,
        switches,
        high=np.r_[numbers(rng, -20, 20, count) + big * (signs > 0), 4],
        upper=rng.choice([10, big, np.inf]),
        maximise=bool(rng.integers(2)),
    )


def close_weights(rng, big):
    """Whole numbers alone, with weights and costs that differ by little."""
    count, limits, big = rng.integers(3, 7), rng.integers(1, 4), np.rint(big)
    rows = rng.integers(-5, 9, (limits, count)) + big * rng.integers(-1, 3, (limits, count))
    high = rows @ rng.integers(3, size=count) + rng.integers(-2, 3, limits)
    low = np.where(rng.random(limits) < 0.4, high - rng.integers(4, size=limits), -np.inf)
    costs = rng.integers(-9, 10, count) + big * rng.integers(2) * rng.integers(3, size=count)
    return program(costs, rows, low=low, high=high, upper=2, maximise=bool(rng.integers(2)))


FAMILIES = (fixed_charges, jobs_in_turn, switched_rows, close_weights)


def big_m_program(seed):
    rng = np.random.default_rng(seed)
    big = 10.0 ** rng.integers(4, 10) if rng.random() < 0.7 else 10 ** rng.uniform(4, 9)
    return FAMILIES[seed % len(FAMILIES)](rng, big)


def brute_force(model):
    """The status and the optimum. The linear programs that are left have no big coefficient."""
    matrix, whole, sign = model.matrix.toarray(), model.integer, -1 if model.maximise else 1
    solver, best, rest = highspy.Highs(), np.inf, np.arange((~whole).sum())
    solver.silent()
    solver.setOptionValue("presolve", "off")
    solver.addVars(len(rest), model.lower[~whole], model.upper[~whole])
    solver.changeColsCost(len(rest), rest, sign * model.costs[~whole])
    for row in matrix:
        solver.addRow(-np.inf, np.inf, len(rest), rest, row[~whole])
    for point in itertools.product(*(range(int(top) + 1) for top in model.upper[whole])):
        used, cost = matrix[:, whole] @ point, sign * model.costs[whole] @ point
        if whole.all():
            best = min(best, cost) if ((model.low <= used) & (used <= model.high)).all() else best
            continue
        for row, ends in enumerate(zip(model.low - used, model.high - used, strict=True)):
            solver.changeRowBounds(row, *ends)
        solver.clearSolver()
        solver.run()
        if (outcome := solver.getModelStatus().name) == "kUnbounded":
            return "unbounded", None
        assert outcome in ("kOptimal", "kInfeasible")
        best = min(best, cost + solver.getObjectiveValue()) if outcome == "kOptimal" else best
    return ("infeasible", None) if best == np.inf else ("optimal", sign * best)


def agrees(result, status, optimum):
    close = optimum is None or abs((result.objective or 0) - optimum) <= 1e-5 + 1e-11 * abs(optimum)
    return result.status == status and close
