"""Files on disk: a folder with everything below it, or one file alone."""

import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from pathlib import Path

from ungarble.datasets.files import Contents
from ungarble.datasets.local import LocalFile
from ungarble.datasets.source import Skipped

_DIGITS = re.compile(r"(\d+)")


def natural_order(name: str) -> tuple[list[int | str], str]:
    """A sorting key that puts 9.png before 10.png, so that consecutive images stay together."""
    parts: list[int | str] = list(_DIGITS.split(name))
    parts[1::2] = map(int, parts[1::2])
    return parts, name


class Tree(ABC):
    """Files by their paths below a root, which a copy holds in a local folder."""

    others: Sequence[Skipped] = ()
    names: list[str]
    sizes: list[int]
    _folders: list[str]

    @abstractmethod
    def file(self, name: str) -> LocalFile: ...

    @abstractmethod
    def load(self, position: int) -> bytes: ...

    def _copy(self, name: str, target: Path) -> None:
        self.file(name).copy_to(target)

    def leave_out(self, names: Collection[str]) -> None:
        """Forget files that are copied in some other way. Their folders are still made."""
        kept = [position for position, name in enumerate(self.names) if name not in names]
        self.names, self.sizes = [self.names[k] for k in kept], [self.sizes[k] for k in kept]

    def write(self, target: Path, contents: Contents) -> None:
        for folder in ("", *self._folders):
            (target / folder).mkdir(parents=True, exist_ok=True)
        for name, data in zip(self.names, contents, strict=True):
            if data is None:
                self._copy(name, target / name)
            else:
                (target / name).write_bytes(data)
                self.file(name).lend_mode(target / name)


class Folder(Tree):
    """Links are followed, and a copy holds what they led to."""

    def __init__(self, root: Path) -> None:
        self._root = f"{root.absolute()}{os.sep}"
        self.linked: list[Path] = []  # where its links lead
        self.names, self.sizes, self._folders = [], [], []
        self._walk("", {root.resolve()})

    def _walk(self, prefix: str, above: set[Path]) -> None:
        with os.scandir(self._root + prefix) as listing:
            entries = sorted(listing, key=lambda entry: natural_order(entry.name))
        for entry in entries:
            name = prefix + entry.name
            dead = entry.is_symlink() and not Path(entry).exists()
            if entry.is_symlink() and not dead:
                self.linked.append(Path(entry).resolve())
            if not dead and entry.is_dir() and (real := Path(entry).resolve()) not in above:
                self._folders.append(name)
                self._walk(name + "/", above | {real})
            elif dead or entry.is_file() or entry.is_dir():
                self.names.append(name)
                self.sizes.append(0 if dead else entry.stat().st_size)

    def file(self, name: str) -> LocalFile:
        return LocalFile(Path(self._root + name))

    def load(self, position: int) -> bytes:
        # Making a `Path` takes longer than reading a small file.
        with open(self._root + self.names[position], "rb", buffering=0) as file:  # noqa: PTH123
            return file.readall()

    def _copy(self, name: str, target: Path) -> None:
        if (origin := Path(self._root + name)).is_file():
            shutil.copy2(origin, target)
        else:  # a link that leads nowhere, or back up the tree
            target.symlink_to(origin.readlink())


class OneFile:
    others: Sequence[Skipped] = ()

    def __init__(self, name: str, file: LocalFile) -> None:
        self._file, self.names, self.sizes = file, [name], [file.size]

    def load(self, position: int) -> bytes:
        return self._file.path.read_bytes()

    def write(self, target: Path, contents: Contents) -> None:
        (data,) = contents
        if data is None:
            self._file.copy_to(target)
        else:
            target.write_bytes(data)
