"""No engine is fooled by tolerances, and none takes HiGHS's word where it may be wrong."""

import itertools
import math
from dataclasses import replace

import highspy
import numpy as np
import pytest

from tests.optimize.big_m import agrees, big_m_program, brute_force, mixed
from ungarble.optimize import program, solve
from ungarble.optimize.mip import highs, rules
from ungarble.optimize.mip.certificates import Certifier, Rows
from ungarble.optimize.mip.cuts import cuts
from ungarble.optimize.mip.presolve import tightened
from ungarble.optimize.mip.relaxation import Relaxation, Relaxed

ENGINES = ["own", "textbook", "highs"]


@pytest.mark.slow
def test_big_m_programs_agree_with_brute_force():
    for seed in range(40):
        truth = brute_force(model := big_m_program(seed))
        for engine in ENGINES:
            assert agrees(solve(model, engine=engine), *truth), (seed, engine)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("big", [1e7, 1e9, 1e13])
def test_a_plant_that_is_nearly_shut_makes_nothing(engine, big):
    rows, whole = [[0, 1, 1], [big, -1, 0]], [True, False, False]
    model = program([500, 2, 30], rows, low=[10, 0], upper=[1, np.inf, np.inf], integer=whole)
    result = solve(model, engine=engine)
    assert (result.status, result.objective, result.bound) == ("optimal", 300, 300)
    assert result.solution.tolist() == [0, 0, 10]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("model", "status", "optimum"),
    [
        (program([-1], [1e-10], high=1, integer=False), "optimal", -1e10),
        (program([-1, -1], [1e-10, 1], high=1, integer=[False, True]), "optimal", -1e10),
        (program([-2, -3], [2e-12, 4e-12], high=7e-12), "optimal", -6),
        (program([-21e-14, -11e-14], [7, 4], high=13), "optimal", -33e-14),
        (program([-1e12 - 1, -1e12 - 2], [2, 2], high=3), "optimal", -1e12 - 2),
        (program([-1, -1], [1e8, 1e8], high=2e8 - 1), "optimal", -1),
        (program([-1, -1], [0.1, 0.2], high=0.3, upper=1), "optimal", -2),
        (program([1], [0.333333333333], low=1, high=1), "optimal", 3),
        (program([1, 1], [1, 1], low=3e-9, upper=1e-9, integer=False), "infeasible", None),
        (program([-1, -1], [1, 1], high=5, upper=1), "optimal", -2),  # the row is idle
        (program([1], [1], lower=0.2, upper=0.8), "infeasible", None),
        (program([-1e-11, 1], [0, 1], low=1, integer=False), "unbounded", None),
        (program([-1, 0], [[1, -1e9], [0, 1]], high=[0, 1], integer=[0, 1]), "optimal", -1e9),
    ],
)
def test_no_size_of_number_changes_the_answer(engine, model, status, optimum):
    result = solve(model, engine=engine)
    assert (result.status, result.objective) == (
        status,
        optimum and pytest.approx(optimum, rel=1e-13, abs=0),
    )


@pytest.mark.parametrize("engine", ["own", "highs"])
def test_a_big_m_is_shrunk_by_the_first_solution(engine):
    def lot_sizes(big, periods=30):
        rng, each = np.random.default_rng(0), np.eye(periods)
        rows = [[big * each, -each, 0 * each], [0 * each, each, np.eye(periods, k=-1) - each]]
        costs = np.r_[rng.integers(200, 600, periods), rng.integers(1, 5, 2 * periods)]
        low = np.r_[np.zeros(periods), rng.integers(20, 100, periods)]
        return mixed(costs, np.block(rows), periods, low=low)

    result = solve(lot_sizes(1e9), engine=engine, node_limit=1500)
    assert agrees(result, "optimal", solve(lot_sizes(3000)).objective)


def small_program(seed):
    """With its whole solutions, of which there is at least one."""
    rng = np.random.default_rng(seed)
    matrix = rng.integers(-6, 20, (4, 6)) / rng.choice([1, 4, 10])
    high = matrix @ rng.integers(2, size=6) + rng.integers(8, size=4) / 2 + 0.01
    points = np.array(list(itertools.product(range(-1, 3), repeat=6)))
    model = program(rng.integers(-9, 5, 6), matrix, high=high, lower=-1, upper=2)
    return model, points[(points @ matrix.T <= high).all(axis=1)]


def test_cuts_and_tightening_remove_fractional_points_and_no_whole_one():
    found = 0
    for model, points in map(small_program, range(15)):
        tight = tightened(model)
        assert all(map(tight.holds, points[::7] * 1.0))
        relaxation = Relaxation(tight, math.inf)
        for _ in range(3):
            point = relaxation.solve(tight.lower, tight.upper).point
            rows = cuts(tight, relaxation, point)
            assert (rows.matrix @ point < rows.low).all()
            assert (points @ rows.matrix.T >= rows.low - 1e-9).all()
            relaxation.add(rows)
            found += len(rows.low)
    assert found > 30


def test_wrong_multipliers_give_a_weak_bound_and_never_a_false_one():
    model, points = small_program(0)
    certifier = Certifier(Rows(model.matrix, model.low, model.high), model.integer)
    for duals in np.random.default_rng(0).normal(size=(50, 4)):
        bound, _ = certifier.bound(model.costs, duals, model.lower, model.upper, np.zeros(6))
        assert -math.inf < bound <= (points @ model.costs).min()
        assert not certifier.refutes(duals, model.lower, model.upper)


@pytest.mark.parametrize("upper", [[0, 0], [1, 0]])
def test_a_false_proof_of_highs_is_found_out(monkeypatch, upper):
    searched = highs._searched
    monkeypatch.setattr(
        highs, "_searched", lambda model, **rest: searched(replace(model, upper=upper), **rest)
    )
    result = solve(program([21, 11], [7, 4], low=1, high=13, maximise=True), engine="highs")
    assert (result.status, result.objective) == ("optimal", 33)


def test_what_roundoff_leaves_open_is_not_called_infeasible(monkeypatch):
    monkeypatch.setattr(rules, "complete", lambda *_: Relaxed(2.0))
    result = solve(program([1], [1], low=2, integer=False))
    assert (result.status, result.imprecise, result.bound) == ("limit", True, 2)


def market_split(rows):
    """Few variables, and no end to the search."""
    matrix = np.random.default_rng(0).integers(100, size=(rows, 10 * (rows - 1)))
    half = matrix.sum(axis=1) // 2
    return program(matrix[0], matrix, low=half, high=half, upper=1)


def test_ctrl_c_stops_highs_quietly(monkeypatch, capfd):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(highspy.Highs, "wait", interrupted)
    assert solve(market_split(6)).status == "limit"
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("limit", [{"node_limit": 0}, {"node_limit": 3}, {"time_limit": 0}])
def test_a_limit_claims_nothing_that_is_not_proven(engine, limit):
    model = market_split(4)
    result = solve(model, engine=engine, **limit)
    assert (result.status, result.objective) == ("limit", None)
    assert result.bound is None or result.bound <= model.low[0] + 1e-6
