"""The search itself: from the best chain so far, try each change, and tune the most promising."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ungarble._core import Array
from ungarble.devices.alignment.rules import Chain
from ungarble.devices.search.edits import Edit, Editor
from ungarble.devices.search.simplifying import simplest
from ungarble.devices.search.trials import Trial
from ungarble.devices.search.tuning import (
    STAGE,
    Scored,
    cheapest,
    complexity,
    cost,
    dials_of,
    polished,
    promised,
    scored,
    slopes,
    tuned,
)
from ungarble.transforms.pipelines import Stage, Stages

EXACT = 0.004  # the loss that ties between two libraries' floats leave
NEARLY = 0.03  # and one that no further stage could earn its place with
ROUNDED = 2.0  # and one that rounding at other times could cause
TUNED = 3  # edits of each batch
BREAKTHROUGH = 0.1  # a fall in cost after which detours are counted anew
DETOURS = 4  # chains other than the best that are tried in a row


Sort = tuple[type, ...]


def _sort(result: Scored) -> Sort:
    """The kinds of its stages that make new values, in their order."""
    return tuple(type(s) for s in result.stages if s.computes and s.role != "type")


def _merged(now: Scored, ranked: Sequence[Scored]) -> Stages:
    """A chain with the best of the changes to each of its stages, all at once."""
    stages = list(now.stages)
    for rival in (each.stages for each in ranked[::-1] if len(each.stages) == len(stages)):
        places = [at for at, stage in enumerate(rival) if stage != now.stages[at]]
        if len(places) == 1:
            stages[places[0]] = rival[places[0]]
    return tuple(stages)


@dataclass
class Climb:
    """`chains` are the likely ways to move the pixels, and then all. `overlaid` gives a chain with
    an overlay that is fitted on all pairs. `budget` is in the trial's units of work."""

    trial: Trial
    white: float
    chains: tuple[Sequence[Chain], Sequence[Chain]]
    overlaid: Callable[[Stages], Iterable[Stages]]
    budget: float
    report: Callable[[float], None]

    def best_from(self, starts: Sequence[Scored]) -> Scored:
        """Descend from the best start. While that fails, do so from chains of other sorts.

        Such a detour may not return to a sort that has been tried, unless it is then the best.
        """
        best, waiting, tried, detours = cheapest(starts), list(starts), set[Sort](), 0
        while detours <= DETOURS and (fresh := [s for s in waiting if _sort(s) not in tried]):
            now, earlier, barred = cheapest(fresh), best, frozenset(tried)
            tried.add(_sort(now))
            while now.loss > EXACT and self._may_go_on():
                now, found, gained = self._step(now, best, barred)
                best, waiting = cheapest([best, now]), waiting + found
                if not gained:
                    break
                tried.add(_sort(now))
            if best.loss < NEARLY or not self._may_go_on():
                break
            detours = 1 if best.cost < earlier.cost - BREAKTHROUGH else detours + 1
        return simplest(self.trial, best, self.white) if best.loss < NEARLY else best

    def _step(
        self, now: Scored, best: Scored, barred: frozenset[Sort]
    ) -> tuple[Scored, list[Scored], bool]:
        """The best of a chain and its rivals, all of those, and whether it is clearly better."""

        def worth(rival: Scored) -> bool:
            gains = rival.loss < 0.98 * now.loss or rival.errors.std() < 0.8 * now.errors.std()
            idle = len(_sort(rival)) > len(_sort(now)) and not gains
            return rival.cost < best.cost - 0.003 or not (idle or _sort(rival) in barred)

        rivals: list[Scored] = []
        for found, margin in self._rivals(now, thorough=now.cost <= best.cost):
            leader = cheapest([now, *(rivals := [*rivals, *filter(worth, found)])])
            if leader.cost < now.cost - margin or leader.loss <= EXACT:
                return leader, rivals, True
        return leader, rivals, False

    def _may_go_on(self) -> bool:
        self.report(min(self.trial.work / self.budget, 1))
        return self.trial.work < self.budget

    def _rivals(self, now: Scored, thorough: bool) -> Iterator[tuple[list[Scored], float]]:
        """Tuned rivals of a chain, a batch at a time, the dearer batches later. Each comes with
        the fall in cost that is worth following at once."""
        editor = Editor(self.trial, now.stages, self.white)
        dials = dials_of(self.trial, now.stages)
        rows = slopes(self.trial, now.stages, dials)
        best_of = partial(self._best_of, now, rows, [now.stages[dial.at] for dial in dials])
        margin = 0.003 + 0.01 * now.loss
        yield best_of(editor.sideways(self.chains[0])), margin
        if self.trial.ending.takes_floats:
            yield best_of(editor.in_floats()), margin
        elif now.loss < ROUNDED:
            # Rounding less often helps any wrong chain a little, and then bars Pillow's stages.
            yield (
                [each for each in best_of(editor.in_floats()) if each.loss < 0.7 * now.loss],
                margin,
            )
        if thorough:
            overlaid = (scored(self.trial, stages) for stages in self.overlaid(now.stages))
            # An overlay can take in part of any error, so it must wait for the other stages.
            yield self._until_exact(filter(None, overlaid)), 0.7 * now.loss
        if now.loss > NEARLY:
            recoloured = (scored(self.trial, edit.stages) for edit in editor.recoloured())
            yield self._until_exact(filter(None, recoloured)), margin
            yield best_of(editor.longer(self.chains[0])), margin
        if thorough and now.loss < ROUNDED:
            yield [polished(self.trial, now)], margin
        if thorough and now.loss > NEARLY:
            yield best_of(editor.rarer(self.chains[1])), 0.002

    def _best_of(
        self, now: Scored, rows: Array, owners: list[Stage], edits: Iterable[Edit]
    ) -> list[Scored]:
        """The edits that promise most, tuned. `rows` are the slopes of the present chain's dials,
        which stand in for those of each edit, and `owners` are their stages."""
        promises: dict[object, tuple[float, Scored]] = {}
        as_it_is = promised(rows, now.errors)
        for edit in dict.fromkeys(edits):
            if self.trial.work > self.budget:
                break
            if edit.stages == now.stages or not (result := scored(self.trial, edit.stages)):
                continue
            if result.loss <= EXACT:
                return [result]
            own = rows[[k for k, owner in enumerate(owners) if owner not in edit.dropped]]
            places = [at for at, stage in enumerate(edit.stages) if stage in edit.fresh]
            if fresh := dials_of(self.trial, edit.stages, places):
                # A first guess may be far too strong, so any share of its effect will do.
                effect = [now.errors - result.errors] * (len(edit.stages) > len(now.stages))
                own = np.vstack([own, slopes(self.trial, edit.stages, fresh, quick=True), *effect])
            elif result.cost >= now.cost and np.array_equal(result.errors, now.errors):
                continue
            left = promised(own, result.errors)
            if len(edit.stages) > len(now.stages) and fresh and left > 0.995 * as_it_is:
                continue
            promise = cost(left, edit.stages)
            key = result.errors.tobytes(), edit.fresh
            if key not in promises or promise < promises[key][0]:
                promises[key] = promise, result
        ranked = [result for _, result in sorted(promises.values(), key=lambda each: each[0])]
        # The best of each sort of chain comes first, so that the search has somewhere else to go.
        sorts = {tuple(map(type, each.stages)): each for each in ranked[: 6 * TUNED][::-1]}
        varied = sorted(sorts.values(), key=ranked.index)[:TUNED]
        plain = [cheapest(ranked)] if ranked else []
        simpler = [
            each for each in ranked if complexity(each.stages) < complexity(now.stages) - STAGE / 2
        ]
        hopeful = [
            each for promise, each in promises.values() if promise < cost(as_it_is, now.stages)
        ]
        merged = scored(self.trial, _merged(now, sorted(hopeful, key=ranked.index)))
        chosen = [merged, *varied, *ranked[:2], *plain, *simpler[:1]]
        return self._until_exact(
            {each.stages: each for each in chosen if each and each.stages != now.stages}.values()
        )

    def _until_exact(self, options: Iterable[Scored]) -> list[Scored]:
        results = []
        for option in options:
            results.append(tuned(self.trial, option))
            if results[-1].loss <= EXACT:
                break
        return results
