"""Saying a chain that fits in as few stages, libraries and digits as give the same."""

from collections.abc import Iterator, Sequence

from ungarble.devices.search.edits import Editor
from ungarble.devices.search.trials import Trial
from ungarble.devices.search.tuning import (
    Dial,
    Scored,
    cheapest,
    complexity,
    dials_of,
    scored,
    tuned,
    with_values,
)
from ungarble.devices.splicing import swapped
from ungarble.transforms.pipelines import Gain, Gamma, Matrix, Normalise

NEAR = 1.0  # the loss of a rival that is worth tuning
FLAWLESS = 1e-3  # the loss below which no rival can do better, but only be simpler


def simplest(trial: Trial, best: Scored, white: float) -> Scored:
    while (rival := cheapest([best, *_rivals(trial, best, white)])) is not best:
        best = rival
    return best


def _rivals(trial: Trial, best: Scored, white: float) -> Iterator[Scored | None]:
    yield from (tuned(trial, best), _shortened(trial, best))
    for edit in Editor(trial, best.stages, white).simpler():
        if best.loss > FLAWLESS or complexity(edit.stages) < complexity(best.stages):
            yield (rival := scored(trial, edit.stages))
            # A later stage may have been making up for a matrix that is nearly a standard.
            if rival and rival.loss < NEAR and any(isinstance(s, Matrix) for s in edit.dropped):
                yield tuned(trial, rival)
    for at, stage in enumerate(best.stages):
        if isinstance(stage, Normalise) and (
            other := scored(trial, swapped(best.stages, at, stage.over(1)))
        ):
            yield _shortened(trial, other, [at])
    # The same formula may have rounder numbers if it is written, or rounded, another way.
    for at in (at for at, stage in enumerate(best.stages) if isinstance(stage, Gain | Gamma)):
        for form in best.stages[at].variants(trial.given(best.stages, at)):
            if start := scored(trial, swapped(best.stages, at, form)):
                yield _shortened(trial, tuned(trial, start, [at]), [at])


def _shortened(trial: Trial, best: Scored, places: Sequence[int] | None = None) -> Scored:
    """The chain with each number cut to as few digits as do as well."""
    alike: dict[object, list[Dial]] = {}
    for dial in dials_of(trial, best.stages, places, every=True):
        alike.setdefault((dial.at, dial.field, dial.value), []).append(dial)
    for dials in alike.values():
        *_, own, step = dials[0]
        near = (round(own, digits) for digits in range(-2, 7))
        for value in dict.fromkeys(each for each in near if 0 < abs(each - own) < step):
            rival = scored(trial, with_values(best.stages, dials, [value] * len(dials)))
            if rival and rival.cost < best.cost:
                best = rival
                break
    return best
