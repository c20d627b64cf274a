"""Which container a name stands for, and how a folder of them is opened."""

import posixpath
import re
from collections.abc import Callable, Iterable
from functools import cache

from ungarble._core import InputError, MissingExtra
from ungarble._plugins import CONTAINERS, plugins
from ungarble.datasets import codecs
from ungarble.datasets.arrays import ArrayFile, ArraySource, FindForm
from ungarble.datasets.containers.csv_rows import CsvRows
from ungarble.datasets.containers.folders import Tree
from ungarble.datasets.containers.idx import Idx
from ungarble.datasets.containers.numpy_files import Npy, Npz
from ungarble.datasets.containers.tars import Tar
from ungarble.datasets.containers.zips import Zip
from ungarble.datasets.files import FileSource, FileStore
from ungarble.datasets.form import Hints
from ungarble.datasets.joined import JoinedSource, inside
from ungarble.datasets.local import LocalFile
from ungarble.datasets.origin import Origin, format_of
from ungarble.datasets.source import NoImage, Skipped, Source

TEXT = (".csv", ".tsv")

Opener = Callable[[LocalFile, Hints], FileStore | ArrayFile]
"""Opens one kind of container. A package adds one by an entry point named for its suffix."""


def _parquet(file: LocalFile, _: Hints) -> FileStore:
    from ungarble.datasets.containers.parquet import Parquet  # needs an extra

    return Parquet(file)


def _hdf5(file: LocalFile, _: Hints) -> ArrayFile:
    from ungarble.datasets.containers.hdf5 import Hdf5  # needs an extra

    return Hdf5(file)


@cache
def containers() -> dict[str, Opener]:
    """Every kind of container, by its suffix. A plugin cannot replace one of ours."""
    ours: dict[str, Opener] = {
        ".zip": lambda file, _: Zip(file),
        ".tar": lambda file, _: Tar(file),
        ".parquet": _parquet,
        ".npy": lambda file, _: Npy(file),
        ".npz": lambda file, _: Npz(file),
        ".idx": lambda file, _: Idx(file),
        ".h5": _hdf5,
        **dict.fromkeys(TEXT, lambda file, hints: CsvRows(file, hints.shape or ())),
    }
    added = {f".{name.lower()}": opener for name, opener in plugins(CONTAINERS).items()}
    return ours | added | ours


def _kind(name: str) -> str:
    return re.sub(r"(?<=.)\.(gz|bz2|xz)$", "", format_of(name))


def is_container(name: str) -> bool:
    return _kind(name) in containers() and not posixpath.basename(name).startswith("._")


def open_container(
    origin: Origin, file: LocalFile, hints: Hints, find_form: FindForm, tables: bool = True
) -> Source:
    """Without `tables`, arrays of two axes are passed over."""
    kind = _kind(origin.name)
    if kind in TEXT and not tables:
        raise NoImage("not an image file")
    try:
        source = _open(kind, origin, file.unpacked(), hints, find_form, tables)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each library has its own errors, and broken data finds new ones
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot be read as {kind}: {cause}") from error
    if not source.names:
        raise NoImage(f"no images ({_instead(source.others)})")
    return source


def _open(
    kind: str, origin: Origin, file: LocalFile, hints: Hints, find_form: FindForm, tables: bool
) -> Source:
    opened = containers()[kind](file, hints)
    if isinstance(opened, FileStore):
        return FileSource(opened, origin, getattr(opened, "is_image", codecs.is_image))
    return ArraySource(opened, origin, find_form, tables)


def open_folder(tree: Tree, origin: Origin, hints: Hints, find_form: FindForm) -> Source:
    """Its image files and its containers. Tables count only where there are no other images."""
    source = FileSource(tree, origin)
    opened: dict[str, Source] = {}
    for tables in (False, True):
        passed_over = []
        for name in filter(is_container, (each.name for each in source.others)):
            file = tree.file(name)
            try:
                opened[name] = open_container(
                    Origin(name, name, file=file), file, hints, _below(name, find_form), tables
                )
            except MissingExtra as error:
                passed_over.append(Skipped(name, str(error), unreadable=not source.names))
            except InputError as error:
                passed_over.append(Skipped.because(name, error))
        if source.names or opened:
            break
    else:
        raise InputError(f"no images in {origin} ({_instead(passed_over or source.others)})")
    if opened:
        tree.leave_out(opened)
        source = FileSource(tree, origin)
    return JoinedSource(source, opened, passed_over) if opened or passed_over else source


def _below(container: str, find_form: FindForm) -> FindForm:
    return lambda key, array: find_form(inside(container, key), array)


def _instead(others: Iterable[Skipped]) -> str:
    """What was found in place of images."""
    if not (worst_first := sorted(others, key=lambda each: not each.unreadable)):
        return "it is empty"
    first, more = worst_first[0], len(worst_first) - 1
    return f"{first.name}: {first.reason}" + f"; and {more:,} more" * bool(more)
