"""The page for a branch-and-bound search."""

from collections.abc import Iterator

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ungarble._core import Array, counted
from ungarble.optimize import Result
from ungarble.optimize.wording import IMPRECISE, described, figure
from ungarble.report.page import (
    COLOURS,
    GREY,
    Block,
    Page,
    Plot,
    Section,
    Table,
    Text,
    add_legend,
    new_plot,
    page_of,
)
from ungarble.report.samples import spread

FATES = {"branched": GREY, "solved": COLOURS[2], "pruned": COLOURS[1], "infeasible": COLOURS[7]}
MARKERS = dict(zip(FATES, "o*vX", strict=True))  # so that nothing rests on colour alone
MOST_NODES = 60  # of a tree that is drawn node by node
MOST_MOMENTS = 300  # of its history
MEANINGS = (
    "A node is split in two (branched), gives a solution (solved), cannot beat the best one "
    "(pruned), or holds none (infeasible)."
)


@page_of.register
def _search_page(result: Result) -> Page:
    lead = [Text(f"Problem: {described(result.problem)}.")] if result.problem else []
    lead += [Text(IMPRECISE)] * result.imprecise
    values = {"best solution": result.objective, "proven bound": result.bound}
    figures = {name: figure(value) for name, value in values.items() if value is not None}
    plots = [*_tree_plots(result), *_history_plots(result)]
    search: list[Block] = [*plots]
    if all(plot.trivial for plot in plots):
        search.append(Text(f"With {counted(result.nodes, 'node')}, there is no search to draw."))
    solution = [*_solution(result)]
    sections = [Section("The solution", solution)] * bool(solution) + [
        Section("The search", search)
    ]
    source = result.source or "a problem in memory"
    return Page(
        "solve", _headline(result), lead, figures | {"nodes": result.nodes}, sections, source
    )


def _headline(result: Result) -> str:
    if result.status in ("infeasible", "unbounded"):
        return f"The problem is {result.status}"
    stopped = "Stopped by roundoff" if result.imprecise else "Stopped at a limit"
    if result.objective is None:
        return f"{stopped}, with no solution"
    problem, value = result.problem or {}, figure(result.objective)
    if result.status != "optimal":
        return f"{stopped}: the best found is {value}"
    best = {"minimise": "minimum", "maximise": "maximum"}.get(
        problem.get("sense", ""), "best value"
    )
    if "cities" in problem:
        return f"The shortest tour is {value} long, and that is proven"
    best = "lightest cut" if problem.get("kind") == "bisection" else best
    return f"The {best} is {value}, and that is proven"


def _solution(result: Result) -> Iterator[Block]:
    solution, kind = result.as_json()["solution"], (result.problem or {}).get("kind", "")
    if result.route is not None:
        plot, axes = new_plot()
        closed = np.concatenate([result.route, result.route[:1]])
        axes.plot(closed[:, 0], closed[:, 1], linewidth=1.2, label="the tour")
        axes.plot(
            closed[:, 0],
            closed[:, 1],
            ".",
            color=GREY,
            markersize=5,
            label="a city",
            rasterized=len(closed) > 500,
        )
        axes.plot(*closed[0, :2], "s", color=COLOURS[1], label="the first")
        axes.set_aspect("equal")
        add_legend(plot)
        yield Plot("The tour", "Look for crossings: a shortest tour on a plane has none.", plot)
    if solution is None:
        return
    header, rows = ("Variable", "Value"), [("the solution", solution)]
    if isinstance(solution, dict):
        rows = [*solution.items()]
    elif kind == "bisection":
        header = ("Node", "Side")
        rows = [(node, side) for side, nodes in enumerate(solution, 1) for node in nodes]
    elif isinstance(solution, list | tuple):
        header = ("Stop", "City") if "tour" in kind else header
        rows = [(str(place), value) for place, value in enumerate(solution, 1)]
    rows = [(name, figure(value) if isinstance(value, float) else value) for name, value in rows]
    yield Table(header, rows, folded=f"As a table of {len(rows):,} rows" * (len(rows) > 12))


def _history_plots(result: Result) -> Iterator[Plot]:
    if not result.history:
        return
    plot, axes = new_plot("seconds", "objective")
    seconds, *values = spread(np.array(result.history), MOST_MOMENTS).T
    for name, each in zip(("best solution", "proven bound"), values, strict=True):
        finite = np.where(np.isfinite(each), each, np.nan)
        axes.step(seconds, finite, ".-", where="post", label=name)
    axes.locator_params(nbins=4)
    add_legend(plot)
    caption = "Look at the gap between the lines: the best solution is proven once they meet."
    states = {state[1:] for state in result.history if np.isfinite(state[1:]).any()}
    yield Plot("Bound and incumbent", caption, plot, trivial=len(states) < 2)


def _tree_plots(result: Result) -> Iterator[Plot]:
    if not result.tree:
        return
    fates, parents = np.array([v.fate for v in result.tree]), [v.parent or 0 for v in result.tree]
    depths = np.zeros(len(parents), int)
    for node, parent in list(enumerate(parents))[1:]:  # parents come before their children
        depths[node] = depths[parent] + 1
    if len(parents) > MOST_NODES:
        plot = _nodes_by_depth(fates, depths)
        caption = (
            "The tree is too large to draw node by node. Look for the depth where it thins out."
        )
    else:
        plot = _nodes(fates, depths, parents)
        caption = "The search starts at the top. Look for branches that end early: they saved work."
    add_legend(plot, columns=4)
    if len(parents) < result.nodes:
        caption += f" These are the first {len(parents):,} of {result.nodes:,} nodes."
    yield Plot("The search tree", f"{caption} {MEANINGS}", plot, trivial=len(parents) < 2)


def _nodes_by_depth(fates: Array, depths: Array) -> Figure:
    plot, axes = new_plot("depth", "nodes")
    kinds = [fate for fate in FATES if fate in fates]
    edges = np.arange(0, depths.max() + 2 + depths.max() // 60, depths.max() // 60 + 1) - 0.5
    parts, colours = [depths[fates == fate] for fate in kinds], [FATES[fate] for fate in kinds]
    axes.hist(parts, edges.tolist(), stacked=True, color=colours, label=kinds, rwidth=0.85)
    axes.locator_params(integer=True, nbins=6)
    return plot


def _nodes(fates: Array, depths: Array, parents: list[int]) -> Figure:
    """Each node stands above the middle of its leaves."""
    leaves = np.ones(len(parents))
    leaves[parents[1:]] = 0
    for node in range(len(parents) - 1, 0, -1):
        leaves[parents[node]] += leaves[node]
    left, free = np.zeros((2, len(parents)))
    for node, parent in list(enumerate(parents))[1:]:
        left[node] = free[node] = free[parent]
        free[parent] += leaves[node]
    points = np.column_stack([left + leaves / 2, -depths])
    plot, axes = new_plot()
    edges = list(np.stack([points, points[parents]], axis=1))
    axes.add_collection(LineCollection(edges, colors=GREY, linewidths=1, zorder=0))
    for fate in (fate for fate in FATES if fate in fates):
        across, up = points[fates == fate].T
        axes.scatter(across, up, s=70, color=FATES[fate], marker=MARKERS[fate], label=fate)
    return plot
