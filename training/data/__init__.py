"""The data of the training and the benchmarks. They find all of it through this package.

`sources.toml` lists each source. The files lie in the one folder that `UNGARBLE_DATA` names, and
`python -m training.data` reports what is missing there. In tiny mode that folder is never read.
"""

import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from training import tiny
from training.data.manifest import SOURCES, checksum, files_of
from ungarble._core import Array

SETTING = "UNGARBLE_DATA"
LABELLED_SETS = [name for name, source in SOURCES.items() if source.path.endswith(".npz")]


def data_folder() -> Path:
    """Return the folder that holds the data, which need not exist yet."""
    if not (folder := os.environ.get(SETTING)):
        raise SystemExit(f"set {SETTING} to the data folder: see docs/models.md, under Data")
    return Path(folder).expanduser().absolute()


def locate(name: str) -> Path:
    """Find the file or folder of a source, or in tiny mode make its stand-in."""
    source = SOURCES[name]
    if scratch := tiny.scratch():
        from training.data import standins

        if not (path := scratch / "data" / source.path).exists():
            standins.write(source, path)
        return path
    if not (path := data_folder() / source.path).exists():
        raise SystemExit(f"{path} is missing: `python -m training.data` says where to get it")
    _checksum(name, path)
    return path


def identify(name: str) -> str:
    """Return the checksum of the data at hand for a source."""
    return _checksum(name, locate(name))


@cache
def _checksum(name: str, path: Path) -> str:
    found = checksum(SOURCES[name], path)
    if found != SOURCES[name].sha256 and not tiny.scratch():
        print(f"{path} differs from the manifest, so the results may differ too", file=sys.stderr)
    return found


def files(name: str) -> list[Path]:
    """List the files of a source that is a folder, in the order of their names."""
    return list(files_of(SOURCES[name], locate(name)).values())


def load(name: str, key: str = "images") -> Array:
    """Read the `images`, `labels` or `classes` of a labelled set. The array is read-only."""
    return _load(locate(name), key)


@cache
def _load(path: Path, key: str) -> Array:
    with np.load(path) as arrays:
        array = arrays[key]
    array.flags.writeable = False
    return array


def read_photographs(size: tuple[int, int] | None = None) -> Iterator[Array]:
    """Yield the training photographs in RGB, at their own sizes or at (height, width)."""
    for path in files("photos"):
        with Image.open(path) as file:
            image = file.convert("RGB")
        yield np.asarray(image.resize(size[::-1], Image.Resampling.BILINEAR) if size else image)
