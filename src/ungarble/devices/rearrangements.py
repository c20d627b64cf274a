"""Devices that only move or relabel samples. The pairs prove them outright, with no judge."""

import itertools
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ungarble import transforms as t
from ungarble._core import Array
from ungarble.diagnosis.hypothesis import Suspects
from ungarble.diagnosis.registry import registered
from ungarble.transforms import Transform

MOST = 0.7  # of the pairs must agree with a model
MANY = 1_000_000  # samples, from which on a few of them are tried first


def agreeing(transform: Transform, before: Array, after: Array) -> Array:
    """Mark the pairs that a transform reproduces exactly."""
    with suppress(t.Mismatch):
        if (result := transform.apply(before)).shape == after.shape:
            return (result == after).all(axis=(1, 2, 3))
    return np.zeros(len(before), bool)


def _first_to_fit(options: Iterator[Transform], before: Array, after: Array) -> Transform | None:
    promising = (each for each in options if agreeing(each, before[:3], after[:3]).any())
    return next((each for each in promising if agreeing(each, before, after).mean() > MOST), None)


def by_name(before: Array, after: Array) -> Transform | None:
    """A fault that has a name, or a few symmetries together."""
    depth = 8 * before.itemsize
    values: list[Transform] = [
        *(t.Negative(white, alpha) for white in (None, 1.0) for alpha in (False, True)),
        t.SignBit(depth),
        t.SignedView(depth),
        t.Doubled(),
    ]
    colours = [*t.CHANNEL_ORDERS[1:], *values[:2]]
    together = (t.chain(*pair) for pair in itertools.product(t.TURNS[1:], colours))
    options = itertools.chain(t.TURNS[:1], values[:2], t.NAMED.values(), values[2:], together)
    return _first_to_fit(options, before, after) if before[0].size == after[0].size else None


def only_moved(before: Array, after: Array) -> bool:
    """Whether the first pairs have the same samples. A blank border could hide a crop, and so
    does not count."""
    edges = (before[:3, 0], before[:3, -1], before[:3, :, 0], before[:3, :, -1])
    ours, theirs = (np.sort(each[:3].reshape(len(each[:3]), -1)) for each in (before, after))
    return all(np.ptp(edge, axis=1).any() for edge in edges) and np.array_equal(ours, theirs)


def by_search(before: Array, after: Array) -> Transform | None:
    """Whatever a scan would propose for the after images, or else a table of places."""
    proposals = (
        hypothesis.transform
        for image in after[:3]
        if min(image.shape[:2]) >= 4
        for fault in registered("image")
        for hypothesis in fault.propose(Suspects([image, *after[:16]]))
    )
    both_ways = (each for p in proposals for each in (p, t.chain(t.Turn("transpose"), p)))
    simplest = sorted(both_ways, key=lambda each: each.bits)
    return _first_to_fit(itertools.chain(simplest, _tables(before, after)), before, after)


def by_curve(before: Array, after: Array) -> Transform | None:
    """A table of values, if each always becomes the same."""
    if before.shape != after.shape:
        return None
    if before.size > MANY and not by_curve(before[:, ::8, ::8], after[:, ::8, ::8]):
        return None
    both, counts = np.unique(before.ravel() + 1j * after.ravel(), return_counts=True)
    both = both[np.argsort(-counts, kind="stable")]
    inputs, commonest = np.unique(both.real, return_index=True)
    curve = t.Curve(inputs.astype(before.dtype), both.imag[commonest].astype(after.dtype))
    return _first_to_fit(iter([curve]), before, after) if len(inputs) < before.size / 4 else None


def _tables(before: Array, after: Array) -> Iterator[Transform]:
    if before.shape != after.shape:
        return
    same_samples = [
        np.array_equal(np.sort(b, None), np.sort(a, None))
        for b, a in zip(before, after, strict=True)
    ]
    if any(same_samples):
        for units in dict.fromkeys([before.shape[1:3], before.shape[1:]]):
            # A sample's values over all the pairs are its signature, wherever it goes.
            old, new = (
                np.lexsort(
                    each[same_samples]
                    .reshape(sum(same_samples), np.prod(units), -1)
                    .swapaxes(1, 2)
                    .reshape(-1, np.prod(units))
                )
                for each in (before, after)
            )
            yield t.Permutation(new[np.argsort(old)].reshape(units))


def ambiguous_places(transform: Transform, before: Array) -> int:
    """How many entries of a table are guesses, because their pixels never differ from another."""
    if not isinstance(transform, t.Permutation):
        return 0
    signatures = before.reshape(len(before), transform.places.size, -1).swapaxes(0, 1)
    counts = np.unique(signatures, axis=0, return_counts=True)[1]
    return int(counts[counts > 1].sum())
