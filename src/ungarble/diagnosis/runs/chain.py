"""Locate runs of images that share a state, from the weak evidence of each image.

The state is a hidden Markov chain along an `ImageOrder`, and is drawn anew most readily where a
part starts. Evidence that is costly is measured on a few images at first, and then wherever the
chain is in doubt.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ungarble._core import Array, expit
from ungarble._kernels import load_kernels
from ungarble._scipy import special

_kernels = load_kernels("ungarble.diagnosis.evidence._markov_kernels")

ROUNDS, IN_ROUND, FURTHER = 14, 48, 400  # of further measurements: rounds, in one, and in all
LEAD, SETTLED = 0.03, 0.998  # the probabilities of a fault between which more is measured
PRIOR_WEIGHT = 3.0  # the prior counts for so many parts

CLEAN_SHARES = np.array([1e-5, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 0.95])  # of a run


@dataclass(frozen=True)
class Chain:
    """The settings of the chain for one source of evidence.

    Attributes:
        prior: The log-odds of each state. The first state is "clean".
        redrawn_inside: The probability that the state is drawn anew at an image.
        redrawn_at_border: The same, at the first image of a part.
        outliers: The probability that an image says anything, whatever its state is.
        edge: The probability of a fault at which a run ends.
    """

    prior: Array
    redrawn_inside: float
    redrawn_at_border: float
    outliers: float
    edge: float


@dataclass(frozen=True)
class Span:
    """Consecutive positions with one likeliest fault, and each one's probability of any fault."""

    positions: Array
    probabilities: Array


def locate_spans(
    chain: Chain, borders: Array, first: Array, measure: Callable[[Array], Array]
) -> list[Span]:
    """Return the spans that seem to have a fault, the longest first.

    Args:
        chain: The settings.
        borders: The position at which each part starts, and then the number of images.
        first: The positions that are measured in any case.
        measure: Gives the (positions, states) log-likelihoods of the images at some positions.
    """
    rounds = [(first, measure(first))]
    measured = first
    for done in range(ROUNDS):
        # A node of the chain is one measured image, or a gap between such images and borders.
        cuts = np.flatnonzero(np.bincount(np.concatenate([borders, measured, measured + 1])))
        likelihoods = np.ones((len(cuts) - 1, len(chain.prior)))
        is_measured = np.zeros(len(likelihoods), bool)
        for positions, rows in rounds:
            nodes = cuts.searchsorted(positions)
            likelihoods[nodes], is_measured[nodes] = np.exp(rows) + chain.outliers, True
        posterior = _smooth(chain, likelihoods, cuts, borders, is_measured)
        faulty = 1 - posterior[:, 0]
        wanted = _choose_next(cuts, is_measured, faulty, reach=3 << done)
        wanted = wanted[: min(IN_ROUND, len(first) + FURTHER - len(measured))]
        if not len(wanted) or done == ROUNDS - 1:
            break
        rounds.append((wanted, measure(wanted)))
        measured = np.concatenate([measured, wanted])
    states, in_span = np.zeros(len(faulty), int), faulty > chain.edge
    states[in_span] = posterior[in_span, 1:].argmax(axis=1) + 1
    starts = np.flatnonzero(np.diff(states, prepend=-1, append=-1))
    probabilities = faulty.repeat(np.diff(cuts))
    spans = [
        Span(np.arange(start, stop), probabilities[start:stop])
        for start, stop, state in zip(
            cuts[starts], cuts[starts[1:]], states[starts[:-1]], strict=False
        )
        if state
    ]
    return sorted(spans, key=lambda span: -len(span.positions))


def estimate_membership(log_ratios: Array, mixed: float) -> Array:
    """Return the probability that each image of a run has its fault, since some may be clean.

    Most clean images show too little to be picked out. The few that do reveal the share of the
    others, and then each image must speak for itself.

    Args:
        log_ratios: Each image's log-likelihood ratio of the fault against none; 0 if unmeasured.
        mixed: The prior probability that any are clean.
    """
    fits = [np.logaddexp(np.log(x), np.log1p(-x) + log_ratios).sum() for x in CLEAN_SHARES]
    prior = np.where(CLEAN_SHARES[0] < CLEAN_SHARES, mixed / (len(CLEAN_SHARES) - 1), 1 - mixed)
    beliefs = special.softmax(np.log(prior) + fits)
    return expit(log_ratios[:, None] - special.logit(CLEAN_SHARES)) @ beliefs


def _smooth(
    chain: Chain, likelihoods: Array, cuts: Array, borders: Array, is_measured: Array
) -> Array:
    """Return each node's posterior. A fault that many parts have is likelier in the others."""
    inside = -np.expm1(-chain.redrawn_inside * (cuts[2:] - cuts[:-2]) / 2)
    redrawn = np.append(1, np.where(np.isin(cuts[1:-1], borders), chain.redrawn_at_border, inside))
    weights = np.zeros(len(redrawn))  # how far each node's state is a new draw
    weights[is_measured] = np.diff(np.cumsum(redrawn)[is_measured], prepend=0).clip(0, 1)
    shares = prior = special.softmax(chain.prior)
    for _ in range(3):
        counts = weights @ _kernels.smooth_redrawn_states(likelihoods, redrawn, shares)
        fitted = (PRIOR_WEIGHT * prior + counts) / (PRIOR_WEIGHT + weights.sum())
        shares = np.append(fitted[0], np.maximum(fitted, prior)[1:])
    return _kernels.smooth_redrawn_states(likelihoods, redrawn, shares)


def _choose_next(cuts: Array, is_measured: Array, faulty: Array, reach: int) -> Array:
    """Return one position in each gap that is in doubt, the likeliest faults first.

    A long gap beside a fault is entered only `reach` images deep, since the run may be short.
    """
    padded = np.pad(faulty, 1)
    before, after = padded[:-2], padded[2:]
    lead = np.maximum(faulty, np.maximum(before, after))
    gaps = np.flatnonzero(~is_measured & (lead > LEAD) & (faulty < SETTLED))
    gaps = gaps[np.argsort(-lead[gaps] * (1 - faulty[gaps]), kind="stable")]
    starts, stops = cuts[gaps], cuts[gaps + 1]
    depth = np.minimum((stops - starts - 1) // 2, reach)
    return np.where(before[gaps] > after[gaps], starts + depth, stops - 1 - depth)
