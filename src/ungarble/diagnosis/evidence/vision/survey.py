"""Find the stretches of a source that seem to share a state, from glances at a few images.

The state is a hidden Markov chain along the source, which is drawn anew most readily where a
subfolder starts. Each round of glances goes where the last left it in doubt.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels
from ungarble._scipy import special
from ungarble.diagnosis.evidence.vision.states import PRIOR

_kernels = load_kernels("ungarble.diagnosis.evidence._markov_kernels")

SPREAD = 32  # first glances, evenly over the source
IN_PARTS, IN_PART, MOST_PARTS = 100, 4, 256  # and in the parts: in all, in one, and in how many
CELL, CELLS = 32, 10  # images in a cell; and the most suspicious cells, which get three more
ROUNDS, IN_ROUND, FURTHER = 14, 48, 400  # further glances
REDRAWN_INSIDE, REDRAWN_AT_BORDER = 1e-3, 0.9  # the chance of a new state at an image
STRAY = 0.01  # the chance that an image says anything, whatever its stretch is
HELD = 3.0  # the prior counts for so many parts
LEAD, SETTLED = 0.03, 0.998  # the chances of a fault between which more is looked at

Glance = Callable[[Array], Array]
"""From positions, to the testimony of the images there."""


@dataclass(frozen=True)
class Survey:
    stretches: list[Array]  # of positions; each has one likeliest state, which is a fault
    chances: Array  # for each position, that it has any fault


def survey(parts: Array, suspicion: Callable[[Array], Array], glance: Glance) -> Survey:
    """`parts` are the positions at which subfolders start, and then the number of images.

    `suspicion` ranks the cells that start at some positions, by what is known without a glance.
    """
    told: dict[int, Array] = {}
    wanted = _first_glances(parts, suspicion)
    most = len(wanted) + FURTHER
    for done in range(ROUNDS):
        told |= zip(wanted.tolist(), glance(wanted).reshape(len(wanted), -1), strict=True)
        seen = np.array(sorted(told))
        cuts = np.unique(np.concatenate([parts, seen, seen + 1]))
        heard = np.isin(cuts[:-1], seen)
        likelihoods = np.ones((len(heard), PRIOR.size))
        likelihoods[heard] = np.exp([told[k] for k in seen]) + STRAY
        chances = _posterior(likelihoods, _redrawn(cuts, parts), heard)
        wanted = _next_glances(cuts, heard, chances, 3 << done)[: min(IN_ROUND, most - len(told))]
        if not len(wanted):
            break
    states = np.where(chances[:, 0] < 0.5, chances[:, 1:].argmax(axis=1) + 1, 0)
    starts = np.flatnonzero(np.diff(states, prepend=-1, append=-1))
    spans = zip(cuts[starts[:-1]], cuts[starts[1:]], states[starts[:-1]], strict=True)
    return Survey(
        [np.arange(start, stop) for start, stop, state in spans if state],
        (1 - chances[:, 0]).repeat(np.diff(cuts)),
    )


def evenly(start: int, stop: int, count: int) -> Array:
    """Up to `count` positions, each in the middle of its share of the range."""
    return np.unique(start + (np.arange(count) + 0.5) * (stop - start) // count).astype(np.int64)


def _first_glances(parts: Array, suspicion: Callable[[Array], Array]) -> Array:
    lengths = np.diff(parts)
    counts = np.append(0, np.maximum(lengths // CELL, 1).cumsum())
    cells = np.interp(np.arange(counts[-1] + 1), counts, parts).astype(np.int64)
    odd = suspicion(cells[:-1])
    first = np.argsort(-np.maximum.reduceat(odd, counts[:-1]), kind="stable")
    each = int(np.clip(IN_PARTS // len(lengths), 1, IN_PART))
    chosen = [evenly(parts[k], parts[k + 1], each) for k in first[:MOST_PARTS]]
    chosen += [evenly(cells[k], cells[k + 1], 3) for k in np.argsort(-odd, kind="stable")[:CELLS]]
    return np.unique(np.concatenate([evenly(0, parts[-1], SPREAD), *chosen]))


def _redrawn(cuts: Array, parts: Array) -> Array:
    """The chance that the state is drawn anew on the way from each node's middle to the next's."""
    inside = -np.expm1(-REDRAWN_INSIDE * (cuts[2:] - cuts[:-2]) / 2)
    return np.append(1, np.where(np.isin(cuts[1:-1], parts), REDRAWN_AT_BORDER, inside))


def _posterior(likelihoods: Array, redrawn: Array, heard: Array) -> Array:
    """A fault that many parts have is the likelier in the others, so the prior is fitted too."""
    shares = prior = special.softmax(PRIOR.ravel())
    weights = np.diff(np.cumsum(redrawn)[heard], prepend=0).clip(0, 1)
    for _ in range(4):
        chances = _kernels.smooth_redrawn_states(likelihoods, redrawn, shares.astype(float))
        fitted = (HELD * prior + weights @ chances[heard]) / (HELD + weights.sum())
        shares = np.append(fitted[0], np.maximum(fitted, prior)[1:])
    return chances


def _next_glances(cuts: Array, heard: Array, chances: Array, reach: int) -> Array:
    """One in each gap that is in doubt, the likeliest faults first.

    A long gap beside a lead is entered only `reach` images deep, since the run may be short.
    """
    faulty = np.pad(1 - chances[:, 0], 1)
    before, own, after = faulty[:-2], faulty[1:-1], faulty[2:]
    lead = np.maximum(own, np.maximum(before, after))
    gaps = np.flatnonzero(~heard & (lead > LEAD) & (own < SETTLED))
    gaps = gaps[np.argsort(-lead[gaps] * (1 - own[gaps]), kind="stable")]
    starts, stops = cuts[gaps], cuts[gaps + 1]
    depth = np.minimum((stops - starts - 1) // 2, reach)
    return np.where(before[gaps] > after[gaps], starts + depth, stops - 1 - depth)
