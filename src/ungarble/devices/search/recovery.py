"""`recover`: line pairs up, search on a few of them, and check the result on all."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np

from ungarble._core import Progress
from ungarble.devices.alignment import (
    Chain,
    Landmarks,
    agreeing,
    find_landmarks,
    gives_sizes,
    leading,
    placements,
    telling_size,
    twins,
)
from ungarble.devices.alignment.landmarks import SMALLEST, SURE
from ungarble.devices.pairs import Pairs
from ungarble.devices.search import accounts
from ungarble.devices.search.climbing import NEARLY, Climb
from ungarble.devices.search.endings import Ending, white_of
from ungarble.devices.search.grafting import regrafted
from ungarble.devices.search.overlays import predicts, with_overlay
from ungarble.devices.search.starts import colourings, left_over, starts
from ungarble.devices.search.trials import Trial
from ungarble.devices.search.tuning import Scored, cheapest, scored, tuned
from ungarble.devices.search.verdict import Outcome, judge
from ungarble.transforms.pipelines import Placing, Stages
from ungarble.transforms.pipelines.placing import size_of
from ungarble.transforms.resampling.operators import Size

LINED_UP = 12  # pairs that are enough to find the rule by
HOPELESS = 4  # pairs that fail to line up, before any has, after which no more are tried
MOST_LEFT_OUT = 0.25
SEARCH_PIXELS = 12_000  # that the pairs which are searched on must have between them
ROUNDS = 6
BUDGET = 1.2e10  # samples that may pass through stages: about a minute
OVERLAY_WORK = 100  # of looking for an overlay, for each sample
RIVAL_PAIRS, RIVAL_SAMPLES = 4, 1_200_000  # the most on which the rival kernels are measured
UNRELATED = 0.6  # the share of the variation that a start may leave, whatever curve it is given
STRANGER = 20  # levels of error, from which on a pair may be two unrelated pictures
NO_RULE = "the pairs line up, but by no rule of size and place that we know: is a stage random?"
NO_STAGE = "no stage that we know takes images of that type and those channels to these"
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


def recover(pairs: Pairs, progress: Progress, effort: float = 1.0) -> Recovered:
    """Find the chain of stages that made the pairs, in at most a share of the usual work."""
    if all(min(size_of(x)) < SMALLEST or np.ptp(x) == 0 for x in pairs.after):
        return _nothing(pairs, f"the results are flat, or under {SMALLEST} pixels a side")
    views = _lined_up(pairs, progress)
    found = [view for view in views.values() if view]
    alike = agreeing(found)
    if len(alike) < len(views) / 2 or not (chains := placements(alike)):
        sure = sum(view.correlation > SURE for view in found) > 0.75 * len(views)
        return _nothing(pairs, NO_RULE if sure else APART)
    views = {k: view if view in alike else None for k, view in views.items()}
    return _Search(pairs, views, progress).run(chains, effort * BUDGET)


def _nothing(pairs: Pairs, obstacle: str) -> Recovered:
    spread = float(np.mean([after.var(dtype=float) for after in pairs.after]))
    return Recovered(spread, range(len(pairs.names)), obstacle=obstacle)


def _lined_up(pairs: Pairs, progress: Progress) -> dict[int, Landmarks | None]:
    """The landmarks of some pairs, of as many sizes as there are."""
    by_size: dict[tuple[int, ...], list[int]] = {}
    for k, before in enumerate(pairs.before):
        by_size.setdefault(before.shape, []).append(k)
    turns = itertools.chain.from_iterable(itertools.zip_longest(*by_size.values()))
    views: dict[int, Landmarks | None] = {}
    for k in (chosen := [k for k in turns if k is not None][:LINED_UP]):
        progress("Lining pairs up", len(views), len(chosen))
        views[k] = find_landmarks(pairs.before[k], pairs.after[k])
        if len(views) == HOPELESS and not any(views.values()):
            break
    return views


class _Search:
    """`views` has None for a pair that did not line up, and lacks those not yet tried."""

    def __init__(
        self, pairs: Pairs, views: dict[int, Landmarks | None], progress: Progress
    ) -> None:
        self._pairs, self._views, self._progress = pairs, views, progress
        self._white, self._kept = white_of(pairs.before), list(range(len(pairs.names)))

    @property
    def _found(self) -> list[Landmarks]:
        return [view for view in self._views.values() if view]

    def run(self, chains: Sequence[Chain], budget: float) -> Recovered:
        """Each round searches on one more pair, chosen from those that the last one got wrong."""
        if not (colours := colourings(self._pairs, self._found, self._white)):
            return _nothing(self._pairs, NO_STAGE)
        chosen, ending = self._most_telling(), colours[0].ending
        trial = self._trial(chosen, ending)
        if not (firsts := starts(trial, leading(chains, self._found), colours, self._white)):
            return _nothing(self._pairs, NO_STAGE)
        channels = math.gcd(*(self._pairs.after[k].shape[2] for k in chosen))
        if min(left_over(trial, each, channels) for each in firsts) > UNRELATED:
            return _nothing(self._pairs, APART)
        for done in range(ROUNDS):
            best = self._climb(trial, chains, budget).best_from(firsts)
            budget -= trial.work
            outcomes = self._outcomes(best.stages, ending.unit)
            wrong = [k for k, outcome in outcomes.items() if not outcome.fits and k not in chosen]
            if not wrong or (best.loss > 10 * NEARLY and done) or budget <= 0 or done == ROUNDS - 1:
                break
            # The median pair, since the worst may be a stranger that lines up by chance.
            chosen.append(added := sorted(wrong, key=lambda k: -outcomes[k].mse)[len(wrong) // 2])
            if added not in self._views and self._line_up(added):
                chains = placements(self._found) or chains
            wider, x = self._trial(chosen, ending), trial.image(())
            options = [best.stages, *(regrafted(best.stages, chain, x) for chain in chains)]
            if not (rivals := [each for stages in options if (each := scored(wider, stages))]):
                break
            trial, firsts = wider, [tuned(wider, cheapest(rivals))]
        return self._described(best, trial, outcomes)

    def _line_up(self, k: int) -> Landmarks | None:
        self._views[k] = find_landmarks(self._pairs.before[k], self._pairs.after[k])
        return self._views[k]

    def _most_telling(self) -> list[int]:
        """Enough pairs to search on: those that are small, and yet colourful and not flat."""

        def merit(view: Landmarks) -> float:
            spreads = np.linalg.eigvalsh(np.atleast_2d(np.cov(view.old_colours.T / self._white)))
            variety = np.sqrt(np.append([0, 0], spreads)[-3:].clip(0) + 1e-8).prod() ** (1 / 3)
            channels = view.old_colours.shape[1]
            resized = 0.3 + min(abs(np.log(view.step)), 0.3)  # at a scale of 1, all kernels agree
            return (
                variety * resized * view.correlation**4 * np.sqrt(channels / np.prod(view.old_size))
            )

        merits = {k: merit(view) for k, view in self._views.items() if view}
        order = sorted(merits, key=merits.__getitem__, reverse=True)
        pixels = np.cumsum([self._pairs.after[k][..., 0].size for k in order])
        of_each_mode = {self._pairs.before[k].shape[2]: k for k in order[::-1]}
        enough = order[: np.searchsorted(pixels, SEARCH_PIXELS) + 1]
        return list(dict.fromkeys([*enough, *of_each_mode.values()]))

    def _trial(self, chosen: Sequence[int], ending: Ending) -> Trial:
        own = self._pairs.only(chosen)
        return Trial(own.before, own.after, ending, cache(partial(gives_sizes, views=self._found)))

    def _climb(self, trial: Trial, chains: Sequence[Chain], budget: float) -> Climb:
        def overlaid(stages: Stages) -> Iterator[Stages]:
            pairs = self._pairs.only([k for k in self._kept if self._views.get(k, True)])
            trial.work += OVERLAY_WORK * sum(x.size for x in pairs.after[:LINED_UP])
            return with_overlay(stages, len(stages) - len(trial.ending.stages), pairs, self._white)

        def report(share: float) -> None:
            self._progress("Searching", round(100 * (1 - budget * (1 - share) / BUDGET)), 100)

        rivals = leading(chains, self._found), chains
        return Climb(trial, self._white, rivals, overlaid, budget, report)

    def _outcomes(self, stages: Stages, unit: float) -> dict[int, Outcome]:
        """Of each pair, but for a few whose two pictures have nothing to do with each other."""
        before, after = self._pairs.before, self._pairs.after
        outcomes = {k: judge(stages, before[k], after[k], unit) for k in self._kept}
        wrong = [k for k, outcome in outcomes.items() if not outcome.fits]
        if len(before) - len(self._kept) + len(wrong) <= MOST_LEFT_OUT * len(before):
            for k in (k for k in wrong[:LINED_UP] if outcomes[k].mse > (STRANGER * unit) ** 2):
                view = self._views.get(k) or find_landmarks(before[k], after[k])
                if view is None or view.correlation < SURE:
                    self._kept.remove(k)
                    del outcomes[k]
        return outcomes

    def _likeliest(self, stages: Stages, pairs: Pairs, unit: float) -> tuple[Stages, Size | None]:
        """A chain with the likeliest rule for sizes that suits the pairs, and a size to test it."""
        sizes = list(dict.fromkeys(map(size_of, pairs.before)))
        moves = tuple(stage for stage in stages if isinstance(stage, Placing))
        rules = twins(moves, self._found, sizes)
        usual = accounts.with_moves(stages, rules[0])
        # A factor that is handed to a library can put pixels alike, and yet sample otherwise.
        if not accounts.agree(usual, stages, pairs.before[:LINED_UP], unit):
            usual, rules = stages, [moves, *rules[1:]]
        return usual, telling_size(rules, sizes, any(s.role == "overlay" for s in stages))

    def _described(self, best: Scored, trial: Trial, outcomes: Mapping[int, Outcome]) -> Recovered:
        pairs, unit = self._pairs.only(self._kept), trial.ending.unit
        mse = float(np.mean([outcome.mse for outcome in outcomes.values()]))
        stages = accounts.without_idle(best.stages, max(pairs.before, key=lambda x: x.shape[2]))
        right = sum(outcome.fits for outcome in outcomes.values())
        if not right:
            obstacle = f"the nearest is off by {np.sqrt(mse) / unit:.2g} levels (root mean square)"
        elif right < len(outcomes):
            missed = next(self._pairs.names[k] for k, each in outcomes.items() if not each.fits)
            obstacle = (
                f"the nearest reproduces {right} of the {len(outcomes)} pairs, but not {missed}"
            )
        elif not predicts(best.stages, pairs, self._white, unit):
            obstacle = "there are too few pairs to tell what is laid over them"
        else:
            sizes = np.cumsum([self._pairs.before[k].size for k in self._kept[:RIVAL_PAIRS]])
            several = self._trial(
                self._kept[: np.searchsorted(sizes, RIVAL_SAMPLES) + 1][:RIVAL_PAIRS], trial.ending
            )
            ties, rivals = accounts.kernels(several, best.stages, pairs.before[:LINED_UP])
            stages, size = self._likeliest(stages, pairs, unit)
            return Recovered(mse, self._kept, stages, True, ties, rivals, telling_size=size)
        explained = accounts.explained(trial, best)
        return Recovered(mse, self._kept, stages, explained=explained, obstacle=obstacle)
