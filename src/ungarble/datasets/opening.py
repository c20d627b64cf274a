"""From whatever the user hands over to a `Source`."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from PIL import Image

from ungarble._core import Array, InputError, PathLike
from ungarble.datasets import codecs
from ungarble.datasets.arrays import ArraySource, FindForm
from ungarble.datasets.buffers import BufferSource
from ungarble.datasets.byte_listings import LISTINGS
from ungarble.datasets.containers.catalogue import (
    TEXT,
    containers,
    is_container,
    open_container,
    open_folder,
)
from ungarble.datasets.containers.folders import Folder, OneFile, Tree
from ungarble.datasets.containers.numpy_files import InMemory
from ungarble.datasets.containers.remote import Remote, RemoteFolder
from ungarble.datasets.files import FileSource
from ungarble.datasets.foreign import is_buffer, passed_over
from ungarble.datasets.form import Hints
from ungarble.datasets.local import LocalFile
from ungarble.datasets.objects import like, to_array
from ungarble.datasets.origin import Origin, is_url, kind_of
from ungarble.datasets.sequences import SequenceSource
from ungarble.datasets.source import NoImage, Source, with_images
from ungarble.datasets.streams import is_stream

Images: TypeAlias = str | os.PathLike[str] | Array | Image.Image | Iterable[Any]
"""A path or URL, an array or tensor, one Pillow image, a data set or stream, or a dict of such."""


def open_source(images: Images, hints: Hints, find_form: FindForm) -> Source:
    if hints.limit and (
        isinstance(images, str | os.PathLike)
        or (hasattr(images, "shape") and hasattr(images, "dtype"))
    ):
        raise InputError("a limit is for data sets and streams: files and arrays are read whole")
    if isinstance(images, str | os.PathLike):
        locate = _locate_url if is_url(os.fspath(images)) else _locate_path
        return _open_stored(*locate(os.fspath(images)), hints, find_form)
    if hints.raw or isinstance(images, bytes):
        data = np.asarray(memoryview(images)).tobytes()  # type: ignore[arg-type]
        return BufferSource(data, Origin())
    if isinstance(images, Image.Image):
        return SequenceSource([images], hints)
    if hasattr(images, "__array__") and getattr(images, "dtype", None) != np.object_:
        mapped = [Path(file)] if (file := getattr(images, "filename", None)) else []
        source = ArraySource(InMemory(to_array(images)), Origin(paths=mapped), find_form)
        return with_images(source, "")
    if (hasattr(images, "__len__") and hasattr(images, "__getitem__")) or is_stream(images):
        return SequenceSource(images, hints)
    raise InputError(
        f"expected a path, an array, or a sequence or stream of images, not {type(images)}"
    )


def local_paths(*addresses: PathLike) -> list[Path]:
    """The places on this machine that reading some paths or URLs reaches, through links too."""
    given = [os.fspath(address) for address in addresses]
    paths = [p for each in given for p in (Remote(each).paths if is_url(each) else [Path(each)])]
    return paths + [place for path in paths if path.is_dir() for place in Folder(path).linked]


def as_given(images: Images, copy: Any) -> Any:
    """What `Source.edited` returned, as the kind of object that the user handed over."""
    if isinstance(images, Image.Image):
        return copy[0]
    if hasattr(images, "__array__") and isinstance(copy, np.ndarray):
        return like(images, copy)
    return copy


def _locate_path(address: str) -> tuple[Origin, Tree | LocalFile]:
    path = Path(address)
    if path.is_dir():
        folder = Folder(path)
        return Origin(address, path.resolve().name, True, [path, *folder.linked]), folder
    if not path.is_file():
        raise InputError(f"{path} {'is no file or folder' if path.exists() else 'does not exist'}")
    return Origin(address, path.name, paths=[path]), LocalFile(path)


def _locate_url(address: str) -> tuple[Origin, Tree | LocalFile]:
    remote = Remote(address)
    folder = not (is_container(remote.name) or codecs.is_image(remote.name)) and remote.is_folder()
    origin = Origin(address, remote.name, folder, local_paths(address))
    return origin, RemoteFolder(remote) if folder else remote.file()


def _holds_images(name: str) -> bool:
    """Going by its name. A table beside raw buffers is more likely to hold their labels."""
    return codecs.is_image(name) or (is_container(name) and kind_of(name) not in TEXT)


def _open_stored(
    origin: Origin, stored: Tree | LocalFile, hints: Hints, find_form: FindForm
) -> Source:
    is_listing = (
        not origin.folder and kind_of(origin.name) in LISTINGS and not is_container(origin.name)
    )
    if hints.raw or is_listing:
        return BufferSource(stored, origin)
    names = stored.names if isinstance(stored, Tree) else [origin.name]
    if not any(map(_holds_images, names)) and any(map(is_buffer, names)):
        return BufferSource(stored, origin, every=False)
    if hints.dtype:
        raise InputError(f"a dtype is for raw buffers, and {origin} states its own: add --raw?")
    if isinstance(stored, Tree):
        return open_folder(stored, origin, hints, find_form)
    if not is_container(origin.name):
        source = FileSource(OneFile(origin.name, stored), replace(origin, file=stored))
        if source.names:
            return source
        if (unread := passed_over(origin.name)).unreadable:
            raise InputError(f"{origin}: {unread.reason}")
        if source.others and codecs.is_image(origin.name):
            raise NoImage(f"{origin}: {source.others[0].reason}")
        kinds = ", ".join(containers())
        raise InputError(f"{origin} is not a folder, an image file or one of {kinds}: try --raw")
    try:
        return open_container(replace(origin, file=stored), stored, hints, find_form)
    except InputError as error:
        if str(origin) in str(error):
            raise
        raise InputError(f"{origin}: {error}") from error
