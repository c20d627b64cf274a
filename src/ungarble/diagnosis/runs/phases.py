"""Find which phase a Bayer mosaic had, and in which it was interpolated."""

import numpy as np

from ungarble._core import Array
from ungarble._scipy import ndimage
from ungarble.datasets import Source, batches
from ungarble.diagnosis.evidence.levels import filled
from ungarble.diagnosis.evidence.vision.loading import Vision
from ungarble.diagnosis.evidence.vision.observer import Observer
from ungarble.diagnosis.evidence.vision.states import BGR
from ungarble.diagnosis.evidence.vision.views import portrait
from ungarble.transforms import BayerPhase
from ungarble.transforms.false_colours import PHASES

SIDE = 640  # of the part in which the interpolation is retraced
PARTED = 2.0  # times, by which a repair must set red and blue apart


def find_phase(vision: Vision, source: Source, indices: Array) -> BayerPhase | None:
    """Return the fault, or None if the sensor's samples are gone, as after resizing.

    They were read in the phase whose samples give the others best. The true greens lie on the other
    diagonal, and the backbone says which of the two phases that leaves has red for red.
    """
    images = (x for batch in batches(source, indices) for x in batch.images if x.shape[2] > 2)
    if not (middles := [*map(_crop_middle, images)]):
        return None
    read = min(
        PHASES, key=lambda x: sum(_measure_change(BayerPhase(x, x), each) for each in middles)
    )
    faults = [BayerPhase(x, read) for x in PHASES if x.startswith("g") != read.startswith("g")]
    repaired = [faults[0].undo(each) for each in middles]
    if sum(map(_measure_red_less_blue, repaired)) < PARTED * sum(
        map(_measure_red_less_blue, middles)
    ):
        return None
    observer = Observer(vision, lambda wanted: ((k, portrait(repaired[k][0])) for k in wanted))
    log_odds = observer.examine(np.arange(len(repaired))).max(axis=0)
    return faults[int(log_odds[BGR] > log_odds[0])]


def _crop_middle(image: Array) -> Array:
    """Return a batch of one, in the same phase."""
    top, left = (max(side - SIDE, 0) // 4 * 2 for side in image.shape[:2])
    return filled(image[None, top : top + SIDE, left : left + SIDE, :3]).astype(np.float32)


def _measure_change(transform: BayerPhase, image: Array) -> float:
    return float(np.abs(transform.apply(image) - image).mean())


def _measure_red_less_blue(image: Array) -> float:
    """Return their mean difference, which is small if both were made from the greens."""
    return float(np.abs(ndimage.uniform_filter(image[0, ..., 0] - image[0, ..., 2], 6)).mean())
