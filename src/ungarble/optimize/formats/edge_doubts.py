"""Whether a table without titles is plainly a list of edges.

Coordinates, knapsack items and matrices also come as two or three numbers to a line. So a table of
numbers is a graph only if it shows something that lists of edges have and measurements lack.
"""

import math
from collections import Counter
from itertools import pairwise

import numpy as np

from ungarble._core import Array
from ungarble._scipy import csgraph, sparse
from ungarble.optimize.formats.edge_tables import NUMERIC

NUMBERED = 0.8  # the share of the numbers up to the highest that a numbering of nodes uses
MANY = 20  # edges, among which a node may well have none
SHARED = 0.15  # the share of the nodes of an ordered list that stand in both columns
NEAR_LOOPS = 40  # lines whose numbers differ by 1 or 2. Coordinates would then have 10 loops
DEVIATIONS = 4.0  # by which the two columns must favour the same numbers
SHIFTS = (1, 2, 5, 10, 20, 50, 100)  # people prefer round coordinates, so these are all compared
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
    graph = sparse.coo_array((np.ones(len(edges)), tuple(edges.T)), (len(labels), len(labels)))
    parts = csgraph.connected_components(graph, directed=False)[0] - (len(labels) - len(joined))
    numbered = labels[0] <= 1 and len(labels) >= NUMBERED * labels[-1]
    if not numbered and parts > 1 and len(edges) < len(joined):
        return "its numbers are no numbering of nodes, and few come up twice, as in measurements"
    by_rule = _is_listed_both_ways(edges) or _is_ordered(edges)
    complete = len(labels) > np.ptp(labels) or len(edges) >= MANY  # so few lines skip no number
    if numbered and complete and by_rule and not np.isin(ends[loops, 0], joined).any():
        return ""
    if _is_walk(table) or _share_their_numbers(table):
        return ""
    if not loops.any() and np.isin(np.abs(np.diff(table)), (1, 2)).sum() >= NEAR_LOOPS:
        return ""
    return "its pairs of numbers come in no order, and could as well be coordinates"


def _is_walk(table: Array) -> bool:
    """Tell whether each line starts where the one above ends, and leads somewhere new."""
    onward = len(np.unique(table[:, 0])) == len(table) > 1
    return onward and np.array_equal(table[1:, 0], table[:-1, 1])


def _is_listed_both_ways(edges: Array) -> bool:
    """Tell whether each edge is also listed backwards."""
    return np.array_equal(np.unique(edges, axis=0), np.unique(edges[:, ::-1], axis=0))


def _is_ordered(edges: Array) -> bool:
    """Tell whether all edges have their lower end on one side.

    So do coordinates whose ranges lie apart, but they have hardly a number in both columns.
    """
    first, second = edges.T
    shared = len(np.intersect1d(first, second)) / max(len(np.unique(edges)), 1)
    return bool(((first < second).all() or (first > second).all()) and shared >= SHARED)


def _share_their_numbers(table: Array) -> bool:
    """Test whether a number that is frequent in one column is frequent in the other.

    A node is so by its degree. A coordinate is so only by its region, and then the numbers beside
    it match as well. This is a sign test of each number against those.
    """
    first, second = (Counter(map(int, column)) for column in table.T)
    labels = sorted(first.keys() | second.keys())
    gaps = Counter(b - a for a, b in pairwise(labels))
    unit = math.gcd(*gaps) or 1
    shifts = {unit * each for each in SHIFTS} | {gap for gap, _ in gaps.most_common(3)}
    own = np.log1p([*first.values()])

    def mismatch(shift: int) -> Array:
        return np.abs(own - np.log1p([second[label + shift] for label in first]))

    exact = mismatch(0)
    signs = (np.sign(mismatch(side * shift) - exact) for shift in shifts for side in (-1, 1))
    return all(each.sum() > DEVIATIONS * np.sqrt(np.count_nonzero(each)) for each in signs)
