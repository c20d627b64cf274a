"""Lists of edges, in the ways of their writers, and the tables that only look like them."""

import numpy as np
import pytest

from tests.optimize.tables import as_text, cities, network
from ungarble import InputError
from ungarble.optimize import solve
from ungarble.optimize.formats import read_problem

PATH = [("1", "2", 5), ("2", "3", 7), ("3", "4", 5)]
PLAIN = [(one, other, 1) for one, other, _ in PATH]
NAMED = [("a", "b", 1200.5), ("b", "c", 3)]

READ = {
    "networkx": ("1 2 {'weight': 5}\n2 3 {'n': 1, 'weight': 7.0}\n3 4 {'weight': 5}", PATH),
    "networkx, no data": ("1 2 {}\n2 3 {}\n3 4 {}", PLAIN),
    "networkx, NumPy": ("a,b,{'km': np.float64(1200.5)}\nb,c,{'km': 3, 'by': 'x'}", NAMED),
    "networkx, grid": ("(0, 0) (0, 1) {}", [("(0, 0)", "(0, 1)", 1)]),
    "networkx, hashtags": ("#a b {}\nb c {}", [("#a", "b", 1), ("b", "c", 1)]),
    "Gset": ("4 3 \n1 2 5\n2 3 7\n3 4 5", PATH),
    "SNAP": ("# Nodes: 4\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n3\t4", PLAIN),
    "both directions": ("1 2\n2 1\n2 3\n3 2\n3 4\n4 3", PLAIN),
    "DIMACS": ("c a path\np edge 4 3\ne 1 2\ne 2 3\ne 3 4", PLAIN),
    "DIMACS arcs": ("p sp 4 3\na 1 2 5\na 2 3 7\na 3 4 5", PATH),
    "Matrix Market": (
        "%%MatrixMarket matrix coordinate integer general\n4 4 3\n1 2 5\n2 3 7\n3 4 5",
        PATH,
    ),
    "any third title": ("source,target,distance\n1,2,5\n2,3,7\n3,4,5", PATH),
    "no third title": ("source,target\n1,2,5\n2,3,7\n3,4,5", PATH),
    "numbered titles": ("id_1,id_2\n1,2\n2,3\n3,4", PLAIN),
    "letters for titles": ("u v w\n1 2 5\n2 3 7\n3 4 5", PATH),
    "one's own titles": ("home,away,goals\na,b,1200.5\nb,c,3", NAMED),
    "titles as a comment": ("# source,target,km\n1,2,5\n2,3,7\n3,4,5", PATH),
    "pandas": (",source,target,km\n0,1,2.0,5\n1,2,3.0,7\n2,3,4.0,5", PATH),
    "Gephi": ("Source,Target,Type,Id,Weight\na,b,Undirected,0,1200.5\nb,c,Undirected,1,3", NAMED),
    "thousands": ('from,to,km\na,b,"1,200.5"\nb,c,3', NAMED),
    "decimal commas": ("Roads\n\nFrom;To;Length\na;b;1.200,5\nb;c;3\n;;", NAMED),
    "a hashtag": (
        "source,target\n#a,b\nb,#a\nb,c",
        [("#a", "b", 1), ("b", "#a", 1), ("b", "c", 1)],
    ),
    "a quoted hashtag": ('source,target\n"#a",b\nb,c', [("#a", "b", 1), ("b", "c", 1)]),
    "comments": ("#my graph\n1 2\n#1 3\n2 3\n# 2 4\n3 4", PLAIN),
    "a flow network": (
        "source target\nsource a\na target",
        [("source", "target", 1), ("source", "a", 1), ("a", "target", 1)],
    ),
    "sparse numbers": ("101 205\n205 307", [("101", "205", 1), ("205", "307", 1)]),
}
REFUSED = {
    "a knapsack": ("3 50\n60 10\n35 20\n12 30", "knapsack"),
    "items": ("60 10\n35 20\n12 30\n10 7", "few come up twice"),
    "titled items": ("weight,value\n1,2\n2,3\n3,4", "titles weight and value"),
    "named items": ("item,weight,value\nmap,1,2\nrope,2,3", "line 1"),
    "coordinates": ("0,0\n30,0\n30,40\n15,45\n0,40", "may not be a list of edges"),
    "titled coordinates": ("x,y\n1,2\n2,3\n3,4", "titles x and y"),
    "numbered cities": ("1 5 2\n2 3 4\n3 6 1\n4 1 1", "counts the lines"),
    "round coordinates": ("10 20\n30 10\n20 30\n10 40", "could as well be coordinates"),
    "cities that use every number": (
        "0 3\n4 1\n2 5\n5 0\n1 2\n3 1",
        "title its columns source and",
    ),
    "decimals": ("0.5,1.5\n1.5,2.5", "0.5 looks like a measurement"),
    "a matrix": ("0 1 1\n1 0 1\n1 1 0", "as in a matrix"),
    "prices": ("tea,3\njam,4", "one column has names"),
    "a look-up table": ("ann,rome\nbob,oslo\ncy,rome", "no name in its first column"),
    "titles or an edge": ("person,friend\nann,bob\nbob,cy", "may be titles"),
    "counts or an edge": ("4 3\n1 2\n2 3\n3 4", "may be an edge, or count"),
    "Gset cut short": ("4 3\n1 2 1\n2 3 1", "counts 3 edges in its header, and has 2"),
    "a stray node": ("p edge 2 1\ne 1 3", "has a node 3"),
    "a formula": ("p cnf 2 1\n1 2 0", "of the kind cnf"),
    "a comma": ('source,target,weight\na,b,"1,200"\nb,c,3', "may be 1200 or 1.200"),
    "a point": ("from;to;km\na;b;1.200\nb;c;900", "1.200 may be 1200"),
    "three distances": ("0 3 1\n3 0 2\n1 2 0", "as in a matrix"),
    "three titles": ("x,y,z\n1,2,3\n2,3,1", "x, y, z is no edge"),
    "a hash": ("source,target\n#a,b\nb,c", "line 2: #a may be a node or begin a comment"),
    "two numbers": ("source,target,km,toll\na,b,1,2", "km or toll"),
    "a line of units": ("source,target\n(id),(id)\n1,2\n2,3", "line 2: .id. and"),
    "a missing node": ("source,target\n1,2\n2,NaN\n3,4", "line 3: 2 and NaN"),
    "a unit": ("source,target,length\na,b,3 km", "'3 km' is not a number"),
    "spaces in names": ("New York Rome {}", "spaces in the nodes"),
    "too many nodes": ("99999999999 1\n1 2 1", "limit of 1,000,000 nodes"),
}


@pytest.mark.parametrize("form", READ)
def test_a_list_of_edges_is_read(tmp_path, form):
    text, edges = READ[form]
    (tmp_path / "a.txt").write_text(text)
    assert read_problem(tmp_path / "a.txt").edges == edges


@pytest.mark.parametrize("form", REFUSED)
def test_what_is_not_plainly_a_graph_is_refused_with_the_doubt(tmp_path, form):
    text, message = REFUSED[form]
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_problem(tmp_path / "a.txt")


@pytest.mark.slow
def test_untitled_tables_of_cities_are_not_solved_as_graphs(tmp_path):
    """A dense cluster that lies wholly above the diagonal is just like an ordered list of edges."""
    rng, advised = np.random.default_rng(0), 0
    for _ in range(300):
        (tmp_path / "a.csv").write_text(as_text(cities(rng), ","))
        try:
            read_problem(tmp_path / "a.csv")
        except InputError as error:
            advised += "source and target" in str(error)
    assert advised >= 299


@pytest.mark.parametrize("form", ["shuffled", "sparse numbers", "ordered", "both ways"])
def test_a_network_is_read_without_titles_or_comments(tmp_path, form):
    edges = network(rng := np.random.default_rng(0))
    ordered = np.unique(np.sort(edges[edges[:, 0] != edges[:, 1]]), axis=0)
    table = {
        "shuffled": edges,
        "sparse numbers": rng.integers(10**9, size=300)[edges],
        "ordered": ordered,
        "both ways": np.concatenate([ordered, ordered[:, ::-1]]),
    }[form]
    (tmp_path / "a.txt").write_text(as_text(table))
    assert len(read_problem(tmp_path / "a.txt").edges) == len(table) // (1 + (form == "both ways"))


def test_titles_settle_a_table_that_could_be_cities(tmp_path):
    (tmp_path / "a.txt").write_text("source target\n0 3\n4 1\n2 5\n5 0\n1 2\n3 1")
    assert len(read_problem(tmp_path / "a.txt").edges) == 6


def test_a_header_counts_the_nodes_that_have_no_edge(tmp_path):
    (tmp_path / "G1").write_text("6 3\n1 2 5\n2 3 7\n3 4 -1")
    result = solve(tmp_path / "G1")
    assert (result.objective, sorted(map(sorted, result.solution))) == (-1, [[*"123"], [*"456"]])
    assert (result.problem["nodes"], result.problem["edges"]) == (6, 3)
