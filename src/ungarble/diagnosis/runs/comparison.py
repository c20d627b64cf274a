"""Find runs by comparing each image's features with those of clean images."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.evidence.reference.comparison import STATES, Comparison
from ungarble.diagnosis.evidence.reference.gaussian import FEWEST_COMPARED
from ungarble.diagnosis.evidence.reference.table import Features
from ungarble.diagnosis.runs.chain import Chain, Span, estimate_membership, locate_spans
from ungarble.diagnosis.runs.order import ImageOrder
from ungarble.diagnosis.runs.run import Run, exclude
from ungarble.transforms import Symmetry

PRIOR = np.log([1.0, *[1 / (len(STATES) - 1)] * (len(STATES) - 1)])
CHAIN = Chain(PRIOR, redrawn_inside=1e-4, redrawn_at_border=0.6, outliers=0.0, edge=0.05)
REFITS = 2
WINDOW = 1 << 17  # images in one chain, which bounds its memory


def locate_runs(
    order: ImageOrder, features: Features, clean: Comparison
) -> tuple[list[Run], Comparison]:
    """Return the runs among the images of `features`, and the clean images to test them against.

    Without a reference, the "clean" images are these very ones. Any run among them has blurred the
    comparison, which is then made again without it.
    """
    runs = list(_locate(order, features, clean))
    for _ in range(REFITS if runs and not clean.is_reference else 0):
        if len(rest := exclude(features.indices, runs)) >= FEWEST_COMPARED:
            clean = Comparison(Features(features.file, rest).sample())
            runs = list(_locate(order, features, clean)) or runs
    return runs, clean


def locate_scattered(features: Features, reference: Comparison) -> Iterator[Run]:
    """Yield the images that a reference sets apart one by one, as a run for each state."""
    ratios = reference.weigh_states(features.blocks())
    for state in range(1, len(STATES)):
        membership = estimate_membership(ratios[:, state], mixed=0.5)
        likely, membership = features[membership > 0.5], membership[membership > 0.5]
        if 2 * (membership > thresholds.IN_RUN).sum() <= len(likely):
            continue  # single images are not decisive for this state
        # The tails of the ratios cannot choose between faults, nor spot an image of another kind.
        distances = np.concatenate([*map(reference.measure_states, likely.blocks())])
        if (own := distances.argmin(axis=1) == state).any():
            before, after = distances[own, 0], distances[own, state]
            is_like = after < thresholds.EXPLAINED_ALONE * before
            is_like &= after < thresholds.TYPICAL * np.median(after)
            indices, known = likely.indices[own], np.where(is_like, membership[own], 0.5)
            estimate = partial(_get_known, known)
            yield Run(indices, thresholds.SEARCH_PRIOR, core=[indices], estimate_members=estimate)


def _locate(order: ImageOrder, features: Features, clean: Comparison) -> Iterator[Run]:
    for span in _locate_in_windows(order, order.arrange(clean.weigh_states(features.blocks()))):
        indices = order.indices[span.positions]
        if len(core := np.sort(indices[span.probabilities > thresholds.IN_RUN])) >= FEWEST_COMPARED:
            estimate = partial(_estimate_members, Features(features.file, core), clean)
            yield Run(
                np.sort(indices), thresholds.SEARCH_PRIOR, core=[core], estimate_members=estimate
            )


def _locate_in_windows(order: ImageOrder, ratios: Array) -> Iterator[Span]:
    start = 0
    for window in np.array_split(ratios, len(ratios) // WINDOW + 1):
        borders = np.unique((order.borders - start).clip(0, len(window)))
        for span in locate_spans(CHAIN, borders, np.arange(len(window)), window.__getitem__):
            yield Span(span.positions + start, span.probabilities)
        start += len(window)


def _estimate_members(features: Features, clean: Comparison, faults: Sequence[Symmetry]) -> Array:
    ratios = np.concatenate([clean.weigh_faults(block, faults) for block in features.blocks()])
    return estimate_membership(ratios, thresholds.MIXED_BY_COMPARISON)


def _get_known(membership: Array, _: Sequence[Symmetry]) -> Array:
    return membership
