"""The detector: a small network that gives the odds that an image is damaged, and by what."""

import json
import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence import measures
from ungarble.diagnosis.evidence.detector_inputs import expand_planes, prepare_inputs
from ungarble.models import model

SMALLEST_SIDE = 4
CROPS_AT_ONCE = 16  # their planes fit in the cache of a processor
SAMPLES_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Detection:
    """A row for each image."""

    log_odds: Array  # the natural logarithm of the odds that it is damaged
    beliefs: Array  # the log chance of each of `families()`, if it is
    measures: Array

    def belief(self, family: str) -> Array:
        """Return the log chance of a family. One that was not trained on gets even odds."""
        if family not in families():
            return np.full(len(self.log_odds), math.log(0.5))
        return self.beliefs[:, families().index(family)]


@cache
def families() -> list[str]:
    """List the families of faults that the detector tells apart. The last two have no search."""
    return json.loads(model("detector").get_modelmeta().custom_metadata_map["classes"])[1:]


def detect(images: Array) -> Detection:
    """Look at (n, height, width, channels) images of any type, of SMALLEST_SIDE or more."""
    step, logits, measured = SAMPLES_AT_ONCE // images[0].size + 1, [], []
    for first in range(0, len(images), step):
        seen = prepare_inputs(images[first : first + step])
        measured.append(seen.traits[:, : measures.MEASURES])
        few = CROPS_AT_ONCE // seen.crops.shape[1]
        for rows in (slice(start, start + few) for start in range(0, len(seen.crops), few)):
            inputs = {"planes": expand_planes(seen.crops[rows]), "traits": seen.traits[rows]}
            logits += model("detector").run(None, inputs)
    clean, damaged = np.hsplit(np.concatenate(logits), [1])
    any_damage = np.logaddexp.reduce(damaged, axis=1, keepdims=True)
    return Detection((any_damage - clean)[:, 0], damaged - any_damage, np.concatenate(measured))
