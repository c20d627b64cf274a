"""A transform on disk: an `.npz` of its arrays, with the rest as JSON. Nothing is pickled."""

import dataclasses
import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ungarble._core import Array, InputError, PathLike
from ungarble.transforms.catalogue import KINDS
from ungarble.transforms.protocol import Transform

FORMAT = "ungarble transform"
VERSION = 1


def save_transform(transform: Transform, path: PathLike) -> None:
    arrays: dict[str, Any] = {}
    metadata = {"format": FORMAT, "version": VERSION, "transform": _flatten(transform, arrays)}
    with Path(path).open("wb") as file:
        np.savez_compressed(file, metadata=json.dumps(metadata), **arrays)


def load_transform(path: PathLike) -> Transform:
    if not Path(path).is_file():
        raise InputError(f"there is no saved transform at {path}")
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            metadata = json.loads(str(arrays["metadata"]))
            check_format(metadata, FORMAT, VERSION)
            return _rebuild(metadata["transform"], arrays)
    except (KeyError, TypeError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not a transform that can be used: {error}") from error


def check_format(metadata: Mapping[str, Any], name: str, version: int) -> None:
    if metadata["format"] != name:
        raise InputError(f"its format is {metadata['format']!r}")
    if metadata["version"] > version:
        raise InputError(f"its format version {metadata['version']} needs a newer ungarble")


def _flatten(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, np.ndarray):
        arrays[key := f"array{len(arrays)}"] = value
        return {"array": key}
    if isinstance(value, tuple):
        return [_flatten(item, arrays) for item in value]
    if dataclasses.is_dataclass(value) and isinstance(value, Transform):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return {"kind": value.kind} | {name: _flatten(v, arrays) for name, v in fields.items()}
    return value.item() if isinstance(value, np.generic) else value


def _rebuild(value: Any, arrays: Mapping[str, Array]) -> Any:
    if isinstance(value, list):
        return tuple(_rebuild(item, arrays) for item in value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    fields = {name: _rebuild(item, arrays) for name, item in value.items() if name != "kind"}
    return KINDS[value["kind"]](**fields)
