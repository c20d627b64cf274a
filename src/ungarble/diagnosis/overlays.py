"""Find a fixed pattern or a watermark that some images share, with no clean versions of them.

Different pictures agree on the sign of their finest detail only by chance. Under a pattern they
agree wherever the pattern has detail of its own. How much to take off cannot be told without
pairs, so such a group is reported and left as it is.
"""

import itertools
from collections.abc import Iterator
from functools import lru_cache, partial

import numpy as np
from scipy.sparse.linalg import svds

from ungarble._compiled import compiled
from ungarble._core import Array
from ungarble._threads import threaded
from ungarble.datasets import Source, chunked, readable
from ungarble.diagnosis.casework import Casework
from ungarble.diagnosis.findings import Group
from ungarble.diagnosis.scramble.discovery import sample
from ungarble.diagnosis.scramble.grouping import kin
from ungarble.diagnosis.workers import Chunk

FEWEST = 16  # images
MOST_IMAGES = 2500
SMALLEST_SIDE = 16
MARKS = 12  # places on which they must agree
AGREEMENT = 0.8  # the mean sign at such a place; aligned faces and digits stay below 0.7
SAME_SCENE = 0.55  # a correlation between images that makes shared detail no surprise
MOST_PLACES = 20_000
FAINT = 0.025  # of the range; every sensor has a pattern below this
MARGIN = 2  # pixels; frames and resampling mark the border alike in any picture


def overlaid_groups(case: Casework, pictures: Array) -> Iterator[Group]:
    def search(kind: int, members: Array) -> list[Array]:
        shape, some = case.survey.kinds[kind][0], np.random.default_rng(0).permutation(members)
        if min(shape[:2]) < SMALLEST_SIDE:
            return []
        return list(_patterns(sample(case.source, some[:MOST_IMAGES], shape)[1]))

    kinds = list(case.survey.by_kind(pictures, FEWEST))
    found = threaded(lambda each: search(*each), kinds)
    for done, ((kind, left), patterns) in enumerate(zip(kinds, found, strict=True)):
        case.workers.progress("Looking for shared patterns", done, len(kinds))
        shape = case.survey.kinds[kind][0]
        for marks in patterns:
            chunks = chunked(case.source, left)
            parts = case.workers.map(partial(_bearers, marks), case.source, chunks, "Assigning")
            members = np.sort(np.concatenate([left[:0], *itertools.chain.from_iterable(parts)]))
            left = np.setdiff1d(left, members)
            rows, columns = (_places(shape)[axis][marks != 0] for axis in (0, 1))
            where = (
                f"rows {rows.min()}-{rows.max() + 1}, columns {columns.min()}-{columns.max() + 1}"
            )
            advice = "`ungarble device fit` can measure it from a few of them and their originals"
            yield Group(
                "",
                members,
                None,
                "pattern",
                f"these share a fixed pattern or watermark in {where}: {advice}",
            )


def _bearers(marks: Array, source: Source, chunk: Chunk) -> list[Array]:
    return [batch.indices[_bear(_detail(batch.images), marks)] for batch in readable(source, chunk)]


@lru_cache(maxsize=8)
def _places(shape: tuple[int, ...]) -> Array:
    grid = np.mgrid[MARGIN : shape[0] - MARGIN - 1, MARGIN : shape[1] - MARGIN - 1].reshape(2, -1)
    return grid[:, :: grid.shape[1] // MOST_PLACES * 2 + 1]


def _detail(images: Array) -> Array:
    """The sign of the mixed derivative, which straight bars and borders do not have."""
    samples = images if images.dtype == np.uint8 else np.nan_to_num(images.astype(np.float32))
    return _twists(np.ascontiguousarray(samples), *_places(images.shape[1:]).astype(np.uint32))


@compiled
def _twists(images: Array, rows: Array, columns: Array) -> Array:
    signs = np.empty((len(images), len(rows)), np.float32)
    for i, image in enumerate(images):
        for k in range(len(rows)):
            y, x, twist = rows[k], columns[k], np.float32(0)
            for c in range(image.shape[2]):
                twist += np.float32(image[y, x, c]) - np.float32(image[y, x + 1, c])
                twist -= np.float32(image[y + 1, x, c]) - np.float32(image[y + 1, x + 1, c])
            signs[i, k] = np.sign(twist)
    return signs


def _bear(detail: Array, marks: Array) -> Array:
    count = np.count_nonzero(marks)
    return detail @ marks > max(0.45 * count, min(3.5 * np.sqrt(count), 0.8 * count))


def _patterns(images: Array) -> Iterator[Array]:
    """The sign of each pattern's detail, and zero where its images do not agree."""
    detail = _detail(images)
    free = np.ones(len(detail), bool)
    leading = svds(detail + np.float32(1e-3), 3, v0=np.ones(min(detail.shape), np.float32))[0].T
    extremes = [np.argsort(sign * each)[:FEWEST] for each in leading for sign in (1, -1)]
    for seed in (*kin(detail[:, :, None, None]), *extremes):
        members = seed[free[seed]]
        for least in (0.5, 0.6, 0.7, AGREEMENT):
            if len(members) < FEWEST:
                break
            mean = detail[members].mean(axis=0)
            marks = np.sign(mean) * (
                np.abs(mean) > max(least, min(4 / np.sqrt(len(members)), 0.95))
            )
            members = np.flatnonzero(
                free & _bear(detail, marks) & (np.count_nonzero(marks) >= MARKS)
            )
        else:
            if len(members) >= FEWEST and _is_overlay(images[members[:60]], marks):
                free[members] = False
                yield marks


def _is_overlay(images: Array, marks: Array) -> bool:
    """Faces or digits that are framed alike share detail too. But theirs is soft, so that it is
    much the same a pixel away, and the pictures resemble each other as a whole."""
    beside = [_detail(np.roll(images, 1, axis)).mean(axis=0) @ marks for axis in (1, 2)]
    flat = images.reshape(len(images), -1)[:, :: images[0].size // MOST_PLACES * 6 + 1]
    likeness = np.quantile(np.abs(np.corrcoef(flat + np.arange(flat.shape[1]) * 1e-9)), 0.75)
    steps = np.abs(np.diff(np.diff(images.mean(axis=(0, 3)), axis=0), axis=1))
    visible = np.median(steps[tuple(_places(images.shape[1:])[:, marks != 0])]) > FAINT * (
        float(images.max()) - float(images.min())
    )
    return bool(visible and max(beside) < 0.1 * np.count_nonzero(marks) and likeness < SAME_SCENE)
