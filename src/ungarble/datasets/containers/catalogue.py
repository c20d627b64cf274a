"""Which container a name stands for, and how a folder of them is opened."""

import posixpath
import re
from collections.abc import Iterable

from ungarble._core import InputError, MissingExtra
from ungarble.datasets.arrays import ArrayFile, ArraySource, FindForm
from ungarble.datasets.containers.csv_rows import CsvRows
from ungarble.datasets.containers.folders import Tree
from ungarble.datasets.containers.idx import Idx
from ungarble.datasets.containers.numpy_files import Npy, Npz
from ungarble.datasets.containers.tars import Tar
from ungarble.datasets.containers.zips import Zip
from ungarble.datasets.files import FileSource
from ungarble.datasets.form import Hints
from ungarble.datasets.joined import JoinedSource, inside
from ungarble.datasets.local import LocalFile
from ungarble.datasets.origin import Origin, format_of
from ungarble.datasets.source import NoImage, Skipped, Source

TEXT = (".csv", ".tsv")
KINDS = (".zip", ".tar", ".parquet", ".npy", ".npz", ".idx", ".h5", *TEXT)


def _kind(name: str) -> str:
    return re.sub(r"(?<=.)\.(gz|bz2|xz)$", "", format_of(name))


def is_container(name: str) -> bool:
    return _kind(name) in KINDS and not posixpath.basename(name).startswith("._")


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
    arrays: ArrayFile
    match kind:
        case ".zip":
            return FileSource(Zip(file), origin)
        case ".tar":
            return FileSource(Tar(file), origin)
        case ".parquet":
            from ungarble.datasets.containers.parquet import Parquet

            return FileSource(Parquet(file), origin, is_image=bool)
        case ".h5":
            from ungarble.datasets.containers.hdf5 import Hdf5

            arrays = Hdf5(file)
        case ".npy":
            arrays = Npy(file)
        case ".npz":
            arrays = Npz(file)
        case ".idx":
            arrays = Idx(file)
        case _:
            arrays = CsvRows(file, hints.shape or ())
    return ArraySource(arrays, origin, find_form, tables)


def open_folder(tree: Tree, origin: Origin, hints: Hints, find_form: FindForm) -> Source:
    """Its image files and its containers. Tables count only where there are no other images."""
    source = FileSource(tree, origin)
    containers: dict[str, Source] = {}
    for tables in (False, True):
        passed_over = []
        for name in filter(is_container, (each.name for each in source.others)):
            file = tree.file(name)
            try:
                containers[name] = open_container(
                    Origin(name, name, file=file), file, hints, _below(name, find_form), tables
                )
            except MissingExtra as error:
                passed_over.append(Skipped(name, str(error), unreadable=not source.names))
            except InputError as error:
                passed_over.append(Skipped.because(name, error))
        if source.names or containers:
            break
    else:
        raise InputError(f"no images in {origin} ({_instead(passed_over or source.others)})")
    if containers:
        tree.leave_out(containers)
        source = FileSource(tree, origin)
    return JoinedSource(source, containers, passed_over) if containers or passed_over else source


def _below(container: str, find_form: FindForm) -> FindForm:
    return lambda key, array: find_form(inside(container, key), array)


def _instead(others: Iterable[Skipped]) -> str:
    """What was found in place of images."""
    if not (worst_first := sorted(others, key=lambda each: not each.unreadable)):
        return "it is empty"
    first, more = worst_first[0], len(worst_first) - 1
    return f"{first.name}: {first.reason}" + f"; and {more:,} more" * bool(more)
