"""Read `sources.toml`, and compare the data at hand with it."""

import csv
import hashlib
import tomllib
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

import numpy as np

HERE = Path(__file__).parent

Role = Literal["training", "calibration", "test"]


@dataclass(frozen=True)
class Source:
    """One entry of the manifest. The top of `sources.toml` explains the fields."""

    name: str
    roles: list[Role]
    origin: str
    licence: str
    layout: str
    use: str = ""
    corpus: list[Role] = field(default_factory=list)
    path: str = ""
    sha256: str = ""
    unused: list[str] = field(default_factory=list)
    debian: str = ""
    packages: dict[str, str] = field(default_factory=dict)
    hub: str = ""

    def listing(self) -> list[dict[str, str]]:
        """Read the table of this source's files. It is empty if the project keeps none."""
        if not (path := HERE / "files" / f"{self.name}.csv").exists():
            return []
        with path.open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))


def _read() -> dict[str, Source]:
    entries = tomllib.loads((HERE / "sources.toml").read_text(encoding="utf-8"))
    sources = [Source(name, **entry) for name, entry in entries["source"].items()]
    sources += [_debian_source(name, **entry) for name, entry in entries["debian"].items()]
    return {source.name: source for source in sources}


def _debian_source(name: str, role: Role, version: str, **entry: Any) -> Source:
    return Source(
        name,
        roles=[role],
        corpus=[role],
        origin=f"The package {name} of Debian 12, version {version}.",
        layout="The package's image files, under their own paths. --fetch unpacks them.",
        path=f"debian/{name}",
        debian=version,
        **entry,
    )


SOURCES = _read()


def files_of(source: Source, folder: Path) -> dict[str, Path]:
    """Find the files of a source that is a folder, by name, without hidden and unused ones."""
    found = {path.relative_to(folder).as_posix(): path for path in folder.rglob("[!.]*")}
    names = sorted(found.keys() - set(source.unused))
    return {name: found[name] for name in names if found[name].is_file()}


def checksum(source: Source, path: Path) -> str:
    """Compute the SHA-256 of a source, in the way that the top of `sources.toml` describes."""
    if path.is_dir():
        parts = {name: _hash_file(file) for name, file in files_of(source, path).items()}
    elif path.suffix == ".npz":
        with np.load(path) as arrays:
            parts = {
                f"{key} {array.dtype.str} {array.shape}": _hash(array.tobytes())
                for key in ("images", "labels")
                for array in [arrays[key]]
            }
    else:
        return _hash_file(path)
    return _hash("".join(f"{digest}  {name}\n" for name, digest in parts.items()).encode())


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _hash_file(path: Path) -> str:
    return _hash(path.read_bytes())


def installed_version(package: str) -> str | None:
    """Look up the version of a Python package. It is None if the package is not installed."""
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None
