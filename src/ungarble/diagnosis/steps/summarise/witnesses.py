"""Which images may be compared with each other, for turns, colours and shared patterns."""

import numpy as np

from ungarble._core import Array
from ungarble.datasets.annotations import names_mask
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.steps.score import Scores


def comparable(scores: Scores, referenced: bool) -> Array:
    """Mark the images that look sound, and may be held against a reference or against the rest."""
    sound = scores.examined & (scores.odds < thresholds.GARBLED) & ~masks(scores)
    return sound & (independent(scores) | referenced)


def independent(scores: Scores) -> Array:
    """Mark the images that count as witnesses in their own right. The frames of one scene and the
    slices of one body are alike for that reason, and would pass for a pattern or a turned run."""
    marks = ~scores.rows["medical"]
    for block in scores.source.blocks:
        if block.medium in ("video", "volume") or block.axes.count("n") > 1:
            marks[block.indices.start : block.indices.stop] = False
    return marks


def masks(scores: Scores) -> Array:
    """Mark the masks of other images, which are turned with those or not at all."""
    flat, names = np.flatnonzero(scores.rows["flat"]).tolist(), scores.source.names
    beside = {mask for own in scores.source.masks.values() for mask in own}
    marks = np.zeros(len(names), bool)
    marks[[index for index in flat if index in beside or names_mask(names[index])]] = True
    return marks & ~marks.all()
