"""A run of a source's images, as a source of its own."""

import bisect
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from ungarble.datasets.files import load_file
from ungarble.datasets.names import names_of
from ungarble.datasets.source import Batch, Block, ReadOnly, Skipped, Source

LARGEST = 1 << 20  # images


def parts_of(source: Source) -> list[range]:
    """Runs of whole chunks, of about equal length, and as few as LARGEST allows."""
    count, starts = len(source.names), [chunk.start for chunk in source.chunks]
    parts = -(-count // LARGEST)
    cuts = {starts[bisect.bisect(starts, count * k // parts) - 1] for k in range(parts)}
    return [range(*ends) for ends in pairwise([*sorted(cuts), count])]


class Part(ReadOnly):
    """Its indices count from its start. The first part has the source's `others`."""

    def __init__(self, source: Source, run: range) -> None:
        self._source, self._start = source, (start := run.start)
        self.origin, self.encoded, self.forms = source.origin, source.encoded, source.forms
        self.names = names_of(run, source.names.__getitem__)
        self.others = () if start else source.others
        self.chunks = [
            range(each.start - start, each.stop - start)
            for each in source.chunks
            if each.start in run
        ]
        self.blocks = [*filter(None, (_within(block, run) for block in source.blocks))]
        self.masks = {
            image - start: [mask - start for mask in masks if mask in run]
            for image, masks in source.masks.items()
            if image in run
        }

    def load_file(self, index: int) -> bytes | None:
        return load_file(self._source, index + self._start)

    def read(self, indices: Sequence[int]) -> Iterator[Batch | Skipped]:
        for item in self._source.read([index + self._start for index in indices]):
            if isinstance(item, Batch):
                item = replace(item, indices=item.indices - self._start)
            yield item


def _within(block: Block, run: range) -> Block | None:
    """What lies in a part. An array that is cut in two cannot be rearranged."""
    own = range(max(block.indices.start, run.start), min(block.indices.stop, run.stop))
    if own and own != block.indices:
        cut = own.start - block.indices.start
        sample = tuple(k - cut for k in block.sample if 0 <= k - cut < len(own))
        block = Block(own, block.medium, sample=sample)
    return block.moved(-run.start) if own else None
