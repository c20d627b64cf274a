"""Arrow's own files, which Hugging Face's `save_to_disk` writes. Their cells are as Parquet's."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from ungarble.datasets.containers.parquet import Parquet
from ungarble.datasets.containers.parquet.nesting import pa
from ungarble.datasets.containers.parquet.unread import PEEK, unread_columns
from ungarble.datasets.limits import check_unpacked
from ungarble.datasets.local import LocalFile

INDEXED = b"ARROW1"  # the start of a file that is no stream


class Arrow(Parquet):
    """A batch of records stands for a row group."""

    def _layout(self) -> tuple[Any, list[int]]:
        schema, batches = _mapped(self._file)
        if batches:
            self.others += unread_columns(schema, lambda names: batches[0].select(names)[:PEEK])
        return schema, [len(batch) for batch in batches]

    def _column(self, group: int, column: int) -> Any:
        return _checked(self._file, group, column)

    def _rewrite(self, target: Path, edited: Callable[[int, Any], Any]) -> None:
        schema, batches = _mapped(self._file)
        schema = _without_fingerprint(schema)
        with _opened(self._file) as (_, writer), writer(str(target), schema) as new:
            for group, batch in enumerate(batches):
                new.write_table(edited(group, pa.Table.from_batches([batch])))


def open_rows(file: LocalFile, kind: str) -> Parquet:
    """Open a Parquet or Arrow file, by its suffix, whether or not it holds images."""
    return (Parquet if kind == ".parquet" else Arrow)(file, needs_images=False)


def _without_fingerprint(schema: Any) -> Any:
    """Drop the key under which Hugging Face caches results of the old rows. It makes a new one."""
    with suppress(ValueError, LookupError, TypeError):  # there is none
        notes = json.loads(schema.metadata[b"huggingface"])
        del notes["fingerprint"]
        return schema.with_metadata(schema.metadata | {b"huggingface": json.dumps(notes)})
    return schema


@contextmanager
def _opened(file: LocalFile) -> Iterator[tuple[Any, Any]]:
    """A reader, and the way to write such a file."""
    with pa.memory_map(str(file.path)) as data:
        if data.read_at(len(INDEXED), 0) == INDEXED:
            yield pa.ipc.open_file(data), pa.ipc.new_file
        else:
            yield pa.ipc.open_stream(data), pa.ipc.new_stream


@lru_cache(maxsize=4)
def _mapped(file: LocalFile) -> tuple[Any, list[Any]]:
    """The schema and the batches. They take up no memory, unless they were compressed."""
    with _opened(file) as (reader, _):
        count, batches, size = getattr(reader, "num_record_batches", None), [], 0
        for batch in reader if count is None else map(reader.get_batch, range(count)):
            check_unpacked(size := size + batch.get_total_buffer_size(), file.size)
            batches.append(batch)
        return reader.schema, batches


@lru_cache(maxsize=4)
def _checked(file: LocalFile, group: int, column: int) -> Any:
    (array := _mapped(file)[1][group].column(column)).validate(full=True)
    return array
