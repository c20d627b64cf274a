"""Parquet with image files in its cells: as bytes, as Hugging Face's {bytes, path}, or nested."""

import bisect
import copy
import itertools
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from ungarble._core import InputError, cause_of
from ungarble.datasets import codecs
from ungarble.datasets.containers.parquet.nesting import (
    Route,
    cells_without,
    leaf,
    leaf_names,
    pa,
    replaced,
    routes,
)
from ungarble.datasets.containers.parquet.unread import PEEK, unread_columns
from ungarble.datasets.containers.parquet.writing import pq, rewrite
from ungarble.datasets.files import Contents
from ungarble.datasets.limits import check_unpacked
from ungarble.datasets.local import LocalFile
from ungarble.datasets.source import CannotKeep, NoImage, Skipped

ROW_BYTES = 100  # that a row costs in a scan, however well it was packed


@dataclass
class _Run:
    """The cells of one leaf of a column, in one row group."""

    column: int
    route: Route
    group: int
    names: list[str]
    sizes: list[int] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    has_images: bool = False  # sound is stored in the same way


class Parquet:
    """The cells that hold images, one column after another."""

    def __init__(self, file: LocalFile, needs_images: bool = True) -> None:
        self._file, self.others = file, list[Skipped]()
        self._new_cells: Mapping[int, Mapping[str, Any]] = {}
        schema, lengths = self._layout()
        starts = [0, *itertools.accumulate(lengths)]
        self._titles, self._row_starts = schema.names, starts
        self._runs: list[_Run] = []
        for column, route in ((k, r) for k, kind in enumerate(schema.types) for r in routes(kind)):
            runs = list(self._survey(column, route, starts))
            if any(run.has_images for run in runs):
                self._runs += runs
            else:
                self.others.append(Skipped(schema.names[column], "its bytes are no image files"))
        if needs_images and not self._runs and not any(each.unreadable for each in self.others):
            titles = ", ".join(schema.names[:8])
            raise NoImage(f"no images: none of its columns ({titles}) holds image files")
        several = len({run.column for run in self._runs}) > 1
        self.names = [
            f"{schema.names[run.column]}/" * several + name
            for run in self._runs
            for name in run.names
        ]
        self.sizes = [size for run in self._runs for size in run.sizes]
        self.counts = [count for run in self._runs for count in run.counts]
        self._starts = [0, *itertools.accumulate(len(run.names) for run in self._runs)]

    def _layout(self) -> tuple[Any, list[int]]:
        """The schema, and the rows in each group."""
        with pq.ParquetFile(self._file.path) as table:
            groups = [table.metadata.row_group(k) for k in range(table.num_row_groups)]
            unpacked = sum(max(g.total_byte_size, ROW_BYTES * g.num_rows) for g in groups)
            check_unpacked(unpacked, self._file.size)
            with suppress(pa.ArrowException, OSError):  # the survey names what is broken
                self.others += unread_columns(
                    table.schema_arrow,
                    lambda names: next(table.iter_batches(PEEK, columns=names), None),
                )
            return table.schema_arrow, [group.num_rows for group in groups]

    def _column(self, group: int, column: int) -> Any:
        return _column(self._file, group, column)

    def _rewrite(self, target: Path, edited: Callable[[int, Any], Any]) -> None:
        rewrite(self._file.path, target, edited)

    def _survey(self, column: int, route: Route, starts: list[int]) -> Iterator[_Run]:
        for group, rows in enumerate(itertools.pairwise(starts)):
            try:
                array = self._column(group, column)
            except InputError as error:
                self.others.append(Skipped.because(f"rows {rows[0]} to {rows[1] - 1}", error))
                continue
            run = _Run(column, route, group, leaf_names(array, route, [*map(str, range(*rows))]))
            for data in (cell.as_py() or b"" for cell in leaf(array, route)):
                run.sizes.append(len(data))
                run.counts.append(codecs.count(data))
                run.has_images |= codecs.has_signature(data)
            yield run

    def load(self, position: int) -> bytes:
        run = self._runs[number := bisect.bisect_right(self._starts, position) - 1]
        array, cell = self._column(run.group, run.column), position - self._starts[number]
        if (data := leaf(array, run.route)[cell].as_py()) is not None:
            return data
        around = leaf(array, run.route[:-1])
        if pa.types.is_struct(around.type) and (around[cell].as_py() or {}).get("path"):
            raise InputError("the cell holds only the path of an image")
        raise NoImage("the cell holds no image")

    def find_row(self, position: int) -> int:
        run = self._runs[number := bisect.bisect_right(self._starts, position) - 1]
        return int(run.names[position - self._starts[number]].partition("/")[0])

    def read_rows(self) -> Iterator[dict[str, Any]]:
        """Yield the cells of each row. A column with images keeps only what lies beside them."""
        image_routes = {(run.column, run.route) for run in self._runs}
        for group in range(len(self._row_starts) - 1):
            columns = {}
            for column, title in enumerate(self._titles):
                own = [route for number, route in image_routes if number == column]
                with _reading():
                    columns[title] = cells_without(self._column(group, column), own)
            for cells in zip(*columns.values(), strict=True):
                yield dict(zip(columns, cells, strict=True))

    def with_cells(self, cells: Mapping[int, Mapping[str, Any]]) -> Self:
        changed = copy.copy(self)
        changed._new_cells = cells
        return changed

    def _put_cells(self, group: int, rows: Any) -> Any:
        """Return a row group with the cells that `with_cells` was given."""
        numbers = range(*self._row_starts[group : group + 2]) if self._new_cells else ()
        new = {k: self._new_cells[row] for k, row in enumerate(numbers) if row in self._new_cells}
        for title in {title for cells in new.values() for title in cells}:
            column = self._titles.index(title)
            if any(run.column == column for run in self._runs):
                raise CannotKeep(f"its column {title!r} holds both images and boxes")
            values = rows.column(column).to_pylist()
            for row, cells in new.items():
                values[row] = cells.get(title, values[row])
            rows = rows.set_column(
                column, rows.field(column), pa.array(values, rows.field(column).type)
            )
        return rows

    def write(self, target: Path, contents: Contents) -> None:
        # A row group needs all of its columns at once, so new cells wait in a file.
        with tempfile.TemporaryFile(dir=target.parent) as waiting:
            spans = {
                position: (waiting.tell(), waiting.write(data))
                for position, data in enumerate(contents)
                if data is not None
            }

            def fresh(position: int) -> bytes:
                waiting.seek(spans[position][0])
                return waiting.read(spans[position][1])

            def edited(group: int, rows: Any) -> Any:
                for run, start in zip(self._runs, self._starts, strict=False):
                    cells = range(len(run.names) if run.group == group else 0)
                    if new := {k: fresh(start + k) for k in cells if start + k in spans}:
                        array = replaced(_joined(rows.column(run.column)), run.route, new)
                        rows = rows.set_column(run.column, rows.field(run.column), array)
                return self._put_cells(group, rows)

            with _reading():
                self._rewrite(target, edited)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        if getattr(error, "errno", None):  # the disk's doing, and not the table's
            raise
        raise InputError(f"a part of the table cannot be read: {cause_of(error)}") from error


def _joined(column: Any) -> Any:
    return column.chunk(0) if column.num_chunks == 1 else pa.concat_arrays(column.chunks)


@lru_cache(maxsize=4)
def _column(file: LocalFile, group: int, column: int) -> Any:
    with _reading(), pq.ParquetFile(file.path) as table:
        name = table.schema_arrow.names[column]
        rows = table.read_row_group(group, [name], use_threads=False)
        (array := _joined(rows.column(name))).validate(full=True)
        return array
