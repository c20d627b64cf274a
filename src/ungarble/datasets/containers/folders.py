"""Files on disk: a folder with everything below it, or one file alone."""

import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from ungarble._core import InputError
from ungarble.datasets.files import Contents
from ungarble.datasets.local import BLOCK, LocalFile
from ungarble.datasets.source import Skipped

Parts = Iterable[bytes | Iterable[bytes] | None]
"""`Contents`, in which a large file may come a part at a time."""
Names = Mapping[str, str] | None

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

    def write(self, target: Path, contents: Parts, renamed: Names = None) -> list[Skipped]:
        """Write a copy. Files with new contents may take the new names in `renamed`."""
        for folder in ("", *self._folders):
            (target / folder).mkdir(parents=True, exist_ok=True)
        missing = [each for each in self.others if each.unreadable]
        for position, (name, data) in enumerate(zip(self.names, contents, strict=True)):
            if data is not None:
                path = target / (renamed or {}).get(name, name)
                with path.open("wb") as file:
                    file.writelines([data] if isinstance(data, bytes) else data)
                self.file(name).lend_mode(path)
                continue
            try:
                self._copy(name, target / name)
            except (OSError, InputError):
                if not (failure := self._unreadable(position)):
                    raise  # the fault is with the output
                (target / name).unlink(missing_ok=True)
                missing.append(failure)
        return missing

    def _unreadable(self, position: int) -> Skipped | None:
        try:
            file = self.file(self.names[position])
            with file.path.open("rb") as stream:
                while stream.read(BLOCK):
                    pass
        except (OSError, InputError) as error:
            return Skipped.because(self.names[position], error)
        return None


class Folder(Tree):
    """Links are followed, and a copy holds what they led to.

    One that leads nowhere, or to a folder above itself, is copied as a link.
    """

    def __init__(self, root: Path) -> None:
        self._root = f"{root.absolute()}{os.sep}"
        self.linked: list[Path] = []  # where its links lead
        self.names, self.sizes, self._folders = [], [], []
        self.others: list[Skipped] = []
        self._unfollowed: set[str] = set()
        self._walk("", [root.resolve()])

    def _walk(self, prefix: str, above: list[Path]) -> None:
        with os.scandir(self._root + prefix) as listing:
            entries = sorted(listing, key=lambda entry: natural_order(entry.name))
        for entry in entries:
            try:
                self._note(entry, prefix + entry.name, above)
            except OSError as error:
                self.others.append(Skipped.because(prefix + entry.name, error))

    def _note(self, entry: os.DirEntry[str], name: str, above: list[Path]) -> None:
        if entry.is_symlink():
            real = Path(os.path.realpath(entry))
            if not Path(entry).exists() or any(each.is_relative_to(real) for each in above):
                self._unfollowed.add(name)
                self.names.append(name)
                self.sizes.append(0)
                return
            self.linked.append(real)
        if entry.is_dir():
            self._walk(f"{name}/", [*above, Path(entry).resolve()])
            self._folders.append(name)
        elif entry.is_file():
            self.sizes.append(entry.stat().st_size)
            self.names.append(name)
        else:
            self.others.append(Skipped(name, "a special file, which is not copied"))

    def write(self, target: Path, contents: Parts, renamed: Names = None) -> list[Skipped]:
        missing = super().write(target, contents, renamed)
        for folder in (*self._folders, ""):  # innermost first, since some may be read-only
            shutil.copystat(self._root + folder, target / folder)
        return missing

    def file(self, name: str) -> LocalFile:
        return LocalFile(Path(self._root + name))

    def load(self, position: int) -> bytes:
        # Making a `Path` takes longer than reading a small file.
        with open(self._root + self.names[position], "rb", buffering=0) as file:  # noqa: PTH123
            return file.readall()

    def _copy(self, name: str, target: Path) -> None:
        if name in self._unfollowed:
            target.symlink_to(Path(self._root + name).readlink())
        else:
            shutil.copy2(self._root + name, target)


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
