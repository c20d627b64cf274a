"""A transform on disk: its arrays as they are, and its other fields as JSON."""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from ungarble._core import Array, InputError, PathLike
from ungarble._plugins import FAULTS, plugins
from ungarble._saved import Format
from ungarble.transforms.pipelines import STAGES, Stage
from ungarble.transforms.protocol import KINDS, Transform

FORMAT = Format("transform", 1)


def save_transform(transform: Transform, path: PathLike, **notes: Any) -> None:
    """Save a transform, without pickling.

    Args:
        transform: Any, from this package or from a plugin.
        path: The `.npz` file to write.
        notes: Anything else to keep in the file, as JSON.

    Example:
        >>> ungarble.save_transform(ungarble.transforms.Turn("flip"), "flip.npz")
        >>> ungarble.apply("flip.npz", np.eye(8))[0].tolist()
        [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0]
    """
    arrays: dict[str, Array] = {}
    FORMAT.save(path, {"transform": _flatten(transform, arrays), "notes": notes}, arrays)


def load_transform(path: PathLike) -> Transform:
    """Open a saved transform.

    Args:
        path: An `.npz` file of `save_transform`, of a group of saved findings, or of a device.

    Returns:
        The transform.

    Example:
        >>> ungarble.save_transform(ungarble.transforms.Roll(3, 5), "roll.npz")
        >>> ungarble.load_transform("roll.npz")
        Roll(down=3, right=5)
    """
    return load_with_notes(path)[0]


def load_with_notes(path: PathLike) -> tuple[Transform, dict[str, Any]]:
    with FORMAT.opened(path) as (metadata, arrays):
        return _rebuild(metadata["transform"], arrays), dict(metadata["notes"])


def write_inline(transform: Transform) -> str:
    """Return a transform as one line of JSON, which `apply` takes in place of a file."""
    arrays: dict[str, Array] = {}
    fields = _flatten(transform, arrays, brief=True)
    if arrays:
        raise InputError("this transform has a table, so save it and give `apply` its file")
    return json.dumps(fields, separators=(",", ":"))


def read_inline(text: str) -> Transform:
    """Do the reverse of `write_inline`."""
    try:
        return _rebuild(json.loads(text), {})
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{text} is no transform: {error}") from error


def contents(transform: Transform) -> tuple[str | bytes, ...]:
    """What is equal for two transforms just if they would be saved alike."""
    arrays: dict[str, Array] = {}
    fields = repr(_flatten(transform, arrays))
    return fields, *(repr(a.shape).encode() + a.tobytes() for a in arrays.values())


def _flatten(value: Any, arrays: dict[str, Array], brief: bool = False) -> Any:
    """Turn a value into JSON, and set its arrays aside. A `brief` form leaves out defaults."""
    if isinstance(value, np.ndarray):
        arrays[key := f"array{len(arrays)}"] = value
        return {"array": key}
    if isinstance(value, tuple):
        return [_flatten(item, arrays, brief) for item in value]
    if dataclasses.is_dataclass(value) and isinstance(value, Transform | Stage):
        fields: dict[str, Any] = (
            {"stage": value.name} if isinstance(value, Stage) else {"kind": value.kind}
        )
        for each in dataclasses.fields(value):
            own = _flatten(getattr(value, each.name), arrays, brief)
            if not (brief and own == _flatten(each.default, {})):
                fields[each.name] = own
        return fields
    return value.item() if isinstance(value, np.generic) else value


def _rebuild(value: Any, arrays: Mapping[str, Array]) -> Any:
    if isinstance(value, list):
        return tuple(_rebuild(item, arrays) for item in value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    fields = {name: _rebuild(item, arrays) for name, item in value.items() if name != "kind"}
    if "stage" in fields:
        return STAGES[fields.pop("stage")](**fields)
    if value["kind"] not in KINDS:
        plugins(FAULTS)  # a module's transforms are known once it has been imported
    if value["kind"] not in KINDS:
        raise InputError(f"no installed package defines the fault {value['kind']!r}")
    return KINDS[value["kind"]](**fields)
