"""How damaged an image looks, as it is stored or in a view that needs no search."""

from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.evidence.detector import Detection, detect
from ungarble.diagnosis.registry import find_evident_views
from ungarble.diagnosis.views import turned

SMALLEST_TURNED = 64  # pixels a side. Thumbnails are many, and their first look is most of a scan
BANDS, NARROWEST_BAND = 4, 32

Look = tuple[Array, Detection]
"""Some rows of a batch, and what the detector says of them in one view."""


def detect_in_views(images: Array) -> Detection:
    """Run the detector on each form of each image, and keep the form that looks most damaged.

    An image that fits a conclusive view is not shown as it is stored.
    """
    looks, as_stored = list[Look](), np.ones(len(images), bool)
    for view, rows in find_evident_views(images).items():
        presented = view.present(images[rows])
        looks.append((rows, detect_in_views(presented) if view.conclusive else detect(presented)))
        as_stored[rows] &= not view.conclusive
    if len(rows := np.flatnonzero(as_stored)):
        detection = detect(images if as_stored.all() else images[rows])
        looks += [(rows, detection), *_look_turned(images, rows, detection.log_odds)]
    return looks[0][1] if len(looks) == 1 else _keep_worst(looks)


def detect_in_bands(image: Array) -> float:
    """Return the log-odds of damage in the worst band of rows or of columns of one image.

    The detector sees a few crops of an image, and so can miss damage that covers a part of it.
    """
    axes = [axis for axis in (0, 1) if image.shape[axis] >= BANDS * NARROWEST_BAND]
    bands = (band for axis in axes for band in np.array_split(image, BANDS, axis))
    return max((float(detect(band[None]).log_odds[0]) for band in bands), default=-np.inf)


def _look_turned(images: Array, rows: Array, log_odds: Array) -> list[Look]:
    """Show the detector the doubtful images turned, since it learnt faults of top-down buffers.

    That can get an image searched, but not reported: a clean one has had three chances to look odd.
    """
    rows = rows[(log_odds > thresholds.TURNED) & (log_odds < thresholds.MOST_IF_TURNED)]
    if not len(rows) or min(images.shape[1:3]) < SMALLEST_TURNED:
        return []
    looks = []
    for view in turned.find_views(images[0]):
        detection = detect(view.present(images[rows]))
        capped = np.minimum(detection.log_odds + thresholds.TURNED_PRIOR, thresholds.MOST_IF_TURNED)
        looks.append((rows, replace(detection, log_odds=capped)))
    return looks


def _keep_worst(looks: list[Look]) -> Detection:
    """Keep for each row the look with the highest log-odds."""
    rows = np.concatenate([rows for rows, _ in looks])
    columns = zip(*(vars(detection).values() for _, detection in looks), strict=True)
    log_odds, *others = map(np.concatenate, columns)
    order = np.argsort(-log_odds, kind="stable")
    worst = order[np.unique(rows[order], return_index=True)[1]]
    return Detection(*(column[worst] for column in (log_odds, *others)))
