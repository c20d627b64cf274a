"""Files and folders at a URL, through fsspec."""

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote, urlsplit

from ungarble._core import InputError, optional
from ungarble.datasets.containers.folders import Tree, natural_order
from ungarble.datasets.containers.listings import list_web_folder
from ungarble.datasets.local import LocalFile
from ungarble.datasets.source import Skipped

DEEPEST = 64  # levels of folders; a link on a server may lead round in a circle
PATIENCE = 300  # seconds for which a web server may stay silent; a download may take any time
UNLISTED = "the server shows its {page} in place of a listing, so only what that links to is known"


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
        silent = isinstance(error, TimeoutError)
        cause = "the server stopped answering" if silent else str(error) or type(error).__name__
        raise InputError(f"{address} cannot be read: {cause}") from error


def _choose_options(url: str) -> dict[str, Any]:
    """Return fsspec's options for each protocol of a URL. By default HTTP stops after 300 s."""
    protocols = {part.partition("://")[0] for part in url.split("::")} & {"http", "https"}
    if not protocols:
        return {}
    aiohttp = optional("aiohttp", "cluster", "a URL")
    timeout = aiohttp.ClientTimeout(total=None, sock_connect=PATIENCE, sock_read=PATIENCE)
    options = {"client_kwargs": {"timeout": timeout}}
    return dict.fromkeys(protocols, options) if "::" in url else options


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
            self.system, self.path = fsspec.url_to_fs(url, **_choose_options(url))
        self.url, self.is_http = url, "http" in self.system.protocol
        bare = unquote(urlsplit(self.path).path) if self.is_http else self.path
        self.name = posixpath.basename(bare.rstrip("/")) or "images"
        # A URL such as zip://a::b.zip, or file:///c, leads to this machine's own files.
        last = url.split("::")[-1]
        here = fsspec.utils.get_protocol(last) in ("file", "local")
        self.paths = [Path(fsspec.core.strip_protocol(last))] if here else []

    def is_folder(self) -> bool:
        with _reaching(self.url):
            if not self.is_http:
                return bool(self.system.isdir(self.path))
            return self.path.endswith("/") or (
                self.system.info(self.path).get("mimetype") == "text/html"
            )

    def file(self) -> LocalFile:
        return LocalFile(partial(_streaming, self.system, self.path))


class RemoteFolder(Tree):
    def __init__(self, remote: Remote) -> None:
        self._remote, self._listed = remote, set[str]()
        self.others: list[Skipped] = []
        self._files: dict[str, tuple[str, int]] = {}  # each name's own path, and its size
        self._walk(remote.path.rstrip("/"), "")
        self.names = sorted(self._files, key=lambda name: [*map(natural_order, name.split("/"))])
        self._folders = sorted({*self._listed, *map(posixpath.dirname, self.names)})
        self.sizes = [self._files[name][1] for name in self.names]

    def _list(self, folder: str, prefix: str) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yield the name below a folder, and fsspec's details, of everything in it."""
        if self._remote.is_http:
            entries, page = list_web_folder(self._remote.system, folder)
            if page:
                name = prefix.rstrip("/") or "."
                self.others.append(Skipped(name, UNLISTED.format(page=page), unreadable=True))
            yield from entries.items()
            return
        for entry in self._remote.system.ls(folder, detail=True):
            step = entry["name"].rstrip("/").removeprefix(folder).lstrip("/")
            if step not in ("", "."):  # which is an object store's mark for the folder itself
                yield step, entry

    def _walk(self, folder: str, prefix: str) -> None:
        """Unlike fsspec's own walk, this does not pass over a folder that it cannot list."""
        with _reaching(posixpath.join(self._remote.url, prefix)):
            listing = list(self._list(folder, prefix))
        for step, entry in listing:
            path = entry["name"].rstrip("/")
            name = posixpath.normpath(step := prefix + step)
            if (given := Path(step)).anchor or ".." in given.parts:
                raise InputError(f"{self._remote.url} holds {step!r}, which lies outside its copy")
            if entry["type"] != "directory":
                self._files[name] = path, entry.get("size") or 0
            elif name.count("/") >= DEEPEST:
                raise InputError(f"{self._remote.url} is over the limit of {DEEPEST} levels deep")
            elif name not in self._listed:  # several web pages may link to one folder
                self._listed.add(name)
                self._walk(path, f"{name}/")

    def file(self, name: str) -> LocalFile:
        return LocalFile(partial(_streaming, self._remote.system, self._files[name][0]))

    def load(self, position: int) -> bytes:
        with _reaching(path := self._files[self.names[position]][0]):
            return self._remote.system.cat_file(path)
