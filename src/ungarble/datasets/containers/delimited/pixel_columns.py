"""Which columns of a table are pixels, and which are labels?"""

import itertools
import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets.source import NoImage

FEWEST = 16  # columns
MOST_LABELS = 3  # at each end, without a title to tell them by
NEIGHBOURS = 4  # a pixel is distributed like one of these, even with interleaved channels
UNLIKE = 0.25  # the distance between distributions that no neighbouring pixels reach
CHANCE = 2.0  # and what sampling may add, times the root of the number of rows


def pixel_columns(titles: Sequence[str] | None, values: Array, shape: Sequence[int]) -> slice:
    """`values` are some of the rows, with NaN for what is no number. `shape` may be empty."""
    numeric = np.isfinite(values).mean(axis=0) > 0.5
    titled = _in_a_series(titles) if titles else np.zeros_like(numeric)
    # A title such as `pixel17` vouches for its column. A bare number may head a label too.
    vouched = np.array([not title.strip().isdigit() for title in titles or ()] or False)
    run = _longest_run(titled & (numeric | vouched) if titled.sum() >= FEWEST else numeric)
    if len(run) < FEWEST:
        raise NoImage("no images: its rows are not rows of pixels")
    if titles and any(title.strip() for title in (*titles[: run.start], *titles[run.stop :])):
        return slice(run.start, run.stop)  # the titles have set the labels apart
    first, last = _labels(values[:, run], shape)
    return slice(run.start + first, run.stop - last)


def pixel_order(titles: Sequence[str]) -> Array:
    """Where each pixel lies among columns that are numbered, and may have been sorted as text."""
    parts = [re.split(r"(\d+)", title.strip()) for title in titles]
    if len({tuple(each[::2]) for each in parts}) > 1 or len(parts[0]) != 3:
        return np.arange(len(titles))
    numbers = np.array([int(each[1]) for each in parts])
    order = np.argsort(numbers, kind="stable")
    steps = np.diff(numbers[order])
    if (steps > 1).any() and np.median(steps) == 1:
        raise InputError(f"the column after {titles[order[(steps > 1).argmax()]]!r} is missing")
    return order


def _in_a_series(titles: Sequence[str]) -> Array:
    """Mark the titles that differ from many others only in their numbers, as `pixel17` does."""
    patterns = [re.sub(r"\d+", "0", title.strip().lower()) for title in titles]
    counts = Counter(patterns)
    return np.array(["0" in each and counts[each] > len(titles) / 8 for each in patterns])


def _longest_run(marks: Array) -> range:
    runs = itertools.groupby(range(len(marks)), marks.__getitem__)
    spans = ([*members] for marked, members in runs if marked)
    return max((range(span[0], span[-1] + 1) for span in spans), key=len, default=range(0))


def _labels(values: Array, shape: Sequence[int]) -> tuple[int, int]:
    """How many columns at each end are no pixels. They stand out by their values."""
    ends = [
        [_unlikeness(side[:, k:]) for k in range(MOST_LABELS + 1)]
        for side in (values, values[:, ::-1])
    ]
    bar = UNLIKE + CHANCE / np.sqrt(len(values))
    first, last = (
        max((k + 1 for k in range(MOST_LABELS) if end[k] > bar), default=0) for end in ends
    )
    left = values.shape[1] - first - last
    if _makes_an_image(left, shape) or not _makes_an_image(left - 1, shape):
        return first, last
    before, after = ends[0][first], ends[1][last]
    if min(before, after) * 2 >= max(before, after):
        raise InputError(
            f"rows of {left} numbers seem to hold a label, but it may be the first or the last: "
            "add a header such as label,pixel0,pixel1,..."
        )
    return first + (before > after), last + (after > before)


def _unlikeness(values: Array) -> float:
    """The Kolmogorov distance from the first column to the most similar of the next few."""
    first, *others = np.sort(values[:, : NEIGHBOURS + 1], axis=0).T
    levels = np.unique(values[:, : NEIGHBOURS + 1])
    gaps = (np.searchsorted(first, levels) - np.searchsorted(other, levels) for other in others)
    return min(float(np.abs(gap).max()) for gap in gaps) / len(values)


def _makes_an_image(count: int, shape: Sequence[int]) -> bool:
    """One of the shape given, or else a square one."""
    pixels = [count // channels for channels in shape[2:] or (1, 3, 4) if count % channels == 0]
    return any(n == (math.prod(shape[:2]) if shape else math.isqrt(n) ** 2) for n in pixels)
