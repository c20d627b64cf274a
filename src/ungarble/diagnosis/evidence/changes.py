"""The evidence that lies in what a repair changes: the edges that it moves, or the values."""

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence.code_length import part_variations
from ungarble.diagnosis.evidence.levels import some_rows
from ungarble.diagnosis.evidence.seams import SHORTEST_SEAM, compare_edges
from ungarble.transforms import Transform

Fields = dict[str, Array | float]

STEEP = 0.4  # of the range of a type, for a step that a picture seldom takes
MEASURED = 300_000  # samples of an image


def measure_parts(given: Array, repaired: Array) -> Fields:
    """Measure what a repair does to the shape, and to the band or channel that fares worst."""
    now, then = part_variations(repaired), part_variations(given)
    common = min(now.shape[1], then.shape[1])
    return {
        "reshapes": abs(np.log(repaired.shape[2] / given.shape[2])),
        "harm": np.log(now[:, :common] / then[:, :common]).max(axis=1),
    }


def measure_edges(
    move: Transform, given: Array, repaired: Array, lost: Array | None, gains: Array
) -> Fields:
    """Compare the neighbours that a rearrangement parts with those that it joins."""
    cut, join = compare_edges(move, given[0], repaired, lost)
    fields: Fields = {
        "gain_per_join": gains / (join.count.sum(axis=1) + 1),
        "healed": cut.contrast.max(axis=1) - join.contrast.max(axis=1),
        "surer": (join.sureness - cut.sureness).sum(axis=1),
    }
    for name, axis in zip(("major", "minor"), np.argsort(-join.count[0]), strict=True):
        fields[f"{name}_count"] = count = join.count[0, axis]
        fields[f"{name}_share"] = count / repaired[0, ..., 0].size
        if count >= SHORTEST_SEAM / 2:
            for side, edges in (("join", join), ("cut", cut)):
                fields[f"{name}_{side}_likeness"] = edges.likeness[:, axis]
                fields[f"{name}_{side}_oddness"] = (edges.usual - edges.likeness)[:, axis]
                fields[f"{name}_{side}_sureness"] = edges.sureness[:, axis]
                fields[f"{name}_{side}_contrast"] = edges.contrast[:, axis]
    return fields


def measure_values(given: Array, repaired: Array) -> Fields:
    """Measure the steep steps that a change of whole numbers removes, and those that it leaves.

    Samples that wrapped round have such steps along their outlines, and so has any patch that a
    repair unwraps wrongly.
    """
    if given.dtype.kind == "f" or given.shape != repaired.shape:
        return {}
    before, after = (some_rows(each, MEASURED) for each in (given, repaired))
    limits = np.iinfo(after.dtype)
    fields: Fields = {
        "changed": (before != after).mean(axis=(1, 2, 3)),
        "saturated": ((after == limits.min) | (after == limits.max)).mean(axis=(1, 2, 3)),
    }
    for name, images in (("before", before), ("after", after)):
        steps = np.diff(images[..., :3].astype(np.float32), axis=2) / 256.0**images.itemsize
        fields[f"steep_{name}"] = (np.abs(steps) > STEEP).mean(axis=(1, 2, 3))
        if steps.shape[3] == 3:
            hues = np.abs(np.diff(steps, axis=3))
            fields[f"steep_hue_{name}"] = (hues > STEEP).mean(axis=(1, 2, 3))
    return fields
