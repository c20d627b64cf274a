import itertools
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from tests.files import read_csv
from ungarble.optimize import Bisection, Tour, solve
from ungarble.optimize.tours import proof
from ungarble.optimize.tours.local_search import tour_length

LP = "Maximize\n obj: 21 x + 11 y\nSubject To\n c: 7 x + 4 y <= 13\nGeneral\n x y\nEnd\n"
MPS = """NAME example
ROWS
 N cost
 L room
COLUMNS
 M1 'MARKER' 'INTORG'
 x cost -21 room 7
 y cost -11 room 4
 M2 'MARKER' 'INTEND'
RHS
 rhs room 13
BOUNDS
 UP b x 9
 UP b y 9
ENDATA
"""
TSP = """NAME: square
DIMENSION : 4
EDGE_WEIGHT_TYPE: EUC_2D
NODE_COORD_SECTION
1 0 0
2 3 4
3 3 0
4 0 4
EOF
"""
ATSP = """TYPE: ATSP
DIMENSION: 4
EDGE_WEIGHT_TYPE: EXPLICIT
EDGE_WEIGHT_FORMAT: FULL_MATRIX
EDGE_WEIGHT_SECTION
99999 7 2 8
8 99999 7 2
7 2 99999 8
2 8 7 99999
"""
FROM_ZERO = TSP.replace("4 0 4", "0 0 4")
SPREADSHEET = "sep=;\nweight;to;from;note\n0,5;b;a;x\n0,25;c;b;y\n1;d;c;"
EDGES = "# two triangles\nsource,target,weight\na,b\nb,c\nc,a\nd,e\ne,f\nf,d\na,d,0.5\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text", "objective", "solutions"),
    [
        ("a.lp", LP, 33, [{"x": 0, "y": 3}]),
        ("a.MPS", MPS, -33, [{"x": 0, "y": 3}]),
        ("a.tsp", TSP, 14, [[1, 3, 2, 4], [1, 4, 2, 3]]),
        ("a.tsp", FROM_ZERO, 14, [[0, 1, 3, 2], [0, 2, 3, 1]]),
        ("a.atsp", ATSP, 8, [[1, 3, 2, 4]]),
        ("a.csv", SPREADSHEET, 0.25, [[list("ab"), list("cd")], [list("cd"), list("ab")]]),
        ("a.txt", EDGES, 0.5, [[list("abc"), list("def")]]),
    ],
)
def test_each_format_is_read_as_windows_saves_it(run, name, text, objective, solutions, encoding):
    Path(name).write_text(text, encoding, newline="\r\n")
    result = run("solve", name, "--json")
    assert (result["status"], result["objective"], result["bound"]) == (
        "optimal",
        objective,
        objective,
    )
    assert result["solution"] in solutions


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.lp", "hello", "a.lp is not a program"),
        ("a.mps", MPS.replace("room 7", "room seven"), "a.mps, line 7"),
        ("a.mps", MPS.replace("room 4", "roof 4"), "a.mps, line 8"),
        ("a.mps", MPS[:90], "a.mps"),
        ("a.tsp", TSP.replace("3 4", "3 four"), "a.tsp, line 6"),
        ("a.tsp", TSP.replace("4 0 4\n", ""), "3 cities, and a DIMENSION of 4"),
        ("a.tsp", ATSP.replace("ATSP", "TSP"), "differ with the direction"),
        ("a.tsp", "TYPE: SOP\n" + TSP, "of the TYPE SOP"),
        ("a.tsp", TSP.replace("EOF", "DEMAND_SECTION\n1 0"), "has a DEMAND_SECTION"),
        ("a.tsp", TSP.replace("EOF", "FIXED_EDGES :\n1 2\n-1"), "fixed edges"),
        ("a.txt", "a b heavy", "a.txt, line 1"),
        ("a.txt", "a,b,1\nTotal,,1", "a.txt, line 2"),
        ("a.txt", "", "has no edges"),
    ],
)
def test_a_malformed_problem_is_named(run, name, text, message):
    Path(name).write_text(text)
    assert message in run("solve", name, status=2)


@pytest.mark.parametrize("seed", range(25))
def test_the_search_finds_the_shortest_tour_from_a_poor_start(seed, monkeypatch):
    monkeypatch.setattr(proof, "good_tour", lambda distances, *_: np.arange(len(distances)))
    rng = np.random.default_rng(seed)
    random = rng.integers(50, size=(8, 8))
    barred = np.where(random < 20, 1e9, random)
    distances = [random + random.T, cdist(*[rng.random((8, 2))] * 2), random / 7, barred][seed % 4]
    every = np.array([(0, *order) for order in itertools.permutations(range(1, 8))])
    result = solve(Tour(distances))
    assert result.objective == pytest.approx(
        distances[every, np.roll(every, 1, axis=1)].sum(axis=1).min()
    )
    assert (result.status, result.bound) == ("optimal", result.objective)
    assert sorted(result.solution) == list(range(8))
    assert tour_length(result.solution, distances) == pytest.approx(result.objective)


@pytest.mark.parametrize("symmetric", [True, False])
def test_leaving_edges_out_for_room_proves_nothing_about_them(monkeypatch, symmetric):
    distances = np.random.default_rng(0).integers(100, size=(25, 25))
    tour = Tour(distances + symmetric * distances.T)
    shortest = solve(tour).objective
    monkeypatch.setattr(proof, "good_tour", lambda distances, *_: np.arange(len(distances)))
    assert solve(tour).objective == shortest
    monkeypatch.setattr(proof, "MOST_EDGES", 10)
    result = solve(tour)
    assert result.status == "limit"
    assert result.bound <= shortest < result.objective


@pytest.mark.parametrize("count", [9, 10])
def test_a_bisection_is_the_best_of_all(count):
    edges = np.random.default_rng(count).integers((count, count, 9), size=(25, 3))
    edges = (edges - (0, 0, 2 * (count % 2))).tolist()  # some weights are negative

    def cut(side):
        return sum(weight for one, other, weight in edges if (one in side) != (other in side))

    result = solve(Bisection(edges, range(count)))
    assert sorted(map(len, result.solution)) == [count // 2, (count + 1) // 2]
    assert cut(result.solution[0]) == pytest.approx(result.objective)
    assert cut(result.solution[0]) == min(
        map(cut, itertools.combinations(range(count), count // 2))
    )


def test_a_bisection_at_a_limit_still_gives_a_good_split():
    rng = np.random.default_rng(0)
    pairs = rng.integers(100, size=(800, 2))
    crossing = pairs.sum(axis=1) % 2 == 1
    pairs = np.r_[pairs[~crossing], pairs[crossing][:9]]
    result = solve(Bisection(pairs.tolist(), range(100)), node_limit=0)
    assert (result.status, result.objective) == ("limit", 9)
    assert [len({node % 2 for node in side}) for side in result.solution] == [1, 1]


@pytest.mark.parametrize(
    "name", ["p0033", "egout", "flugpl", "ulysses22", "gr24", "bayg29", "bays29", "kroA100"]
)
def test_published_optima_are_proven(data, name):
    (known,) = (each for each in read_csv(data / "solver" / "optima.csv") if each["name"] == name)
    result = solve(data / "solver" / known["file"], engine="own")
    assert (result.status, result.objective) == ("optimal", pytest.approx(float(known["optimum"])))


def test_the_demo_draws_its_search(run):
    assert run("demo", "solve").count("infeasible") == 3
