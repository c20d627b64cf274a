"""The clean images that the models are trained and tested on, by the role of each source."""

import gzip
import hashlib
import io
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import get_args

import numpy as np
import platformdirs
import tifffile

from training import data, tiny
from training.data import manifest
from training.data.debian import write_whole
from training.data.manifest import SOURCES, Role
from ungarble._core import Array

PACKAGES = {
    role: [name for name, each in SOURCES.items() if each.debian and role in each.corpus]
    for role in get_args(Role)
}
"""The names of the Debian packages that have each role."""


@dataclass(frozen=True)
class Source:
    name: str
    role: Role
    path: Path  # a folder or an array, as `scan` takes it
    cache: Path  # the folder for what is derived from it


def gather(*roles: Role) -> list[Source]:
    """List the sources of clean images that have one of these roles."""
    return [
        _prepare(entry, role)
        for entry in SOURCES.values()
        for role in entry.corpus
        if role in roles
    ]


def find(name: str, role: Role) -> Source:
    """Return one source of clean images, or that part of it which has the role."""
    return _prepare(SOURCES[name], role)


def _prepare(entry: manifest.Source, role: Role) -> Source:
    if entry.packages:
        versions = repr([*map(manifest.installed_version, entry.packages)])
        cache = _cache_folder(entry.name, hashlib.sha256(versions.encode()).hexdigest())
        samples = itertools.islice(_SAMPLES[entry.name](), tiny.scaled(None, 2))
        return Source(entry.name, role, _fill(cache, map(_as_tiff, samples)), cache)
    if len(entry.corpus) == 1:
        cache = _cache_folder(entry.name, data.identify(entry.name))
        return Source(entry.name, role, data.locate(entry.name), cache)
    turn = entry.corpus.index(role)
    name = f"{entry.name}, {('even', 'odd')[turn]}"
    cache = _cache_folder(name, data.identify(entry.name))
    files = ((path.name, path.read_bytes()) for path in data.files(entry.name)[turn::2])
    return Source(name, role, _fill(cache, files), cache)


def find_cache() -> Path:
    """Return the folder for whatever is derived from the data. It may be deleted at any time."""
    return tiny.scratch() or platformdirs.user_cache_path("ungarble-corpus")


def _cache_folder(name: str, checksum: str) -> Path:
    """Name a cache folder after the data too, so that other data never meets a stale entry."""
    (folder := find_cache() / f"{name} {checksum[:16]}").mkdir(parents=True, exist_ok=True)
    return folder


def _fill(cache: Path, files: Iterator[tuple[str, bytes]]) -> Path:
    if not (folder := cache / "images").is_dir():
        write_whole(folder, files)
    return folder


def _as_tiff(sample: tuple[str, Array]) -> tuple[str, bytes]:
    stem, image = sample
    native = np.ascontiguousarray(image, image.dtype.newbyteorder("="))
    photometric = "rgb" if image.ndim == 3 else "minisblack"
    tifffile.imwrite(file := io.BytesIO(), native, photometric=photometric)
    return f"{stem}.tif", file.getvalue()


def _volumes() -> Iterator[tuple[str, Array]]:
    """Yield the MRI slices that nibabel ships, and Matplotlib's maps of height."""
    import nibabel

    folder = Path(nibabel.__file__).parent / "tests" / "data"
    for name in ("anatomical.nii", "example4d.nii.gz", "example4d+orig.HEAD", "small.mnc"):
        volume = np.asarray(nibabel.load(folder / name).dataobj)
        volume = volume.reshape(*volume.shape[:3], -1)[..., 0]
        for axis in range(3):
            for k, plane in enumerate(np.moveaxis(volume, axis, 0)):
                yield f"{name}/{axis}-{k}", plane
    samples = resources.files("matplotlib") / "mpl-data" / "sample_data"
    for name, key in (("jacksboro_fault_dem", "elevation"), ("topobathy", "topo")):
        yield name, np.load(io.BytesIO((samples / f"{name}.npz").read_bytes()))[key]
    head = gzip.decompress((samples / "s1045.ima.gz").read_bytes())
    yield "s1045", np.frombuffer(head, ">u2").reshape(256, 256)


def _samples() -> Iterator[tuple[str, Array]]:
    """Yield the pictures that pydicom and scikit-image ship."""
    import pydicom
    import skimage.io

    for path in sorted((Path(skimage.__file__).parent / "data").glob("*.[pj][np]g")):
        yield path.stem, skimage.io.imread(path)
    folder = Path(pydicom.__file__).parent / "data" / "test_files"
    for name in ("CT_small", "MR_small", "JPEG2000", "examples_overlay", "examples_rgb_color"):
        yield name, pydicom.dcmread(folder / f"{name}.dcm").pixel_array


_SAMPLES = {"nibabel and matplotlib": _volumes, "pydicom and scikit-image": _samples}
