"""The stages that could have made the after images' channels of the before images'."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache

import numpy as np

from ungarble._core import Array
from ungarble.devices.alignment.landmarks import Landmarks
from ungarble.transforms import Mismatch
from ungarble.transforms.pipelines import (
    AddAlpha,
    Channels,
    Convert,
    Enhance,
    Flatten,
    Gain,
    Matrix,
    Rgb,
    Stages,
)
from ungarble.transforms.pipelines.conversions import CONVERSIONS
from ungarble.transforms.pipelines.numbers import stored
from ungarble.transforms.pipelines.pipeline import through
from ungarble.transforms.pipelines.standards import DECODINGS, ENCODINGS, MATRICES

BGR = Channels((2, 1, 0))
SAMPLES = 3000
BETTER = 0.8  # the share of the error that a longer chain may leave, to be worth trying
FAR_BETTER = 0.5  # and a matrix of any numbers, which could stand in for much else


@cache
def named_chains() -> list[Stages]:
    """From three channels to any number, the simplest first."""
    orders = [Channels(order) for order in itertools.permutations(range(3))][:0:-1]
    own = [*map(Convert, CONVERSIONS), *map(Matrix.of, MATRICES.values())]
    chains: list[Stages] = [(), *((each,) for each in (*orders, *own))]
    chains += [(Channels((channel,)),) for channel in range(3)]
    chains += [(BGR, each) for each in own] + [(each, BGR) for each in own]
    ways = [
        [Matrix.of(rows) for name, rows in each.items() if "2020" not in name]
        for each in (ENCODINGS, DECODINGS)
    ]
    chains += itertools.product(*ways)
    chains += [
        (Convert(name.replace("from-", "")), Convert(name))
        for name in CONVERSIONS
        if "from" in name
    ]
    return chains


def to_channels(chain: Stages, x: Array, channels: int) -> Iterator[tuple[Stages, Array]]:
    """The chain, and what it makes of `x`, if it gives so many channels or can be made to."""
    with suppress(Mismatch):
        y = through(chain, x)
        if y.shape[2] == channels:
            yield chain, y
        elif y.shape[2] < channels in (3, 4):
            last = Rgb() if channels == 3 else AddAlpha()
            yield (*chain, last), last.run(y)


def openings(befores: set[int], afters: set[int]) -> list[Stages]:
    """The stages that may come first, given the numbers of channels that the images have."""
    if befores == afters and (len(befores) > 1 or befores == {4}):
        return [(), *[(Channels((2, 1, 0, 3)),)] * (befores == {4})]
    if befores & {2, 4}:
        return [
            (Rgb(),),
            (Flatten((255,) * 3),),
            (Flatten((0,) * 3),),
            *[(AddAlpha(),)] * (afters == {4}),
        ]
    return [(Rgb(),)] if len(befores) > 1 else [()]


def likeliest(
    views: Sequence[Landmarks], opening: Stages, dtype: np.dtype, channels: int
) -> list[tuple[Stages, Array, Array]]:
    """The likeliest chains, each with the colours that it gives and those that it should give.

    Each channel is excused a curve of its own, which later stages may explain.
    """
    widest = [view for view in views if view.new_colours.shape[1] == channels]
    olds = [through(opening, stored(view.old_colours[None], dtype)) for view in widest]
    old, new = np.concatenate(olds, axis=1), np.concatenate([view.new_colours for view in widest])
    old, new = old[:, :: len(new) // SAMPLES + 1], new[:: len(new) // SAMPLES + 1].astype(float)
    chains = named_chains() if old.shape[2] == 3 else [()]
    if old.shape[2] == 3 and channels <= 3:
        rows = np.linalg.lstsq(np.column_stack([old[0], np.ones(len(new))]), new)[0].T
        chains = [*chains, (Matrix.of(_in_range(rows, old[0], new)),)]
    found = [each for chain in chains for each in to_channels(chain, old, channels)]
    errors = [unexplained(colours[0], new) for _, colours in found]
    chosen: list[int] = []
    for at in range(len(found)):  # which go from simple to general
        general = any(isinstance(stage, Matrix) and not stage.standard for stage in found[at][0])
        if not chosen or errors[at] < (FAR_BETTER if general else BETTER) * errors[chosen[-1]]:
            chosen.append(at)
    return [(found[at][0], found[at][1][0], new) for at in chosen[::-1][:3]]


def _in_range(rows: Array, old: Array, new: Array) -> Array:
    """A matrix that gives normalised values is scaled to give such as an image holds."""
    if 0.3 < new.std() / old.std() < 3 and new.min() >= 0:
        return rows
    weights = rows[:, :3] / (np.abs(rows[:, :3]).sum(axis=1, keepdims=True) + 1e-12)
    return np.column_stack([weights, -weights.clip(max=0).sum(axis=1) * old.max()])


def unexplained(made: Array, wanted: Array) -> float:
    """The error that is left if each of (n, channels) goes through the best cubic for it."""
    total = 0.0
    for own, other in zip(made.T.astype(float), wanted.T, strict=True):
        powers = np.vander((own - own.mean()) / (own.std() + 1e-9), 4)
        fitted = np.linalg.lstsq(powers.T @ powers, powers.T @ other)[0]
        total += np.abs(powers @ fitted - other).mean()
    return total + 1e-3 * float(wanted.std())


def stand_ins(present: Stages, dtype: np.dtype, white: float) -> Iterator[tuple[Stages, bool]]:
    """Chains that do much as some stages do to three channels; and whether each needs tuning."""
    probe = (np.random.default_rng(0).uniform(0.2, 0.8, (1, 60, 3)) * white).astype(dtype)
    try:
        made = through(present, probe)[0]
    except Mismatch:
        return
    found = [
        (chain, colours[0])
        for each in named_chains()
        for chain, colours in to_channels(each, probe, made.shape[1])
        if not chain or chain[-1].role != "three channels"
    ]
    near = sorted(found, key=lambda f: unexplained(f[1], made * 1.0) * (1 + 0.01 * len(f[0])))
    yield from ((chain, False) for chain, _ in near[: 24 if present else 12])
    if not any(stage.role == "colour" for stage in present):
        return
    rows = np.linalg.lstsq(np.column_stack([probe[0], np.ones(len(made))]), made)[0].T
    yield (Matrix.of(rows),), True
    gain = float(rows[:, :3].sum(axis=1).mean()) or 1.0
    for order in ((), (BGR,)) if len(rows) == 3 else ():
        own = np.trace(rows[:, 2::-1] if order else rows[:, :3]) / gain
        saturated = (*order, Enhance("Color", round((own - 1) / 2, 3)))
        yield from ((saturated, True), ((*saturated, Gain((round(gain, 3),))), True))
    for chain, colours in sorted(found, key=lambda each: _as_gain(each[1], made)[0])[:3]:
        _, factor, offset = _as_gain(colours, made)
        yield from (((*chain, Gain((factor,), (offset,))), True), ((Gain((factor,)), *chain), True))


def _as_gain(old: Array, new: Array) -> tuple[float, float, float]:
    """How far from one factor the change between two sets of colours is; that; and its offset."""
    own, other = old - old.mean(axis=0), new - new.mean(axis=0)
    factor = round(float((own * other).sum() / ((own**2).sum() + 1e-9)), 3)
    offset = round(float(new.mean() - factor * old.mean()), 3)
    return float(np.abs(other - factor * own).mean()), factor, offset
