import itertools
import time

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, milp

from ungarble.optimize import Estimate, branch_and_bound, program, solve

STRATEGIES = ["plunging", "best-first", "depth-first", "breadth-first"]


def parity(n):
    return program([-1] + [0] * n, [1] + [2] * n, low=n, high=n, upper=1, maximise=True)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_articles_example_takes_nine_nodes(strategy):
    example = program([21, 11], [7, 4], high=13, maximise=True)
    result = solve(example, engine="textbook", strategy=strategy)
    assert (result.status, result.objective, result.bound, result.nodes) == ("optimal", 33, 33, 9)
    assert result.solution.tolist() == [0, 3]
    assert len(lines := list(result.draw())) == 9
    assert lines[0] == "39 branched"


def test_the_articles_activities_are_solved():
    first = solve(program([2, 3], [10, 3], high=24, maximise=True))
    assert (first.objective, first.solution.tolist()) == (24, [0, 8])
    second = solve(program([-1, 1], [[12, 11], [-22, 4]], high=[63, -33], maximise=True))
    assert (second.objective, second.solution.tolist()) == (0, [2, 2])


@pytest.mark.parametrize("n", [5, 9, 11])
def test_the_parity_problem_defeats_the_textbook(n):
    result = solve(parity(n), engine="textbook")
    assert result.objective == -1
    assert result.nodes >= 2 ** ((n - 1) / 2)


def product_bound(span, search):
    low, high = span
    x = (low + high) // 2
    return Estimate(high * (100 - low), solution=(x, 100 - x), objective=x * (100 - x))


def halves(span):
    low, high = span
    return [(low, (low + high) // 2), ((low + high) // 2 + 1, high)]


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_problem_of_ones_own_plugs_in(strategy):
    result = branch_and_bound((1, 99), product_bound, halves, maximise=True, strategy=strategy)
    assert (result.status, result.objective, result.solution) == ("optimal", 2500, (50, 50))


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("calls", [1, 2, 5, 12])
def test_ctrl_c_leaves_an_incumbent_and_a_bound_that_holds(strategy, calls):
    count = itertools.count()

    def interrupted(span, search):
        if next(count) == calls:
            raise KeyboardInterrupt
        return product_bound(span, search)

    result = branch_and_bound((1, 70), interrupted, halves, maximise=True, strategy=strategy)
    assert (result.status, result.nodes) == ("limit", calls)
    assert result.objective <= 2500 <= result.bound


def test_limits_hold(monkeypatch):
    result = solve(parity(41), engine="textbook", node_limit=100)
    assert (result.status, result.nodes, result.bound) == ("limit", 100, 0)
    monkeypatch.setattr(time, "monotonic", itertools.count().__next__)  # a second for each look
    result = branch_and_bound((1, 99), product_bound, halves, maximise=True, time_limit=5)
    assert (result.status, result.nodes) == ("limit", 4)


def random_program(seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(1, 6), rng.integers(2, 8)
    high = rng.integers(-4, 20, rows) + rng.choice([0, 0.5])
    return program(
        rng.integers(-9, 10, columns) / rng.choice([1, 7]),
        rng.integers(-5, 9, (rows, columns)),
        low=np.where(rng.random(rows) < 0.3, high - rng.integers(3, size=rows), -np.inf),
        high=high,
        lower=rng.choice([0, -2.5], columns),
        upper=rng.choice([1, 6, np.inf], columns, p=[0.3, 0.5, 0.2]),
        integer=rng.random(columns) < 0.7,
        maximise=bool(rng.integers(2)),
    )


def scipys_answer(model):
    def attempt(costs, integer):
        rows = LinearConstraint(model.matrix, model.low, model.high)
        bounds = Bounds(
            *(
                np.where(integer, f(v), v)
                for f, v in ((np.ceil, model.lower), (np.floor, model.upper))
            )
        )
        return milp(
            costs, constraints=rows, integrality=integer, bounds=bounds, options={"mip_rel_gap": 0}
        )

    sign = -1 if model.maximise else 1
    if attempt(model.costs * 0, model.integer).status == 2:
        return "infeasible", None
    found = attempt(sign * model.costs, model.integer)
    return ("optimal", sign * found.fun) if found.status == 0 else ("unbounded", None)


@pytest.mark.parametrize("engine", ["own", "textbook", "highs"])
@pytest.mark.slow
def test_random_programs_agree_with_scipy(engine):
    statuses = set()
    for seed in range(90):
        status, objective = scipys_answer(model := random_program(seed))
        result = solve(model, engine=engine, strategy=STRATEGIES[seed % 2], node_limit=20_000)
        assert (result.status, result.objective) == (
            status,
            objective and pytest.approx(objective, abs=1e-4),
        ), seed
        statuses.add(status)
    assert statuses == {"optimal", "infeasible", "unbounded"}
