"""Write a Parquet file again, with the types and settings that it had."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ungarble._core import optional
from ungarble.datasets.source import CannotKeep

pq = optional("pyarrow.parquet", "tables", "Parquet")

_CODECS = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}
# Spark's INT96 times reach further than nanoseconds do, and are finer than microseconds.
UNITS = ("ns", "us")


def rewrite(source: Path, target: Path, edited: Callable[[int, Any], Any]) -> None:
    """Copy a file, passing the number and the rows of each row group through `edited`."""
    for unit in UNITS:
        with _opened(source, unit) as old, _writer_like(old, target) as new:
            for group in range(old.num_row_groups):
                (rows := old.read_row_group(group)).validate(full=True)
                new.write_table(edited(group, rows), row_group_size=max(len(rows), 1))
        if _keeps_types(source, target):
            return
    raise CannotKeep("it has a column whose type or times cannot be written again")


def _opened(path: Path, unit: str) -> Any:
    return pq.ParquetFile(path, coerce_int96_timestamp_unit=unit)


def _int96(file: Any) -> list[str]:
    return [column.path for column in file.schema if column.physical_type == "INT96"]


def _keeps_types(source: Path, target: Path) -> bool:
    for unit in UNITS:
        with _opened(source, unit) as old, _opened(target, unit) as new:
            if old.schema_arrow != new.schema_arrow or len(_int96(old)) != len(_int96(new)):
                return False
            if _int96(old) and old.read(_int96(old)) != new.read(_int96(new)):
                return False
    return True


def _writer_like(old: Any, target: Path) -> Any:
    first, schema = old.metadata.row_group(0), list(old.schema)
    leaves = [first.column(k) for k in range(first.num_columns)]
    codecs = {c.path_in_schema: _CODECS.get(c.compression, c.compression) for c in leaves}
    decimals = [c.physical_type for c in schema if c.logical_type.type == "DECIMAL"]
    writer = pq.ParquetWriter(
        target,
        old.schema_arrow,
        compression=codecs if len({*codecs.values()}) > 1 else codecs.popitem()[1],
        use_deprecated_int96_timestamps=bool(_int96(old)),
        use_compliant_nested_type=not any(".list.item" in column.path for column in schema),
        store_decimal_as_integer=any(kind.startswith("INT") for kind in decimals),
        sorting_columns=first.sorting_columns or None,
        store_schema=False,  # the old one's is among its notes
    )
    if old.metadata.metadata:
        writer.add_key_value_metadata(old.metadata.metadata)
    return writer
