"""Setting the numbers of a chain: by Gauss-Newton steps, then to round values that do as well."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ungarble._core import Array
from ungarble.devices.search.trials import Trial, loss
from ungarble.transforms.pipelines import Jpeg, Matrix, Normalise, Overlay, Stage, Stages
from ungarble.transforms.pipelines.numbers import number
from ungarble.transforms.pipelines.sampling import library_of

# What each of these costs, in nats for each sample: a chain must earn that by a smaller loss.
STAGE, CAST, LIBRARY, DIGIT = 0.012, 0.003, 4e-4, 1e-4
RARE = re.compile("mks|hamming|scipy|uint8|pillow-box")  # kernels that seldom appear in pipelines
TOLERANCES = (4e-4, 0.003, 0.03, 0.3)  # shares of the squared error that a round number may add
STEPS = 6


class Dial(NamedTuple):
    """One number of a chain."""

    at: int
    field: str
    entry: int | None  # if the field holds several
    value: float
    step: float


@dataclass(frozen=True, eq=False)
class Scored:
    stages: Stages
    errors: Array

    @cached_property
    def loss(self) -> float:
        return loss(self.errors)

    @cached_property
    def cost(self) -> float:
        return cost(self.loss, self.stages)


def cost(loss: float, stages: Stages) -> float:
    """A stage costs more while much is unexplained, as almost any could then explain a little."""
    return loss + complexity(stages) * (1 + 1.5 * loss)


def complexity(stages: Stages) -> float:
    libraries = {library_of(stage.method) for stage in stages if stage.method}
    return LIBRARY * len(libraries) + sum(map(_complexity, stages))


def _complexity(stage: Stage) -> float:
    named = isinstance(stage, Normalise) and stage in stage.recipes(len(stage.mean)).values()
    fields = () if named or isinstance(stage, Overlay) else vars(stage).values()
    values = {
        v for f in fields for v in (f if isinstance(f, tuple) else (f,)) if isinstance(v, float)
    }
    digits = sum(min(len(number(abs(value)).replace(".", "").strip("0")), 6) for value in values)
    if stage.role in ("type", "clip"):
        return CAST
    digits += isinstance(stage, Normalise) and stage.divisor > 1 and max(stage.deviation) < 0.02
    general = isinstance(stage, Matrix) and not stage.standard
    return STAGE * (1 + 2 * general + 0.5 * bool(RARE.search(stage.method))) + DIGIT * digits


def scored(trial: Trial, stages: Stages) -> Scored | None:
    errors = trial.errors(stages)
    return None if errors is None else Scored(stages, errors)


def cheapest(options: Iterable[Scored | None]) -> Scored:
    return min(filter(None, options), key=lambda each: each.cost)


def dials_of(
    trial: Trial, stages: Stages, places: Iterable[int] | None = None, every: bool = False
) -> list[Dial]:
    """The numbers of a chain, or of some of its stages. With `every`, the settled ones too."""
    found = []
    for at in range(len(stages)) if places is None else places:
        for field, steps in stages[at].dials(trial.given(stages, at)).items():
            if isinstance(stages[at], Normalise) and field in trial.ending.settled and not every:
                continue
            values = getattr(stages[at], field)
            entries = list(range(len(values))) if isinstance(values, tuple) else [None]
            both = np.broadcast_arrays(np.atleast_1d(values), steps)
            found += [
                Dial(at, field, *each)
                for each in zip(entries, *(b.tolist() for b in both), strict=True)
            ]
    return found


def with_values(stages: Stages, dials: Iterable[Dial], values: Iterable[float]) -> Stages:
    changed = list(stages)
    for (at, field, entry, *_), value in zip(dials, map(float, values), strict=True):
        old = getattr(changed[at], field)
        new = value if entry is None else (*old[:entry], value, *old[entry + 1 :])
        changed[at] = changed[at].but(**{field: new})
    return tuple(changed)


def slopes(trial: Trial, stages: Stages, dials: list[Dial], quick: bool = False) -> Array:
    """(dials, samples): how the result changes with a step of each dial, both ways unless `quick`.

    JPEG is left out. On average it passes a change on, and its noise would hide that.
    """

    def errors(dial: Dial | None = None, steps: float = 0) -> Array | None:
        moved = with_values(stages, [dial], [dial.value + steps * dial.step]) if dial else stages
        return trial.errors(tuple(s for s in moved if not isinstance(s, Jpeg)), anywhere=True)

    middle = errors()
    assert middle is not None
    rows = np.zeros((len(dials), len(middle)), np.float32)
    for row, dial in zip(rows, dials, strict=True):
        for size in (1, 0.2):  # a whole step may change the size of the result, or leave a range
            ends = [(way, errors(dial, way * size)) for way in (1, -1)[: 2 - quick]]
            changes = [(middle - end) * way / size for way, end in ends if end is not None]
            if changes := [change for change in changes if change.any()]:
                row[:] = np.mean(changes, axis=0)
                break
    return rows


def _weights(errors: Array) -> Array:
    spread = 3 * np.median(np.abs(errors[::7])) + np.float32(1)
    return 1 / (1 + (errors / spread) ** 2)


def solved(rows: Array, errors: Array) -> tuple[Array, Array]:
    """The steps of each dial that best take away some errors, and the normal matrix of that fit."""
    weighted = rows * _weights(errors)
    normal = (weighted @ rows.T).astype(np.float64) / len(errors)
    normal += np.diag(1e-6 * normal.diagonal() + 1e-12)
    return np.linalg.solve(normal, weighted @ errors / len(errors)), normal


def promised(rows: Array, errors: Array) -> float:
    """The rough loss that tuning would leave, to first order."""
    steps = solved(rows, errors)[0].astype(np.float32) if len(rows) else np.zeros(0, np.float32)
    return _rough(errors - steps @ rows)


def tuned(trial: Trial, start: Scored, places: Sequence[int] | None = None) -> Scored:
    """The chain with its best numbers, in all its stages or in those at some places."""
    if not (dials := dials_of(trial, start.stages, places)):
        return start
    rivals = _through_jpeg(trial, start) if places is None else []
    now, rows = start, slopes(trial, start.stages, dials)
    for _ in range(STEPS):
        steps = solved(rows, now.errors)[0]
        if (better := _along(trial, now, dials, steps)) is now:
            break
        gain, now = _rough(now.errors) - _rough(better.errors), better
        dials = dials_of(trial, now.stages, places)
        if len(dials) != len(rows):
            return cheapest([start, now])
        if gain < 0.002 * _rough(now.errors):
            break
        if np.abs(steps).max() > 3:
            rows = slopes(trial, now.stages, dials)
    rounded = dict.fromkeys(_rounded(now, dials, rows))
    return cheapest([start, *(scored(trial, each) for each in rounded), now, *rivals])


def _along(trial: Trial, start: Scored, dials: list[Dial], steps: Array) -> Scored:
    """The best chain along a step. Rounding errors in the slopes make that too short at times."""
    best = start
    for sizes in ((1, 2, 4, 8), (0.5,), (0.2,)):
        for size in sizes:
            rival = scored(trial, _stepped(start.stages, dials, steps * size))
            if rival is None or _rough(rival.errors) >= _rough(best.errors):
                break
            best = rival
        if best is not start:
            break
    return best


def _through_jpeg(trial: Trial, start: Scored) -> list[Scored | None]:
    """A chain whose warps are tuned as if it had no JPEG, which hides a small step's gain."""
    jpeg = next((at for at, stage in enumerate(start.stages) if isinstance(stage, Jpeg)), 0)
    warps = [at for at in range(jpeg) if start.stages[at].role == "warp"]
    smooth = warps and scored(trial, (*start.stages[:jpeg], *start.stages[jpeg + 1 :]))
    if not smooth:
        return []
    best = tuned(trial, smooth, warps)
    dials = dials_of(trial, best.stages, warps)
    options = dict.fromkeys(
        [best.stages, *_rounded(best, dials, slopes(trial, best.stages, dials))]
    )
    return [scored(trial, (*stages[:jpeg], *start.stages[jpeg:])) for stages in options]


def _rough(errors: Array) -> float:
    """A loss that is smooth where rounding makes the other one jump."""
    return float(np.log1p(errors**2 * np.float32(4)).mean()) / 2


def _stepped(stages: Stages, dials: list[Dial], steps: Array) -> Stages:
    return with_values(
        stages, dials, (d.value + s * d.step for d, s in zip(dials, steps, strict=True))
    )


def _rounded(result: Scored, dials: list[Dial], rows: Array) -> Iterator[Stages]:
    """The chain with round numbers, more and more boldly. The others make up for each."""
    best, normal = solved(rows, result.errors)
    sizes = np.array([dial.step for dial in dials])
    noise = float(np.average(result.errors**2, weights=_weights(result.errors))) + 1e-8
    for tolerance in TOLERANCES:
        values = np.array([dial.value for dial in dials]) + best * sizes
        spread = np.linalg.inv(normal) * np.outer(sizes, sizes)
        for k in np.argsort(spread.diagonal() / sizes**2):
            room = np.sqrt(max(spread[k, k], 0) * tolerance * noise)
            near = (round(values[k], digits) for digits in range(-3, 12))
            value = next((each for each in near if abs(each - values[k]) <= room), values[k])
            pull = spread[k] / (spread[k, k] or np.inf)
            values, spread = values + pull * (value - values[k]), spread - np.outer(pull, spread[k])
            values[k], spread[k], spread[:, k] = value, 0, 0
        yield with_values(result.stages, dials, values)


def polished(trial: Trial, start: Scored) -> Scored:
    """The chain after small changes of one number at a time.

    These find the narrow range in which a library's own rounding gives exactly the same.
    """
    best = start
    for size, k in itertools.product(
        (0.1, 0.03, 0.01, 0.003), range(len(dials_of(trial, start.stages)))
    ):
        for dial in dials_of(trial, best.stages)[k : k + 1]:
            digits = int(1 - np.floor(np.log10(size * dial.step)))
            values = (round(dial.value + way * size * dial.step, digits) for way in (1, -1, 2, -2))
            tried = (scored(trial, with_values(best.stages, [dial], [value])) for value in values)
            best = cheapest([best, *tried])
    return best
