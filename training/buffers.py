"""Fit the weights by which the readings of a raw buffer are ranked, and print them."""

from functools import partial

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from tests.buffers import is_colourful, is_right, random_buffer
from training.parallel import on_all_cores
from training.sampling import Sampler
from ungarble._core import Array
from ungarble.datasets import Hints
from ungarble.diagnosis.buffers.clues import Clues
from ungarble.diagnosis.buffers.penalties import WEIGHTS, Traits
from ungarble.diagnosis.buffers.search import readings
from ungarble.transforms.pixel_formats import FORMATS

HEARD = 60  # readings of one buffer
SHARPNESS = 100.0  # log odds for each unit of the score
PULL = 1500.0  # towards the present weights, which keeps those that no example has a say in

Ranking = tuple[Array, Array, Array]
"""Of each reading of one buffer: its score without the penalty, its traits, and if it is right."""


def make_rankings(sampler: Sampler, count: int, seed: int) -> list[Ranking]:
    pool = [x for x in sampler.pools["photos"] if is_colourful(x)]
    _ranking(pool, (seed, 0))  # compiles before the processes are forked
    return list(on_all_cores(partial(_ranking, pool), [(seed, k) for k in range(count)]))


def _ranking(pool: list[Array], seed: tuple[int, int]) -> Ranking:
    form = list(FORMATS.values())[seed[1] % len(FORMATS)]
    truth, data = random_buffer(form, pool, np.random.default_rng(seed))
    found = readings(data, Clues(Hints()))[:HEARD]
    return (
        np.array([each.score - each.traits.penalty for each in found]),
        np.array([each.traits for each in found], float),
        np.array([is_right(each.raw, truth, data) for each in found], bool),
    )


def fit(rankings: list[Ranking]) -> Traits:
    """The weights under which a right reading is likeliest to come first."""
    usable = [each for each in rankings if each[2].any()]

    def surprise(weights: Array) -> float:
        odds = [(-SHARPNESS * (code + traits @ weights), right) for code, traits, right in usable]
        # A buffer that no weights put right must not drag them along.
        chances = [np.exp(logsumexp(own[right]) - logsumexp(own)) for own, right in odds]
        return -np.log(np.add(chances, 0.01)).sum() + PULL * np.square(weights - WEIGHTS).sum()

    return Traits(*minimize(surprise, np.array(WEIGHTS), method="L-BFGS-B").x.round(3).tolist())


def share_right(rankings: list[Ranking], weights: Traits) -> float:
    firsts = (r[np.argmin(code + t @ weights)] if len(r) else False for code, t, r in rankings)
    return float(np.mean(list(firsts)))
