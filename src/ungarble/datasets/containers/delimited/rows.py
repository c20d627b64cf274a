"""Tables with a pixel in each column."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets.containers.delimited.pixel_columns import FEWEST, pixel_columns, pixel_order
from ungarble.datasets.containers.delimited.table import (
    Table,
    changed_rows,
    narrowed,
    numbers,
    respelled,
)
from ungarble.datasets.source import NoImage, Skipped
from ungarble.datasets.stacks import Stream

HEAD_CELLS = 1_000_000  # that decide which columns are pixels


class PixelRows:
    """Titles, blank lines and notes are passed over. The pixels are held in memory."""

    def __init__(self, table: Table, shape: Sequence[int]) -> None:
        self._table, self._spans = table, list[tuple[int, int]]()
        self.others: list[Skipped] = []
        self.arrays = {"": self._parse(shape)}

    def _parse(self, shape: Sequence[int]) -> Array:
        records = self._table.records()
        body = itertools.dropwhile(lambda record: sum(map(bool, record.cells)) < FEWEST, records)
        if not (first := next(body, None)):
            raise NoImage(
                f"no images: {'no row holds pixels' if self._table.text else 'it is empty'}"
            )
        titles = first.cells if _is_header(first.cells) else None
        more = itertools.islice(body, HEAD_CELLS // len(first.cells) + 20)
        if not (head := [first] * (not titles) + [*more]):
            raise NoImage("no images: it has a header and no rows")
        width = int(np.median([len(record.cells) for record in head]).round())
        sample = np.array([numbers((record.cells + [""] * width)[:width]) for record in head])
        titles = titles and (titles + [""] * width)[:width]
        columns = pixel_columns(titles, sample, shape)
        order = pixel_order(titles[columns]) if titles else slice(None)
        self._places = np.arange(width)[columns][order].tolist()
        self._first_line, rows = head[0].line, []
        for record in itertools.chain(head, body):
            pixels = numbers((cells := record.cells)[columns])
            if len(cells) < columns.stop or any(cells[width:]) or not np.isfinite(pixels).all():
                self.others.append(_broken(record.line, cells, width, pixels, columns.start))
            else:
                self._spans.append((record.start, record.stop))
                rows.append(narrowed(pixels[order]))
        if 2 * sum(len(record.cells) != width for record in head) > len(head):
            raise NoImage("no images: its rows of numbers are of many lengths")
        if not rows:
            raise InputError(f"{self.others[0].name}: {self.others[0].reason}")
        return np.stack(rows)

    def read_other_cells(self) -> Iterator[dict[str, str]]:
        return self._table.read_other_cells(self._first_line, set(self._places))

    def write(self, target: Path, changed: Mapping[str, Stream]) -> None:
        old = self.arrays[""]
        rows = changed_rows(old, changed[""].slices)
        self._table.write(
            target, ((self._spans[k], partial(self._put, old[k], x)) for k, x in rows)
        )

    def _put(self, old: Array, new: Array, cells: list[str]) -> None:
        words = respelled([cells[place] for place in self._places], old, new)
        for place, word in zip(self._places, words, strict=True):
            cells[place] = word


def _is_header(cells: Sequence[str]) -> bool:
    """Words, or the numbers that pandas gives to columns without names."""
    values = numbers(cells)
    return bool(np.isnan(values).mean() > 0.5 or (np.diff(values) == 1).mean() > 0.97)


def _broken(line: int, cells: Sequence[str], width: int, pixels: Array, start: int) -> Skipped:
    numeric = np.isfinite(numbers(cells))
    if not numeric.any() or (sum(map(bool, cells)) < FEWEST and not numeric.all()):
        return Skipped(f"line {line}", "a note, and no row of pixels")
    if len(cells) != width:
        return Skipped(f"line {line}", f"it has {len(cells)} cells, and the others {width}", True)
    word = cells[start + int(np.isfinite(pixels).argmin())]
    return Skipped(f"line {line}", f"{word!r} is not a number", True)
