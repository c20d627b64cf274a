"""Find labels that lie in the same table, file of arrays or Python item as their images."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from ungarble._core import InputError
from ungarble.datasets.arrays import ArraySource
from ungarble.datasets.files import FileSource, RowStore
from ungarble.datasets.items import is_array, leaves, title_of
from ungarble.datasets.joined import walk_parts
from ungarble.datasets.labels.coordinates import Judge, Title, classify_title
from ungarble.datasets.objects import to_array
from ungarble.datasets.sequences import SequenceSource
from ungarble.datasets.source import Source
from ungarble.datasets.stacks import Stored

SAMPLED_ROWS = 256  # of an array
SAMPLED_VALUES = 64  # along each further axis
LONGEST_UNTITLED = 16  # numbers in an untitled vector; a longer one is an embedding or tokens


@runtime_checkable
class HasOtherCells(Protocol):
    """A table of images in a text file."""

    def read_other_cells(self) -> Iterator[dict[str, str]]:
        """Yield the cells of each row that are no part of an image, by their titles."""


@dataclass(frozen=True)
class Columns:
    """Cells beside images that could hold coordinates."""

    name: str  # how messages refer to them
    images: Sequence[Collection[int]]  # for each row
    rows: Sequence[dict[str, Any]] = ()  # empty if the cells cannot be written


def find_columns(source: Source, wanted: Collection[int]) -> Iterator[Columns]:
    """Yield the cells that could hold coordinates, in the parts that have a wanted image."""
    if isinstance(source, SequenceSource):
        yield from _find_in_items(source, wanted)
        return
    parts = [*walk_parts(source)]
    ordered = np.sort(np.fromiter(wanted, np.int64))
    for path, group in itertools.groupby(parts, lambda part: part[0]):  # HDF5 has two parts
        own = list(group)
        images = range(own[0][1], own[-1][1] + len(own[-1][2].names))
        if np.searchsorted(ordered, images.start) < np.searchsorted(ordered, images.stop):
            name = f"the other columns of {path or source.origin.name or 'the table'}"
            for _, start, part in own:
                yield from _find_in_part(part, name, start, images)


def _find_in_part(part: Source, name: str, start: int, images: range) -> Iterator[Columns]:
    holder: object = None
    if isinstance(part, FileSource):
        holder = part.store
    elif isinstance(part, ArraySource):
        holder = part.file
        if Judge().judge(sample_arrays(part.other_arrays)):
            yield Columns(name, [images])
    if isinstance(holder, HasOtherCells) and Judge().judge(holder.read_other_cells()):
        yield Columns(name, [images])
    if isinstance(holder, RowStore) and isinstance(part, FileSource):
        try:
            rows = list(holder.read_rows()) if Judge().judge(holder.read_rows()) else []
        except InputError:
            yield Columns(name, [images])
            return
        by_row = defaultdict(list)
        for index, position in enumerate(part.locate(range(len(part.names))) if rows else ()):
            by_row[holder.find_row(position)].append(start + index)
        if rows:
            yield Columns(name, [by_row[row] for row in range(len(rows))], rows)


def sample_arrays(arrays: Mapping[str, Stored]) -> list[dict[str, Any]]:
    """Turn the first rows of named arrays into records, as if the arrays were columns."""
    records: list[dict[str, Any]] = [{} for _ in range(SAMPLED_ROWS)]
    for key, array in arrays.items():
        title = key.rpartition("/")[2]
        if array.dtype.hasobject:  # it is not unpickled
            records[0][title] = _stand_in(title)
        elif len(array.shape) == 1 and array.shape[0] == 4 and classify_title(title) == Title.SHAPE:
            records[0][title] = array[:].tolist()
        elif array.shape:
            corner = (slice(SAMPLED_ROWS), *[slice(SAMPLED_VALUES)] * (len(array.shape) - 1))
            for record, row in zip(records, np.asarray(array[corner]).tolist(), strict=False):
                record[title] = (
                    dict(zip(array.dtype.names, row, strict=False)) if array.dtype.names else row
                )
    return [record for record in records if record]


def _stand_in(title: str) -> list[float]:
    """Return numbers in place of a value that cannot be read, if its title is that of a shape."""
    return [np.nan, np.nan] if classify_title(title) == Title.SHAPE else []


def _find_in_items(source: SequenceSource, wanted: Collection[int]) -> Iterator[Columns]:
    """Judge each item alone. Only `objects`, as Hugging Face has them, can be moved."""
    images, rows, others = list[range](), list[dict[str, Any]](), list[int]()
    for indices, rest, batch in source.read_other_members(wanted):
        objects = rest.get("objects") if isinstance(rest, Mapping) and not batch else None
        has_box_list = isinstance(objects, dict) and "bbox" in objects  # which may be empty
        if not (has_box_list or Judge().judge(_list_fields(rest, batch))):
            continue
        if isinstance(objects, dict | list):
            images.append(indices)
            rows.append({str(key): value for key, value in rest.items() if value is not None})
        else:
            others += indices
    if rows:
        yield Columns("its item", images, rows)
    if others:
        yield Columns("its item", [others])


def _list_fields(item: Any, batch: int) -> Iterator[dict[str, Any]]:
    """Yield the members of an item as plain records. Of a batch, the first sample is taken."""
    scalars, tuples = {}, defaultdict(list)
    for keys, value in leaves(item):
        title = title_of(keys)
        if is_array(value):
            with suppress(InputError, TypeError, ValueError):
                array = np.asarray(to_array(value))
                if batch and array.shape[:1] == (batch,) and array.ndim == 1:
                    array = array[0]
                if title or array.ndim > 1 or array.size <= LONGEST_UNTITLED:
                    yield {title: array[(slice(SAMPLED_VALUES),) * array.ndim].tolist()}
                value = array.item() if array.ndim == 0 else None
        if isinstance(value, str | int | float):
            scalars[title] = value
            if len(keys) > 1 and isinstance(keys[-1], int) and not batch:
                tuples[title, keys[:-1]].append(value)
        elif value is not None:
            yield {title: _stand_in(title)}
    yield from ({title: values} for (title, _), values in tuples.items())
    yield {title: value for title, value in scalars.items() if title}
