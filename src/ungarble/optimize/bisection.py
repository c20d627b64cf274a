"""Split a graph into two halves of equal size, cutting edges of the least weight."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ungarble._core import Array, InputError
from ungarble.optimize.programs import Program, program


@dataclass(frozen=True)
class Bisection:
    edges: Sequence[tuple[Hashable, Hashable] | tuple[Hashable, Hashable, float]]
    loose: Sequence[Hashable] = ()  # nodes that have no edge

    @property
    def nodes(self) -> list[Hashable]:
        return list(dict.fromkeys([*(end for edge in self.edges for end in edge[:2]), *self.loose]))

    @property
    def weights(self) -> Array:
        return np.array([(*edge, 1)[2] for edge in self.edges], float)

    def describe(self) -> dict[str, Any]:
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
        places, weights = {node: place for place, node in enumerate(self.nodes)}, self.weights
        if len(places) < 2 or not len(weights):
            raise InputError("a bisection needs two nodes and an edge")
        count, ends = len(places), np.array([[places[e[0]], places[e[1]]] for e in self.edges])
        negative = weights < 0
        signs = np.column_stack([np.ones(len(ends)), np.where(negative, 1, -1)])
        across = sparse.coo_array(
            (signs.ravel(), (np.arange(len(ends)).repeat(2), ends.ravel())), (len(ends), count)
        )
        cuts = sparse.diags_array(np.where(negative, -1.0, 1.0))
        matrix = sparse.block_array([[across, cuts], [-across, cuts], [np.ones((1, count)), None]])
        upper = np.ones(count + len(ends))
        upper[np.bincount(ends.ravel()).argmax()] = 0  # the two sides could trade names
        return program(
            np.concatenate([np.zeros(count), weights]),
            matrix,
            low=[*np.zeros(len(ends)), *(-2.0 * negative), count // 2],
            high=[*np.full(2 * len(ends), np.inf), (count + 1) // 2],
            upper=upper,
            integer=np.arange(len(upper)) < count,
        )

    def sides(self, point: Array) -> list[list[Hashable]]:
        """The two halves, from a solution of `as_program`."""
        placed = list(zip(self.nodes, point, strict=False))
        return [[node for node, at in placed if at == side] for side in (0, 1)]
