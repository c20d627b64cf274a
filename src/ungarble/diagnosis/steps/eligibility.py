"""Select the images that may be compared with each other, for turns, colours and patterns."""

import numpy as np

from ungarble._core import Array
from ungarble.datasets.annotations import names_mask
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.steps.score import Scores


def mark_comparable(scores: Scores, has_reference: bool) -> Array:
    """Mark the images that look sound, and may be compared with a reference or with the rest."""
    sound = scores.examined & (scores.log_odds < thresholds.GARBLED) & ~mark_masks(scores)
    return sound if has_reference else sound & _mark_independent(scores)


def mark_masks(scores: Scores) -> Array:
    """Mark the masks of other images, which are turned with those or not at all."""
    flat, names = np.flatnonzero(scores.rows["flat"]).tolist(), scores.source.names
    beside = {mask for own in scores.source.masks.values() for mask in own}
    marks = np.zeros(len(names), bool)
    marks[[index for index in flat if index in beside or names_mask(names[index])]] = True
    return marks & ~marks.all()


def _mark_independent(scores: Scores) -> Array:
    """Mark the images that are independent samples.

    The frames of one scene and the slices of one body are not: they are so alike that they would
    pass for a shared pattern or a turned run.
    """
    marks = ~scores.rows["medical"]
    for block in scores.source.blocks:
        if block.medium in ("video", "volume") or block.axes.count("n") > 1:
            marks[block.indices.start : block.indices.stop] = False
    return marks
