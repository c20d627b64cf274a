"""Split a graph into two halves of equal size, cutting edges of the least weight."""

from __future__ import annotations

import time
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ungarble._core import Array, InputError
from ungarble._scipy import sparse
from ungarble.optimize.programs import Program, program

PASSES = 10  # of Kernighan and Lin's, which seldom gain after the first few


@dataclass(frozen=True)
class Bisection:
    """The problem of splitting a graph into equal halves, cutting edges of the least weight.

    Attributes:
        edges: Each is two nodes, and a weight unless that is 1.
        loose: The nodes that have no edge.

    Example:
        >>> solve(Bisection([("a", "b", 5), ("b", "c", 2), ("c", "d", 5)])).objective
        2.0
    """

    edges: Sequence[tuple[Hashable, Hashable] | tuple[Hashable, Hashable, float]]
    loose: Sequence[Hashable] = ()

    @property
    def nodes(self) -> list[Hashable]:
        """All of them, in the order of their first mention."""
        return list(dict.fromkeys([*(end for edge in self.edges for end in edge[:2]), *self.loose]))

    @property
    def weights(self) -> Array:
        return np.array([(*edge, 1)[2] for edge in self.edges], float)

    @cached_property
    def _ends(self) -> Array:
        places = {node: place for place, node in enumerate(self.nodes)}
        return np.array([[places[edge[0]], places[edge[1]]] for edge in self.edges])

    @property
    def _anchor(self) -> int:
        """The two sides could trade names, so the node with most edges is kept on side 0."""
        return int(np.bincount(self._ends.ravel()).argmax())

    def describe(self) -> dict[str, Any]:
        """Its kind, size and sense."""
        joins = np.array([edge[0] != edge[1] for edge in self.edges], bool)
        return {
            "kind": "bisection",
            "nodes": len(self.nodes),
            "edges": int(joins.sum()),
            "weight": float(self.weights[joins].sum()),
            "sense": "minimise",
        }

    def as_program(self) -> Program:
        """A 0 or 1 for each node's side, and then for each edge whether it is cut.

        A positive weight presses its cut down on the difference of the two sides. A negative one
        presses it up against their sum, and against 2 less their sum.
        """
        count, ends, weights = len(self.nodes), self._ends, self.weights
        if count < 2 or not len(weights):
            raise InputError("a bisection needs two nodes and an edge")
        negative = weights < 0
        signs = np.column_stack([np.ones(len(ends)), np.where(negative, 1, -1)])
        across = sparse.coo_array(
            (signs.ravel(), (np.arange(len(ends)).repeat(2), ends.ravel())), (len(ends), count)
        )
        cuts = sparse.diags_array(np.where(negative, -1.0, 1.0))
        matrix = sparse.block_array([[across, cuts], [-across, cuts], [np.ones((1, count)), None]])
        upper = np.ones(count + len(ends))
        upper[self._anchor] = 0
        return program(
            np.concatenate([np.zeros(count), weights]),
            matrix,
            low=[*np.zeros(len(ends)), *(-2.0 * negative), count // 2],
            high=[*np.full(2 * len(ends), np.inf), (count + 1) // 2],
            upper=upper,
            integer=np.arange(len(upper)) < count,
        )

    def good_point(self, deadline: float) -> Array:
        """A solution of `as_program` with no proof, so that a limit leaves a split to show."""
        count, (one, other) = len(self.nodes), self._ends.T
        graph = sparse.csr_array((self.weights * (one != other), (one, other)), (count, count))
        signs, graph = np.where(np.arange(count) < count // 2, 1.0, -1.0), graph + graph.T
        for _ in range(PASSES):
            if not _improve(graph, signs, deadline):
                break
        return np.r_[signs != signs[self._anchor], signs[one] != signs[other]] * 1.0

    def sides(self, point: Array) -> list[list[Hashable]]:
        """The two halves, from a solution of `as_program`."""
        placed = list(zip(self.nodes, point, strict=False))
        return [[node for node, at in placed if at == side] for side in (0, 1)]


def _improve(graph: sparse.csr_array, signs: Array, deadline: float) -> bool:
    """One pass of Kernighan and Lin: move the best unmoved node of each side in turn, even at a
    loss, and keep the moves up to where the cut was lightest. Says whether `signs` changed."""
    unmoved, pulls, moved, gains = signs.copy(), graph @ signs, [], []
    for side in (1, -1) * (len(signs) // 2):
        if time.monotonic() > deadline:
            break
        node = int(np.where(unmoved == side, -side * pulls, -np.inf).argmax())
        moved.append(node)
        gains.append(-side * pulls[node])
        edges = slice(*graph.indptr[node : node + 2])
        pulls[graph.indices[edges]] -= 2 * side * graph.data[edges]
        unmoved[node] = 0
    swaps = int(np.r_[0, np.cumsum(gains)[1::2]].argmax())
    signs[moved[: 2 * swaps]] *= -1
    return swaps > 0
