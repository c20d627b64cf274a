"""The clean images that the models are trained and tested on, and the part that each source plays.

Debian's packages are downloaded and unpacked, never installed. Their images belong to their
authors, and none is kept in this project.
"""

import gzip
import io
import os
import re
import subprocess
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import resources
from pathlib import Path, PurePosixPath
from typing import IO, Literal

import numpy as np
import tifffile

from ungarble._core import Array
from ungarble.datasets import codecs

CACHE = Path(os.environ.get("UNGARBLE_CORPUS", Path.home() / ".cache" / "ungarble-corpus"))
DATA = Path(os.environ.get("UNGARBLE_DATA", Path(__file__).parents[2] / "shared" / "data"))

Role = Literal["training", "calibration", "test"]
"""The detector learns from `training` alone. The decision is fitted on `calibration` as well, so
that it sees how the detector errs on sources that are new to it. `test` is only measured on."""

PACKAGES: dict[Role, tuple[str, ...]] = {
    "training": (
        *("oxygen-icon-theme", "adwaita-icon-theme", "famfamfam-silk", "libjs-emojify"),
        *("minetest-data", "wesnoth-1.16-data", "frozen-bubble-data", "neverball-data"),
        *("lincity-ng-data", "openclipart-png", "opencv-doc", "gimp-help-en", "marble-qt-data"),
        "python-astropy-doc",
    ),
    "calibration": ("tango-icon-theme", "warmux-data", "xmoto-data", "scilab-doc"),
    "test": (
        *("gimp-data", "mate-icon-theme", "freeciv-data", "supertux-data", "hedgewars-data"),
        *("extremetuxracer-data", "tuxpaint-stamps-default", "python-skimage-doc", "grass-doc"),
    ),
}
ARRAYS: dict[Role, tuple[str, ...]] = {
    "training": ("photos64", "mnist", "fashion", "faces_yale", "medical64"),
    "calibration": ("glyphs",),
    "test": ("cifar10", "faces_orl", "glyphs_other"),
}


@dataclass(frozen=True)
class Source:
    name: str
    role: Role
    path: Path  # a folder or an array, as `scan` takes it


def gather(*roles: Role) -> list[Source]:
    """The sources with these roles. What the cache lacks is fetched first."""
    more = sorted((DATA / "photos_more").iterdir())
    sources = [
        Source("photos", "training", DATA / "photos"),
        Source("photos_more, even", "calibration", _copied("photos-even", more[::2])),
        Source("photos_more, odd", "test", _copied("photos-odd", more[1::2])),
        Source("cameras", "test", DATA / "cameras"),
        Source("formats", "test", DATA / "formats"),
        Source("nibabel and matplotlib", "training", _saved("volumes", _volumes())),
        Source("pydicom and scikit-image", "test", _saved("samples", _samples())),
    ]
    for role in roles:
        sources += [Source(name, role, DATA / f"{name}.npz") for name in ARRAYS[role]]
        sources += [Source(name, role, _unpacked(name)) for name in PACKAGES[role]]
    return [source for source in sources if source.role in roles]


def _filled(name: str, files: Iterator[tuple[str, bytes]]) -> Path:
    """A folder of the cache. It appears whole or not at all."""
    if not (folder := CACHE / name).is_dir():
        CACHE.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(dir=CACHE))
        for path, data in files:
            if ".." not in (parts := PurePosixPath(path.lstrip("/")).parts):
                scratch.joinpath(*parts[:-1]).mkdir(parents=True, exist_ok=True)
                scratch.joinpath(*parts).write_bytes(data)
        scratch.rename(folder)
    return folder


def _copied(name: str, paths: list[Path]) -> Path:
    return _filled(name, ((path.name, path.read_bytes()) for path in paths))


def _saved(name: str, arrays: Iterator[tuple[str, Array]]) -> Path:
    def files() -> Iterator[tuple[str, bytes]]:
        for stem, image in arrays:
            native = np.ascontiguousarray(image, image.dtype.newbyteorder("="))
            photometric = "rgb" if image.ndim == 3 else "minisblack"
            tifffile.imwrite(file := io.BytesIO(), native, photometric=photometric)
            yield f"{stem}.tif", file.getvalue()

    return _filled(name, files())


def _unpacked(package: str) -> Path:
    def files() -> Iterator[tuple[str, bytes]]:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(["apt-get", "download", "-qq", package], cwd=folder, check=True)
            command = ["dpkg-deb", "--fsys-tarfile", str(next(Path(folder).glob("*.deb")))]
            with (
                subprocess.Popen(command, stdout=subprocess.PIPE) as process,
                tarfile.open(fileobj=process.stdout, mode="r|") as archive,
            ):
                for member in archive:
                    if member.isfile() and (file := archive.extractfile(member)):
                        yield from _images_in(member.name, file)

    return _filled(package, files())


def _images_in(name: str, file: IO[bytes]) -> Iterator[tuple[str, bytes]]:
    """A file if it is an image, or the images of a Java archive or of X-Moto's own."""
    if codecs.is_image(name):
        yield name, file.read()
    elif name.endswith(".jar"):
        with zipfile.ZipFile(io.BytesIO(file.read())) as archive:
            for inner in filter(codecs.is_image, archive.namelist()):
                yield f"{name}/{inner}", archive.read(inner)
    elif name.endswith("xmoto.bin"):  # each entry is a name, a checksum, a length and the data
        data = file.read()
        for entry in re.finditer(
            rb"(Textures/[\w/-]+\.(?:png|jpg)) [0-9a-f]{32}(....)", data, re.S
        ):
            length = int.from_bytes(entry[2], "little")
            yield entry[1].decode(), data[entry.end() : entry.end() + length]


def _volumes() -> Iterator[tuple[str, Array]]:
    """Slices of MRI, and maps of height."""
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
    """The pictures that pydicom and scikit-image ship."""
    import pydicom
    import skimage.io

    for path in sorted((Path(skimage.__file__).parent / "data").glob("*.[pj][np]g")):
        yield path.stem, skimage.io.imread(path)
    folder = Path(pydicom.__file__).parent / "data" / "test_files"
    for name in ("CT_small", "MR_small", "JPEG2000", "examples_overlay", "examples_rgb_color"):
        yield name, pydicom.dcmread(folder / f"{name}.dcm").pixel_array
