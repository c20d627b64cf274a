"""Branch and bound: answers beside brute force, proofs beside HiGHS, and its pace beside pybnb."""

import math
import statistics
import time
from collections import Counter
from functools import partial

import numpy as np
import pybnb
from scipy.spatial.distance import cdist

from benchmarks.common import header, row, run, stopwatch
from benchmarks.solver_peers import FAMILIES, highs_program, highs_tour
from tests.optimize.big_m import agrees, big_m_program, brute_force
from training.data import files
from training.tiny import few, scaled
from ungarble.optimize import Bisection, Estimate, Tour, branch_and_bound, solve
from ungarble.optimize.formats import read_problem

LIMIT = 60
ENGINES = ("own", "textbook", "highs")


def big_m():
    right = Counter()
    for seed in few(range(200_000, 200_300), 3):
        truth = brute_force(model := big_m_program(seed))
        right.update(each for each in ENGINES if agrees(solve(model, engine=each), *truth))
    header("Engine", "Of 300, agree with brute force")
    for engine in ENGINES:
        row(engine, right[engine])


def timed(job):
    """Its value, and the seconds of CPU that it took."""
    started = time.process_time()
    return job(), time.process_time() - started


def compare(problems, peer, engines=("own",)):
    """Each problem's time in our engines over that in the peer, once all have been warmed up."""
    header("Instance", "Engine", "Status", "HiGHS's optimum", "Nodes", "Seconds", "Times HiGHS's")
    ratios = {engine: [] for engine in engines}
    solve(next(iter(problems.values())), engine="own", node_limit=3)
    for name, problem in problems.items():
        optimum, taken = timed(partial(peer, problem))
        for engine in engines:
            result, seconds = timed(partial(solve, problem, engine=engine, time_limit=LIMIT))
            met = "met" if math.isclose(result.objective, optimum, rel_tol=1e-6) else "NOT MET"
            ratios[engine].append(seconds / taken)
            figures = result.nodes, f"{seconds:.2f}", f"{seconds / taken:.1f}"
            row(name, engine, result.status, met, *figures)
    for engine in engines:
        row("median", engine, "", "", "", "", f"{statistics.median(ratios[engine]):.2f}")


def published(suffix):
    return {path.stem: read_problem(path) for path in files("solver") if path.suffix == suffix}


def programs():
    compare(published(".mps"), highs_program, ("own", "highs"))


def made_programs():
    made = {
        f"{family.__name__} {seed}": family(np.random.default_rng(seed))
        for family in scaled(FAMILIES, FAMILIES[-1:])
        for seed in few(range(10, 13))
    }
    compare(made, highs_program)


def tours():
    compare(published(".tsp"), highs_tour)


def made_tours():
    made = {}
    for seed in few(range(10, 14)):
        rng = np.random.default_rng(seed)
        places = rng.integers(1000, size=(scaled(80, 10), 2))
        plane = np.rint(cdist(places, places))
        made[f"80 in a plane {seed}"] = Tour(plane)
        part = plane[:50, :50]
        made[f"50 with detours {seed}"] = Tour(part + rng.integers(50, size=part.shape))
    compare(made, highs_tour)


def bisections():
    pairs, made = np.column_stack(np.triu_indices(40, 1)), {}
    for count in scaled((60, 80, 120), [20]):
        edges = np.random.default_rng(count).permutation(pairs)[:count].tolist()
        made[f"{count} edges on 40 nodes"] = Bisection(edges, range(40))
    compare(made, lambda graph: highs_program(graph.as_program()))


class FullTree(pybnb.Problem):
    """A tree that no bound prunes, so that only the engine is timed."""

    def __init__(self, height):
        self.height, self.depth = height, 0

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
        for _ in range(2 * (self.depth < self.height)):
            child = pybnb.Node()
            child.state = self.depth + 1
            yield child


def pace():
    height = scaled(15, 5)
    engines = {
        "ungarble": lambda: branch_and_bound(
            0, lambda *_: Estimate(0), lambda d: [d + 1] * 2 * (d < height), strategy="best-first"
        ),
        "pybnb": lambda: pybnb.solve(FullTree(height), comm=None, log=None),
    }
    header("Engine", "Nodes", "Nodes a second")
    for name, search in engines.items():
        with stopwatch() as seconds:
            nodes = search().nodes
        row(name, nodes, f"{nodes / seconds():,.0f}")


if __name__ == "__main__":
    run(big_m, programs, made_programs, tours, made_tours, bisections, pace)
