"""Pixels that were shuffled in the same way within every block of a picture.

The blocks are then a group of small images that share a permutation, so one picture is enough.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from einops import rearrange

from ungarble._core import Array
from ungarble.diagnosis.evidence.code_length import variation
from ungarble.diagnosis.evidence.levels import to_bytes
from ungarble.diagnosis.faults.permutation.recovery import recover
from ungarble.diagnosis.hypothesis import Fault, Hypothesis, Planted, Suspects
from ungarble.transforms import TURNS, Permutation, Transform
from ungarble.transforms.protocol import require

SIDES = (32, 28, 20, 16, 14, 12, 10, 8, 7, 6, 5, 4)
FEWEST, MOST = 24, 2000  # blocks
SHUFFLED = 0.92  # the step between neighbours in a block, over that between any two of its pixels
SMOOTH = 0.94  # the latter, over that between the pixels of neighbouring blocks


@dataclass(frozen=True)
class BlockShuffle(Transform):
    """The pixels of every square block were shuffled in one order. Any margin stays.

    Attributes:
        order: Where in its block, counted row by row, each pixel of a block went.
    """

    kind: ClassVar[str] = "block-shuffle"
    order: tuple[int, ...]

    @property
    def side(self) -> int:
        return math.isqrt(len(self.order))

    def apply(self, images: Array) -> Array:
        return self._gather(images, np.argsort(self.order))

    def undo(self, images: Array) -> Array:
        return self._gather(images, np.array(self.order))

    def _gather(self, images: Array, origins: Array) -> Array:
        side, moved = self.side, images.copy()
        require(min(images.shape[1:3]) >= side, self, f"sides of {side} or more", images)
        rows, columns = (size // side for size in images.shape[1:3])
        blocks = Permutation(origins.reshape(side, side)).undo(_cut(images, side))
        whole = rearrange(blocks, "(n a b) h w c -> n (a h) (b w) c", a=rows, b=columns)
        moved[:, : rows * side, : columns * side] = whole
        return moved

    def describe(self) -> str:
        return f"the pixels of every {self.side}x{self.side} block were shuffled in one order"

    def code(self) -> None:
        return None

    @property
    def bits(self) -> float:
        return 16 + math.lgamma(len(self.order) + 1) / math.log(2)


class BlockShuffles(Fault):
    name = "block-shuffles"
    commonness = 0.3
    work = 0.3
    needs_views = False

    def propose(self, suspects: Suspects) -> Iterator[Hypothesis]:
        image = to_bytes(suspects.images[0][None])
        if not (side := _find_side(image)):
            return
        blocks = _cut(image, side)
        detailed = np.flatnonzero(np.ptp(blocks, axis=(1, 2)).any(axis=1))
        if len(detailed) < FEWEST or not (
            found := recover(blocks[detailed[:: len(detailed) // MOST + 1]])
        ):
            return
        # Only one way round do the blocks continue each other.
        tables = (turn.apply(found.places[None, ..., None]).ravel() for turn in TURNS)
        options = [BlockShuffle(tuple(table.tolist())) for table in tables]
        doubt = f"the places of about {found.doubtful} pixels of a block are in doubt"
        for each in sorted(options, key=lambda each: variation(each.undo(image))[0])[:2]:
            yield Hypothesis(each, doubt=doubt * bool(found.doubtful))

    def plant(self, images: Array, rng: np.random.Generator) -> Planted:
        side = rng.choice([n for n in (4, 8, 16) if 6 * n <= min(images.shape[1:3])] or [4])
        return Planted.by(BlockShuffle(tuple(rng.permutation(side**2).tolist())), images)


FAULT = BlockShuffles()


def _cut(images: Array, side: int) -> Array:
    whole = images[:, : images.shape[1] // side * side, : images.shape[2] // side * side]
    return rearrange(whole, "n (a h) (b w) c -> (n a b) h w c", h=side, w=side)


def _find_side(image: Array) -> int:
    """Return the side of the blocks inside which nearness no longer counts, or 0 if none do.

    Of several, it is that at which the pixels of a block are most alike, against the next one's.
    """
    plane, ratios = image[:, :512, :512, :1].astype(np.float32), {0: SMOOTH}

    def measure(one: Array, other: Array) -> float:
        return float(np.sqrt(np.abs(one - other)).mean()) + 1e-9

    for side in (n for n in SIDES if (plane.shape[1] // n) * (plane.shape[2] // n) >= FEWEST):
        blocks = _cut(plane, side)
        blocks, others = (x[:: blocks.size // 20_000 + 1] for x in (blocks[1:], blocks[:-1]))
        near = measure(blocks[:, 1:], blocks[:, :-1]) + measure(blocks[:, :, 1:], blocks[:, :, :-1])
        mixed = np.random.default_rng(0).permuted(blocks.reshape(len(blocks), -1), axis=1)
        if near / 2 > SHUFFLED * (within := measure(mixed[:, 1:], mixed[:, :-1])):
            ratios[side] = within / measure(blocks, others)
    return min(ratios, key=ratios.__getitem__)
