"""CSV with an image in each row. A copy differs in nothing but the pixels that change."""

import csv
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

import numpy as np
from charset_normalizer import from_bytes

from ungarble._core import Array, InputError
from ungarble.datasets.containers.pixel_columns import FEWEST, pixel_columns, pixel_order
from ungarble.datasets.local import LocalFile
from ungarble.datasets.source import NoImage, Skipped
from ungarble.datasets.stacks import Stream

SEPARATORS = "\t;|, "  # a decimal comma may be as frequent as any of those before it
HEAD_BYTES = 1 << 18
HEAD_CELLS = 1_000_000  # that decide which columns are pixels
LONGEST_LINE = 1 << 26


class CsvRows:
    """Titles, blank lines and notes are passed over. The pixels are held in memory."""

    def __init__(self, file: LocalFile, shape: Sequence[int] = ()) -> None:
        self._file = file
        with file.path.open("rb") as stream:
            head = stream.read(HEAD_BYTES)
        if (
            text := from_bytes(head[: len(head) // 4 * 4] if file.size > len(head) else head).best()
        ) is None:
            raise InputError("it is not a text file")
        self._encoding = text.encoding
        counts = {each: str(text).count(each) for each in SEPARATORS}
        self._separator = next(s for s in SEPARATORS if 2 * counts[s] >= max(counts.values()))
        self.others: list[Skipped] = []
        self._lines: list[int] = []  # where each image's record ends
        with self._opened(file.path, "r") as lines:
            self.arrays = {"": self._parse(self._records(lines), shape)}

    def _opened(self, path: Path, mode: str) -> IO[str]:
        return path.open(mode, encoding=self._encoding, errors="surrogateescape", newline="")

    def _records(self, file: IO[str]) -> Iterator[tuple[int, str, list[str]]]:
        """Each record's last line number, text and cells. A quoted label may span lines."""
        held: list[str] = []

        def lines() -> Iterator[str]:
            while line := file.readline(LONGEST_LINE):
                held.append(line)
                yield line.lstrip("\ufeff")

        reader = csv.reader(lines(), delimiter=self._separator, skipinitialspace=True)
        for cells in reader:
            yield reader.line_num, "".join(held), cells
            held.clear()

    def _parse(self, records: Iterator[tuple[int, str, list[str]]], shape: Sequence[int]) -> Array:
        filled = ((line, cells) for line, _, cells in records if any(map(str.strip, cells)))
        body = itertools.dropwhile(lambda row: sum(map(bool, row[1])) < FEWEST, filled)
        if not (first := next(body, None)):
            raise NoImage("no images: its rows are not rows of pixels")
        titles = first[1] if _is_header(first[1]) else None
        head = [first] * (not titles) + [*itertools.islice(body, HEAD_CELLS // len(first[1]) + 20)]
        if not head:
            raise NoImage("no images: it has a header and no rows")
        width = int(np.median([len(cells) for _, cells in head]).round())
        sample = np.array([_numbers((cells + [""] * width)[:width]) for _, cells in head])
        titles = titles and (titles + [""] * width)[:width]
        self._columns = pixel_columns(titles, sample, shape)
        self._order = pixel_order(titles[self._columns]) if titles else slice(None)
        rows = []
        for line, cells in itertools.chain(head, body):
            pixels = _numbers(cells[self._columns])
            shifted = len(cells) < self._columns.stop or any(cells[width:])
            if shifted or not np.isfinite(pixels).all():
                self.others.append(_broken(line, cells, width, pixels, self._columns.start))
            else:
                self._lines.append(line)
                rows.append(_narrowed(pixels[self._order]))
        if not rows:
            raise InputError(f"{self.others[0].name}: {self.others[0].reason}")
        return np.stack(rows)

    def write(self, target: Path, changed: Mapping[str, Stream]) -> None:
        stream, old = changed[""], self.arrays[""]
        if stream.shape != old.shape:
            raise InputError(f"the repaired images do not fit rows of {old.shape[1]} pixels")
        rows = zip(self._lines, old, itertools.chain.from_iterable(stream.slices), strict=True)
        changes = (row for row in rows if not np.array_equal(row[1], row[2]))
        change = next(changes, None)
        with self._opened(self._file.path, "r") as origin, self._opened(target, "w") as copy:
            for line, text, _ in self._records(origin):
                if change and line == change[0]:
                    text, change = self._rewritten(text, *change[1:]), next(changes, None)
                copy.write(text)

    def _rewritten(self, text: str, old: Array, new: Array) -> str:
        """A value keeps the spelling that it had in this row, if it was there."""
        lead, body, end = re.fullmatch(r"(\ufeff?)(.*?)([\r\n]*)", text, re.DOTALL).groups()  # type: ignore[union-attr]
        separator = re.escape(self._separator)
        cells = re.findall(
            rf'( *)((?:"(?:[^"]|"")*+")?[^{separator}]*){separator}', body + self._separator
        )
        pads, words = map(list, zip(*cells, strict=True))
        places = np.arange(len(words))[self._columns][self._order].tolist()
        spellings = dict(zip(old.tolist(), map(words.__getitem__, places), strict=True))
        point = "," if self._separator != "," and "," in "".join(spellings.values()) else "."
        for place, value in zip(places, new.tolist(), strict=True):
            words[place] = spellings.get(value) or str(value).replace(".", point)
        return lead + self._separator.join(map(str.__add__, pads, words)) + end


def _numbers(cells: Sequence[str]) -> Array:
    """NaN for a cell that is no number."""
    try:
        return np.array(cells, np.float64)
    except ValueError:
        return np.array([_number(cell) for cell in cells])


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return np.nan


def _is_header(cells: Sequence[str]) -> bool:
    """Words, or the numbers that pandas gives to columns without names."""
    numbers = _numbers(cells)
    return bool(np.isnan(numbers).mean() > 0.5 or (np.diff(numbers) == 1).mean() > 0.97)


def _narrowed(pixels: Array) -> Array:
    """Whole numbers in the smallest type that holds them."""
    if (pixels != pixels.round()).any() or np.abs(pixels).max() >= 2**31:
        return pixels
    low, high = int(pixels.min()), int(pixels.max())
    return pixels.astype(np.min_scalar_type(high if low >= 0 else min(low, -high - 1)))


def _broken(line: int, cells: Sequence[str], width: int, pixels: Array, start: int) -> Skipped:
    numeric = np.isfinite(_numbers(cells))
    if not numeric.any() or (sum(map(bool, cells)) < FEWEST and not numeric.all()):
        return Skipped(f"line {line}", "a note, and no row of pixels")
    if len(cells) != width:
        return Skipped(f"line {line}", f"it has {len(cells)} cells, and the others {width}", True)
    word = cells[start + int(np.isfinite(pixels).argmin())]
    return Skipped(f"line {line}", f"{word!r} is not a number", True)
