"""The columns of bytes inside a column of structs, lists and maps, at any depth."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ungarble._core import optional

pa = optional("pyarrow", "tables", "Parquet or Arrow")

Route = tuple[int, ...]
"""The child to take at each level, from a column down to a leaf."""


def _children(array: Any) -> list[Any]:
    if pa.types.is_struct(array.type):
        return [array.field(k) for k in range(array.type.num_fields)]
    return [array.values] if array.type.num_fields else []


def routes(kind: Any) -> Iterator[Route]:
    """Those to the leaves of a type that hold bytes."""
    kind, types = getattr(kind, "storage_type", kind), pa.types
    kind = kind.value_type if types.is_dictionary(kind) else kind
    tests = (types.is_binary, types.is_large_binary, types.is_binary_view)
    if any(test(kind) for test in (*tests, types.is_fixed_size_binary)):
        yield ()
    for k in range(kind.num_fields):
        yield from ((k, *route) for route in routes(kind.field(k).type))


def leaf(array: Any, route: Route) -> Any:
    array = getattr(array, "storage", array)
    return leaf(_children(array)[route[0]], route[1:]) if route else array


def leaf_names(array: Any, route: Route, names: Sequence[str]) -> list[str]:
    """A name for each cell of a leaf, given one for each row. The field `bytes` adds nothing."""
    if not route:
        return list(names)
    array = getattr(array, "storage", array)
    child = _children(array)[route[0]]
    if pa.types.is_struct(array.type):
        field = array.type.field(route[0]).name
        inner = [name if field == "bytes" else f"{name}/{field}" for name in names]
    else:
        size = getattr(array.type, "list_size", 0)
        bounds = range(0, len(child) + 1, size) if size else array.offsets.to_pylist()
        inner = [
            f"{name}/{k}"
            for row, name in enumerate(names)
            for k in range(bounds[row + 1] - bounds[row])
        ]
    return leaf_names(child, route[1:], inner)


def cells_without(array: Any, routes: Sequence[Route]) -> list[Any]:
    """Convert a column to Python values, with empty bytes in the leaves that routes lead to."""
    for route in routes:
        if not route or pa.types.is_fixed_size_binary(leaf(array, route).type):
            return [None] * len(array)
        array = _with_leaf(array, route, lambda old: pa.array([b""] * len(old), old.type))
    return array.to_pylist()


def replaced(array: Any, route: Route, cells: Mapping[int, bytes]) -> Any:
    """The column with new bytes in some cells of one leaf. All else shares its buffers."""

    def change(old: Any) -> Any:
        return pa.array([cells.get(k, cell) for k, cell in enumerate(old.to_pylist())], old.type)

    return _with_leaf(array, route, change)


def _with_leaf(array: Any, route: Route, change: Callable[[Any], Any]) -> Any:
    if hasattr(array, "storage"):
        return array.type.wrap_array(_with_leaf(array.storage, route, change))
    if not route:
        return change(array)
    children = _children(array)
    children[route[0]] = _with_leaf(children[route[0]], route[1:], change)
    own = array.buffers()[: array.type.num_buffers]
    return pa.Array.from_buffers(array.type, len(array), own, children=children)
