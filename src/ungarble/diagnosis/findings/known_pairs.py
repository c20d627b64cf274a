"""Settle a shuffle from the originals of some of its images.

A pixel's values in all the known originals name its place, if no other pixel has the same ones.
"""

import hashlib
from dataclasses import replace

import numpy as np

from ungarble._core import Array, InputError
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.transforms import Permutation, PixelKey, Tiles, Transform, chain, steps_of

MOST_OPEN = 0.1  # of the pixels, for a shuffle that only the pairs reveal


def settle_shuffle(found: Hypothesis | None, damaged: Array, originals: Array) -> Hypothesis | None:
    """Return the shuffle that turns the originals into the damaged images, if there is one.

    Whatever they leave open stays as the scan has `found` it.
    """
    if damaged.shape != originals.shape or damaged.dtype != originals.dtype:
        return None
    if found and isinstance(found.transform, Tiles):
        return _settle_tiles(found.transform, damaged, originals)
    table, *rest = steps_of(found.transform) if found else [None]
    if (has_key := any(isinstance(step, PixelKey) for step in rest)) != bool(rest):
        return None
    if found and not (isinstance(table, Permutation) and table.places.ndim == 2):
        return None
    guess = table.places.ravel() if isinstance(table, Permutation) else None
    keyed = len(damaged) > 1 and damaged.dtype.kind == "u" and (has_key or not found)
    for operation in ("", "xor", "add") if keyed else ("",):
        ours, theirs = (_list_values(each, operation) for each in (originals, damaged))
        if not (matched := _match(ours, theirs, guess)):
            continue
        places, doubtful = matched
        if not found and len(doubtful) > MOST_OPEN * len(places):
            count = f"{len(doubtful):,} of {len(places):,} pixels"
            raise InputError(f"the known images leave the places of {count} open: give more")
        transform: Transform = Permutation(places.reshape(damaged.shape[1:3]))
        if operation:
            key = _remove(damaged[0], transform.apply(originals[:1])[0], operation)
            transform = chain(transform, PixelKey(operation, key))
        doubt = f"the known images leave the places of {len(doubtful):,} pixels open"
        is_sure = not len(doubtful) or (found and not found.doubt and (places == guess).all())
        return Hypothesis(transform, doubt="" if is_sure else doubt)
    return None


def _remove(values: Array, key: Array, operation: str) -> Array:
    return values ^ key if operation == "xor" else values - key


def _list_values(images: Array, operation: str) -> Array:
    """Return a row for each pixel. Taken against the first image's values, any key cancels."""
    values = _remove(images[1:], images[:1], operation) if operation else images
    return np.moveaxis(values, 0, 2).reshape(images[0, ..., 0].size, -1)


def _match(ours: Array, theirs: Array, guess: Array | None) -> tuple[Array, Array] | None:
    """Find an equal row of theirs for each of ours, and list those that have several."""
    kinds = np.unique(np.concatenate([ours, theirs]), axis=0, return_inverse=True)[1]
    own, other = np.split(kinds.ravel(), 2)
    if not np.array_equal(np.sort(own), np.sort(other)):
        return None
    places = np.arange(len(own)) if guess is None else guess.copy()
    wrong = np.flatnonzero(other[places] != own)
    spare = places[wrong]
    places[wrong[np.argsort(own[wrong], kind="stable")]] = spare[
        np.argsort(other[spare], kind="stable")
    ]
    return places, np.flatnonzero(np.bincount(own)[own] > 1)


def _settle_tiles(tiles: Tiles, damaged: Array, originals: Array) -> Hypothesis | None:
    def list_digests(images: Array, grid: Tiles) -> Array:
        parts = (images[window].tobytes() for window in grid.locate_places(images))
        return np.array([[*hashlib.sha256(part).digest()] for part in parts])

    if tiles.poses or (1 in (tiles.rows, tiles.columns) and tiles.heights):
        return None
    stored = replace(tiles, order=tuple(range(len(tiles.order))))
    digests = list_digests(originals, tiles), list_digests(damaged, stored)
    if not (matched := _match(*digests, np.array(tiles.order))):
        return None
    order, doubtful = (tuple(each.tolist()) for each in matched)
    doubt = f"the known images leave the places of {len(doubtful):,} equal tiles open"
    return Hypothesis(replace(tiles, order=order, doubtful=doubtful), doubt=doubt * bool(doubtful))
