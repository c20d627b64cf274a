"""Branch and bound: proofs within a minute, beside HiGHS; and the engine's pace, beside pybnb."""

import math

import numpy as np
import pybnb

from benchmarks.common import header, row, run, stopwatch
from tests.files import read_csv
from tests.real import DATA
from ungarble.optimize import Bisection, Estimate, branch_and_bound, solve

LIMIT = 60


def timed(problem, **options):
    with stopwatch() as seconds:
        result = solve(problem, time_limit=LIMIT, **options)
    return result, seconds()


def instances(kind):
    header("Instance", "Status", "Known optimum", "Nodes", "Seconds", "Times HiGHS's")
    for known in (
        each for each in read_csv(DATA / "solver" / "optima.csv") if each["kind"] == kind
    ):
        result, seconds = timed(path := DATA / "solver" / known["file"])
        right = math.isclose(result.objective or 0, float(known["optimum"]), rel_tol=1e-5)
        ratio = f"{seconds / timed(path, engine='highs')[1]:.1f}" if kind == "milp" else ""
        row(
            known["name"],
            result.status,
            "met" if right else "not met",
            result.nodes,
            f"{seconds:.1f}",
            ratio,
        )


def programs():
    instances("milp")


def tours():
    instances("tsp")


def bisections():
    header("Edges on 40 nodes", "Status", "Nodes", "Seconds", "Times HiGHS's")
    pairs = np.column_stack(np.triu_indices(40, 1))
    for count in (60, 80, 120):
        graph = Bisection(
            np.random.default_rng(count).permutation(pairs)[:count].tolist(), range(40)
        )
        (result, seconds), (peer, taken) = timed(graph), timed(graph, engine="highs")
        assert result.bound - 1e-6 <= peer.objective <= result.objective + 1e-6
        row(count, result.status, result.nodes, f"{seconds:.1f}", f"{seconds / taken:.1f}")


class FullTree(pybnb.Problem):
    """A tree that no bound prunes, so that only the engine is timed."""

    depth = 0

    def sense(self):
        return pybnb.minimize

    def objective(self):
        return math.inf

    def bound(self):
        return 0

    def save_state(self, node):
        node.state = self.depth

    def load_state(self, node):
        self.depth = node.state

    def branch(self):
        for _ in range(2 * (self.depth < 15)):
            child = pybnb.Node()
            child.state = self.depth + 1
            yield child


def pace():
    engines = {
        "ungarble": lambda: branch_and_bound(
            0, lambda *_: Estimate(0), lambda d: [d + 1] * 2 * (d < 15), strategy="best-first"
        ),
        "pybnb": lambda: pybnb.solve(FullTree(), comm=None, log=None),
    }
    header("Engine", "Nodes", "Nodes a second")
    for name, search in engines.items():
        with stopwatch() as seconds:
            nodes = search().nodes
        row(name, nodes, f"{nodes / seconds():,.0f}")


if __name__ == "__main__":
    run(programs, tours, bisections, pace)
