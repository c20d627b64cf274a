"""The page for a branch-and-bound search."""

import numpy as np
from matplotlib.collections import LineCollection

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

FATES = {"branched": GREY, "solved": COLOURS[2], "pruned": COLOURS[1], "infeasible": COLOURS[7]}


@page_of.register
def _search_page(result: Result) -> Page:
    blocks: list[Block] = [_tree_plot(result)] if result.tree else []
    if result.history:
        plot, axes = new_plot("seconds", "objective")
        seconds, *values = np.array(result.history).T
        for name, each in zip(("best solution", "proven bound"), values, strict=True):
            axes.step(
                seconds, np.where(np.isfinite(each), each, np.nan), ".-", where="post", label=name
            )
        add_legend(plot)
        blocks.append(Plot("Bound and incumbent", "The search is over when they meet.", plot))
    if result.route is not None:
        plot, axes = new_plot()
        axes.plot(*np.concatenate([result.route, result.route[:1]]).T[:2], ".-", linewidth=1.2)
        axes.set_aspect("equal")
        blocks.append(Plot("The tour", f"Its length is {figure(result.objective or 0)}.", plot))
    solution = result.as_json()["solution"]
    if solution is not None:
        rows = list(solution.items() if isinstance(solution, dict) else enumerate(solution, 1))
        blocks.append(Table(("", "Value"), rows, folded="The solution"))
    headlines = {"optimal": "Solved, and proven the best", "limit": "Stopped at a limit"}
    figures = {
        key: figure(value)
        for key in ("objective", "bound")
        if (value := getattr(result, key)) is not None
    }
    headline = headlines.get(result.status, f"The problem is {result.status}")
    lead = [Text(f"Problem: {described(result.problem)}.")] if result.problem else []
    return Page(
        "solve",
        "Stopped by roundoff" if result.imprecise else headline,
        [*lead, Text(IMPRECISE)] if result.imprecise else lead,
        figures={**figures, "nodes": result.nodes},
        sections=[Section("The search", blocks)],
    )


def _tree_plot(result: Result) -> Plot:
    """Each node stands above the middle of its leaves. Parents come before their children."""
    parents = [visit.parent or 0 for visit in result.tree]
    leaves = np.ones(len(parents))
    leaves[parents[1:]] = 0
    for node in range(len(parents) - 1, 0, -1):
        leaves[parents[node]] += leaves[node]
    left, free, depth = np.zeros((3, len(parents)))
    for node, parent in list(enumerate(parents))[1:]:
        left[node] = free[node] = free[parent]
        free[parent] += leaves[node]
        depth[node] = depth[parent] + 1
    points, many = np.column_stack([left + leaves / 2, -depth]), len(parents) > 40
    plot, axes = new_plot()
    edges = list(np.stack([points, points[parents]], axis=1))
    axes.add_collection(
        LineCollection(edges, colors=GREY, linewidths=0.4 if many else 1, rasterized=many, zorder=0)
    )
    for fate, colour in FATES.items():
        mine = [visit.fate == fate for visit in result.tree]
        axes.scatter(
            points[mine, 0],
            points[mine, 1],
            s=6 if many else 70,
            color=colour,
            linewidths=0,
            label=fate,
            rasterized=many,
        )
    add_legend(plot, columns=4)
    return Plot("The search tree", f"The first {len(parents):,} of {result.nodes:,} nodes.", plot)
