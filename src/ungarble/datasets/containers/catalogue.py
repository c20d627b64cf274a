"""Which container a name stands for, and how a folder of them is opened."""

from collections.abc import Callable, Mapping
from functools import cache, partial

from ungarble._core import InputError, cause_of
from ungarble._plugins import CONTAINERS, plugins
from ungarble.datasets import codecs
from ungarble.datasets.annotations import NARROWEST, NOT_AN_IMAGE, annotations_among
from ungarble.datasets.arrays import BESIDE_IMAGES, ArrayFile, ArraySource, FindForm
from ungarble.datasets.containers.delimited import open_table
from ungarble.datasets.containers.folders import Tree
from ungarble.datasets.containers.hugging_face import Caches
from ungarble.datasets.containers.idx import Idx
from ungarble.datasets.containers.nifti import Volume
from ungarble.datasets.containers.numpy_files import Npy, Npz
from ungarble.datasets.containers.tars import Tar
from ungarble.datasets.containers.zips import Zip
from ungarble.datasets.files import FileSource, FileStore
from ungarble.datasets.form import Hints
from ungarble.datasets.joined import JoinedSource, walk_parts
from ungarble.datasets.local import LocalFile
from ungarble.datasets.origin import Origin, inside, kind_of
from ungarble.datasets.source import NoImage, Skipped, Source, with_images

TEXT = (".csv", ".tsv")

MOST_POINTS = 150  # key points of one sample; a whole body has 133
VIDEO = (".mp4", ".m4v", ".mov", ".mkv", ".avi", ".webm")

Opened = FileStore | ArrayFile
Whole = Callable[[Origin], Source]  # for a container that is a source in its own right
Opener = Callable[[LocalFile, Hints], Opened | list[Opened] | Whole]
"""Opens one kind of container. A package adds one by an entry point named for its suffix.

If it gives several parts, each writes its changes into the one copy in turn.
"""


def _parquet(file: LocalFile, _: Hints) -> FileStore:
    from ungarble.datasets.containers.parquet import Parquet  # needs an extra

    return Parquet(file)


def _hdf5(file: LocalFile, _: Hints) -> list[Opened]:
    from ungarble.datasets.containers.hdf5 import open_hdf5  # needs an extra

    return open_hdf5(file)


def _arrow(file: LocalFile, _: Hints) -> FileStore:
    from ungarble.datasets.containers.parquet.arrow import Arrow  # needs an extra

    return Arrow(file)


def _video(file: LocalFile, _: Hints) -> Whole:
    from ungarble.datasets.containers.video import Video  # needs an extra

    return partial(Video, file)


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
        ".arrow": _arrow,
        ".nii": lambda file, _: partial(Volume, file),
        **dict.fromkeys(VIDEO, _video),
        **dict.fromkeys(TEXT, open_table),
    }
    added = {f".{name.lower()}": opener for name, opener in plugins(CONTAINERS).items()}
    return ours | added | ours


def is_container(name: str) -> bool:
    return (
        not (codecs.is_image(name) or codecs.is_apple_double(name))
        and kind_of(name) in containers()
    )


def open_container(
    origin: Origin, file: LocalFile, hints: Hints, find_form: FindForm, tables: bool = True
) -> Source:
    """Without `tables`, text and arrays of two axes are passed over."""
    kind = kind_of(origin.name)
    if kind in TEXT and not tables:
        raise NoImage(BESIDE_IMAGES)
    try:
        opened = containers()[kind](file.unpacked(), hints)
        source = _as_source(opened, origin, find_form, tables)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each library has its own errors, and broken data finds new ones
        raise InputError(f"cannot be read as {kind}: {cause_of(error)}") from error
    return with_images(source, "")


def _as_source(
    opened: Opened | list[Opened] | Whole, origin: Origin, find_form: FindForm, tables: bool
) -> Source:
    if callable(opened):
        return opened(origin)
    if isinstance(opened, FileStore):
        return FileSource(opened, origin)
    if not isinstance(opened, list):
        return ArraySource(opened, origin, find_form, tables)
    parts: list[tuple[str, Source]] = []
    for each in opened:
        alone = tables and not any(part.names for _, part in parts)
        parts.append(("", _as_source(each, Origin(), find_form, alone)))
    return JoinedSource(origin, parts)


def open_folder(tree: Tree, origin: Origin, hints: Hints, find_form: FindForm) -> Source:
    """Its image files and its containers. Tables count only where there are no other images."""
    opened: dict[str, Source] = {}
    caches = Caches(tree)
    tree.leave_out(caches.files)
    for tables in (False,) if any(map(codecs.is_image, tree.names)) else (False, True):
        passed_over = []
        for name in filter(is_container, tree.names):
            file = tree.file(name)
            try:
                opened[name] = open_container(
                    Origin(name, name, file=file), file, hints, _below(name, find_form), tables
                )
            except InputError as error:
                passed_over.append(Skipped.because(name, error))
        if opened:
            break
    for name in _annotations(opened, any(map(codecs.is_image, tree.names))):
        passed_over.append(Skipped(name, NOT_AN_IMAGE))
        del opened[name]
    tree.leave_out(opened)
    source: Source = FileSource(tree, origin)
    if opened or passed_over:
        # Parts are written from last to first, so the caches follow the tables that they are of.
        parts = [("", source), ("", FileSource(caches, Origin())), *opened.items()]
        source = JoinedSource(origin, parts, passed_over)
    return with_images(source, f" in {origin}")


def _annotations(opened: Mapping[str, Source], beside_files: bool) -> list[str]:
    """List the files of arrays that hold annotations, such as `boxes.npy`."""
    arrays: dict[str, tuple[str, tuple[int, ...]]] = {"": ("", ())} if beside_files else {}
    for name, source in opened.items():
        forms = list(source.forms.values())
        alone = len(forms) == 1 and not source.encoded and not isinstance(source, Volume)
        arrays[name] = (name, tuple(sorted(forms[0].shape[:2]))) if alone else ("", ())
    points = [name for name, source in opened.items() if beside_files and _holds_points(source)]
    return list(dict.fromkeys([*annotations_among(arrays), *points]))


def _holds_points(source: Source) -> bool:
    """Test whether all that passes for images in a file is rather a few numbers for each sample.

    Such an array is very narrow, or is one "image" with as many rows as another array has entries.
    """
    for part in (part for _, _, part in walk_parts(source) if part.names):
        if not isinstance(part, ArraySource):
            return False
        lengths = {array.shape[:1] for array in part.other_arrays.values()}
        for key, form in part.forms.items():
            is_column = form.batch_axis is None and part.file.arrays[key].shape[:1] in lengths
            if min(form.shape[:2]) >= NARROWEST and not (is_column and form.shape[1] < MOST_POINTS):
                return False
    return True


def _below(container: str, find_form: FindForm) -> FindForm:
    return lambda key, array: find_form(inside(container, key), array)
