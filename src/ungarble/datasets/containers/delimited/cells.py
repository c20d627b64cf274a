"""Tables with a whole image in one cell: as its pixels, or as a file in Base64."""

import base64
import binascii
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets import codecs
from ungarble.datasets.arrays import FEWEST_VALUES
from ungarble.datasets.containers.delimited.table import (
    Record,
    Revision,
    Table,
    changed_rows,
    narrowed,
    numbers,
    respelled,
)
from ungarble.datasets.files import Contents
from ungarble.datasets.source import NoImage, Skipped
from ungarble.datasets.stacks import Stream

PEEK = 40  # records that decide which columns hold images
_WORD = re.compile(r"""[^\s,;\[\](){}"']+""")
_ONE_CELL = re.compile(r'\s*("[^"]*"|\[.*]|[^\s,;]*)\s*')
_BASE64 = re.compile(r"(?:data:[\w/+.-]*;base64,|b')?([\w+/-]{24,}={0,2})'?")


@dataclass(frozen=True)
class Columns:
    """The columns of a table that hold images, and the records from the first image on."""

    table: Table
    titles: dict[int, str]
    first_line: int

    def cells(self, column: int) -> Iterator[tuple[Record, str]]:
        for record in self.table.records():
            if record.line >= self.first_line:
                yield record, "".join(record.cells[column : column + 1]).strip()

    def read_other_cells(self) -> Iterator[dict[str, str]]:
        return self.table.read_other_cells(self.first_line, self.titles.keys())

    def write(self, target: Path, revisions: list[tuple[tuple[int, int], Revision]]) -> None:
        """The revisions are in any order, and a record may have several."""

        def revise_all(own: list[Revision], cells: list[str]) -> None:
            for revise in own:
                revise(cells)

        by_span: dict[tuple[int, int], list[Revision]] = {}
        for span, revise in revisions:
            by_span.setdefault(span, []).append(revise)
        self.table.write(target, ((s, partial(revise_all, by_span[s])) for s in sorted(by_span)))


def find_cells(table: Table, size_of: Callable[[str], int]) -> Columns | None:
    """The columns in which most cells hold an image of one size, under any separator.

    `size_of` gives 0 for a cell that holds none.
    """
    return next(
        filter(None, (_columns(replace(table, separator=s), size_of) for s in "\t;|,")), None
    )


def _columns(table: Table, size_of: Callable[[str], int]) -> Columns | None:
    head = list(itertools.islice(table.records(), PEEK))
    marks = [[(k, n) for k, n in enumerate(map(size_of, record.cells)) if n] for record in head]
    if (first := next((row for row, marked in enumerate(marks) if marked), None)) is None:
        return None
    start, above = head[first], head[first - 1].cells if first else []
    if len(start.cells) == 1 and not _ONE_CELL.fullmatch(table.text, start.start, start.stop):
        return None  # a row of numbers, under another separator than its own
    votes = Counter(itertools.chain.from_iterable(marks))
    chosen = sorted(k for (k, _), count in votes.items() if 2 * count > len(head) - first)
    titles = {k: above[k].strip() if len(above) == len(start.cells) > k else "" for k in chosen}
    if len({*titles.values()} - {""}) < len(titles):
        titles = {k: f"column {k + 1}" for k in chosen}
    return Columns(table, titles, start.line) if chosen else None


class PixelCells:
    """Numbers parted by spaces or commas, perhaps in brackets. They are held in memory."""

    def __init__(self, columns: Columns) -> None:
        self._columns, self.arrays = columns, dict[str, Array]()
        self._places: dict[str, tuple[int, list[tuple[int, int]]]] = {}
        self.others: list[Skipped] = []
        self.read_other_cells = columns.read_other_cells
        for column, title in columns.titles.items():
            self._read(column, title if len(columns.titles) > 1 else "")

    @staticmethod
    def size_of(cell: str) -> int:
        words = _WORD.findall(cell) if len(cell) > FEWEST_VALUES and '"' not in cell else []
        return (
            len(words) if len(words) >= FEWEST_VALUES and np.isfinite(numbers(words)).all() else 0
        )

    def _read(self, column: int, key: str) -> None:
        rows: list[tuple[int, tuple[int, int], Array]] = []
        for record, cell in self._columns.cells(column):
            words = _WORD.findall(cell)
            if not (finite := np.isfinite(pixels := numbers(words))).any():
                self.others.append(Skipped(f"line {record.line}", "it holds no pixels"))
            elif not finite.all():
                reason = f"{words[finite.argmin()]!r} is not a number"
                self.others.append(Skipped(f"line {record.line}", reason, unreadable=True))
            else:
                rows.append((record.line, (record.start, record.stop), narrowed(pixels)))
        ((length, _),) = Counter(len(pixels) for _, _, pixels in rows).most_common(1)
        self.others += [
            Skipped(f"line {line}", f"it has {len(pixels)} pixels, and the others {length}", True)
            for line, _, pixels in rows
            if len(pixels) != length
        ]
        rows = [row for row in rows if len(row[2]) == length]
        self.arrays[key] = np.stack([pixels for _, _, pixels in rows])
        self._places[key] = column, [span for _, span, _ in rows]

    def write(self, target: Path, changed: Mapping[str, Stream]) -> None:
        revisions: list[tuple[tuple[int, int], Revision]] = []
        for key, stream in changed.items():
            old, (column, spans) = self.arrays[key], self._places[key]
            for row, new in changed_rows(old, stream.slices):
                revisions.append((spans[row], partial(_put_pixels, column, old[row], new)))
        self._columns.write(target, revisions)


def _put_pixels(column: int, old: Array, new: Array, cells: list[str]) -> None:
    words = iter(respelled(_WORD.findall(cells[column]), old, new))
    cells[column] = _WORD.sub(lambda _: next(words), cells[column])


class FileCells:
    """Image files in Base64, perhaps as `data:` addresses."""

    others: Sequence[Skipped] = ()

    def __init__(self, columns: Columns) -> None:
        self._columns, self._cells = columns, list[tuple[int, tuple[int, int], str]]()
        self.names: list[str] = []
        self.read_other_cells = columns.read_other_cells
        for column, title in columns.titles.items():
            for row, (record, cell) in enumerate(columns.cells(column)):
                self._cells.append((column, (record.start, record.stop), cell))
                self.names.append(f"{title}/" * (len(columns.titles) > 1) + str(row))
        self.sizes = [len(cell) * 3 // 4 for _, _, cell in self._cells]
        self.counts = [codecs.count(_unpacked(cell)) for _, _, cell in self._cells]

    @staticmethod
    def size_of(cell: str) -> int:
        """Files of any size are alike."""
        return int(codecs.has_signature(_unpacked(cell.strip())))

    def load(self, position: int) -> bytes:
        if not (cell := self._cells[position][2]):
            raise NoImage("the cell holds no image")
        if not (data := _unpacked(cell)):
            raise InputError("the cell is not in Base64")
        return data

    def write(self, target: Path, contents: Contents) -> None:
        rows = zip(self._cells, contents, strict=True)
        self._columns.write(
            target, [(span, partial(_put_file, k, old, new)) for (k, span, old), new in rows if new]
        )


def _unpacked(cell: str) -> bytes:
    """Nothing, if a cell is not in Base64."""
    try:
        found = _BASE64.fullmatch(cell)
        return base64.urlsafe_b64decode(found[1] + "==") if found else b""
    except (binascii.Error, ValueError):
        return b""


def _put_file(column: int, cell: str, data: bytes, cells: list[str]) -> None:
    old = _BASE64.fullmatch(cell)[1]  # type: ignore[index]
    new = base64.b64encode(data, b"-_" if {"-", "_"} & {*old} else None)
    cells[column] = cells[column].replace(old, new.decode())
