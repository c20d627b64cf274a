"""Find a fixed pattern or a watermark that some images share, with no clean versions of them.

Different pictures agree on the sign of their finest detail only by chance. Under a pattern they
agree wherever the pattern has detail of its own. How much to take off cannot be told without
pairs, so such a group is reported and left as it is.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence.levels import filled
from ungarble.diagnosis.faults.permutation.grouping import kin

FEWEST_BEARERS = 16  # images
MOST_IMAGES = 2500
SMALLEST_SIDE = 16
MARKS = 12  # places on which they must agree
AGREEMENT = 0.8  # the mean sign at such a place; aligned faces and digits stay below 0.7
SAME_SCENE = 0.55  # a correlation between images that makes shared detail no surprise
RELATED = 0.15  # by which two images agree more than usual, if they show one picture
MOST_PLACES = 20_000
FAINT = 0.025  # of the range; every sensor has a pattern below this
SMOOTH = 0.2  # the correlation of neighbouring pixels under a pattern. Embeddings have none
MARGIN = 2  # pixels; frames and resampling mark the border alike in any picture


@dataclass(frozen=True)
class Overlay:
    """The sign of a pattern's detail at some places, and zero where its images do not agree."""

    shape: tuple[int, ...]
    marks: Array

    def is_on(self, images: Array) -> Array:
        return _bear(_detail(images), self.marks)

    def describe(self) -> str:
        rows, columns = _places(self.shape)[:, self.marks != 0]
        where = f"rows {rows.min()}-{rows.max() + 1}, columns {columns.min()}-{columns.max() + 1}"
        advice = "`ungarble device fit` can measure it from a few of them and their originals"
        return f"these share a fixed pattern or watermark in {where}: {advice}"


@lru_cache(maxsize=8)
def _places(shape: tuple[int, ...]) -> Array:
    grid = np.mgrid[MARGIN : shape[0] - MARGIN - 1, MARGIN : shape[1] - MARGIN - 1].reshape(2, -1)
    return grid[:, :: grid.shape[1] // MOST_PLACES * 2 + 1]


def _detail(images: Array) -> Array:
    """Take the sign of the mixed derivative, which straight bars and borders do not have."""
    count, _, width, channels = images.shape
    pixels, (rows, columns) = images.reshape(count, -1, channels), _places(images.shape[1:])
    twists = np.zeros((count, len(rows), channels), "i2" if images.itemsize == 1 else "f4")
    for step, add in ((0, np.add), (1, np.subtract), (width, np.subtract), (width + 1, np.add)):
        corner = pixels.take(rows * width + columns + step, axis=1)
        with np.errstate(all="ignore"):
            add(twists, corner, out=twists)
    return np.nan_to_num(np.sign(np.einsum("npc->np", twists)), copy=False).astype(np.float32)


def _bear(detail: Array, marks: Array) -> Array:
    count = np.count_nonzero(marks)
    return detail @ marks > max(0.45 * count, min(3.5 * np.sqrt(count), 0.8 * count))


def find_overlays(images: Array) -> Iterator[Overlay]:
    """Find the patterns that some of these images, all of one shape, have in common."""
    detail = _detail(images)
    # Copies of one picture agree everywhere, so each counts once.
    distinct = sorted({zlib.crc32(row): k for k, row in enumerate(detail)}.values())
    if len(distinct) < FEWEST_BEARERS:
        return
    if len(distinct) < len(images):
        images, detail = images[distinct], detail[distinct]
    free = np.ones(len(detail), bool)
    leading = _leading_components(detail + np.float32(1e-3), 3)
    extremes = [np.argsort(sign * each)[:FEWEST_BEARERS] for each in leading for sign in (1, -1)]
    for seed in (*kin(detail[:, :, None, None]), *extremes):
        members = seed[free[seed]]
        for least in (0.5, 0.6, 0.7, AGREEMENT):
            if len(members) < FEWEST_BEARERS:
                break
            mean = detail[members].mean(axis=0)
            marks = np.sign(mean) * (
                np.abs(mean) > max(least, min(4 / np.sqrt(len(members)), 0.95))
            )
            members = np.flatnonzero(
                free & _bear(detail, marks) & (np.count_nonzero(marks) >= MARKS)
            )
        else:
            some = filled(images[members[:60]])
            is_common = _count_unrelated(detail[members[:200]]) >= FEWEST_BEARERS
            if is_common and _is_overlay(some, marks) and _show_pictures(some):
                free[members] = False
                yield Overlay(images.shape[1:], marks)


def _count_unrelated(detail: Array) -> int:
    """Count the images that are no edited copy or blend of an earlier one."""
    if len(detail) < 2:
        return len(detail)
    agreement = detail @ detail.T / detail.shape[1]
    return int((~np.tril(agreement > np.median(agreement) + RELATED, -1).any(axis=1)).sum())


def _leading_components(rows: Array, count: int) -> Array:
    """Roughly, the first left singular vectors. SciPy would take longer to import."""
    basis = np.random.default_rng(0).standard_normal((len(rows), count + 9), np.float32)
    for _ in range(5):
        basis = np.linalg.qr(rows @ (basis.T @ rows).T)[0]
    within = basis.T @ rows
    return (basis @ np.linalg.eigh(within @ within.T)[1][:, -count:]).T


def _is_overlay(images: Array, marks: Array) -> bool:
    """Faces or digits that are framed alike share detail too. But theirs is soft, so that it is
    much the same a pixel away, and the pictures resemble each other as a whole."""
    beside = [_detail(np.roll(images, 1, axis)).mean(axis=0) @ marks for axis in (1, 2)]
    if _detail(np.roll(images, (2, 2), (1, 2))).mean(axis=0) @ marks > 0.5 * np.abs(marks).sum():
        return False  # a sensor's mosaic, which repeats every two pixels
    flat = images.reshape(len(images), -1)[:, :: images[0].size // MOST_PLACES * 6 + 1]
    likeness = np.quantile(np.abs(np.corrcoef(flat + np.arange(flat.shape[1]) * 1e-9)), 0.75)
    steps = np.abs(np.diff(np.diff(images.mean(axis=(0, 3)), axis=0), axis=1))
    visible = np.median(steps[tuple(_places(images.shape[1:])[:, marks != 0])]) > FAINT * (
        float(images.max()) - float(images.min())
    )
    return bool(visible and max(beside) < 0.1 * np.count_nonzero(marks) and likeness < SAME_SCENE)


def _show_pictures(images: Array) -> bool:
    """Test whether the images, less what they share, are smooth along their rows."""
    rows = np.nan_to_num(images[:, :: len(images[0]) // 32 + 1].astype(np.float32)).mean(axis=3)
    rows -= rows.mean(axis=0)
    return bool((rows[..., 1:] * rows[..., :-1]).mean() > SMOOTH * (rows**2).mean())
