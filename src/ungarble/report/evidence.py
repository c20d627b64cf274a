"""Pictures of the evidence for a scan: smoothness, and how a permutation gives itself away."""

import base64
from collections.abc import Iterator

import numpy as np
from matplotlib.collections import LineCollection
from scipy import sparse

from ungarble._core import Array
from ungarble.datasets import Source, batches
from ungarble.diagnosis.evidence.smoothness import deviance, deviance_ratio
from ungarble.diagnosis.faults.permutation.spectral import (
    correlations,
    embedding,
    mutual_neighbours,
)
from ungarble.diagnosis.findings.results import Findings
from ungarble.report.page import COLOURS, GREY, Block, Explorer, Plot, add_legend, new_plot
from ungarble.report.pictures import visible
from ungarble.transforms import Transform

DOTS = 80  # for each group
CROP = 32  # of a larger image, the explorer shows the middle
SIGNALS = 120  # images that its correlations are worked out from


def _middle(images: Array, side: int) -> Array:
    top, left = (max(length - side, 0) // 2 for length in images.shape[1:3])
    return images[:, top : top + side, left : left + side]


def smoothness_plot(findings: Findings, source: Source) -> Plot:
    figure, axes = new_plot("δ, deviance from the smoothed image", "Δ, rise of δ under a shuffle")
    series = [("clean", np.flatnonzero(findings.labels < 0), GREY)]
    series += [
        (g.name, g.indices, colour) for g, colour in zip(findings.groups, COLOURS, strict=False)
    ]
    for name, indices, colour in series:
        some = indices[:: len(indices) // DOTS + 1]
        crops = [visible(x) for batch in batches(source, some) for x in _middle(batch.images, 96)]
        dots = np.array([(d, deviance_ratio(x)) for x in crops if (d := deviance(x)) > 1e-6])
        if len(dots):
            axes.scatter(
                dots[:, 0], dots[:, 1], s=12, color=colour, alpha=0.75, linewidths=0, label=name
            )
    if axes.collections:
        axes.set(xscale="log", yscale="log")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter("")
        add_legend(figure)
    caption = "A picture is smooth, and a shuffle makes it rough. Scrambled images lie at Δ = 1."
    return Plot("δ against Δ", caption, figure)


def permutation_blocks(
    name: str, fault: Transform, source: Source, indices: Array
) -> Iterator[Block]:
    crops = []
    for batch in batches(source, indices):
        crops.append(_middle(fault.undo(batch.images), CROP))
        numbered = np.arange(batch.images[0].size).reshape(batch.images[:1].shape)
    images = np.stack([visible(image) for image in np.concatenate(crops)])
    _, height, width, _ = images.shape
    # The order in which the damaged image holds these pixels.
    places = _middle(fault.undo(numbered), CROP)[..., 0].ravel().argsort().argsort()
    links = mutual_neighbours(correlations(images))
    points = embedding(links)
    rows, columns = np.indices((height, width)).reshape(2, -1)
    colours = np.column_stack(
        [0.15 + 0.75 * columns / width, 0.55 + 0 * rows, 0.95 - 0.75 * rows / height]
    )
    ends = np.argwhere(np.triu(links))

    figure, axes = new_plot()
    layout = _by_forces(points, ends)
    axes.add_collection(
        LineCollection(list(layout[ends]), colors=GREY, linewidths=0.3, rasterized=True)
    )
    axes.scatter(layout[:, 0], layout[:, 1], s=5, c=colours, linewidths=0, rasterized=True)
    axes.set_aspect("equal")
    caption = f"In {name}, links between the best correlated pixels pull them into a sheet."
    yield Plot("The neighbour graph", caption, figure)
    figure, axes = new_plot()
    axes.scatter(points[:, 0], points[:, 1], s=7, c=colours, linewidths=0, rasterized=True)
    axes.set_aspect("equal")
    yield Plot(
        "The embedding",
        "The graph Laplacian's first two eigenvectors, coloured by each pixel's home.",
        figure,
    )

    signals = images[:SIGNALS].mean(axis=3).astype(np.uint8).reshape(-1, height * width).T
    encoded = {
        k: base64.b64encode(v.tobytes()).decode()
        for k, v in {"signals": signals, "colours": images[0]}.items()
    }
    yield Explorer(encoded | {"height": height, "width": width, "places": places.tolist()})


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
