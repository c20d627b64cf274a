"""Whether a table without titles is plainly a list of edges.

Coordinates, knapsack items and matrices also come as two or three numbers to a line. What marks
a graph is that both columns name the same things, and that those come up again and again.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ungarble.optimize.formats.edge_tables import NUMERIC

NUMBERED = 0.8  # the share of the numbers up to the highest that a numbering of nodes uses
LOOPS = 0.15  # the most lines that join a node to itself though it has edges; a matrix has a third


def doubt(rows: list[list[str]]) -> str:
    """Why these rows of two or three cells may be something else; nothing if there is no doubt."""
    pairs = [(row[0], row[1]) for row in rows]
    first, others = pairs[0], {end for pair in pairs[1:] for end in pair}
    numeric = [all(map(NUMERIC.fullmatch, column)) for column in zip(*pairs, strict=True)]
    if others and all(map(NUMERIC.fullmatch, others)) and not any(map(NUMERIC.fullmatch, first)):
        return f"its titles {first[0]} and {first[1]} do not name the two ends of an edge"
    if numeric[0] != numeric[1]:
        return "one column has names and the other has numbers"
    if all(numeric):
        return _doubt_of_numbers(pairs)
    left, right = ({pair[k] for pair in pairs} for k in (0, 1))
    if not left & right and len(left) == len(pairs):
        return "no name in its first column comes up again"
    if len(rows[0]) == 2 and not others.intersection(first):
        return f"{first[0]} and {first[1]}, which come up only once, may be titles"
    return ""


def _doubt_of_numbers(pairs: list[tuple[str, str]]) -> str:
    if stray := next((end for pair in pairs for end in pair if not end.isdecimal()), ""):
        return f"{stray} looks like a measurement, not a node"
    labels, ends = np.unique(np.array(pairs, float), return_inverse=True)
    loops = ends[:, 0] == ends[:, 1]
    edges = ends[~loops]
    joined = np.unique(edges)
    if np.isin(ends[loops, 0], joined).sum() > LOOPS * len(ends):
        return "many lines have the same number twice, as in a matrix or in coordinates"
    if len(labels) >= NUMBERED * labels[-1]:
        return ""
    if int(pairs[0][0]) == len(pairs) - 1 and int(pairs[0][1]) == labels[-1]:
        return "its first line looks like a knapsack's count of items and capacity"
    graph = sparse.coo_array((np.ones(len(edges)), tuple(edges.T)), (len(labels), len(labels)))
    parts = connected_components(graph, directed=False)[0] - (len(labels) - len(joined))
    if parts > 1 and len(edges) < len(joined):
        return "its numbers are no numbering of nodes, and few come up twice, as in measurements"
    return ""
