"""Every saved model is an `.npz` of arrays, with a format, a version and the rest as JSON."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ungarble._core import Array, InputError, PathLike


@dataclass(frozen=True)
class Format:
    name: str
    version: int

    @property
    def header(self) -> dict[str, Any]:
        return {"format": f"ungarble {self.name}", "version": self.version}

    def check(self, metadata: Mapping[str, Any]) -> None:
        if metadata["format"] != self.header["format"]:
            raise InputError(f"its format is {metadata['format']!r}")
        if metadata["version"] > self.version:
            raise InputError(f"its format version {metadata['version']} needs a newer ungarble")

    def save(self, path: PathLike, metadata: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
        with Path(path).open("wb") as file:
            np.savez_compressed(file, metadata=json.dumps({**self.header, **metadata}), **arrays)

    @contextmanager
    def opened(self, path: PathLike) -> Iterator[tuple[dict[str, Any], Mapping[str, Array]]]:
        """The metadata and the arrays. Whatever goes wrong in using them is laid to the file."""
        if not Path(path).is_file():
            raise InputError(f"there is no saved {self.name} at {path}")
        try:
            with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
                metadata = json.loads(str(arrays["metadata"]))
                self.check(metadata)
                yield metadata, arrays
        except (
            LookupError,
            TypeError,
            ValueError,
            EOFError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            raise InputError(f"{path} is not a {self.name} that can be used: {error}") from error
