"""How damaged an image looks, as it is stored or in a view that needs no search."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence.damage_map import estimate_garbling
from ungarble.diagnosis.evidence.detector import Detection, detect
from ungarble.diagnosis.registry import find_evident_views

Look = tuple[Array, Detection]
"""Some rows of a batch, and what the detector says of them in one view."""


def detect_in_views(images: Array) -> Detection:
    """Look at each form of each image, and keep the form that looks most damaged.

    The log-odds are the higher of the detector's and the map's, since either may get an image
    searched.
    """
    looks = []
    for rows, shown, is_whole in present_evident_views(images):
        detection = detect(shown)
        if is_whole:
            log_odds = np.maximum(detection.log_odds, estimate_garbling(shown, detection))
            detection = replace(detection, log_odds=log_odds)
        looks.append((rows, detection))
    return looks[0][1] if len(looks) == 1 else _keep_worst(looks)


def present_evident_views(images: Array) -> Iterator[tuple[Array, Array, bool]]:
    """Yield rows of a batch, their form in some view, and whether that shows all of each image.

    Each image is shown whole just once: in a conclusive view if it fits one, or else as stored.
    """
    as_stored = np.ones(len(images), bool)
    for view, rows in find_evident_views(images).items():
        if view.conclusive:
            as_stored[rows] = False
            for own, shown, is_whole in present_evident_views(view.present(images[rows])):
                yield rows[own], shown, is_whole
        else:
            yield rows, view.present(images[rows]), False
    if len(rows := np.flatnonzero(as_stored)):
        yield rows, images if len(rows) == len(images) else images[rows], True


def _keep_worst(looks: list[Look]) -> Detection:
    """Keep for each row the look with the highest log-odds."""
    rows = np.concatenate([rows for rows, _ in looks])
    columns = zip(*(vars(detection).values() for _, detection in looks), strict=True)
    log_odds, *others = map(np.concatenate, columns)
    order = np.argsort(-log_odds, kind="stable")
    worst = order[np.unique(rows[order], return_index=True)[1]]
    return Detection(*(column[worst] for column in (log_odds, *others)))
