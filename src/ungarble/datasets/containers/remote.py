"""Files and folders at a URL, through fsspec."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote, urlsplit

from ungarble._core import InputError, optional
from ungarble.datasets.containers.folders import Tree, natural_order
from ungarble.datasets.local import LocalFile

DEEPEST = 64  # levels of folders; a link on a server may lead round in a circle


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
        self.url, self.is_http = url, "http" in self.system.protocol
        bare = unquote(urlsplit(self.path).path) if self.is_http else self.path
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
        self._remote, self._folders = remote, []
        self._files: dict[str, tuple[str, int]] = {}  # each name's own path, and its size
        self._walk(remote.path.rstrip("/"), "")
        self.names = sorted(self._files, key=lambda name: [*map(natural_order, name.split("/"))])
        self._folders += sorted({*map(posixpath.dirname, self.names)})
        self.sizes = [self._files[name][1] for name in self.names]

    def _walk(self, folder: str, prefix: str) -> None:
        """Unlike fsspec's own walk, this does not pass over a folder that it cannot list."""
        system, http = self._remote.system, self._remote.is_http
        with _reaching(posixpath.join(self._remote.url, prefix)):
            listing = system.ls(folder + "/" * http, detail=True)
        for entry in listing:
            path = entry["name"].rstrip("/")
            step = path.removeprefix(folder).lstrip("/")
            if step in ("", ".") or (http and re.search(r"[?#:]|^\.\.(/|$)", step)):
                continue  # an object store's mark for a folder, or a page's other links
            name = posixpath.normpath(step := prefix + (unquote(step) if http else step))
            if (given := Path(step)).anchor or ".." in given.parts:
                raise InputError(f"{self._remote.url} holds {step!r}, which lies outside its copy")
            if entry["type"] != "directory":
                self._files[name] = path, entry.get("size") or 0
            elif name.count("/") < DEEPEST:
                self._folders.append(name)
                self._walk(path, f"{name}/")
            else:
                raise InputError(f"{self._remote.url} is over the limit of {DEEPEST} levels deep")

    def file(self, name: str) -> LocalFile:
        return LocalFile(partial(_streaming, self._remote.system, self._files[name][0]))

    def load(self, position: int) -> bytes:
        with _reaching(path := self._files[self.names[position]][0]):
            return self._remote.system.cat_file(path)
