"""The map: a network that sees a whole picture, and says whether and where it is garbled.

The detector sees a few crops, and knows the families that it was trained on. The map is trained on
randomly composed damage, and is also given the detector's opinion, so it has the last word on
damage that no family explains.
"""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from ungarble._core import Array, expit
from ungarble.diagnosis.evidence.detector import Detection
from ungarble.diagnosis.evidence.map_inputs import prepare_map_inputs
from ungarble.models import model

Appearance = Literal[
    "sheared rows", "misplaced blocks", "wrong values", "missing data", "scrambled pixels"
]
APPEARANCES: tuple[Appearance, ...] = get_args(Appearance)

Box = tuple[int, int, int, int]
"""The top, left, bottom and right of a rectangle. The last two lie just outside it."""

AT_ONCE = 8  # images, whose planes fit in the cache of a processor
FAINT = ((-4.0, -1.0, 2.5), (3.0, 2.0, 0.0))
"""Some log-odds of the network, and what is taken off each. It learnt much damage that hardly
shows, so it is less sure of a clean picture than the detector is. This puts both on one scale."""
THUMBNAIL = 64 * 64  # pixels, up to which the detector's crops cover most of an image


@dataclass(frozen=True)
class DamageMap:
    """A row for each image."""

    log_odds: Array  # that it is garbled
    appearances: Array  # if it is, the chance of each of APPEARANCES
    cells: Array  # (n, rows, columns): the log-odds that each part of it is struck


def map_damage(images: Array, detection: Detection) -> DamageMap:
    """Look at all of each of (n, height, width, channels) images, which the detector has seen."""
    inputs, parts = prepare_map_inputs(images, detection)._asdict(), []
    for start in range(0, len(images), AT_ONCE):
        some = {name: values[start : start + AT_ONCE] for name, values in inputs.items()}
        parts.append(model("map").run(None, some))
    log_odds, *others = map(np.concatenate, zip(*parts, strict=True))
    return DamageMap(log_odds - np.interp(log_odds, *FAINT).astype(np.float32), *others)


def estimate_garbling(images: Array, detection: Detection) -> Array:
    """Return the map's log-odds of damage. For thumbnails, the detector's stand in for them."""
    if images.shape[1] * images.shape[2] <= THUMBNAIL:
        return detection.log_odds
    return map_damage(images, detection).log_odds


def scale_cells(cells: Array) -> Array:
    """Turn one image's map into weights from 0 to 1, given that some part of it is struck."""
    chances = expit(cells.clip(-60, None))
    return chances / chances.max()


def locate_damage(cells: Array, size: tuple[int, ...]) -> Box:
    """Return the rectangle that agrees best with one image's map, in an image of this size."""
    sums = np.pad((scale_cells(cells) - 0.5).cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
    tops, bottoms = np.triu_indices(len(sums), 1)
    bands = sums[bottoms] - sums[tops]  # for each band of rows, the sum up to each column
    best = (bands - np.minimum.accumulate(bands, axis=1)).argmax()
    band, stop = divmod(int(best), bands.shape[1])
    corners = np.array([[tops[band], bands[band, :stop].argmin()], [bottoms[band], stop]])
    top, left, bottom, right = (corners * size[:2] // cells.shape).ravel().tolist()
    return top, left, max(bottom, top + 1), max(right, left + 1)
