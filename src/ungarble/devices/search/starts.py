"""The chains that a search starts from: moves, colours and an ending, each at its likeliest."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ungarble.devices.alignment import Chain, Landmarks
from ungarble.devices.pairs import Pairs
from ungarble.devices.search import colouring
from ungarble.devices.search.climbing import EXACT
from ungarble.devices.search.endings import Ending, ending
from ungarble.devices.search.grafting import KERNELS
from ungarble.devices.search.trials import Trial
from ungarble.devices.search.tuning import Scored, cheapest, complexity, promised, scored, tuned
from ungarble.devices.splicing import inserted
from ungarble.transforms.pipelines import Gain, Gamma, Stages
from ungarble.transforms.pipelines.sizes import with_kernel

STARTS = 3
FAR_OFF, TONED = 2.0, 0.3  # a loss, and the fall in it that a change of tone must bring
OF_A_SORT = 5  # chains with the same kinds of stage that are tried


class Colouring(NamedTuple):
    """The stages that come before the pixels are moved, and after, and at the end."""

    opening: Stages
    colours: Stages
    ending: Ending

    def around(self, moves: Stages) -> Stages:
        return *self.opening, *moves, *self.colours, *self.ending.stages


def colourings(pairs: Pairs, views: Sequence[Landmarks], white: float) -> list[Colouring]:
    """The likeliest first, and then those that end in the same kinds of stage."""
    counts = [{x.shape[2] for x in images} for images in (pairs.before, pairs.after)]
    channels = max(view.new_colours.shape[1] for view in views)
    found = [
        Colouring(opening, chain, ending(pairs.after, pairs.axes, made, wanted, white))
        for opening in colouring.openings(*counts)
        for chain, made, wanted in colouring.likeliest(
            views, opening, pairs.before[0].dtype, channels
        )
    ]
    return [each for each in found if each.ending.takes_floats == found[0].ending.takes_floats]


def starts(
    trial: Trial, chains: Sequence[Chain], colours: Sequence[Colouring], white: float
) -> list[Scored]:
    """The likeliest few chains, tuned. Each is excused a curve of values that it may still lack."""

    def promise(result: Scored) -> float:
        made = trial.wanted - result.errors
        made = (made - made.mean()) / (made.std() + 1e-9)
        curves = np.array([made**0, made, made**2])
        return promised(curves, result.errors) + complexity(result.stages)

    sorts: dict[tuple[type, ...], list[Chain]] = {}
    for chain in chains:
        sorts.setdefault(tuple(map(type, chain)), []).append(chain)
    leaders = []
    for alike in sorts.values():
        options = {}
        for chain, kernel in itertools.product(alike[:OF_A_SORT], KERNELS):
            moves = tuple(with_kernel(stage, kernel) for stage in chain)
            if result := scored(trial, colours[0].around(moves)):
                if result.loss <= EXACT:
                    return [result]
                options[moves] = result
        leaders += sorted(options.items(), key=lambda each: promise(each[1]))[:1]
    leaders.sort(key=lambda each: promise(each[1]))
    others = (scored(trial, each.around(moves)) for each in colours[1:] for moves, _ in leaders[:1])
    results = [*(result for _, result in leaders[:STARTS]), *filter(None, others)]
    return [_toned(trial, tuned(trial, result), white) for result in results]


def _toned(trial: Trial, start: Scored, white: float) -> Scored:
    """A chain with a gain or a gamma, if it is far off without. That would hide all else."""
    end, options = len(start.stages) - len(trial.ending.stages), [start]
    colour = next((at for at in range(end) if start.stages[at].role == "colour"), end)
    tones = (Gain(), Gamma(1.0, white)) if start.loss > FAR_OFF else ()
    for tone, at in itertools.product(tones, {end, colour}):
        if result := scored(trial, inserted(start.stages, at, tone)):
            options.append(tuned(trial, result, range(at, len(result.stages))))
    best = cheapest(options)
    return best if best.loss < start.loss - TONED else start


def left_over(trial: Trial, result: Scored, channels: int) -> float:
    """The share of the variation that a chain leaves in its best channel, given a curve for it."""
    made, wanted = (
        np.reshape(trial.wanted - each, (-1, channels, 1)) for each in (result.errors, 0)
    )
    return min(
        colouring.unexplained(made[:, c], own) / float(np.abs(own - own.mean()).mean() + 1e-9)
        for c, own in enumerate(wanted.swapaxes(0, 1))
    )
