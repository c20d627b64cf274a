"""Download a Debian package and unpack its images. Nothing is installed."""

import io
import re
import shutil
import subprocess
import tarfile
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO

# The checksums depend on this list, so it does not follow the formats that ungarble reads.
SUFFIXES: tuple[str, ...] = (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".webp")
SUFFIXES += (".pbm", ".pgm", ".ppm", ".pnm")


def fetch(package: str, folder: Path) -> None:
    """Unpack the images of whichever version of a package this system's APT offers."""
    if not (shutil.which("apt-get") and shutil.which("dpkg-deb")):
        raise SystemExit("fetching needs apt-get and dpkg-deb: use Debian 12, or its container")
    with tempfile.TemporaryDirectory() as scratch:
        if subprocess.run(["apt-get", "download", "-qq", package], cwd=scratch).returncode:
            raise SystemExit(f"cannot download {package}: is this Debian 12, after apt-get update?")
        write_whole(folder, images_in_package(next(Path(scratch).glob("*.deb"))))


def write_whole(folder: Path, files: Iterable[tuple[str, bytes]]) -> None:
    """Write named files into a new folder, which appears complete or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        (staged := Path(scratch, "files")).mkdir()
        for path, data in files:
            if ".." not in (parts := PurePosixPath(path.lstrip("/")).parts):
                staged.joinpath(*parts[:-1]).mkdir(parents=True, exist_ok=True)
                staged.joinpath(*parts).write_bytes(data)
        staged.rename(folder)


def images_in_package(deb: Path) -> Iterator[tuple[str, bytes]]:
    """Yield the path and the bytes of each image in a `.deb` file."""
    with (
        subprocess.Popen(["dpkg-deb", "--fsys-tarfile", deb], stdout=subprocess.PIPE) as process,
        tarfile.open(fileobj=process.stdout, mode="r|") as archive,
    ):
        for member in archive:
            if member.isfile() and (file := archive.extractfile(member)):
                yield from _images_in(member.name, file)


def _is_image(name: str) -> bool:
    return name.lower().endswith(SUFFIXES) and not PurePosixPath(name).name.startswith("._")


def _images_in(name: str, file: IO[bytes]) -> Iterator[tuple[str, bytes]]:
    """Yield a file if it is an image, or the images in a Java or X-Moto archive."""
    if _is_image(name):
        yield name, file.read()
    elif name.endswith(".jar"):
        with zipfile.ZipFile(io.BytesIO(file.read())) as archive:
            for inner in filter(_is_image, archive.namelist()):
                yield f"{name}/{inner}", archive.read(inner)
    elif name.endswith("xmoto.bin"):  # each entry is a name, a checksum, a length and the data
        data = file.read()
        for entry in re.finditer(
            rb"(Textures/[\w/-]+\.(?:png|jpg)) [0-9a-f]{32}(....)", data, re.S
        ):
            length = int.from_bytes(entry[2], "little")
            yield entry[1].decode(), data[entry.end() : entry.end() + length]
