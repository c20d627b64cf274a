"""Fit the weights by which the readings of a raw buffer are ranked and trusted, and print them."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PIL import Image
from scipy.optimize import minimize
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression

from tests import textures
from tests.buffers import is_colourful, is_right, no_pictures, random_buffer
from training.codecs import GRAPHICS
from training.parallel import on_all_cores
from training.sampling import Rng, Sampler
from ungarble._core import Array
from ungarble.datasets import Hints
from ungarble.diagnosis.buffers.clues import Clues
from ungarble.diagnosis.buffers.explanations import list_explanations
from ungarble.diagnosis.buffers.penalties import WEIGHTS, Traits
from ungarble.diagnosis.buffers.search import readings
from ungarble.diagnosis.buffers.trust import Signs, measure_signs
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.transforms.pixel_formats import FORMATS

HEARD = 60  # readings of one buffer
SHARPNESS = 100.0  # log odds for each unit of the score
PULL = 1500.0  # towards the present weights, which keeps those that no example has a say in

Ranking = tuple[Array, Array, Array]
"""Of each reading of one buffer: its score without the penalty, its traits, and if it is right."""
Verdict = tuple[Signs, bool]
"""The signs of the best reading of one kind, and whether it is right."""
Test = Callable[[Hypothesis], bool]


def make_examples(sampler: Sampler, count: int, seed: int) -> tuple[list[Ranking], list[Verdict]]:
    """Search some planted buffers, and return their rankings and their best readings."""
    pool = [x for x in sampler.pools["photos"] if is_colourful(x)]
    examples = list(
        on_all_cores(partial(_search, sampler, pool), [(seed, k) for k in range(count)])
    )
    return [x for x, _ in examples if x], [x for _, verdicts in examples for x in verdicts]


def _plant(sampler: Sampler, pool: list[Array], seed: tuple[int, int]) -> tuple[Array, Test]:
    """Plant a photograph in any format, a screen, a texture, or bytes that are no picture."""
    rng, (number, kind) = np.random.default_rng(seed), divmod(seed[1], 10)
    if kind < 4:
        truth, data = random_buffer(rng.choice(list(FORMATS.values())), pool, rng)
        if rng.random() < 0.15:
            data = np.r_[data, rng.integers(256, size=rng.choice([16, 32, 100]), dtype=np.uint8)]
        return data, lambda hypothesis: is_right(hypothesis.transform, truth, data)
    is_drawn = rng.random() < (0.85 if kind < 7 else 0.5)
    picture = _draw_graphics(sampler, rng) if is_drawn else pool[rng.integers(len(pool))]
    if kind == 4 and number % 4 == 0:
        buffer, test = textures.plant_indices(picture, rng)
    elif kind < 7:
        buffer, test = textures.plant_screen(picture, 3 * number + kind, rng)
    elif kind == 9 and number % 3 == 0:
        return list(no_pictures(rng).values())[number // 3 % 11], lambda _: False
    else:
        name = rng.choice([*textures.ENCODERS, "rgba", "rgba", "gray"])
        tilers = textures.draw_interleaving if name == "gray" or kind == 9 else _draw_known_tiler
        buffer, test = textures.plant_texture(picture, name, tilers, rng)
    return np.frombuffer(buffer, np.uint8), test


def _draw_graphics(sampler: Sampler, rng: Rng) -> Array:
    """Draw a screen, a figure or a drawing at its own scale, with detail at its top left."""
    for _ in range(200):
        if (source := rng.choice(GRAPHICS)) in sampler.pools:
            image = sampler.pools[source][rng.integers(len(sampler.pools[source]))]
        else:
            image = sampler.make(source, (320, 480), rng.integers(1 << 62), rng)
        image = np.asarray(Image.fromarray(image.astype(np.uint8).squeeze()).convert("RGB"))
        if min(image.shape[:2]) >= 160 and textures.count_corners(image[:128, :128]) > 0.02:
            break
    spare = [(0, max(480 - side, 0)) for side in image.shape[:2]]
    return np.pad(image, [*spare, (0, 0)], "symmetric")


def _draw_known_tiler(rng: Rng) -> object:
    return textures.TILERS[rng.choice(["linear", "linear", "morton", "psp", "switch"])]


def _search(
    sampler: Sampler, pool: list[Array], seed: tuple[int, int]
) -> tuple[Ranking | None, list[Verdict]]:
    (data, is_true), clues, verdicts = _plant(sampler, pool, seed), Clues(Hints()), []
    for found in filter(None, list_explanations(data, clues)):
        verdicts.append((measure_signs(data, found), is_true(found.hypothesis)))
    if seed[1] % 10 >= 7:
        return None, verdicts
    ranked = readings(data, clues)[:HEARD]
    ranking = (
        np.array([each.score - each.traits.penalty for each in ranked]),
        np.array([each.traits for each in ranked], float),
        np.array([is_true(Hypothesis(each.raw)) for each in ranked], bool),
    )
    return ranking, verdicts


def fit_trust(verdicts: list[Verdict]) -> Signs:
    """Fit the log-odds that a best reading is right, and print how many lie above some of them."""
    signs, right = (np.array(each) for each in zip(*verdicts, strict=True))
    both = np.r_[signs, signs[:2]], np.r_[right, True, False]  # a tiny run may lack either kind
    weights = LogisticRegression(C=5, fit_intercept=False).fit(*both).coef_[0]
    for least in (-1, 0, 1, 2, 3):
        above = signs @ weights > least
        kept, wrong = right[above].sum(), (~right[above]).sum()
        print(f"above {least}: {kept} of {right.sum()} right, {wrong} wrong")
    return Signs(*weights.round(2).tolist())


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
