"""`fit_marked`: line the pairs up all at once, and then solve for kernels and pattern."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ungarble._core import Array
from ungarble.devices.marks.geometry import with_each_kernel
from ungarble.devices.marks.registration import register
from ungarble.devices.marks.resampler import Model, ResamplerFit
from ungarble.devices.splicing import swapped
from ungarble.transforms import Transform

# Squared levels. True models leave under 0.02, and JPEG at quality 100, the mildest stage that
# they lack, leaves 0.06 or more.
ROUNDING = 0.03
LINED_UP = 0.5  # the correlation below which registration has found nothing
OUTLIER = 8  # times the error of the median pair


class Marked(NamedTuple):
    transform: Transform
    mse: float
    ties: list[list[str]]  # for each stage that resamples, the kernels that give the same output
    rivals: dict[str, float]
    kept: Array  # the places of the pairs that the others do not contradict


def fit_marked(before: Array, after: Array) -> Marked | None:
    """The model of two stacks of (n, height, width, channels), or None if none fits them."""
    if before.dtype != after.dtype:
        before, after = before.astype(np.float32), after.astype(np.float32)
    if (placement := register(before, after)).correlation < LINED_UP:
        return None
    everything = ResamplerFit(before, after)
    stages = everything.outline(placement)
    wrong = _outliers(Model(stages).errors(before, after), everything.unit)
    fitter = ResamplerFit(before[~wrong], after[~wrong])
    if wrong.any():
        stages = fitter.outline(register(fitter.before, fitter.after))
    model = fitter.fit(stages)
    if (mse := fitter.mse(model)) > ROUNDING * fitter.unit**2 or not fitter.tested(model):
        return None
    return Marked(model.transform, mse, *_rivals(fitter, model), np.flatnonzero(~wrong))


def _outliers(errors: Array, unit: float) -> Array:
    """Pairs whose error is far from that of the others, which a pattern gives to all alike."""
    own = np.mean((errors - np.median(errors, axis=0)) ** 2, axis=(1, 2, 3))
    return own > OUTLIER * np.median(own) + 25 * unit**2


def _rivals(fitter: ResamplerFit, model: Model) -> tuple[list[list[str]], dict[str, float]]:
    """For each stage, the kernels that give the model's own output, and every kernel's residual.

    A rival is excused any error that all pairs share, which another pattern might have absorbed.
    """
    before, after = fitter.before[: fitter.enough], fitter.after[: fitter.enough]
    own = model.errors(before, after)
    ties, rivals = [], {}
    for place, stage in enumerate(model.stages):
        same = []
        for name, other in with_each_kernel(stage):
            natural = other.truncated == stage.truncated
            other = replace(other, truncated=stage.truncated)  # type: ignore[type-var]
            errors = replace(model, stages=swapped(model.stages, place, other)).errors(
                before, after
            )
            if np.allclose(errors, own, 0, 1e-3 * fitter.unit):
                same.append((not natural, name))
            excused = errors.var(axis=0).mean() if model.pattern and len(errors) > 2 else np.inf
            label = f"{stage.kind}: {name}" if len(model.resampling) > 1 else name
            rivals[label] = round(float(min(np.mean(errors**2), max(excused, np.mean(own**2)))), 4)
        if same:
            # A library that rounds another way gives this output only with a cast of the user's.
            ties.append([name for odd, name in same if odd == min(same)[0]])
    return ties, rivals
