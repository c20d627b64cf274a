"""Split a graph into two halves of equal size, cutting edges of the least weight."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse

from ungarble._core import InputError
from ungarble._text import cells, number, read_text
from ungarble.optimize.programs import Program, program

_ENDS = [("source", "target"), ("from", "to"), ("src", "dst"), ("node1", "node2")]
_WEIGHTS = ("weight", "cost", "value")


@dataclass(frozen=True)
class Bisection:
    edges: Sequence[tuple[Hashable, Hashable] | tuple[Hashable, Hashable, float]]
    loose: Sequence[Hashable] = ()  # nodes that have no edge

    @property
    def nodes(self) -> list[Hashable]:
        return list(dict.fromkeys([*(end for edge in self.edges for end in edge[:2]), *self.loose]))

    def as_program(self) -> Program:
        """A 0 or 1 for each node's side, and for each edge a cut that covers their difference."""
        places = {node: place for place, node in enumerate(self.nodes)}
        weights = np.array([(*edge, 1)[2] for edge in self.edges], float)
        if len(places) < 2 or not len(weights) or (weights < 0).any():
            raise InputError("a bisection needs two nodes, an edge, and no negative weight")
        count, ends = len(places), np.array([[places[e[0]], places[e[1]]] for e in self.edges])
        rows = np.arange(len(ends)).repeat(2)
        across = sparse.coo_array(
            (np.tile([1, -1], len(ends)), (rows, ends.ravel())), (len(ends), count)
        )
        cuts = sparse.eye_array(len(ends))
        matrix = sparse.block_array([[across, cuts], [-across, cuts], [np.ones((1, count)), None]])
        upper = np.ones(count + len(ends))
        upper[np.bincount(ends.ravel()).argmax()] = 0  # the two sides could trade names
        return program(
            np.concatenate([np.zeros(count), weights]),
            matrix,
            low=[*np.zeros(2 * len(ends)), count // 2],
            high=[*np.full(2 * len(ends), np.inf), (count + 1) // 2],
            upper=upper,
            integer=np.arange(len(upper)) < count,
        )


def read_bisection(path: Path) -> Bisection:
    """Each line has two nodes and perhaps a weight. A node without edges is joined to itself."""
    lines = [
        (line, text)
        for line, text in enumerate(read_text(path).splitlines(), 1)
        if text.strip(" \t,;") and not text.lstrip().startswith(("#", "%", "```"))
    ]
    separator = next((each for each in "\t;,|" if lines and each in lines[-1][1]), " ")
    rows = [(line, cells(text, separator)) for line, text in lines]
    columns = None
    for place, (_, words) in enumerate(rows[:10]):
        titles = [word.lower() for word in words]
        for ends in (ends for ends in _ENDS if set(ends) <= set(titles)):
            columns = [titles.index(title) for title in (*ends, *_WEIGHTS) if title in titles][:3]
            rows = [row for row in rows[place + 1 :] if row[1] != words]
            break
        if columns:
            break
    edges = []
    for line, words in rows:
        chosen = [words[k] for k in columns if k < len(words)] if columns else words
        if len(chosen) not in (2, 3) or not (chosen[0] and chosen[1]):
            raise InputError(f"{path}, line {line}: expected two nodes and perhaps a weight")
        weight = number(chosen[2].replace(",", "."), path, line) if chosen[2:] else 1.0
        if weight < 0:
            raise InputError(f"{path}, line {line}: a weight cannot be negative")
        edges.append((chosen[0], chosen[1], weight))
    if not edges:
        raise InputError(f"{path} has no edges, and its name does not end in .mps, .lp or .tsp")
    return Bisection(edges)
