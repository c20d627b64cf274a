"""A table in a text file: its records, and a copy of it with some cells changed."""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ungarble._core import Array
from ungarble._text import Text, decode
from ungarble.datasets.limits import check_file_size
from ungarble.datasets.local import LocalFile
from ungarble.datasets.source import CannotKeep

SEPARATORS = "\t;|, "  # a decimal comma may be as frequent as any of those before it
HEAD = 1 << 18  # characters that decide the separator
LONGEST_CELL = 1 << 28
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+")

Revision = Callable[[list[str]], None]
"""Changes the cells of one record in place. They are as they are written, with any quotes."""


@dataclass(frozen=True)
class Record:
    line: int  # its last; a quoted cell may span several
    start: int
    stop: int
    cells: list[str]


@dataclass(frozen=True)
class Table:
    content: Text
    separator: str

    @classmethod
    def read(cls, file: LocalFile) -> "Table":
        check_file_size(file.size)
        return cls.parse(decode(file.path.read_bytes(), "it"))

    @classmethod
    def parse(cls, content: Text) -> "Table":
        """Choose the separator of a text by how often each occurs."""
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
        counts = {each: content.text.count(each, 0, HEAD) for each in SEPARATORS}
        return cls(content, next(s for s in SEPARATORS if 2 * counts[s] >= max(counts.values())))

    @property
    def text(self) -> str:
        return self.content.text

    def records(self) -> Iterator[Record]:
        """Those that are not blank."""
        start = stop = 0

        def lines() -> Iterator[str]:
            nonlocal stop
            for line in _LINE.finditer(self.text):
                stop = line.end()
                yield line[0]

        reader = csv.reader(lines(), delimiter=self.separator, skipinitialspace=True)
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Record(reader.line_num, start, stop, cells)
            start = stop

    def read_other_cells(
        self, first_line: int, skipped: Collection[int]
    ) -> Iterator[dict[str, str]]:
        """Yield the cells of each record from a line on, by title, but for some columns."""
        titles: list[str] = []
        for record in self.records():
            if record.line < first_line:
                titles = record.cells
                continue
            if len(titles) != len(record.cells):
                titles = [f"cell {column}" for column in range(len(record.cells))]
            yield {titles[k]: cell for k, cell in enumerate(record.cells) if k not in skipped}

    def write(self, target: Path, revisions: Iterable[tuple[tuple[int, int], Revision]]) -> None:
        """Write a copy of the file with some records revised."""
        target.write_bytes(self.content.encode(self.revise(revisions)))

    def revise(self, revisions: Iterable[tuple[tuple[int, int], Revision]]) -> str:
        """Return the revised text. Revisions are in order, and have the spans of their records."""
        parts, done = [], 0
        for (start, stop), revise in revisions:
            body, mark = self.text[start:stop].rstrip("\r\n"), re.escape(self.separator)
            found = re.findall(
                rf'( *)((?:"(?:[^"]|"")*+")?[^{mark}]*){mark}', body + self.separator
            )
            pads, cells = map(list, zip(*found, strict=True))
            revise(cells)
            parts += [self.text[done:start], self.separator.join(map(str.__add__, pads, cells))]
            done = start + len(body)
        return "".join([*parts, self.text[done:]])


def numbers(words: Sequence[str]) -> Array:
    """NaN for a word that is no number."""
    try:
        return np.array(words, np.float64)
    except ValueError:
        return np.array([_number(word) for word in words])


def _number(word: str) -> float:
    try:
        return float(word.replace(",", "."))
    except ValueError:
        return np.nan


def narrowed(pixels: Array) -> Array:
    """Whole numbers in the smallest type that holds them."""
    if (pixels != pixels.round()).any() or np.abs(pixels).max() >= 2**31:
        return pixels
    low, high = int(pixels.min()), int(pixels.max())
    return pixels.astype(np.min_scalar_type(high if low >= 0 else min(low, -high - 1)))


def respelled(words: Sequence[str], old: Array, new: Array) -> list[str]:
    """Words for new values. One that was among the old keeps its spelling."""
    spellings = dict(zip(old.tolist(), words, strict=True))
    point = "," if "," in "".join(spellings.values()) else "."
    return [spellings.get(value) or str(value).replace(".", point) for value in new.tolist()]


def changed_rows(old: Array, slices: Iterable[Array]) -> Iterator[tuple[int, Array]]:
    """The number and the new pixels of each row that differs."""
    for row, new in enumerate(each for part in slices for each in part):
        if new.shape != old.shape[1:]:
            raise CannotKeep(f"the changed images do not fit its rows of {old[0].size} pixels")
        if not np.array_equal(new, old[row]):
            yield row, new
