"""The samples of a source: which images and boxes belong together, and where they came from."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ungarble._core import Array
from ungarble.datasets.annotations import split_words
from ungarble.datasets.items import Keys, is_array, leaves, title_of
from ungarble.datasets.objects import to_array
from ungarble.datasets.sequences import SequenceSource
from ungarble.datasets.source import Source
from ungarble.datasets.streams import Drawn, Taken, is_stream

MOST_MEMBERS = 3  # of a tuple that is one sample. A longer one of images is a batch
BOX_WORDS = {"box", "boxes", "bbox", "bboxes"}


@dataclass
class Sample:
    """A sample holds the images and boxes that a data set gave for one index.

    Attributes:
        name: How the user finds it, such as "dataset[17]".
        batch: The number of the batch that it came in.
        key: Its index in the data set, if that is known.
        images: For each column of the items, the indices of its images in the source.
        boxes: An array with a row of four numbers for each, if it has any.
    """

    name: str
    batch: int = 0
    key: Any = None
    images: dict[Keys, list[int]] = field(default_factory=lambda: defaultdict(list))
    boxes: Array | None = None


@dataclass(frozen=True)
class Split:
    """The samples of one loader or data set. The name is empty if it is the only one."""

    name: str
    source: Source
    samples: list[Sample]
    given: Any = None  # the loader or the data set
    first_item: Any = None


def list_splits(source: Source, most: int) -> list[Split]:
    """List the splits of a source. Of stored images, `most` are taken from all over it.

    The frames of a video file and the slices of a volume are no samples: many are alike or blank.
    """
    if not isinstance(source, SequenceSource):
        spread = np.arange(0, len(source.names), -(-len(source.names) // most))
        for block in (each for each in source.blocks if each.medium in ("video", "volume")):
            spread = spread[(spread < block.indices.start) | (spread >= block.indices.stop)]
        names = ((k, source.names[k]) for k in spread.tolist())
        samples = [Sample(f"image {n}" if n.isdigit() else n, 0, k, {(): [k]}) for k, n in names]
        return [Split("", source, samples)]
    splits: dict[Keys, Split] = {}
    everything = range(len(source.names))
    by_split = itertools.groupby(everything, lambda index: source.locate(index)[0][:-1])
    wanted = [index for _, own in by_split for index in itertools.islice(own, most)]
    for indices, rest, _ in source.read_other_members(wanted):
        keys = source.locate(indices[0])[0]
        part = source.get_member(keys[:-1])
        if keys[:-1] not in splits:
            given = part.stream if isinstance(part, Taken) else part
            given = given.dataset if isinstance(given, Drawn) else given
            name = "/".join(map(str, keys[:-1]))
            splits[keys[:-1]] = Split(name, source, [], given, source.get_member(keys))
        split = splits[keys[:-1]]
        split.samples.extend(_split_item(source, indices, rest, part, split))
    return list(splits.values())


def _split_item(
    source: SequenceSource, indices: range, rest: Any, part: Any, split: Split
) -> list[Sample]:
    """Take an item apart into its samples. It may be one, or a batch that is stacked or listed."""
    places = {index: source.locate(index) for index in indices}
    item_keys = places[indices[0]][0]
    number = item_keys[-1] if item_keys else 0
    drawn = part.drawn[number] if isinstance(part, Taken) and number < len(part.drawn) else []
    members = {member for _, member, _ in places.values()}
    size = len(drawn) or max(
        (each.shape[0] for each in members if each.batched and each.shape), default=0
    )
    listed = _unlist([each.keys for each in members if not each.batched], size)
    size = size or 1 + max((row for _, row in listed.values()), default=0)
    samples = [Sample("", number) for _ in range(size)]
    for index, (_, member, row) in places.items():
        column, own = listed.get(member.keys, (member.keys, row * size // member.count))
        samples[own].images[column].append(index)
    for row, boxes in _find_boxes(rest, size):
        samples[row].boxes = boxes
    is_indexed = item_keys and size == 1 and not is_stream(split.given)
    for row, sample in enumerate(samples):
        sample.key = drawn[row] if drawn else number if is_indexed else None
        sample.name = _name_sample(split, sample.key, len(split.samples) + row)
    return samples


def _name_sample(split: Split, key: Any, position: int) -> str:
    if key is None:
        return f"{split.name} sample {position}".strip()
    is_loader = hasattr(split.given, "batch_sampler")
    holder = ".".join(filter(None, [split.name, "dataset" * is_loader])) or "dataset"
    return f"{holder}[{key}]"


def _unlist(members: Collection[Keys], size: int) -> Mapping[Keys, tuple[Keys, int]]:
    """Find the members that a batch lists one by one, and give each its column and its row."""
    siblings: dict[tuple[int, Keys], list[Keys]] = defaultdict(list)
    for keys in members:
        for depth in (k for k, key in enumerate(keys) if isinstance(key, int)):
            siblings[depth, (*keys[:depth], *keys[depth + 1 :])].append(keys)
    found: dict[Keys, tuple[Keys, int]] = {}
    for (depth, column), alike in sorted(siblings.items(), key=lambda each: each[0][0]):
        is_batch = len(alike) == size if size else len(alike) > (1 if depth else MOST_MEMBERS)
        if is_batch and max(keys[depth] for keys in alike) == len(alike) - 1:
            found |= {keys: (column, keys[depth]) for keys in alike}
    return found


def _find_boxes(item: Any, size: int) -> Iterator[tuple[int, Array]]:
    """Yield the boxes of an item's samples: rows of four numbers, named as boxes or not at all."""
    arrays = {
        keys: to_array(value)
        for keys, value in leaves(item)
        if is_array(value) and tuple(getattr(value, "shape", ()))[-1:] == (4,)
        if not title_of(keys) or BOX_WORDS.intersection(split_words(title_of(keys)))
    }
    listed = _unlist([keys for keys, own in arrays.items() if own.ndim == 2], size)
    for keys, boxes in arrays.items():
        is_named = bool(title_of(keys))
        if is_named and isinstance(item, Mapping) and "batch_idx" in item:  # as YOLO's loaders give
            rows = to_array(item["batch_idx"]).ravel()
            yield from ((k, boxes[rows == k]) for k in range(size) if len(rows) == len(boxes))
        elif keys in listed and (is_named or size > 1):
            yield listed[keys][1], boxes
        elif size == 1 and is_named:
            yield 0, boxes.reshape(-1, 4)
        elif len(boxes) == size and boxes.ndim > 1 and (is_named or boxes.ndim == 3):
            yield from enumerate(boxes.reshape(size, boxes.size // 4 // size, 4))
