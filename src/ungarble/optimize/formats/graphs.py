"""Graphs to bisect: the forms that declare themselves, and lists that are plainly of edges."""

import re
from collections import Counter
from pathlib import Path

from ungarble._core import InputError
from ungarble._text import number
from ungarble.optimize.bisection import Bisection
from ungarble.optimize.formats.edge_doubts import doubt
from ungarble.optimize.formats.edge_tables import Line, titled, weights, without_comments

MOST_LINES = 1_000_000  # each edge is a variable and two rows
MOST_NODES = 1_000_000  # that a header may declare

Edge = tuple[str, str, float]
_DIMACS_HEADER = re.compile(r"p\s+([a-z]+)\s+(\d+)\s+(\d+)")
_NETWORKX = re.compile(r"(.+?)[ \t,;]([^{]+?)[ \t,;](\{.*\})")
_NETWORKX_NUMBER = re.compile(r"['\"](\w+)['\"]: (?:np\.\w+\()?([-+]?[\d.]+(?:e[-+]?\d+)?)[,)}]")


def read_graph(path: Path, texts: list[str]) -> Bisection:
    if len(texts) > MOST_LINES:
        raise InputError(f"{path} has more than the limit of {MOST_LINES:,} lines")
    lines = [(n, text.strip(" ")) for n, text in enumerate(texts, 1) if text.strip(" \t,;")]
    plain = [(n, text) for n, text in lines if not text.startswith(("#", "%", "```"))]
    dimacs = [(n, text) for n, text in plain if text.split()[0] != "c"]
    if not plain:
        raise InputError(f"{path} has no edges, and its name does not end in .mps, .lp or .tsp")
    if dimacs and _DIMACS_HEADER.fullmatch(dimacs[0][1].strip()):
        return _dimacs(path, [(n, text.split()) for n, text in dimacs])
    if lines[0][1].lower().startswith("%%matrixmarket"):
        return _matrix_market(path, lines[0][1], [(n, text.split()) for n, text in plain])
    if _NETWORKX.fullmatch(plain[0][1]):
        whole = [(n, text) for n, text in lines if re.match(r"(?!# )\S.*\}$", text)]
        return _graph(_networkx(path, sorted({*plain, *whole})))
    rows = without_comments(path, lines)
    if (chosen := titled(path, rows)) is not None:
        return _graph(_edges(path, chosen))
    if _has_header(path, rows):
        nodes, count = map(int, rows[0][1])
        return _numbered(path, _edges(path, rows[1:]), nodes, count)
    if len(first := rows[0][1]) == 3 and first[2].isalpha() and rows[1:]:
        raise InputError(
            f"{path}, line {rows[0][0]}: {', '.join(first)} is no edge with a weight. "
            "Above a list of edges, the titles of the two ends are source and target"
        )
    edges = _edges(path, rows)
    declared = path.suffix.lower() in (".edgelist", ".edges") or any(
        re.match(r"#\s*(FromNodeId|Nodes: \d+)", text) for _, text in lines[:10]
    )
    if not declared and (reason := doubt([words for _, words in rows])):
        raise InputError(
            f"{path} may not be a list of edges: {reason}. If it is one, title its columns "
            "source and target, in a new first line. A program or a tour needs a name "
            "that ends in .mps, .lp or .tsp"
        )
    return _graph(edges)


def _edges(path: Path, rows: list[Line]) -> list[Edge]:
    for line, words in rows:
        if len(words) not in (2, 3) or not (words[0] and words[1]):
            raise InputError(
                f"{path}, line {line}: expected two nodes and perhaps a weight, "
                "as its name does not end in .mps, .lp or .tsp"
            )
    values = weights(path, [(line, words[2:]) for line, words in rows])
    ends = [end for _, words in rows for end in words[:2]]
    if all(re.fullmatch(r"\d+(\.0)?", end) for end in ends):  # as pandas writes a column with gaps
        ends = [end.removesuffix(".0") for end in ends]
    return list(zip(ends[::2], ends[1::2], values, strict=True))


def _graph(edges: list[Edge], loose: tuple[str, ...] = ()) -> Bisection:
    """A list that gives every edge once in each direction, as SNAP's do, means each edge once."""
    counts = Counter(edges)
    if all(count == counts[other, one, weight] for (one, other, weight), count in counts.items()):
        edges = [edge for edge in edges if edge[0] <= edge[1]]
    return Bisection(edges, loose)


def _has_header(path: Path, rows: list[Line]) -> bool:
    """Whether the first line counts the nodes and the edges, as in Gset."""
    (line, first), rest = rows[0], [words for _, words in rows[1:]]
    ends = [end for words in rest for end in words[:2]]
    if len(first) != 2 or not rest or not all(word.isdecimal() for word in first + ends):
        return False
    nodes, count = map(int, first)
    if all(len(words) == 3 for words in rest):
        return True
    if count != len(rest) or max(map(int, ends)) > nodes:
        return False
    if count <= nodes + 1:
        raise InputError(
            f"{path}, line {line}: {nodes} {count} may be an edge, or count the nodes and edges. "
            "Put the titles source and target above an edge, or in place of the counts"
        )
    return True


def _numbered(path: Path, edges: list[Edge], nodes: int, count: int) -> Bisection:
    """A graph whose header gives its size. Its nodes are numbered from 1, or from 0."""
    if nodes > MOST_NODES:
        raise InputError(f"{path} has more than the limit of {MOST_NODES:,} nodes")
    named = {end for edge in edges for end in edge[:2]}
    labels = tuple(str(k + ("0" not in named)) for k in range(nodes))
    if strays := named.difference(labels):
        raise InputError(f"{path} counts {nodes} nodes in its header, and has a node {min(strays)}")
    graph = _graph(edges, labels)
    if count not in (len(edges), len(graph.edges)):
        raise InputError(f"{path} counts {count} edges in its header, and has {len(edges)}")
    return graph


def _dimacs(path: Path, rows: list[Line]) -> Bisection:
    _, kind, nodes, count = rows[0][1]
    if kind not in ("edge", "edges", "col", "sp"):
        raise InputError(f"{path} is a DIMACS problem of the kind {kind}, not a graph to bisect")
    for line, words in rows[1:]:
        if words[0] not in ("e", "a"):
            raise InputError(f"{path}, line {line}: expected an edge, which begins with e or a")
    edges = _edges(path, [(line, words[1:]) for line, words in rows[1:]])
    return _numbered(path, edges, int(nodes), int(count))


def _matrix_market(path: Path, banner: str, rows: list[Line]) -> Bisection:
    size = re.fullmatch(r"(\d+) \1 (\d+)", " ".join(rows[0][1]))
    if not size or not re.search(r"coordinate\s+\w+\s+(general|symmetric)", banner.lower()):
        raise InputError(f"{path} is not a square matrix of coordinates, general or symmetric")
    return _numbered(path, _edges(path, rows[1:]), int(size[1]), int(size[2]))


def _networkx(path: Path, lines: list[tuple[int, str]]) -> list[Edge]:
    """Two nodes and a dict. The weight is its `weight`, or else its only number."""
    parsed = []
    for line, text in lines:
        if not (parts := _NETWORKX.fullmatch(text)):
            raise InputError(f"{path}, line {line}: expected two nodes and a dict, as on line 1")
        if not (nodes := _two_nodes(text[: parts.start(3)])):
            raise InputError(f"{path}, line {line}: spaces in the nodes hide where the first ends")
        numbers = dict(_NETWORKX_NUMBER.findall(parts[3]))
        if "weight" not in numbers and re.search(r"['\"]weight['\"]:", parts[3]):
            raise InputError(f"{path}, line {line}: the weight is not a number")
        parsed.append((line, nodes, numbers))
    keys = sorted({key for _, _, numbers in parsed for key in numbers})
    if len(keys) > 1 and "weight" not in keys:
        raise InputError(f"{path}: the weight could be {' or '.join(keys)}: call one weight")
    key = keys[0] if len(keys) == 1 else "weight"
    return [
        (one, other, number(numbers.get(key, "1"), path, line))
        for line, (one, other), numbers in parsed
    ]


def _two_nodes(text: str) -> list[str]:
    """Split by the last character. A node may be a tuple, as in a grid."""
    nodes = re.findall(rf"\([^()]*\)|[^{text[-1]}]+", text)
    return nodes if len(nodes) == 2 else []
