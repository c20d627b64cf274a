"""What may be said of a chain after the search: its kernels, or the part that is explained."""

import re
from collections.abc import Sequence

import numpy as np

from ungarble._core import Array
from ungarble.devices.search.trials import Trial
from ungarble.devices.search.tuning import Scored, scored
from ungarble.transforms import Mismatch
from ungarble.transforms.pipelines import Cast, Normalise, Overlay, Placing, Scale, Stage, Stages
from ungarble.transforms.pipelines.framing import Frame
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


def commonest(stages: Stages, befores: Sequence[Array], unit: float) -> Stages:
    """A chain with the commonest way to round each size that does the same to the pairs."""
    for at, stage in enumerate(stages):
        if isinstance(stage, Scale | Frame):
            forms = stage.roundings() if isinstance(stage, Scale) else stage.centrings()
            chains = (_swapped(stages, at, each) for each in forms)
            stages = next((each for each in chains if _agree(each, stages, befores, unit)), stages)
    return stages


def kernels(
    trial: Trial, best: Scored, befores: Sequence[Array]
) -> tuple[list[list[str]], dict[str, float]]:
    """For each stage that resamples, the kernels that give its output; and their residuals."""
    places = [at for at, s in enumerate(best.stages) if isinstance(s, Placing) and s.computes]
    ties, rivals = [], {}
    for at in places:
        stage, results = best.stages[at], dict[str, Scored]()
        for other in (stage, *stage.variants(trial.given(best.stages, at))):
            if other.method not in results and (
                result := scored(trial, _swapped(best.stages, at, other))
            ):
                results[other.method] = result
        near = [name for name, r in results.items() if np.allclose(r.errors, best.errors, 0, SAME)]
        ties.append(
            [n for n in near if _agree(results[n].stages, best.stages, befores, trial.ending.unit)]
        )
        for name, result in results.items():
            mse = float(np.mean(result.errors.astype(float) ** 2)) * trial.ending.unit**2
            rivals[f"{stage.role}: {name}" if len(places) > 1 else name] = float(f"{mse:.3g}")
    return ties, rivals


def _swapped(stages: Stages, at: int, *new: Stage) -> Stages:
    return *stages[:at], *new, *stages[at + 1 :]


def _agree(these: Stages, those: Stages, images: Sequence[Array], unit: float) -> bool:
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
        without = trial.errors(_swapped(best.stages, at), anywhere=True)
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
