"""Open an HDF5 file or its copy, and put a new data set in the place of an old one."""

import posixpath
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ungarble._core import InputError, cause_of, optional
from ungarble.datasets.local import LocalFile
from ungarble.datasets.source import CannotKeep

h5py = optional("h5py", "tables", "HDF5")

LARGE_ATTRIBUTE = 60_000  # bytes; the oldest kind of object header holds 64 KB


@contextmanager
def reading(file: LocalFile) -> Iterator[Any]:
    try:
        with h5py.File(file.path, "r", locking=False) as root:
            yield root
    except OSError as error:
        raise InputError(f"cannot be read as HDF5: {cause_of(error)}") from error


@contextmanager
def patching(file: LocalFile, target: Path) -> Iterator[Any]:
    """The copy, which is made unless an earlier part of the file has made it."""
    if not target.exists():
        shutil.copyfile(file.path, target)
    # Through Python's own file object, a full disk is an exception like any other.
    with target.open("r+b") as handle, h5py.File(handle, "r+") as root:
        yield root


def remake(root: Any, kinds: Mapping[str, tuple[tuple[int, ...], np.dtype[Any]]]) -> None:
    """Replace data sets by empty ones of a new shape or type, under all of their names."""
    if not kinds:
        return
    links: dict[Any, list[str]] = {root.id: ["/"]}

    def note(name: str, link: Any) -> None:
        if isinstance(link, h5py.HardLink):
            links.setdefault(root[name].id, []).append(name)

    root.visititems_links(note)
    if any(_refers(root[names[0]]) for names in links.values()):
        raise CannotKeep("it holds references, which would not follow a data set to its new shape")
    for name, (shape, dtype) in kinds.items():
        new = _empty_like(old := root[name], shape, dtype)
        for each in links[old.id]:
            _relink(root[posixpath.dirname(each) or "/"], posixpath.basename(each), new)


def _refers(item: Any) -> bool:
    kinds = [item.attrs.get_id(key).get_type() for key in item.attrs]
    kinds += [item.id.get_type()] if isinstance(item, h5py.Dataset) else []
    return any(kind.detect_class(h5py.h5t.REFERENCE) for kind in kinds)


def _relink(group: Any, name: str, item: Any) -> None:
    """A group may remember the order of its members, so those after this one are moved too."""
    members = list(group)
    del group[name]
    group[name] = item
    if group.id.get_create_plist().get_link_creation_order():
        for later in members[members.index(name) + 1 :]:
            group.move(later, f"{later}.moved")
            group.move(f"{later}.moved", later)


def _empty_like(old: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
    """With the old one's filters, fill value and attributes, and its chunks and limits."""
    if len(shape) != old.ndim:
        raise CannotKeep(f"the change gives {old.name} another number of axes")
    settings, limits = old.id.get_create_plist().copy(), shape
    if old.chunks:
        rows = list(zip(shape, old.shape, old.chunks, old.maxshape, strict=True))
        settings.set_chunk(tuple(_following(new, was, chunk) for new, was, chunk, _ in rows))
        limits = tuple(
            h5py.h5s.UNLIMITED if most is None else new if most == was else max(most, new)
            for new, was, _, most in rows
        )
    stored = {key: old.attrs.get_id(key) for key in old.attrs}
    if any(each.shape and each.get_storage_size() > LARGE_ATTRIBUTE for each in stored.values()):
        settings.set_attr_creation_order(h5py.h5p.CRT_ORDER_TRACKED)
    kind = old.id.get_type().copy() if dtype == old.dtype else h5py.h5t.py_create(dtype)
    space = h5py.h5s.create_simple(shape, limits) if shape else h5py.h5s.create(h5py.h5s.SCALAR)
    new = h5py.Dataset(h5py.h5d.create(old.file.id, None, kind, space, settings))
    for key, attribute in stored.items():
        new.attrs.create(key, old.attrs[key], attribute.shape, attribute.dtype)
    return new


def _following(new: int, old: int, chunk: int) -> int:
    """A chunk's length along an axis. One that spanned the axis still does."""
    return chunk if new == old else new if chunk == old else min(chunk, new)
