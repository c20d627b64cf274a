"""How the samples of one plane lie in its bytes.

A row repeats a block of words. A block is written as its fields, from the highest bit of the first
word on: `R5 G6 B5`, or `Y8 U8 Y8 V8`. A letter names the component, and `X` is padding. Where a
sample is split, `Y1:9-2` stands for the bits 9 to 2 of the block's second sample of Y.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ungarble._core import Array


class Piece(NamedTuple):
    """Some bits of one word, and their place in a sample."""

    word: int
    shift: int
    bits: int
    place: int


Sample = tuple[Piece, ...]


@dataclass(frozen=True)
class Packing:
    fields: str
    word: str = "u1"  # a NumPy type
    lowest_first: bool = False  # the fields start at the lowest bit
    across: int = 1  # pixels of the picture that share one of this plane's
    down: int = 1
    upright: bool = False  # the samples of a block lie one above another

    @cached_property
    def components(self) -> dict[str, list[Sample]]:
        """The samples that a block holds of each component."""
        found: dict[str, dict[int, list[Piece]]] = {}
        size, position = 8 * np.dtype(self.word).itemsize, 0
        for name, number, top, low in re.findall(r"([A-Z])(\d+)(?::(\d+)-(\d+))?", self.fields):
            samples = found.setdefault(name, {})
            pieces = samples.setdefault(int(number) if top else len(samples), [])
            start, stop = (int(low), int(top) + 1) if top else (0, int(number))
            while start < stop:
                word, used = divmod(position, size)
                bits = min(stop - start, size - used)
                if self.lowest_first:
                    pieces.append(Piece(word, used, bits, start))
                    start += bits
                else:
                    pieces.append(Piece(word, size - used - bits, bits, stop := stop - bits))
                position += bits
        return {name: [tuple(own[k]) for k in sorted(own)] for name, own in found.items()}

    @cached_property
    def words(self) -> int:
        """In a block."""
        return 1 + max(p.word for own in self.components.values() for each in own for p in each)

    @cached_property
    def block(self) -> int:
        """Its bytes."""
        return self.words * np.dtype(self.word).itemsize

    @cached_property
    def pixels(self) -> int:
        """Those of a row that a block holds."""
        counts = (len(own) for name, own in self.components.items() if name != "X")
        return 1 if self.upright else max(counts)

    @cached_property
    def stride_rows(self) -> int:
        """The rows of the picture for each row of bytes."""
        return len(self.components["Y"]) if self.upright else self.down

    @cached_property
    def layout(self) -> object:
        """What packings share that differ only in the names of their components."""
        return self.word, self.upright, frozenset(map(tuple, self.components.values()))

    @property
    def is_plain(self) -> bool:
        """Whether each sample is a word of its own."""
        return all(self._is_whole(each) for own in self.components.values() for each in own)

    def bits(self, name: str) -> int:
        return sum(piece.bits for piece in self.components[name][0])

    def steps(self, name: str) -> tuple[int, int]:
        """Return the rows and columns of pixels that share a sample of one component."""
        return self.down, self.across * max(self.pixels // len(self.components[name]), 1)

    def row_bytes(self, width: int) -> int:
        return math.ceil(width / (self.across * self.pixels)) * self.block

    def rows(self, height: int) -> int:
        return -(-height // self.stride_rows)

    def dtype(self, name: str) -> np.dtype[np.generic]:
        if self._is_whole(self.components[name][0]):
            return np.dtype(self.word).newbyteorder("=")
        return np.dtype(np.uint8 if self.bits(name) <= 8 else np.uint16)

    def _is_whole(self, sample: Sample) -> bool:
        return len(sample) == 1 and sample[0].bits == 8 * np.dtype(self.word).itemsize

    def unpack(self, rows: Array) -> dict[str, Array]:
        """(..., rows, bytes) of whole blocks, as (..., rows, samples) for each component."""
        words = np.ascontiguousarray(rows).view(self.word).reshape(*rows.shape[:-1], -1, self.words)
        planes = {}
        for name, samples in self.components.items():
            plane = np.zeros((*words.shape[:-1], len(samples)), self.dtype(name))
            for k, sample in enumerate(samples):
                if self._is_whole(sample):
                    plane[..., k] = words[..., sample[0].word]
                    continue
                for word, shift, bits, place in sample:
                    part = words[..., word] >> shift & (1 << bits) - 1
                    plane[..., k] |= part.astype(plane.dtype) << place
            if self.upright:
                planes[name] = plane.swapaxes(-1, -2).reshape(*rows.shape[:-2], -1, plane.shape[-2])
            else:
                planes[name] = plane.reshape(*rows.shape[:-1], -1)
        return planes

    def pack(self, planes: Mapping[str, Array], height: int, width: int) -> Array:
        """The rows of bytes for pictures of this size, from (n, rows, samples) of each part."""
        rows, blocks = self.rows(height), self.row_bytes(width) // self.block
        count = len(next(iter(planes.values())))
        words = np.zeros((count, rows, blocks, self.words), np.dtype(self.word).newbyteorder("="))
        for name, samples in self.components.items():
            if name == "X":
                continue
            full = (rows * len(samples), blocks) if self.upright else (rows, blocks * len(samples))
            plane = np.zeros((count, *full), self.dtype(name))
            plane[:, : planes[name].shape[1], : planes[name].shape[2]] = planes[name]
            if self.upright:
                plane = plane.reshape(count, rows, -1, blocks).swapaxes(2, 3)
            for k, sample in enumerate(samples):
                values = plane.reshape(count, rows, blocks, -1)[..., k]
                if self._is_whole(sample):
                    words[..., sample[0].word] = values
                    continue
                for word, shift, bits, place in sample:
                    part = values >> place & (1 << bits) - 1
                    words[..., word] |= part.astype(words.dtype) << shift
        return words.astype(self.word).reshape(count, rows, -1).view(np.uint8)

    def code(self, name: str, words: str) -> str:
        """`unpack` for one component, as an expression in the named array of (..., rows, words)."""
        samples = self.components[name]

        def column(word: int, step: int = self.words) -> str:
            return words if step == 1 else f"{words}[..., {word or ''}::{step}]"

        if all(map(self._is_whole, samples)):
            return column(samples[0][0].word, self.words // len(samples))

        def part(piece: Piece) -> str:
            code = column(piece.word) + f" >> {piece.shift}" * bool(piece.shift)
            if piece.bits < 8 * np.dtype(self.word).itemsize:
                code = f"({code} & {(1 << piece.bits) - 1})"
            return code + f" * np.uint16({1 << piece.place})" * bool(piece.place)

        values = [" + ".join(map(part, sample)) for sample in samples]
        if self.words == 1 and len(samples) > 2 and not self.upright:  # one shift for each sample
            shifts, mask = [sample[0].shift for sample in samples], (1 << self.bits(name)) - 1
            return f"({words}[..., None] >> {shifts} & {mask}).reshape(*{words}.shape[:-1], -1)"
        if len(values) == 1:
            return f"({values[0]})" if " * " in values[0] else values[0]
        if self.upright:
            shape = f"*{words}.shape[:-2], -1, {words}.shape[-1]"
            return f"np.stack([{', '.join(values)}], -2).reshape({shape})"
        return f"np.stack([{', '.join(values)}], -1).reshape(*{words}.shape[:-1], -1)"
