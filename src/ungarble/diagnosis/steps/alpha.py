"""Decide, for each image, whether a fault of value also struck its alpha channel.

The search measures a repair by the colours. But `x ^ 128` strikes all channels and
`x[..., :3] ^= 128` does not, and the wrong one of the two repairs would make a picture transparent.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ungarble._core import Array
from ungarble.datasets import Source, chunked, readable
from ungarble.diagnosis.findings.group import Group
from ungarble.execution.workers import Chunk, Workers
from ungarble.transforms import Chain, InView, Negative, Transform, chain, list_faults
from ungarble.transforms.alpha import CHANNELS_WITH_ALPHA

CLEAR_LEAD = 0.1  # the share of pixels by which one repair must give the likelier alpha
NO_ALPHA, STRUCK, SPARED, UNDECIDED = range(4)
IN_DOUBT = "the last channel may or may not have had the fault too"


def split_by_alpha(groups: Sequence[Group], source: Source, workers: Workers) -> list[Group]:
    """Split each group into the images whose alpha is to be repaired, and those that keep it."""
    return [part for group in groups for part in _split(group, source, workers)]


def _split(group: Group, source: Source, workers: Workers) -> Iterator[Group]:
    hypothesis = group.hypothesis
    steps = list_faults(hypothesis.transform) if hypothesis else ()
    if (
        hypothesis is None
        or group.channels not in (0, *CHANNELS_WITH_ALPHA)
        or not any(hasattr(step, "alpha") for step in steps)
    ):
        yield group
        return
    states = np.full(group.count, NO_ALPHA)
    classify = partial(_classify_chunk, hypothesis.transform)
    for results in workers.map(classify, source, chunked(source, group.indices), "Reviewing"):
        for indices, found in results:
            states[np.searchsorted(group.indices, indices)] = found
    # A negative is usually taken of the colours, and the other faults strike whole arrays.
    usual = SPARED if any(isinstance(step, Negative) for step in steps) else STRUCK
    decided = np.isin(states, (STRUCK, SPARED))
    undecided = states == UNDECIDED
    states[undecided] = np.bincount(states[decided]).argmax() if decided.any() else usual
    for spared in np.unique(states == SPARED).tolist():
        rows = (states == SPARED) == spared
        own = replace(hypothesis, transform=_with_alpha(hypothesis.transform, spared))
        if (undecided & rows).any() and not decided.any():
            own = replace(own, doubt="; ".join(filter(None, [own.doubt, IN_DOUBT])))
        indices, digests, lossy = group.indices[rows], group.digests[rows], group.lossy[rows]
        yield replace(group, hypothesis=own, indices=indices, digests=digests, lossy=lossy)


def _with_alpha(transform: Transform, spared: bool) -> Transform:
    if isinstance(transform, InView):
        return replace(transform, fault=_with_alpha(transform.fault, spared))
    if isinstance(transform, Chain):
        return chain(*(_with_alpha(step, spared) for step in transform.steps))
    sparing: Any = transform  # any dataclass with this field, as `transforms.alpha` describes
    return replace(sparing, alpha=spared) if hasattr(transform, "alpha") else transform


def _classify_chunk(
    transform: Transform, source: Source, chunk: Chunk
) -> list[tuple[Array, Array]]:
    results = []
    for batch in readable(source, chunk):
        if batch.cmyk or batch.images.shape[3] not in CHANNELS_WITH_ALPHA:
            continue
        struck, spared = (
            _measure_plausibility(_with_alpha(transform, each).undo(batch.images)[..., -1])
            for each in (False, True)
        )
        leads = [struck > spared + CLEAR_LEAD, spared > struck + CLEAR_LEAD]
        results.append((batch.indices, np.select(leads, [STRUCK, SPARED], UNDECIDED)))
    return results


def _measure_plausibility(alpha: Array) -> Array:
    """Return the share of opaque or clear pixels in each plane, or 0 if all of it is clear."""
    opaque = (1, 255) if alpha.dtype.kind == "f" else np.iinfo(alpha.dtype).max
    at_ends = np.isin(alpha, opaque) | (alpha == 0)
    return at_ends.mean(axis=(1, 2)) * alpha.any(axis=(1, 2))
