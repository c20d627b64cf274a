"""Reshape bugs. The channel digit is found first, and the rest is folded as a grey picture."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence.levels import compact_levels, levels, some_rows
from ungarble.diagnosis.evidence.seams import channel_agreement
from ungarble.diagnosis.faults.layout import tokens
from ungarble.diagnosis.faults.layout.digits import Digit, Fold, Folding, divisors, length, merged
from ungarble.diagnosis.faults.layout.familiar import likeliest, random_layout, sampled
from ungarble.diagnosis.hypothesis import Fault, Hypothesis, Planted, Suspects
from ungarble.diagnosis.thresholds import CHANNELS_AGREE
from ungarble.transforms import Layout, Patches

BUFFERS = 3  # tried beside those that take the channels as given
HOPEFUL = 1.1  # of the roughness as given; a rougher runner-up is not worth the judge's time
TELLING = 4_000_000  # samples that are enough to judge a large picture by
COARSE_SIDE = 400
FOLDS = 2  # of each buffer, handed to the judge
PARTS_AGREE = 0.6  # the parts of one picture share its upright edges, but agree less than this
RUNS_ON = 0.93  # of the step between two channels in one place, which in colour is the smallest
UNRELATED = "the channels show different things, so they may not be channels at all"
SWAPPED_SIDES = Layout("h w c", (0, 0, 0), swapped=True)
GRID_TRANSPOSED, EACH_TRANSPOSED = "w1 h2 h1 w2 c", "h1 w2 w1 h2 c"  # as common as each other


class Layouts(Fault):
    name = "layout"
    commonness = 2.9

    def propose(self, suspects: Suspects) -> Iterator[Hypothesis]:
        image = suspects.images[0]
        planes = compact_levels(image[None])[0]
        folds = [*likeliest(planes), *_searched(planes)]
        ways = filter(None, (as_hypotheses(image.shape, *fold) for fold in dict.fromkeys(folds)))
        patches = _with_twins(tokens.likeliest(planes), image)
        seen = {*_likenesses(image)}
        # Several readings may give one picture, or its transpose. The simplest speaks for all.
        for variants in sorted([*ways, *patches], key=lambda variants: variants[0].transform.bits):
            picture = variants[0].transform.undo(image[None])[0]
            if (likenesses := _likenesses(picture))[0] not in seen:
                seen.update(likenesses)
                yield from _with_channels_checked(variants, picture)

    def plant(self, images: Array, rng: np.random.Generator) -> Planted:
        draw = tokens.random_patches if rng.random() < 0.17 else random_layout
        return Planted.by(*draw(images, rng))


FAULT = Layouts()


def grid_transposed(side: int) -> Hypothesis:
    """For a square picture, and patches with this side."""
    grid, each = (
        Layout(digits, (0, side, 0, side, 0)) for digits in (GRID_TRANSPOSED, EACH_TRANSPOSED)
    )
    return Hypothesis(grid, ("transpose",), twin=each)


def _with_twins(found: list[Patches], image: Array) -> Iterator[list[Hypothesis]]:
    """In a square, other orders of the patches may give the transposed picture."""
    pictures = {each: _likenesses(each.undo(image[None])[0]) for each in found}
    for patches, (_, transposed) in pictures.items():
        common = (each for each in found if each.bits < patches.bits + 2)
        twin = next((each for each in common if pictures[each][0] == transposed), None)
        yield [Hypothesis(patches, ("transpose",) * bool(twin), twin=twin)]


def _with_channels_checked(variants: list[Hypothesis], picture: Array) -> list[Hypothesis]:
    """Drop a repair that only deals the rows, columns or parts of a grey picture out to channels,
    so that each channel runs on into the next. Doubt one whose channels disagree."""
    if picture.shape[2] < 3:
        return variants
    rows = some_rows(picture[None], TELLING)[0]
    planes = levels(np.concatenate([rows[:-1], picture[-1:]])[None])[0]
    first, last = planes[0], planes[2]  # never alpha, which a shadow moves aside
    steps = (last[:-1] - first[1:], last[:, :-1] - first[:, 1:], last - first)
    down, across, in_place = (np.sqrt(np.abs(each)).mean() for each in steps)
    if min(down, across) < RUNS_ON * in_place:
        return []
    # Flat rows are no sign, since any two borders of one colour would follow on.
    starts = planes[1:3, 0]
    between, within = (np.sqrt(np.abs(starts - x)).mean() for x in (planes[:2, -1], planes[1:3, 2]))
    follows_on = between < within and np.ptp(starts, axis=1).all()
    # The finest detail of a large photograph may be noise, in which channels differ.
    coarse = max(min(picture.shape[:2]) // COARSE_SIDE, 1)
    agreement = max(channel_agreement(picture[None, ::k, ::k])[0] for k in {1, coarse})
    if agreement > (PARTS_AGREE if follows_on else CHANNELS_AGREE):
        return variants
    return [] if follows_on else [replace(each, doubt=UNRELATED) for each in variants]


def _searched(planes: Array) -> Iterator[tuple[str, int, Fold]]:
    """The best folds of each buffer that the image may be, with its reading and channel stride."""
    channels, height, width = planes.shape
    given = None
    for reading, stride in _channel_places(planes):
        buffer = planes.transpose(["chw".index(axis) for axis in reading])
        folding = Folding(_summed(buffer.reshape(-1, channels, stride)).ravel())
        if given is None:  # the first buffer is the image as it came
            given = folding.relative_roughness((((width, height),), ((1, width),)))
        row = width if reading.index("h") < reading.index("w") else height
        for rank, fold in enumerate(folding.search(row)[:FOLDS]):
            if not rank or folding.relative_roughness(fold) < HOPEFUL * given:
                yield reading, stride, fold


def _summed(parts: Array) -> Array:
    total = parts[:, 0].astype(np.float32)
    for channel in range(1, parts.shape[1]):
        total += parts[:, channel]
    return total


def _likenesses(picture: Array) -> list[object]:
    """What tells a picture from others, and the same for its transpose."""
    every = picture.size // TELLING * 2 + 1
    return [(way.shape, hash(way[::every].tobytes())) for way in (picture, picture.swapaxes(0, 1))]


def _channel_places(planes: Array) -> list[tuple[str, int]]:
    """Readings of the image, each with a stride at which its samples show the same detail."""
    channels, size = len(planes), planes.size
    given = [("hwc", 1), ("whc", 1)]
    if channels == 1:
        return given
    draws = np.random.default_rng(0).integers(size - channels, size=512)
    scored = []
    for order in itertools.permutations(range(3)):
        reading, view = "".join("chw"[axis] for axis in order), planes.transpose(order)
        at = partial(sampled, planes, reading)
        strides = np.array(divisors(size // channels))[:, None]
        # Detail is the step to the next pixel, which is one sample on or one for each channel.
        steps = [np.abs(at(draws + lag) - at(draws)).mean() for lag in (1, channels)]
        first = draws - draws // strides % channels * strides
        pair = np.stack(
            [first, first + np.where((strides == 1) | (steps[1] < steps[0]), channels, 1)]
        )
        detail = np.diff(at(np.stack([pair, pair + strides])), axis=1)[:, 0]
        apart = np.sqrt(np.abs(detail[0] - detail[1])).sum(axis=1)
        unlikeness = apart / (np.sqrt(np.abs(detail)).sum(axis=(0, 2)) + 1e-6)
        # Where the digit is the image's own channel axis, the buffer is one of those given.
        own = math.prod(view.shape[reading.index("c") + 1 :])
        scored += [
            (u, s == own, reading, int(s)) for u, s in zip(unlikeness, strides[:, 0], strict=True)
        ]
    foreign = sorted((unlike, reading, s) for unlike, own, reading, s in scored if not own)
    others = [(reading, s) for unlike, reading, s in foreign if unlike < 1.3 * foreign[0][0] + 0.02]
    planar = ("hwc", size // channels)  # the commonest, and one that JPEG can disguise
    others = list(dict.fromkeys([planar, *others]))
    return given + sorted(others, key=lambda place: place[1] not in (1, size // channels))[:BUFFERS]


def as_hypotheses(
    shape: tuple[int, ...], reading: str, channel_stride: int, fold: Fold
) -> list[Hypothesis]:
    """A fold of the buffer without its channels, as layouts that differ only for other sizes.

    A fold does not say which axis is the height. The way round that is simpler to state wins,
    and is called settled only if it is a familiar mistake or alone keeps the image's shape, and
    the other way round is not just as common a mistake.
    """
    ways = [_layouts(shape, reading, channel_stride, way) for way in (fold, fold[::-1])]
    if not all(ways) or any(Layout("h w c", (0, 0, 0)) in way for way in ways):
        return []
    best, other = sorted(ways, key=lambda way: (way[0].bits, way[0].digits))
    keeps_shape = [not (way[0].swapped or way[0].widths) for way in (best, other)]
    settled = best[0].familiar or keeps_shape == [True, False]
    # In grey, swapped sides are a buffer in Fortran order. Patches are transposed either way.
    if {best[0].digits, other[0].digits} == {GRID_TRANSPOSED, EACH_TRANSPOSED}:
        best, other = (other, best) if other[0].digits == GRID_TRANSPOSED else (best, other)
        pairs = zip(best, itertools.cycle(other))
        return [Hypothesis(layout, ("transpose",), twin=twin) for layout, twin in pairs]
    settled &= not (shape[2] == 1 and best[0] == SWAPPED_SIDES)
    settled &= best[0].digits not in (GRID_TRANSPOSED, EACH_TRANSPOSED)
    return [Hypothesis(layout, open=() if settled else ("transpose",)) for layout in best]


def _layouts(shape: tuple[int, ...], reading: str, channel_stride: int, fold: Fold) -> list[Layout]:
    height, width, channels = shape
    axes: dict[str, list[Digit]] = {"h": [], "w": [], "c": [(channel_stride, channels)]}
    for name, axis in zip("hw", fold, strict=True):
        for stride, size in merged(axis):
            low = channel_stride // stride
            if stride >= channel_stride and stride % channel_stride == 0:
                axes[name].append((stride * channels, size))
            elif channel_stride % (stride * size) == 0:
                axes[name].append((stride, size))
            elif channel_stride % stride == 0 and size % low == 0:
                axes[name] += [(stride, low), (channel_stride * channels, size // low)]
            else:
                return []
    true = (length(fold[0]), length(fold[1]))
    swapped = true == (width, height) != (height, width)
    widths = None if swapped or true == (height, width) else (width, true[1])
    named = [
        (
            stride,
            size > 1,
            f"{name}{len(axis) - rank}" if len(axis) > 1 else name,
            size,
            rank,
            len(axis),
        )
        for name, axis in axes.items()
        for rank, (stride, size) in enumerate(axis)
    ]
    named.sort(reverse=True)
    digits = " ".join(digit[2] for digit in named)
    # For images of other sizes, either the patches keep their size or the grid keeps its count.
    by_patch = tuple(0 if rank == count - 1 else size for *_, size, rank, count in named)
    by_grid = tuple(0 if rank == 0 else size for *_, size, rank, _ in named)
    variants = dict.fromkeys([by_patch, by_grid])
    return [Layout(digits, sizes, reading, swapped, widths) for sizes in variants]
