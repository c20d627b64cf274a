"""Faults across images: the axes of a whole batch, clip, cube or volume in a wrong order."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ungarble._core import Array
from ungarble.datasets import Block, Form, Source, batches
from ungarble.datasets.form import MOST_CHANNELS
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.axes.orders import Order
from ungarble.diagnosis.axes.search import Mixup, find_mixup
from ungarble.diagnosis.candidate import Candidate
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.diagnosis.steps.score import Scores
from ungarble.execution.workers import Chunk, Workers
from ungarble.transforms import Axes

ALWAYS_SEARCHED = 1 << 25  # samples. A larger array is read whole only if it looks garbled
MOST_SAMPLES = 1 << 28  # of an array that is searched whole
MOST = 0.65  # the share of arrays or items that speaks for the rest
ITEMS_AT_ONCE = 16
TIED = "another order of the axes fits as well"
MAY_BE_MEANT = "the array may have been arranged so on purpose"
WHOLE = "in its line of code, x is the whole array or batch, and not one image"


class _Found(NamedTuple):
    indices: range
    block: Block
    mixup: Mixup


def find_mixed_axes(scores: Scores, workers: Workers) -> list[Candidate]:
    """Search each array whole, and then item by item, unless its first axis was mixed in."""
    blocks = [block for block in scores.source.blocks if _may_be_mixed(block)]
    whole = {block.indices: block for block in blocks if _is_worth_reading(block, scores)}
    found = [each for each in _search(scores.source, whole, False, workers) if _is_final(each)]
    settled = {each.indices for each in found if each.mixup.strength != "leaning"}
    runs = {
        run: block
        for block in blocks
        if block.indices not in settled
        for run in _split_items(block)
    }
    items = _search(scores.source, runs, True, workers)
    taken = {each.block.indices for each in items if each.mixup.strength == "firm"}
    found = [each for each in found if each.indices not in taken] + items
    return list(_propose(found, len(blocks)))


def _has_items(block: Block) -> bool:
    """Test whether the first axis counts clips or volumes."""
    return block.axes.startswith("n") and block.axes.count("n") > 1


def _is_worth_reading(block: Block, scores: Scores) -> bool:
    """Test whether an array is small or suspicious enough to be read into memory whole."""
    log_odds, size = (
        scores.log_odds[block.indices.start : block.indices.stop],
        math.prod(block.shape),
    )
    garbled = bool(np.mean(log_odds > thresholds.SEARCHED) > 0.5)
    return size <= ALWAYS_SEARCHED or (garbled and size <= MOST_SAMPLES)


def _may_be_mixed(block: Block) -> bool:
    """Test whether a block is more than one ordinary image, which has its own search."""
    if not block.axes or sum(length > 1 for length in block.shape) < 3:
        return False
    return len(block.indices) > 1 or Form.of(block.shape, block.axes).shape[2] > MOST_CHANNELS


def _split_items(block: Block) -> list[range]:
    if not _has_items(block) or math.prod(block.shape[1:]) > MOST_SAMPLES:
        return []
    step = len(block.indices) // block.shape[0] * ITEMS_AT_ONCE
    return [block.indices[start : start + step] for start in range(0, len(block.indices), step)]


def _search(
    source: Source, runs: Mapping[range, Block], by_item: bool, workers: Workers
) -> list[_Found]:
    if not runs:
        return []
    parts = workers.map(partial(_search_run, runs, by_item), source, [*runs], "Searching the axes")
    return [each for part in parts for each in part]


def _search_run(
    runs: Mapping[range, Block], by_item: bool, source: Source, run: Chunk
) -> list[_Found]:
    assert isinstance(run, range)
    block, found = runs[run], []
    size = len(block.indices) // block.shape[0] if by_item else len(run)
    shape = (1, *block.shape[1:]) if by_item else block.shape
    sides = (block.axes.index("h") - by_item, block.axes.index("w") - by_item)
    for indices in (run[start : start + size] for start in range(0, len(run), size)):
        if (array := _read_array(source, indices, Form.of(shape, block.axes), shape)) is None:
            continue
        if mixup := find_mixup(array[0] if by_item else array, sides, block.medium == "volume"):
            found.append(_Found(indices, block, _add_item_axis(mixup) if by_item else mixup))
    return [each for each in found if not _stays_in_images(each)]


def _read_array(source: Source, indices: range, form: Form, shape: Sequence[int]) -> Array | None:
    """Return the array that holds these images, unless some cannot be read."""
    read = [batch.images for batch in batches(source, indices)]
    if sum(len(each) for each in read if each.shape[1:] == form.shape) < len(indices):
        return None
    return form.from_rows(form.to_stored(np.concatenate(read)), [shape[k] for k in form.counting])


def _add_item_axis(mixup: Mixup) -> Mixup:
    """Restate the order of one item's axes for the array that holds the items."""
    order = Order(*((0, *(axis + 1 for axis in each)) for each in mixup.order))
    return replace(mixup, order=order, sides=(mixup.sides[0] + 1, mixup.sides[1] + 1), third="")


def _stays_in_images(found: _Found) -> bool:
    """Test whether a fault lies within each image, and so is left to their own search."""
    _, block, mixup = found
    counting = [axis for axis, letter in enumerate(block.axes) if letter == "n"]
    kept = all(mixup.order.keeps(axis, block.shape) or block.shape[axis] == 1 for axis in counting)
    kept &= mixup.third != "c"  # a cube, whose rows were taken for images
    return kept and block.medium == "array" and len(block.indices) > 1


def _is_final(found: _Found) -> bool:
    shape = found.block.shape
    return not (_has_items(found.block) and (shape[0] == 1 or found.mixup.order.keeps(0, shape)))


def _name_axes(block: Block, mixup: Mixup) -> str:
    """Return a letter for each axis, as its user is likely to know it."""
    if block.medium == "volume":
        return "c" * ("c" in block.axes) + "xyztuv"[: len(block.axes.replace("c", ""))]
    if mixup.third:
        first = mixup.sides == (1, 2)
        return f"{mixup.third}hw" if first else "xyz" if mixup.third == "z" else f"hw{mixup.third}"
    lengths = [length for length, axis in zip(block.shape, block.axes, strict=True) if axis == "n"]
    counting = iter("n" if len(lengths) == 1 else "btzu")
    return "".join(next(counting) if axis == "n" else axis for axis in block.axes)


def _propose(found: list[_Found], arrays: int) -> Iterator[Candidate]:
    """Yield a candidate for each order.

    If most items of an array, or most of the `arrays`, plainly have an order, then those with
    weaker evidence for it join them.
    """
    alike: dict[object, list[_Found]] = defaultdict(list)
    for each in found:
        counts = Form.of(each.block.shape, each.block.axes).counting[1:]
        inner = tuple(each.block.shape[axis] for axis in counts)
        meant = each.mixup.strength == "suspected"
        alike[each.mixup.order, each.block.axes, each.block.medium, inner, meant].append(each)
    for members in alike.values():
        plain = [each for each in members if each.mixup.strength != "leaning"]
        held = Counter(each.block.indices for each in plain)
        joining = [
            each
            for each in members
            if each.mixup.strength != "leaning" or _measure_share(each, held, arrays) > MOST
        ]
        if plain:
            yield _make_candidate(sorted(joining, key=lambda x: x.indices.start), plain)


def _measure_share(found: _Found, held: Mapping[range, int], arrays: int) -> float:
    """Return the share of like arrays or items with this order. `held` counts them by array."""
    if found.indices == found.block.indices:
        return len(held) / arrays
    return held[found.block.indices] * len(found.indices) / len(found.block.indices)


def _make_candidate(members: list[_Found], plain: list[_Found]) -> Candidate:
    _, block, mixup = sorted(plain, key=lambda each: each.mixup.log_odds)[len(plain) // 2]
    lengths = zip(*(each.block.shape for each in members), strict=True)
    shape = tuple(own[0] * (len({*own}) == 1) for own in lengths)
    names = _name_axes(block, mixup)
    written, read = ("".join(names[axis] for axis in order) for order in mixup.order)
    transform = Axes(names, written, read, shape, block.axes)
    hypothesis = Hypothesis(transform, ("transpose",) * mixup.twin, TIED * mixup.tied)
    indices = np.concatenate([each.indices for each in members])
    caveat = MAY_BE_MEANT * (mixup.strength == "suspected")
    return Candidate(indices, "axes", mixup.log_odds, hypothesis, remark=WHOLE, caveat=caveat)
