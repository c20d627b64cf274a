"""`recover`: line pairs up, search on a few of them, and check the result on all."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np

from ungarble._core import Array, Progress
from ungarble.devices.search import accounts, colouring
from ungarble.devices.search.climbing import EXACT, NEARLY, Climb
from ungarble.devices.search.edits import KERNELS, regrafted, with_kernel
from ungarble.devices.search.endings import Ending, ending, white_of
from ungarble.devices.search.landmarks import SURE, Landmarks, find_landmarks
from ungarble.devices.search.overlays import overlay_at, with_overlay
from ungarble.devices.search.placements import (
    agreeing,
    gives_sizes,
    leading,
    placements,
    telling_size,
)
from ungarble.devices.search.rules import Chain
from ungarble.devices.search.trials import Trial
from ungarble.devices.search.tuning import Scored, complexity, promised, scored, tuned
from ungarble.devices.search.verdict import UNDER_OVERLAY, Outcome, judge
from ungarble.transforms.pipelines import Overlay, Placing, Scale, Stages
from ungarble.transforms.pipelines.placing import homography, size_of
from ungarble.transforms.resampling.operators import Size

LINED_UP = 12  # pairs that are enough to find the rule by
HOPELESS = 4  # pairs that fail to line up, before any has, after which no more are tried
MOST_LEFT_OUT = 0.25
SEARCH_PIXELS = 12_000  # that the pairs which are searched on must have between them
ROUNDS = 6
BUDGET = 1.2e10  # samples that may pass through stages: about a minute
UNRELATED = 0.6  # the share of the variation that a start may leave, whatever curve it is given
STARTS = 3
NO_RULE = "the pairs line up, but by no one rule of size and place: is a stage random?"
APART = "the pictures before and after do not line up: are they paired rightly?"


@dataclass(frozen=True)
class Recovered:
    """The best chain, and what may be said of it. `Device` explains most of the fields."""

    mse: float
    kept: Sequence[int]  # the places of the pairs that are not left out
    stages: Stages = ()
    fits: bool = False
    ties: Sequence[Sequence[str]] = ()  # for each stage that resamples, the kernels that fit
    rivals: Mapping[str, float] = field(default_factory=dict)
    explained: tuple[str, ...] = ()
    obstacle: str = ""
    telling_size: Size | None = None


def recover(
    befores: Sequence[Array],
    afters: Sequence[Array],
    axes: str,
    progress: Progress,
    effort: float = 1.0,
) -> Recovered:
    """Images are (height, width, channels). `axes` is the order in which those after were stored."""
    views = _lined_up(befores, afters, progress)
    found = [view for view in views.values() if view]
    alike = agreeing(found)
    if len(alike) < len(views) / 2 or not (chains := placements(alike)):
        sure = sum(view.correlation > SURE for view in found) > 0.75 * len(views)
        return _nothing(afters, NO_RULE if sure else APART)
    views = {k: view if any(view is each for each in alike) else None for k, view in views.items()}
    return _Search(befores, afters, views, progress).run(chains, axes, effort * BUDGET)


def follows_exif(
    stored: Sequence[Array], upright: Sequence[Array], afters: Sequence[Array], tags: Sequence[int]
) -> bool:
    """Whether a pipeline turned photographs by their tags.

    If so, those that have one come out the same way round as the others; or upright, if all have.
    """

    def way_round(before: Array, after: Array) -> Array:
        view = find_landmarks(before, after)
        linear = homography(view.new, view.old, False)[:2, :2] if view else np.zeros((2, 2))
        return linear / (np.abs(linear).max() + 1e-12)

    plain = next((k for k, tag in enumerate(tags) if tag == 1), None)
    usual = np.eye(2) if plain is None else way_round(stored[plain], afters[plain])
    tagged = [k for k, tag in enumerate(tags) if tag != 1][:2]
    ignored, followed = (
        sum((way_round(side[k], afters[k]) * usual).sum() for k in tagged)
        for side in (stored, upright)
    )
    return bool(followed > ignored)


def _nothing(afters: Sequence[Array], obstacle: str) -> Recovered:
    spread = float(np.mean([after.var(dtype=float) for after in afters]))
    return Recovered(spread, range(len(afters)), obstacle=obstacle)


def _lined_up(
    befores: Sequence[Array], afters: Sequence[Array], progress: Progress
) -> dict[int, Landmarks | None]:
    """The landmarks of some pairs, of as many sizes as there are."""
    by_size: dict[tuple[int, ...], list[int]] = {}
    for k, before in enumerate(befores):
        by_size.setdefault(before.shape, []).append(k)
    turns = itertools.chain.from_iterable(itertools.zip_longest(*by_size.values()))
    views: dict[int, Landmarks | None] = {}
    for k in (chosen := [k for k in turns if k is not None][:LINED_UP]):
        progress("Lining pairs up", len(views), len(chosen))
        views[k] = find_landmarks(befores[k], afters[k])
        if len(views) == HOPELESS and not any(views.values()):
            break
    return views


class _Search:
    def __init__(
        self,
        befores: Sequence[Array],
        afters: Sequence[Array],
        views: dict[int, Landmarks | None],
        progress: Progress,
    ) -> None:
        self._befores, self._afters, self._views, self._progress = befores, afters, views, progress
        self._white = white_of(befores)
        self._kept = list(range(len(befores)))

    @property
    def _found(self) -> list[Landmarks]:
        return [view for view in self._views.values() if view]

    def run(self, chains: Sequence[Chain], axes: str, budget: float) -> Recovered:
        """Each round searches on one more pair, chosen from those that the last one got wrong."""
        waiting = self._telling_first()
        chosen = [waiting.pop(0)]
        while waiting and sum(self._afters[k][..., 0].size for k in chosen) < SEARCH_PIXELS:
            chosen.append(waiting.pop(0))
        if not (colourings := list(self._colourings(axes))):
            return _nothing(self._afters, "no stage that we know gives that number of channels")
        trial = self._trial(chosen, last := colourings[0][2])
        same_ending = [
            each
            for each in colourings
            if list(map(type, each[2].stages)) == list(map(type, last.stages))
        ]
        if not (starts := _starts(trial, leading(chains, self._found), same_ending)):
            return _nothing(
                self._afters, "no stage that we know takes images of this type to those after"
            )
        if min(_left_over(trial, each) for each in starts) > UNRELATED:
            return _nothing(self._afters, APART)
        for done in range(ROUNDS):
            best = self._climb(trial, chains, budget).best_from(starts)
            budget -= trial.work
            outcomes = self._outcomes(best.stages, last.unit)
            wrong = [k for k, outcome in outcomes.items() if not outcome.fits]
            fresh = sorted(set(wrong) - set(chosen), key=lambda k: -outcomes[k].mse)
            if not fresh or (best.loss > 10 * NEARLY and done) or budget <= 0:
                break
            # The median pair, since the worst may be a stranger that lines up by chance.
            chosen.append(added := fresh[len(fresh) // 2])
            if added not in self._views:
                self._views[added] = find_landmarks(self._befores[added], self._afters[added])
                chains = placements(self._found) or chains
            wider = self._trial(chosen, last)
            options = [
                best.stages,
                *(regrafted(best.stages, chain, trial.image(())) for chain in chains[:40]),
            ]
            if not (rivals := [each for stages in options if (each := scored(wider, stages))]):
                break
            trial, starts = wider, [tuned(wider, min(rivals, key=lambda each: each.cost))]
        return self._described(best, trial, outcomes)

    def _described(self, best: Scored, trial: Trial, outcomes: Mapping[int, Outcome]) -> Recovered:
        befores, afters = (
            [images[k] for k in self._kept] for images in (self._befores, self._afters)
        )
        errors = [
            o.mse if o.mse < np.inf else y.var(dtype=float)
            for o, y in zip(outcomes.values(), afters, strict=True)
        ]
        stages = accounts.without_idle(best.stages, max(befores, key=lambda x: x.shape[2]))
        result, right = (
            Recovered(float(np.mean(errors)), self._kept, stages),
            sum(o.fits for o in outcomes.values()),
        )
        if right < len(outcomes) or not self._predicts(best.stages, trial.ending.unit):
            obstacle = f"the nearest reproduces only {right} of the {len(outcomes)} pairs" * bool(
                right
            )
            if right == len(outcomes):
                obstacle = "there are too few pairs to tell what is laid over them"
            return replace(result, explained=accounts.explained(trial, best), obstacle=obstacle)
        ties, rivals = accounts.kernels(trial, best, befores[:LINED_UP])
        stages = accounts.commonest(stages, befores, trial.ending.unit)
        moves = tuple(stage for stage in stages if isinstance(stage, Placing))
        size = telling_size(moves, self._found, list(dict.fromkeys(map(size_of, befores))))
        return replace(
            result, stages=stages, fits=True, ties=ties, rivals=rivals, telling_size=size
        )

    def _telling_first(self) -> list[int]:
        """The pairs that line up: first those that are small, and yet colourful and not flat."""

        def merit(k: int) -> float:
            view = self._views[k]
            assert view
            spreads = np.linalg.eigvalsh(np.atleast_2d(np.cov(view.old_colours.T))).clip(0)
            variety = np.sqrt(spreads[-3:] / self._white**2 + 1e-8).prod() ** (1 / 3)
            return (
                variety
                * view.correlation**4
                * self._befores[k].shape[2]
                / np.sqrt(self._befores[k].size)
            )

        return sorted((k for k, view in self._views.items() if view), key=merit, reverse=True)

    def _colourings(self, axes: str) -> Iterator[tuple[Stages, Stages, Ending]]:
        """The stages that may come before the pixels are moved, and after, and at the end."""
        counts = [{x.shape[2] for x in images} for images in (self._befores, self._afters)]
        for opening in colouring.openings(*counts):
            views, dtype = self._found, self._befores[0].dtype
            channels = max(view.new_colours.shape[1] for view in views)
            for chain, made, wanted in colouring.colourings(views, opening, dtype, channels):
                yield opening, chain, ending(self._afters, axes, made, wanted, self._white)

    def _trial(self, chosen: Sequence[int], last: Ending) -> Trial:
        befores, afters = ([images[k] for k in chosen] for images in (self._befores, self._afters))
        return Trial(befores, afters, last, cache(partial(gives_sizes, views=self._found)))

    def _climb(self, trial: Trial, chains: Sequence[Chain], budget: float) -> Climb:
        def overlaid(stages: Stages) -> Iterator[Stages]:
            kept = [k for k in self._kept if self._views.get(k, True)]
            befores, afters = (
                [images[k] for k in kept] for images in (self._befores, self._afters)
            )
            return with_overlay(
                stages, len(stages) - len(trial.ending.stages), befores, afters, self._white
            )

        def report(share: float) -> None:
            self._progress("Searching", round(100 * (1 - budget * (1 - share) / BUDGET)), 100)

        rivals = leading(chains, self._found), chains
        return Climb(trial, self._white, rivals, overlaid, budget, report)

    def _outcomes(self, stages: Stages, unit: float) -> dict[int, Outcome]:
        """Of each pair, but for a few whose two pictures have nothing to do with each other."""
        outcomes = {k: judge(stages, self._befores[k], self._afters[k], unit) for k in self._kept}
        wrong = [k for k, outcome in outcomes.items() if not outcome.fits]
        gone = len(self._befores) - len(self._kept)
        if wrong and gone + len(wrong) <= MOST_LEFT_OUT * len(self._befores):
            for k in wrong[:LINED_UP]:
                if outcomes[k].mse > (20 * unit) ** 2 and not (
                    self._views.get(k) or find_landmarks(self._befores[k], self._afters[k])
                ):
                    self._kept.remove(k)
                    del outcomes[k]
        return outcomes

    def _predicts(self, stages: Stages, unit: float) -> bool:
        """Whether an overlay holds for a pair that it is not fitted on. It can absorb one that it is."""
        at = next((at for at, stage in enumerate(stages) if isinstance(stage, Overlay)), None)
        if at is None:
            return True
        rest, (*others, last) = (*stages[:at], *stages[at + 1 :]), self._kept[:32]
        befores, afters = ([images[k] for k in others] for images in (self._befores, self._afters))
        if (overlay := overlay_at(rest, at, befores, afters, self._white)) is None:
            return False
        mse = judge(
            (*rest[:at], overlay, *rest[at:]), self._befores[last], self._afters[last], unit
        ).mse
        share = overlay.added.size / self._afters[last].size
        return mse / unit**2 < 3 * UNDER_OVERLAY * share + 0.02


def _left_over(trial: Trial, result: Scored) -> float:
    """The share of the after images' variation that a chain leaves, if given a curve of values."""
    made, wanted = ((trial.wanted - each)[:, None] for each in (result.errors, 0))
    return colouring.unexplained(made, wanted) / float(np.abs(wanted - wanted.mean()).mean() + 1e-9)


def _starts(
    trial: Trial, chains: Sequence[Chain], colourings: Sequence[tuple[Stages, Stages, Ending]]
) -> list[Scored]:
    """The likeliest few chains, each excused the change of values that it may still lack."""

    def promise(result: Scored) -> float:
        made = trial.wanted - result.errors
        made = (made - made.mean()) / (made.std() + 1e-9)
        return promised(np.array([made**0, made, made**2]), result.errors) + complexity(
            result.stages
        )

    kinds: dict[tuple[type, ...], list[Chain]] = {}
    for chain in chains:
        kinds.setdefault(tuple(map(type, chain)), []).append(chain)
    opening, colours, last = colourings[0]
    options = []
    for chain in (chain for kind in kinds.values() for chain in kind[:3]):
        for kernel in KERNELS if any(isinstance(stage, Scale) for stage in chain) else KERNELS[:1]:
            own = tuple(with_kernel(stage, kernel) for stage in chain)
            if result := scored(trial, (*opening, *own, *colours, *last.stages)):
                options.append((promise(result), own, result))
                if result.loss <= EXACT:
                    return [result]
    options.sort(key=lambda each: each[0])
    leaders = {tuple(map(type, own)): result for _, own, result in options[::-1]}
    results = sorted(leaders.values(), key=promise)[:STARTS]
    for (opening, colours, last), (_, own, _) in itertools.product(colourings[1:], options[:1]):
        results += filter(None, [scored(trial, (*opening, *own, *colours, *last.stages))])
    return [tuned(trial, result) for result in results]
