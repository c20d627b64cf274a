"""Recover one permutation from images that share it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ungarble._core import Array
from ungarble._scipy import ndimage
from ungarble.diagnosis.faults.permutation.growth import EMPTY, grow
from ungarble.diagnosis.faults.permutation.guided import find_core, grow_from_core
from ungarble.diagnosis.faults.permutation.lattice import (
    FIRM,
    find_lattice,
    largest_patch,
    square_strengths,
)
from ungarble.diagnosis.faults.permutation.neighbours import (
    Graph,
    blank_pixels,
    neighbour_graph,
    pixel_signals,
)
from ungarble.diagnosis.faults.permutation.polish import polish, unsettled
from ungarble.diagnosis.faults.permutation.spectral import spectral_grid
from ungarble.diagnosis.faults.permutation.template import align
from ungarble.diagnosis.hypothesis import Method

COHERENT = 0.5  # the share of the varying pixels that one firm patch must hold
DISPLACED = 0.1  # the share of pixels whose strongest link lies far off, in a scrambled set
FEW_IMAGES = 40  # below this, a square that is merely weak may well be wrong


@dataclass(frozen=True)
class Recovery:
    """A recovered shuffle.

    Attributes:
        places: A `Permutation`'s table, right up to a symmetry of the grid.
        doubtful: The number of pixels that may lie elsewhere, including the blank ones.
        unsure_share: Their share of the pixels that vary enough to show.
    """

    places: Array
    doubtful: int
    unsure_share: float = 0.0


def recover(
    images: Array, clean: Callable[[], Array | None] = lambda: None, method: Method = "growth"
) -> Recovery | None:
    """Where each pixel belongs. None if the pixels are in place, or no lattice holds them.

    `clean` fetches clean images of the same kind, once there is a use for them.
    """
    _, height, width, _ = images.shape
    signals = pixel_signals(images)
    graph = neighbour_graph(signals)
    varying = ~blank_pixels(signals)
    if _displaced(graph, width) < DISPLACED:
        return None
    if method == "spectral":
        grid = spectral_grid(images, clean())
        doubtful = unsettled(grid, signals)
    else:
        grid = find_lattice(graph, [(height, width)], np.random.default_rng(0))
        sure = largest_patch(square_strengths(grid, graph) > FIRM)
        if sure.sum() < COHERENT * _telling(signals).sum():
            return None
        template = None
        if (known := clean()) is not None and (
            aligned := align(grid, sure, signals, pixel_signals(known))
        ):
            grid, template = grow(aligned[0], graph), aligned[1]
            if (core := find_core(template)) is not None and (core & (grid != EMPTY)).any():
                grid = grow_from_core(np.where(core, grid, EMPTY), signals, template)
        grid, doubtful = polish(grid, signals, template)
    squares = square_strengths(grid, graph)
    weak = np.pad(squares < (FIRM if len(images) < FEW_IMAGES else FIRM / 2), ((0, 1), (0, 1)))
    doubtful |= ndimage.maximum_filter(weak, 2) | ~largest_patch(squares > FIRM / 2)
    share = float(doubtful[_telling(signals)[grid]].mean())
    return Recovery(grid, int((doubtful | ~varying[grid]).sum()), share)


def _telling(signals: Array) -> Array:
    """The pixels that vary enough to be placed, unlike those of a nearly blank border."""
    spread = signals.std(axis=1)
    return spread > 0.2 * np.quantile(spread, 0.9)


def _displaced(graph: Graph, width: int) -> float:
    """A clean set, even a mosaic from a sensor, links each pixel to those within two steps."""
    pixels, closest = np.arange(len(graph)), graph.others[:, 0]
    apart = np.maximum(
        abs(pixels // width - closest // width), abs(pixels % width - closest % width)
    )
    return float(np.average(apart > 2, weights=graph.strengths[:, 0] + 1e-12))
