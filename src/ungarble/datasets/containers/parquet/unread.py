"""Columns of a Parquet file that hold images in a form that is not read."""

from collections.abc import Callable, Iterator
from typing import Any

from ungarble.datasets.annotations import NARROWEST, names_annotations
from ungarble.datasets.containers.delimited.cells import FileCells
from ungarble.datasets.containers.parquet.nesting import pa
from ungarble.datasets.source import Skipped

PEEK = 8  # rows


def unread_columns(schema: Any, first_rows: Callable[[list[str]], Any]) -> Iterator[Skipped]:
    """Those that show Base64 files or nested lists of pixels in their first rows."""
    fields = (f for f in schema if not names_annotations(f.name))
    names = [f.name for f in fields if _depth(f.type) > 1 or "string" in str(f.type)[:12]]
    rows = first_rows(names) if names else None
    for name, cells in rows.to_pydict().items() if rows else ():
        if any(isinstance(cell, str) and FileCells.size_of(cell) for cell in cells):
            yield Skipped(name, "image files in Base64 are not read from a table", unreadable=True)
        elif any(sum(side >= NARROWEST for side in _shape(cell)) > 1 for cell in cells):
            yield Skipped(name, "pixels in nested lists are not read from a table", unreadable=True)


def _depth(kind: Any) -> int:
    kind = getattr(kind, "storage_type", kind)
    listed = hasattr(kind, "value_type") and not pa.types.is_dictionary(kind)
    return 1 + _depth(kind.value_type) if listed else 0


def _shape(cell: Any) -> list[int]:
    return [len(cell), *_shape(cell[0])] if isinstance(cell, list) and cell else []
