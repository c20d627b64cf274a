"""Parquet with encoded images in a column: as bytes, or as Hugging Face's {bytes, path}."""

import bisect
import itertools
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from ungarble._core import InputError, optional
from ungarble.datasets import codecs
from ungarble.datasets.files import Contents
from ungarble.datasets.limits import check_unpacked
from ungarble.datasets.local import LocalFile
from ungarble.datasets.source import NoImage, Skipped

pa = optional("pyarrow", "tables", "Parquet")
pq = optional("pyarrow.parquet", "tables", "Parquet")

PEEK = 256  # rows in which a column must show an image
ROW_BYTES = 100  # that a row costs in a scan, however well it was packed
_CODECS = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}


class Parquet:
    """The cells of the image columns, one column after another."""

    others: Sequence[Skipped] = ()

    def __init__(self, file: LocalFile) -> None:
        self._file = file
        with pq.ParquetFile(file.path) as table:
            groups = [table.metadata.row_group(k) for k in range(table.num_row_groups)]
            unpacked = sum(max(g.total_byte_size, ROW_BYTES * g.num_rows) for g in groups)
            check_unpacked(unpacked, file.size)
            self._columns = [field.name for field in table.schema_arrow if _is_images(table, field)]
            if not self._columns:
                titles = ", ".join(table.schema_arrow.names[:8])
                raise NoImage(f"no images: none of its columns ({titles}) holds image files")
        self._starts = [0, *itertools.accumulate(group.num_rows for group in groups)]
        self.names = [
            f"{column}/{row}" if len(self._columns) > 1 else str(row)
            for column in self._columns
            for row in range(self._starts[-1])
        ]
        sizes = ([g.total_byte_size // g.num_rows] * g.num_rows for g in groups if g.num_rows)
        self.sizes = [*itertools.chain.from_iterable(sizes)] * len(self._columns)

    @staticmethod
    def is_image(name: str) -> bool:
        """Cells have no suffix to go by."""
        return True

    def load(self, position: int) -> bytes:
        column, row = divmod(position, self._starts[-1])
        group = bisect.bisect_right(self._starts, row) - 1
        with _reading(group):
            cells = _cells(self._file, group, self._columns[column])
        if (data := cells[row - self._starts[group]].as_py()) is None:
            raise NoImage("the cell holds no image")
        return data

    def write(self, target: Path, contents: Contents) -> None:
        # A row group needs all of its columns at once, so new cells wait in a file.
        with tempfile.TemporaryFile(dir=target.parent) as waiting:
            spans = {
                position: (waiting.tell(), waiting.write(data))
                for position, data in enumerate(contents)
                if data is not None
            }

            def fresh(position: int) -> bytes | None:
                if position not in spans:
                    return None
                waiting.seek(spans[position][0])
                return waiting.read(spans[position][1])

            with pq.ParquetFile(self._file.path) as old, _writer_like(old, target) as new:
                for group, (start, stop) in enumerate(itertools.pairwise(self._starts)):
                    with _reading(group):
                        (rows := old.read_row_group(group)).validate(full=True)
                    for number, column in enumerate(self._columns):
                        first = number * self._starts[-1]
                        rows = _replaced(
                            rows, column, map(fresh, range(first + start, first + stop))
                        )
                    new.write_table(rows, row_group_size=max(len(rows), 1))


@contextmanager
def _reading(group: int) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"row group {group} of the table cannot be read: {error}") from error


def _is_binary(kind: Any) -> bool:
    types = pa.types
    return types.is_binary(kind) or types.is_large_binary(kind) or types.is_binary_view(kind)


def _files(column: Any) -> Any:
    is_struct = pa.types.is_struct(column.type)
    return column.flatten()[column.type.get_field_index("bytes")] if is_struct else column


def _is_images(table: Any, field: Any) -> bool:
    """By what it holds, since sound and video are stored in the same way."""
    kind = field.type
    if pa.types.is_struct(kind) and kind.get_field_index("bytes") >= 0:
        kind = kind.field("bytes").type
    if not _is_binary(kind):
        return False
    for rows in table.iter_batches(PEEK, columns=[field.name]):
        if cells := _files(rows[0]).drop_null().to_pylist():
            return any(map(codecs.has_signature, cells))
    return False


@lru_cache(maxsize=4)
def _cells(file: LocalFile, group: int, column: str) -> Any:
    with pq.ParquetFile(file.path) as table:
        return _files(table.read_row_group(group, [column], use_threads=False)[0])


def _replaced(rows: Any, column: str, contents: Iterable[bytes | None]) -> Any:
    field, cells = rows.schema.field(column), rows[column].to_pylist()
    for row, data in enumerate(contents):
        if data is not None:
            cells[row] = cells[row] | {"bytes": data} if isinstance(cells[row], dict) else data
    return rows.set_column(rows.schema.get_field_index(column), field, pa.array(cells, field.type))


def _writer_like(old: Any, target: Path) -> Any:
    first = old.metadata.row_group(0)
    leaves = [first.column(k) for k in range(first.num_columns)]
    writer = pq.ParquetWriter(
        target,
        old.schema_arrow,
        compression={c.path_in_schema: _CODECS.get(c.compression, c.compression) for c in leaves},
        use_deprecated_int96_timestamps=any(c.physical_type == "INT96" for c in leaves),
    )
    notes = old.metadata.metadata or {}
    writer.add_key_value_metadata({k: v for k, v in notes.items() if k != b"ARROW:schema"})
    return writer
