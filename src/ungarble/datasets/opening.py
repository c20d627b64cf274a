"""From whatever the user hands over to a `Source`."""

import os
import zipfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from tokenize import TokenError
from typing import Any, TypeAlias

import numpy as np
from PIL import Image

from ungarble._core import Array, InputError
from ungarble.datasets import codecs
from ungarble.datasets.arrays import ArrayFile, ArraySource
from ungarble.datasets.buffers import BUFFER_SUFFIXES, BufferSource, InMemoryBytes
from ungarble.datasets.files import FileSource
from ungarble.datasets.folders import Folder, OneFile
from ungarble.datasets.form import Form, Hints
from ungarble.datasets.numpy_files import InMemory, Npy, Npz
from ungarble.datasets.sequences import SequenceSource
from ungarble.datasets.source import Source

Images: TypeAlias = str | os.PathLike[str] | Array | Image.Image | Sequence[Any]
"""A path, an array or tensor, one Pillow image, or an indexable data set."""

_ARRAY_FILES: dict[str, Callable[[Path], ArrayFile]] = {".npy": Npy, ".npz": Npz}
_BROKEN = (ValueError, EOFError, SyntaxError, TokenError, zipfile.BadZipFile, zlib.error)


def open_source(images: Images, hints: Hints, find_form: Callable[[str, Array], Form]) -> Source:
    """`find_form` is asked, for each named array, how that array holds its images."""
    if isinstance(images, str | os.PathLike):
        return _open_path(Path(images), hints, find_form)
    if hints.raw or isinstance(images, bytes):
        return BufferSource(InMemoryBytes(np.asarray(memoryview(images)).tobytes()))  # type: ignore[arg-type]
    if isinstance(images, Image.Image):
        return SequenceSource([images], hints)
    if hasattr(images, "__array__"):
        mapped = [Path(file)] if (file := getattr(images, "filename", None)) else []
        return ArraySource(InMemory(np.asarray(images)), mapped, find_form)
    if hasattr(images, "__len__") and hasattr(images, "__getitem__"):
        return SequenceSource(images, hints)
    raise InputError(f"expected a path, an array or a sequence of images, not {type(images)}")


def _open_path(path: Path, hints: Hints, find_form: Callable[[str, Array], Form]) -> Source:
    if not (path.is_dir() or path.is_file()):
        raise InputError(f"{path} {'is no file or folder' if path.exists() else 'does not exist'}")
    suffix = path.suffix.lower()
    if hints.raw or (suffix in BUFFER_SUFFIXES and path.is_file()):
        return BufferSource(Folder(path) if path.is_dir() else OneFile(path))
    if hints.dtype:
        raise InputError(f"a dtype is for raw buffers, and {path} states its own: add --raw?")
    if path.is_dir():
        return FileSource(Folder(path))
    if suffix in codecs.SUFFIXES:
        return FileSource(OneFile(path))
    if suffix not in _ARRAY_FILES:
        kinds = ", ".join(_ARRAY_FILES)
        raise InputError(f"{path} is not a folder, an image file or one of {kinds}: try --raw")
    try:
        return ArraySource(_ARRAY_FILES[suffix](path), [path], find_form)
    except InputError:
        raise
    except _BROKEN as error:
        raise InputError(f"{path} cannot be read as {suffix}: {error}") from error
