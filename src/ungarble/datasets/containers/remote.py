"""Files and folders at a URL, through fsspec."""

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO, Any
from urllib.parse import urlsplit

from ungarble._core import InputError, optional
from ungarble.datasets.containers.folders import Tree, natural_order
from ungarble.datasets.local import LocalFile


@contextmanager
def _reaching(address: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError as error:
        cause = f" ({error.__cause__})" if error.__cause__ else ""
        raise InputError(f"{address} does not exist or cannot be reached{cause}") from error
    except Exception as error:  # each protocol's library has its own errors
        raise InputError(f"{address} cannot be read: {error}") from error


@contextmanager
def _streaming(system: Any, path: str) -> Iterator[IO[bytes]]:
    # Without a block size HTTP is read as one stream, which a server without ranges can give.
    options = {"block_size": 0} if "http" in system.protocol else {}
    with _reaching(path), system.open(path, "rb", **options) as stream:
        yield stream


class Remote:
    """What lies at a URL."""

    def __init__(self, url: str) -> None:
        fsspec = optional("fsspec", "cluster", "a URL")
        with _reaching(url):
            self.system, self.path = fsspec.url_to_fs(url)
        self.url = url
        bare = urlsplit(self.path).path if "http" in self.system.protocol else self.path
        self.name = posixpath.basename(bare.rstrip("/")) or "images"
        # A URL such as zip://a::b.zip, or file:///c, leads to this machine's own files.
        last = url.split("::")[-1]
        here = fsspec.utils.get_protocol(last) in ("file", "local")
        self.paths = [Path(fsspec.core.strip_protocol(last))] if here else []

    def is_folder(self) -> bool:
        with _reaching(self.url):
            return bool(self.system.isdir(self.path))

    def file(self) -> LocalFile:
        return LocalFile(partial(_streaming, self.system, self.path))


class RemoteFolder(Tree):
    def __init__(self, remote: Remote) -> None:
        self._system = remote.system
        self._root = remote.path and remote.path.rstrip("/") + "/"
        with _reaching(remote.url):
            found = remote.system.find(self._root, detail=True)
        sizes = {
            path.removeprefix(self._root): details.get("size") or 0
            for path, details in found.items()
            if not path.endswith("/")  # an object store's mark for an empty folder
        }
        for name in sizes:
            if (path := PureWindowsPath(name)).anchor or ".." in path.parts:
                raise InputError(f"{remote.url} holds {name!r}, which would lie outside its copy")
        self.names = sorted(sizes, key=lambda name: [*map(natural_order, name.split("/"))])
        self.sizes = [sizes[name] for name in self.names]
        self._folders = sorted({posixpath.dirname(name) for name in self.names})

    def file(self, name: str) -> LocalFile:
        return LocalFile(partial(_streaming, self._system, self._root + name))

    def load(self, position: int) -> bytes:
        with _reaching(path := self._root + self.names[position]):
            return self._system.cat_file(path)
