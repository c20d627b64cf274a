"""Whether a chain reproduces a pair, to within what rounding explains."""

import itertools
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ungarble._core import Array
from ungarble.transforms import Mismatch
from ungarble.transforms.pipelines import Jpeg, Overlay, Stages
from ungarble.transforms.pipelines.pipeline import inputs, through
from ungarble.transforms.pipelines.sampling import Sampling

# Mean errors, in 8-bit levels. Two builds of a library round a few halves in a hundred differently,
# where the mildest stage that we know, JPEG at quality 100, leaves 0.09 on a grey image.
ROUNDING = 0.025
AMPLIFIED = 0.1  # if JPEG spreads such a half over a block, or a flat area is truncated from floats
HALVES = 1.5  # times what it changes to round every half up: the noise of floats may round any
UNDER_OVERLAY = 0.35  # where the values that were laid over it are themselves estimates
STRAYS = (
    3e-4  # the share of pixels that a nearest-neighbour warp may take from the other side of a tie
)


class Outcome(NamedTuple):
    fits: bool
    mse: float  # in the after image's values; its mean square, if the chain cannot give its shape


def judge(stages: Stages, before: Array, after: Array, unit: float) -> Outcome:
    """`unit` is one 8-bit level in the after image's values."""
    made = None
    with suppress(Mismatch):
        made = through(stages, before)
    if made is None or made.shape != after.shape:
        return Outcome(False, float(np.mean(np.square(after, dtype=float))))
    errors = np.abs(made.astype(np.float64) - after)
    mse, errors = float(np.mean(errors**2)), errors / unit
    if any(isinstance(stage, Sampling) and "nearest" in stage.kernel for stage in stages):
        errors = errors.clip(max=np.quantile(errors, 1 - STRAYS))
    largest = 0.0
    for stage in stages:
        largest = largest * stage.gain + stage.computes
    covered = _covered(stages, before, after)
    allowed = _allowance(stages)
    if errors.mean() > allowed and (other := tuple(s.with_halves_up() for s in stages)) != stages:
        allowed += HALVES * np.abs(through(other, before).astype(np.float64) - made).mean() / unit
    means = [(errors[~covered], allowed), (errors[covered], UNDER_OVERLAY)]
    close = all(part.mean() <= most for part, most in means if part.size)
    return Outcome(close and errors.max() <= max(largest, 1) + 0.01, mse)


def _allowance(stages: Stages) -> float:
    before_jpeg = itertools.takewhile(lambda stage: not isinstance(stage, Jpeg), stages)
    spread = any(isinstance(s, Jpeg) for s in stages) and any(s.computes for s in before_jpeg)
    return AMPLIFIED if spread or any(stage.truncates_floats for stage in stages) else ROUNDING


def _covered(stages: Stages, before: Array, after: Array) -> Array:
    covered = np.zeros(after.shape[:2], bool)
    if any(isinstance(stage, Overlay) for stage in stages):
        for stage, x in inputs(stages, before):
            if isinstance(stage, Overlay) and x.shape[:2] == covered.shape:
                covered[stage.box(x)] = True
    return covered
