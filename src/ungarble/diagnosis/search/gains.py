"""Collect the repairs that families propose, and compare them by the bits that they save."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble._threads import map_large
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.evidence.extractor import Extractor
from ungarble.diagnosis.hypothesis import Fault, Hypothesis, Suspects
from ungarble.transforms import steps_of

CODING_BUDGET = 60_000_000  # repairs times samples, above which only the smoothest are coded
BEHIND = 1.3  # times the least roughness, for a repair to be among those


def collect_proposals(
    faults: Iterable[Fault], suspects: Suspects, extractor: Extractor
) -> list[Hypothesis]:
    """Return what these families propose, as far as it shortens the code. The best is first."""

    def ask(fault: Fault) -> list[Hypothesis]:
        found = fault.propose(suspects)
        return [replace(x, faults=(fault,) * len(steps_of(x.transform))) for x in found]

    proposals = itertools.chain.from_iterable(map_large(ask, faults, extractor.images.size))
    return keep_gaining(list(proposals), extractor)


def keep_gaining(hypotheses: list[Hypothesis], extractor: Extractor) -> list[Hypothesis]:
    """Return the repairs that save bits on any of the images, the best first."""
    size = extractor.images.size
    if len(hypotheses) * extractor.images[0].size > CODING_BUDGET:
        rough = list(map_large(extractor.measure_roughness, hypotheses, size))
        least = min(filter(None, rough), default=0)
        hypotheses = list(itertools.compress(hypotheses, np.array(rough) <= BEHIND * least))
    saves = map_large(lambda each: extractor.gains(each).any(), hypotheses, size)
    gaining = itertools.compress(hypotheses, saves)
    return sorted(gaining, key=lambda each: -measure_net_gain(each, [extractor]))


def measure_gains(hypothesis: Hypothesis, extractors: Sequence[Extractor]) -> Array:
    """Return the bits that a repair saves on each image of several batches."""
    return np.concatenate([extractor.gains(hypothesis) for extractor in extractors])


def measure_net_gain(hypothesis: Hypothesis, extractors: Sequence[Extractor]) -> float:
    """Return the bits that a repair saves on all images, less those of stating it."""
    return float(measure_gains(hypothesis, extractors).sum()) - hypothesis.transform.bits


def saves_clearly_more(gain: Array, other: Array) -> Array:
    """Test whether one repair saves more bits than another, by more than chance would give."""
    margin = thresholds.CLEAR_BITS + thresholds.CLEAR_SPREAD * np.sqrt(np.abs(gain))
    return gain - other > np.maximum(margin, thresholds.CLEAR_SHARE * gain)
