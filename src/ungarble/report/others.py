"""The pages for faces, gait and branch and bound."""

from collections.abc import Sequence

import numpy as np
from matplotlib.collections import LineCollection

from ungarble.motion import Gait, compare
from ungarble.optimize import Result
from ungarble.recognition import Gallery, Matches
from ungarble.report.devices import devices_page
from ungarble.report.page import (
    COLOURS,
    GREY,
    Block,
    Page,
    Picture,
    Pictures,
    Plot,
    Section,
    Table,
    Text,
    add_legend,
    new_plot,
    page_of,
)
from ungarble.report.pictures import address, signed
from ungarble.report.scan import skipped_blocks

MOST_QUERIES = 60
NO_PROOF = "A match says which gallery face is nearest. It is no proof of identity."
FATES = {"branched": GREY, "solved": COLOURS[2], "pruned": COLOURS[1], "infeasible": COLOURS[7]}


@page_of.register(list)
def _several_page(results: list) -> Page:  # type: ignore[type-arg]
    return _gaits_page(results) if isinstance(results[0], Gait) else devices_page(results)


def _face_space(gallery: Gallery) -> Section:
    axes = [
        Picture(f"axis {k + 1}", [address(signed(axis.reshape(gallery.size)))])
        for k, axis in enumerate(gallery.space.axes[:7])
    ]
    mean = Picture("mean face", [address(gallery.space.mean.reshape(gallery.size))])
    return Section(
        "The face space",
        [Pictures("The mean face, and the leading axes (eigenfaces)", [mean, *axes])],
    )


@page_of.register
def _gallery_page(gallery: Gallery) -> Page:
    people = [
        Picture(name, [address(face / 255)])
        for name, face in zip(gallery.people[:200], gallery.portraits, strict=False)
    ]
    sections = [
        Section("People", [Pictures("", people), *skipped_blocks(gallery.skipped)]),
        _face_space(gallery),
    ]
    return Page(
        "faces enroll",
        f"{len(gallery.people):,} people are enrolled",
        [Text(NO_PROOF)],
        sections=sections,
    )


@page_of.register
def _matches_page(result: Matches) -> Page:
    portraits = dict(zip(result.gallery.people, result.gallery.portraits / 255, strict=True))
    blocks: list[Block] = []
    for match, face in zip(result.images[:MOST_QUERIES], result.faces, strict=False):
        nearest = [
            Picture(f"{name} ({d:.2f})", [address(portraits[name])])
            for name, d in match.candidates[:3]
        ]
        blocks.append(
            Pictures(
                f"{match.name}: {match.person or 'a stranger'}",
                [Picture("asked", [address(face)]), *nearest],
                "row",
            )
        )
    rows = [
        (m.name, m.person or "a stranger", m.nearest, f"{m.distance:.2f}") for m in result.images
    ]
    blocks += [
        Table(("Image", "Person", "Nearest", "Distance"), rows, folded="All matches"),
        *skipped_blocks(result.skipped),
    ]
    known = sum(match.person is not None for match in result.images)
    lead = [
        Text(
            f"A face farther than {result.threshold:.2f} from everyone is a stranger's. {NO_PROOF}"
        )
    ]
    sections = [Section("Each face beside its nearest", blocks), _face_space(result.gallery)]
    return Page(
        "faces identify",
        f"{known:,} of {len(rows):,} faces match the gallery",
        lead,
        sections=sections,
    )


@page_of.register
def _gait_page(gait: Gait) -> Page:
    return _gaits_page([gait])


def _gaits_page(gaits: Sequence[Gait]) -> Page:
    rows = [
        (
            g.name,
            f"{g.stride_length:.2f}",
            f"{g.stride_time:.2f}",
            f"{g.cadence:.0f}",
            f"{g.speed:.2f}",
        )
        for g in gaits
    ]
    lead: list[Block] = [Table(("Track", "Stride, m", "Time, s", "Steps/min", "Speed, m/s"), rows)]
    if len(gaits) == 2:
        apart = f"{1000 * compare(*gaits)['shape_rms']:.0f} mm"
        lead.append(
            Text(f"Their strides differ in shape by {apart}. This does not say who walked.")
        )
    astray = sum(bool(gait.departures) for gait in gaits)
    headline = (
        f"{astray} of {len(gaits)} tracks leave their own gait"
        if astray
        else "Every track keeps to its gait"
    )
    return Page(
        "gait", headline, lead, sections=[Section(g.name, _gait_plots(g)) for g in gaits[:20]]
    )


def _gait_plots(gait: Gait) -> list[Block]:
    (path, by_place), (trace, by_time) = (
        new_plot("forward, m", "height, m"),
        new_plot("time, s", "height, m"),
    )
    shown = np.s_[:: len(gait.time) // 1500 + 1]
    for (name, places), colour in zip(
        gait.curves.items(), (GREY, COLOURS[1], COLOURS[0]), strict=True
    ):
        style = {"color": colour, "linewidth": 3.5 if colour == GREY else 1.2, "label": name}
        by_place.plot(*places[gait.time < gait.time[0] + 2.2 * gait.stride_time].T, **style)  # type: ignore[arg-type]
        by_time.plot(gait.time[shown], places[shown, 1], **style)  # type: ignore[arg-type]
    for start, stop in gait.departures:
        by_time.axvspan(start, stop, color=COLOURS[7], alpha=0.25, linewidth=0)
    add_legend(path)
    add_legend(trace)
    rolled, waved = 1000 * gait.trochoid_rms, 1000 * gait.rms
    errors = f"One cycloid misses by {rolled:.0f} mm, and six harmonics by {waved:.1f} mm."
    spells = "It leaves its own gait where shaded." if gait.departures else "It keeps to its gait."
    return [
        Plot("The heel's path", errors, path),
        Plot("Its height over time", spells, trace),
    ]


@page_of.register
def _search_page(result: Result) -> Page:
    blocks: list[Block] = [_tree_plot(result)] if result.tree else []
    if result.history:
        figure, axes = new_plot("seconds", "objective")
        seconds, *values = np.array(result.history).T
        for name, each in zip(("best solution", "proven bound"), values, strict=True):
            axes.step(
                seconds, np.where(np.isfinite(each), each, np.nan), ".-", where="post", label=name
            )
        add_legend(figure)
        blocks.append(Plot("Bound and incumbent", "The search is over when they meet.", figure))
    if result.route is not None:
        figure, axes = new_plot()
        axes.plot(*np.concatenate([result.route, result.route[:1]]).T[:2], ".-", linewidth=1.2)
        axes.set_aspect("equal")
        blocks.append(Plot("The tour", f"Its length is {result.objective:.10g}.", figure))
    solution = result.as_json()["solution"]
    if solution is not None:
        rows = list(solution.items() if isinstance(solution, dict) else enumerate(solution, 1))
        blocks.append(Table(("", "Value"), rows, folded="The solution"))
    headlines = {"optimal": "Solved, and proven the best", "limit": "Stopped at a limit"}
    figures = {
        key: f"{value:.10g}"
        for key in ("objective", "bound")
        if (value := getattr(result, key)) is not None
    }
    headline = headlines.get(result.status, f"The problem is {result.status}")
    return Page(
        "solve",
        headline,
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
    figure, axes = new_plot()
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
    add_legend(figure, columns=4)
    return Plot("The search tree", f"The first {len(parents):,} of {result.nodes:,} nodes.", figure)
