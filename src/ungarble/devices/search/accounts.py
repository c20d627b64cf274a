"""What may be said of a chain after the search: its kernels, or the part that is explained."""

import re
from collections.abc import Sequence

import numpy as np

from ungarble._core import Array
from ungarble.devices.search.trials import Trial
from ungarble.devices.search.tuning import Scored, scored
from ungarble.devices.splicing import swapped
from ungarble.transforms import Mismatch
from ungarble.transforms.pipelines import Cast, Normalise, Overlay, Placing, Stage, Stages
from ungarble.transforms.pipelines.pipeline import inputs, through

SAME = 2e-3  # levels by which the outputs of two kernels may differ, and count as identical
NEEDED = 2.0  # how many times larger the squared error must be without a stage, for it to be named
NEARLY_ALL = 1.2  # the loss above which an overlay may be no more than the mean of other errors
ROUGH = (
    "filter",
    "gamma",
    "gain",
    "colour",
    "normalisation",
)  # an unknown stage may pass for these


def without_idle(stages: Stages, x: Array) -> Stages:
    """A chain without the casts and normalisations that leave an image like `x` as it is."""
    stages = tuple(s for s in stages if not (isinstance(s, Normalise) and s.is_idle))
    return tuple(
        s for s, given in inputs(stages, x) if not (isinstance(s, Cast) and s.dtype == given.dtype)
    )


def with_moves(stages: Stages, moves: Sequence[Placing]) -> Stages:
    """A chain with other stages in the places of those that move pixels."""
    others = iter(moves)
    return tuple(next(others) if isinstance(stage, Placing) else stage for stage in stages)


def kernels(
    trial: Trial, stages: Stages, befores: Sequence[Array]
) -> tuple[list[list[str]], dict[str, float]]:
    """For each stage that resamples, the kernels that give its output; and their residuals."""
    places = [at for at, s in enumerate(stages) if isinstance(s, Placing) and s.computes]
    ties, rivals, unit = [], {}, trial.ending.unit
    for at in places:
        results: dict[str, Scored] = {}
        for other in (stages[at], *stages[at].variants(trial.given(stages, at))):
            if other.method not in results and (found := scored(trial, swapped(stages, at, other))):
                results[other.method] = found
        own = results[stages[at].method].errors
        near = [name for name, each in results.items() if np.allclose(each.errors, own, 0, SAME)]
        ties.append([name for name in near if agree(results[name].stages, stages, befores, unit)])
        for name, result in results.items():
            mse = float(np.mean(result.errors.astype(float) ** 2)) * unit**2
            rivals[f"{stages[at].role}: {name}" if len(places) > 1 else name] = float(f"{mse:.3g}")
    return ties, rivals


def agree(these: Stages, those: Stages, images: Sequence[Array], unit: float) -> bool:
    """Whether two chains give identical results."""

    def same(x: Array) -> bool:
        one, other = through(these, x), through(those, x)
        return one.shape == other.shape and np.allclose(one, other, 0, SAME * unit)

    try:
        return these == those or all(map(same, images))
    except Mismatch:
        return False


def explained(trial: Trial, best: Scored) -> tuple[str, ...]:
    """In words, the stages of a chain that does not fit, without which it would do far worse."""
    words = []
    for at, stage in enumerate(best.stages):
        if isinstance(stage, Cast) or (isinstance(stage, Normalise) and stage.is_idle):
            continue
        if isinstance(stage, Overlay) and best.loss > NEARLY_ALL:
            continue
        without = trial.errors(swapped(best.stages, at), anywhere=True)
        worse = without is None or np.mean(without**2) > NEEDED * np.mean(best.errors**2)
        if worse or stage.role == "axes":
            sure = stage.role not in ROUGH or (
                isinstance(stage, Normalise) and "mean" in trial.ending.settled
            )
            words.append(
                stage.describe() if sure and stage.role != "warp" else f"roughly, {_rounded(stage)}"
            )
    return tuple(words) or ("every pixel stays in its place",)


def _rounded(stage: Stage) -> str:
    return re.sub(r"\d+\.\d{4,}", lambda found: f"{float(found[0]):.3g}", stage.describe())
