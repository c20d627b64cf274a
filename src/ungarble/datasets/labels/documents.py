"""List the files of a source that are not images, at any depth of archives, and rewrite them."""

import io
import itertools
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ungarble._core import InputError, cause_of
from ungarble.datasets import codecs
from ungarble.datasets.containers.folders import Tree
from ungarble.datasets.containers.hugging_face import Caches
from ungarble.datasets.containers.tars import Tar
from ungarble.datasets.containers.zips import Zip
from ungarble.datasets.files import FileSource, FileStore
from ungarble.datasets.joined import walk_parts
from ungarble.datasets.limits import check_file_size
from ungarble.datasets.local import LocalFile, is_packed
from ungarble.datasets.origin import inside, kind_of
from ungarble.datasets.source import Source

ARCHIVES: dict[str, Callable[[LocalFile], FileStore]] = {".zip": Zip, ".tar": Tar}
_ARCHIVE_ENDS = (".zip", ".tar", ".gz", ".bz2", ".xz", ".tgz", ".tbz2", ".txz")
DEEPEST = 3  # archives inside archives; a deeper one counts as a file that cannot be read


@dataclass(frozen=True, eq=False)
class Container:
    """A folder or an archive that holds documents."""

    store: FileStore
    parent: "Document | None" = None  # the archive's own file, unless the source has opened it


class Document(NamedTuple):
    """A file that is not an image. Reading one may raise `OSError` or `InputError`."""

    name: str  # its path in the source, through any archives
    container: Container
    position: int | None  # None for one that is listed but cannot be read, such as a link

    def _load(self) -> bytes:
        if self.position is None:
            raise InputError("it cannot be read")
        check_file_size(self.container.store.sizes[self.position])
        return self.container.store.load(self.position)

    def open(self) -> LocalFile:
        """Return the file as it is stored, for a library that needs a path."""
        store = self.container.store
        if isinstance(store, Tree) and self.position is not None:
            return store.file(store.names[self.position])
        return LocalFile(partial(io.BytesIO, self._load()))

    def read(self) -> bytes:
        """Return the file's bytes, decompressed."""
        if not is_packed(data := self._load()):
            return data
        with translate_errors():
            file = self.open().unpacked()
            check_file_size(file.size)
            return file.path.read_bytes()

    def repack(self, write: bytes | Callable[[Path], object]) -> bytes:
        """Return new bytes, or those that a function writes, compressed as this file is."""
        if isinstance(write, bytes) and not is_packed(self._load()):
            return write
        with tempfile.TemporaryDirectory(prefix="ungarble-") as scratch:
            target, file = Path(scratch, "new"), self.open()
            with file.repacked(target) as plain:
                plain.write_bytes(write) if isinstance(write, bytes) else write(plain)
            return target.read_bytes()


@contextmanager
def translate_errors() -> Iterator[None]:
    """Turn the errors that libraries raise for broken files into `InputError`."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(cause_of(error)) from error


def list_documents(source: Source) -> list[Document]:
    """List the documents of a source. An archive is replaced by its members."""
    documents: list[Document] = []
    for path, _, part in walk_parts(source):
        if not isinstance(part, FileSource) or isinstance(part.store, Caches):
            continue
        if not hasattr(part.store, "counts"):  # such a store holds cells, and not files
            documents += _list_members(path, Container(part.store), part.other_positions, 0)
    return documents


def _list_members(
    path: str, container: Container, positions: Iterable[int], depth: int
) -> Iterator[Document]:
    store = container.store
    named = ((store.names[position], position) for position in positions)
    for name, position in itertools.chain(named, ((each.name, None) for each in store.others)):
        if "._" in name and codecs.is_apple_double(name):
            continue
        document = Document(inside(path, name) if path else name, container, position)
        if name.lower().endswith(_ARCHIVE_ENDS) and kind_of(name) in ARCHIVES and depth < DEEPEST:
            yield from _list_archive(document, depth + 1)
        else:
            yield document


def _list_archive(document: Document, depth: int) -> Iterable[Document]:
    try:
        with translate_errors():
            store = ARCHIVES[kind_of(document.name)](document.open().unpacked())
    except InputError:
        return [document]
    return _list_members(document.name, Container(store, document), range(len(store.names)), depth)


def rewrite_archives(contents: Mapping[Document, bytes]) -> dict[str, bytes]:
    """Put new contents into the archives that hold them, and return the files for an `Edit`."""
    files: dict[str, bytes] = {}
    waiting: dict[Container, dict[int | None, bytes]] = defaultdict(dict)

    def place(document: Document, data: bytes) -> None:
        if document.container.parent:
            waiting[document.container][document.position] = data
        else:
            files[document.name] = data

    for document, data in contents.items():
        place(document, data)
    while waiting:  # an inner archive has the longer name, and is written first
        container = max(waiting, key=lambda each: len(each.parent.name if each.parent else ""))
        members = map(waiting.pop(container).get, range(len(container.store.names)))
        assert container.parent
        place(
            container.parent,
            container.parent.repack(partial(container.store.write, contents=members)),
        )
    return files
