"""How scrambled images give themselves away: δ against Δ, the graph, the embedding, the maps."""

import base64
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.collections import LineCollection

from ungarble._core import Array
from ungarble._scipy import sparse
from ungarble.datasets import Source, batches
from ungarble.diagnosis.evidence.smoothness import deviance, deviance_ratio
from ungarble.diagnosis.faults.permutation.spectral import (
    correlations,
    embedding,
    mutual_neighbours,
)
from ungarble.diagnosis.findings.group import Group
from ungarble.diagnosis.findings.results import Findings
from ungarble.report.page import (
    COLOURS,
    GREY,
    Block,
    Explorer,
    Plot,
    Section,
    Text,
    add_legend,
    new_plot,
)
from ungarble.report.pictures import middle, visible
from ungarble.report.samples import Change, spread
from ungarble.transforms import Transform

SCRAMBLED = ("permutation", "unsolved", "noise")  # the faults that δ and Δ tell from pictures
DOTS = 80  # for each group
DRAWN, REPAIRED = [*COLOURS[:2], *COLOURS[3:6]], COLOURS[2]  # colours
FAINT = 0.2  # of the greatest spread of a pixel's values; one with less shows nothing
FEWEST_PIXELS = 16  # that make a graph
CROP = 32  # of a larger image, the figures show the middle
CORRELATED, SIGNALS = 300, 120  # images behind the graph, and behind the page's own maps
CORNERS = {"top left": (0, 0), "top right": (0, 1), "bottom left": (1, 0), "bottom right": (1, 1)}


def permutation_sections(findings: Findings, source: Source) -> Iterator[Section]:
    """One section, if any group is scrambled."""
    scrambled = [group for group in findings.groups if group.fault in SCRAMBLED]
    blocks: list[Block] = [*_smoothness_plot(findings, scrambled, source)] if scrambled else []
    for group in scrambled:
        if group.transform and (figures := [*_recovery(group, group.transform, source)]):
            about = f"The figures of a recovered order are for {group.name}, as the scan found it."
            blocks = [Text(f"{about} They show up to {CROP}x{CROP} pixels."), *blocks, *figures]
            break
    if blocks:
        yield Section("How a scramble gives itself away", blocks)


def _smoothness_plot(findings: Findings, groups: Sequence[Group], source: Source) -> Iterator[Plot]:
    figure, axes = new_plot("δ, roughness", "Δ, its rise under a shuffle")
    first, others = groups[0], np.flatnonzero(findings.labels < 0)
    series: list[tuple[str, Array, str, Change]] = [("in no group", others, GREY, np.asarray)]
    series += [(g.name, g.indices, c, np.asarray) for g, c in zip(groups, DRAWN, strict=False)]
    if first.transform:
        series.append((f"{first.name}, repaired", first.indices, REPAIRED, first.transform.undo))
    for name, indices, colour, change in series:
        read = batches(source, spread(indices, DOTS))
        crops = [visible(middle(x, 96)) for batch in read for x in change(batch.images)]
        if dots := [(d, deviance_ratio(x)) for x in crops if (d := deviance(x)) > 1e-6]:
            across, up = np.transpose(dots)
            axes.scatter(across, up, s=12, color=colour, alpha=0.75, linewidths=0, label=name)
    if sum(len(np.asarray(each.get_offsets())) for each in axes.collections) < 2:
        return
    axes.set(xscale="log", yscale="log")
    (left, right), top = axes.get_xlim(), axes.get_ylim()[1]
    axes.set(
        xlim=(min(left, right / 11), right), ylim=(0.7, max(top, 11))
    )  # so that both have ticks
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter("")
    add_legend(figure)
    caption = (
        "Look for dots at Δ = 1: a shuffle makes those images no rougher, so they were scrambled "
        f"already. Pictures lie well above. A dot is an image, of up to {DOTS} in each colour."
    )
    more = f" Only {len(DRAWN)} of {len(groups)} groups are drawn." * (len(groups) > len(DRAWN))
    yield Plot("δ against Δ", caption + more, figure)


def _recovery(group: Group, fault: Transform, source: Source) -> Iterator[Block]:
    crops = []
    for batch in batches(source, spread(group.indices, CORRELATED)):
        crops += [visible(middle(image, CROP)) for image in fault.undo(batch.images)]
        numbered = np.arange(batch.images[0].size).reshape(batch.images[:1].shape)
    if len(crops) < 2:
        return
    images = np.stack(crops)
    _, height, width, _ = images.shape
    pixels, links = _linked_pixels(images)
    if len(pixels) < FEWEST_PIXELS:
        return
    points, ends = embedding(links), np.argwhere(np.triu(links))
    homes = np.divmod(pixels, width) / np.array([[height], [width]])
    yield _pixels_plot(
        "The neighbour graph",
        "A dot is a pixel that varies, linked to those that it correlates with best. Look for a "
        "sheet whose colours run smoothly: the links alone have then found each pixel's home.",
        _by_forces(points, ends),
        homes,
        ends,
    )
    yield _pixels_plot(
        "The embedding",
        "The same pixels, placed by the first two eigenvectors of that graph's Laplacian. Look "
        "for the same smooth run of colours.",
        points,
        homes,
        ends[:0],
    )
    signals = images[:SIGNALS].mean(axis=3).astype(np.uint8).reshape(-1, height * width).T
    arrays = {"signals": signals, "colours": images[0]}
    encoded = {name: base64.b64encode(each.tobytes()).decode() for name, each in arrays.items()}
    # The order in which the damaged image holds these pixels.
    places = middle(fault.undo(numbered)[0], CROP)[..., 0].ravel().argsort().argsort()
    yield Explorer(encoded | {"height": height, "width": width, "places": places.tolist()})


def _linked_pixels(images: Array) -> tuple[Array, Array]:
    """The largest connected set of the pixels that vary, and the links among them."""
    spreads = images.std(axis=0).mean(axis=2).ravel()
    varied = np.flatnonzero(spreads >= FAINT * spreads.max())
    links = mutual_neighbours(correlations(images)[np.ix_(varied, varied)])
    parts = sparse.csgraph.connected_components(links, directed=False)[1]
    largest = np.flatnonzero(parts == np.bincount(parts).argmax())
    return varied[largest], links[np.ix_(largest, largest)]


def _pixels_plot(title: str, caption: str, points: Array, homes: Array, links: Array) -> Plot:
    figure, axes = new_plot()
    lines = LineCollection(
        list(points[links]), colors=GREY, linewidths=0.3, rasterized=True, zorder=0
    )
    axes.add_collection(lines)
    axes.scatter(points[:, 0], points[:, 1], s=7, c=_colours(*homes), linewidths=0, rasterized=True)
    for corner, home in CORNERS.items():
        axes.scatter([], [], c=_colours(*home), label=f"home: {corner}")
    axes.set_aspect("equal")
    add_legend(figure, columns=2)
    return Plot(title, caption, figure)


def _colours(down: Array | int, across: Array | int) -> Array:
    return np.column_stack([0.1 + 0.85 * across, 0.55 + 0 * down, 0.95 - 0.85 * down])


def _by_forces(start: Array, ends: Array) -> Array:
    """Springs whose rest lengths are the distances along the graph, relaxed by majorisation."""
    graph = sparse.coo_array((np.ones(len(ends)), tuple(ends.T)), (len(start),) * 2)
    rests = sparse.csgraph.shortest_path(graph, directed=False, unweighted=True)
    rests = np.nan_to_num(rests, posinf=np.sqrt(len(start))).astype(np.float32)
    stiffness = np.divide(1, rests**2, where=rests > 0, out=np.zeros_like(rests))
    points = (start / (np.ptp(start) + 1e-12) * np.sqrt(len(start)) @ (1, 1j)).astype(np.complex64)
    for _ in range(30):
        apart = points[:, None] - points
        wanted = points + rests * apart / (np.abs(apart) + np.float32(1e-6))
        points = (stiffness * wanted).sum(axis=1) / stiffness.sum(axis=1)
    return np.column_stack([points.real, points.imag])
