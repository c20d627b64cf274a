"""Parquet with image files in its cells: as bytes, as Hugging Face's {bytes, path}, or nested."""

import bisect
import itertools
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from ungarble._core import InputError, cause_of
from ungarble.datasets import codecs
from ungarble.datasets.annotations import names_places
from ungarble.datasets.containers.parquet.nesting import (
    Route,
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
from ungarble.datasets.source import NoImage, Skipped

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

    def __init__(self, file: LocalFile) -> None:
        self._file, self.others = file, list[Skipped]()
        schema, lengths = self._layout()
        starts = [0, *itertools.accumulate(lengths)]
        self.boxed = names_places(" ".join(f"{f.name} {f.type}" for f in schema).replace("/", " "))
        self._runs: list[_Run] = []
        for column, route in ((k, r) for k, kind in enumerate(schema.types) for r in routes(kind)):
            runs = list(self._survey(column, route, starts))
            if any(run.has_images for run in runs):
                self._runs += runs
            else:
                self.others.append(Skipped(schema.names[column], "its bytes are no image files"))
        if not self._runs and not any(each.unreadable for each in self.others):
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
                return rows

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
