"""Whether a table without titles is plainly a list of edges.

Coordinates, knapsack items and matrices also come as two or three numbers to a line. What marks
a graph is that both columns name the same things, and that those come up again and again.
"""

import math

import numpy as np

from ungarble._scipy import csgraph, sparse
from ungarble.optimize.formats.edge_tables import NUMERIC

NUMBERED = 0.8  # the share of the numbers up to the highest that a numbering of nodes uses
CROWDED = 0.1  # the share of their range above which numbers may repeat by chance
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
    if [row[k : k + 1] for k, row in enumerate(rows[:4])] == [["0"]] * 3:
        return "its three lines have zeros on the diagonal, as in a matrix"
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
    table = np.array(pairs, float)
    labels, ends = np.unique(table, return_inverse=True)
    loops, steps = ends[:, 0] == ends[:, 1], np.diff(table[:, 0])
    edges, joined = ends[~loops], np.unique(ends[~loops])
    if np.isin(ends[loops, 0], joined).sum() > LOOPS * len(ends):
        return "many lines have the same number twice, as in a matrix or in coordinates"
    if len(steps) > 2 and table[0, 0] == len(steps) and table[0, 1] > table[1:, 1].max():
        return "its first line looks like a knapsack's count of items and capacity"
    # A path, a ring and a list of parents count their lines too, but keep to one direction.
    one_way = len(set(np.sign(table[:-1, 1] - table[:-1, 0]))) == 1
    if len(steps) > 2 and (steps == 1).all() and (labels[-1] > table[-1, 0] + 1 or not one_way):
        return "its first column only counts the lines, as in a list of cities or items"
    if labels[0] <= 1 and len(labels) >= NUMBERED * labels[-1]:
        return ""
    graph = sparse.coo_array((np.ones(len(edges)), tuple(edges.T)), (len(labels), len(labels)))
    parts = csgraph.connected_components(graph, directed=False)[0] - (len(labels) - len(joined))
    if parts > 1 and len(edges) < len(joined):
        return "its numbers are no numbering of nodes, and few come up twice, as in measurements"
    # Where there is little room between the numbers, they come up twice by chance.
    crowded = len(labels) * math.gcd(*map(int, labels)) > CROWDED * np.ptp(labels)
    in_order = (steps >= 0).all() or (table[:, 0] <= table[:, 1]).all()
    if crowded and not in_order and not (parts == 1 and np.ptp(labels) < len(labels)):
        return "its numbers are no numbering of nodes, and come in no order, as in measurements"
    return ""
