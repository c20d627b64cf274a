"""What a rearrangement does at its edges: the neighbours that it parts, and those that it joins.

A true repair parts strangers and joins samples whose detail carries on from one to the other.
"""

from dataclasses import dataclass

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels
from ungarble.diagnosis.evidence.levels import compact_levels, levels
from ungarble.transforms import Transform

_kernels = load_kernels("ungarble.diagnosis.evidence._seam_kernels")

SHORTEST_SEAM = 24  # pixels
ENOUGH = 300_000  # samples
GUTTER = 7  # numbers left unused after each row, so that the next row does not follow on


@dataclass(frozen=True)
class Edges:
    """The pairs that are neighbours in one arrangement alone. Each field is (images, 2 axes)."""

    count: Array  # in pixels
    likeness: Array  # the correlation of the detail on the two sides
    sureness: Array  # that correlation, in standard errors
    usual: Array  # the likeness of the pairs on either side of these
    contrast: Array  # of the worst class of pairs with those beside it: 0 for no seam, up to 1


def compare_edges(
    move: Transform, damaged: Array, repaired: Array, lost: Array | None
) -> tuple[Edges, Edges]:
    """The pairs that a repair cuts, and those that it joins. `damaged` is any one such image."""
    origins = _origins(move, damaged)
    if lost is not None:
        origins[lost] = -1
    joined, shape = _edges(repaired, origins, damaged.shape), origins.shape
    places = _kernels.invert_origins(origins.ravel(), damaged.size)
    del origins  # of a large image, each of these arrays is most of a scan's memory
    flat = repaired.reshape(len(repaired), -1)
    given = np.empty((len(flat), damaged.size), flat.dtype)  # free of any value fault
    for part in (slice(start, start + ENOUGH) for start in range(0, damaged.size, ENOUGH)):
        given[:, part] = flat[:, places[part]]
    return _edges(given.reshape(-1, *damaged.shape), places.reshape(damaged.shape), shape), joined


def cut_pairs(move: Transform, damaged: Array) -> tuple[Array, Array]:
    """Masks of the pixels of one damaged image that a repair parts from the pixel below them, and
    from the one on their right."""
    origins = _origins(move, damaged)
    if move.loss:
        origins[move.lost(damaged[None])[0]] = -1
    homes = np.full((2, damaged.size + 1), -9, np.int32)  # the last entry takes what was lost
    homes[:, origins.ravel()] = np.indices(origins.shape, np.int32)[:2].reshape(2, -1)
    homes = homes[:, :-1].reshape(2, *damaged.shape)[..., 0]
    kept = homes[0] >= 0
    below, right = (np.abs(np.diff(homes, axis=axis)).sum(axis=0) > 1 for axis in (1, 2))
    return below & (kept[1:] | kept[:-1]), right & (kept[:, 1:] | kept[:, :-1])


def channel_agreement(images: Array) -> Array:
    """The correlation of the steps in the first channels with those in the next. NaN for grey."""
    if images.shape[3] < 3:
        return np.full(len(images), np.nan)
    rows = levels(images[:, :: images.shape[1] // 16 * 2 + 1, :512, :3])
    steps = np.diff(rows, axis=3).reshape(len(images), 3, -1)
    steps = np.copysign(np.sqrt(np.abs(steps)), steps)
    energy = (steps**2).sum(axis=2)
    shared = (steps[:, 1:] * steps[:, :-1]).sum(axis=2)
    return (2 * shared / (energy[:, 1:] + energy[:, :-1] + 1)).min(axis=1)


def _origins(move: Transform, damaged: Array) -> Array:
    """Where each sample of the repair comes from. Numbers travel a byte at a time, each byte
    filling a whole sample, because some faults count in bytes."""
    origins = np.zeros(0, "<i4")
    for place in range(max(((damaged.size - 1).bit_length() + 7) // 8, 1)):
        run = 256**place
        turn = np.arange(min(256, damaged.size // run + 1), dtype=np.uint8)
        turn = np.broadcast_to(turn[:, None], (len(turn), run)).ravel()[: damaged.size]
        filled = np.tile(turn, -(-damaged.size // len(turn)))[: damaged.size]
        if damaged.itemsize > 1:
            filled = filled.repeat(damaged.itemsize).view(f"u{damaged.itemsize}")
        moved = move.undo(filled.reshape(1, *damaged.shape))[0]
        origins = origins if place else np.zeros(moved.shape, "<i4")
        origins[..., None].view(np.uint8)[..., place] = moved
    return origins


def _edges(images: Array, sources: Array, source_shape: tuple[int, ...]) -> Edges:
    _, width, channels = source_shape
    planes, sources, row = compact_levels(images), np.moveaxis(sources, 2, 0), width * channels
    # A seam runs through many rows, so some will do. A prime step keeps out of step with blocks.
    step = max(prime for prime in (1, 5, 7, 11, 13) if prime == 1 or prime * ENOUGH < sources.size)
    axes = []
    for own, origins in ((planes.mT, sources.mT), (planes, sources)):
        height = own.shape[2]
        span = 1 + height // 150  # large pictures have their detail at a larger scale
        rows, some = np.arange(0, height, step), np.ascontiguousarray(origins[:, ::step])
        own = np.ascontiguousarray(own) if step == 1 else own
        above, below = (own[:, :, (rows + k).clip(0, height - 1)] for k in (-span, span))
        changes = np.subtract(below, above, dtype=np.float32)
        spaced = some + some // row * GUTTER * channels
        lines = np.ascontiguousarray(own[:, :, ::step], np.float32)
        arrays = lines, np.ascontiguousarray(changes), np.ascontiguousarray(spaced, np.int32)
        strides = channels, row + GUTTER * channels
        axes.append(_kernels.measure_moved_pairs(*arrays, *strides, step, SHORTEST_SEAM))
    return Edges(*np.stack(axes, axis=-1))
