"""Files on disk: a folder with everything below it, or one file alone."""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from ungarble.datasets.files import Rewrite


def natural_order(name: str) -> tuple[list[int | str], str]:
    """A sorting key that puts 9.png before 10.png, so that consecutive images stay together."""
    parts = re.split(r"(\d+)", name)
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], name


def _copy(origin: Path, target: Path, rewrite: Rewrite | None) -> None:
    if not origin.is_file():  # a link that leads nowhere, or back up the tree
        target.symlink_to(origin.readlink())
    elif rewrite:
        target.write_bytes(rewrite(origin.read_bytes()))
    else:
        shutil.copy2(origin, target)


class Folder:
    """Links are followed, and a copy holds what they led to."""

    def __init__(self, root: Path) -> None:
        self.paths = [root]
        self._folders: list[str] = []
        self.sizes: dict[str, int] = {}
        self._walk(root, "", {root.resolve()})

    def _walk(self, folder: Path, prefix: str, above: set[Path]) -> None:
        for entry in sorted(folder.iterdir(), key=lambda path: natural_order(path.name)):
            name, linked = prefix + entry.name, entry.is_symlink()
            if linked and entry.exists():
                self.paths.append(entry.resolve())
            if entry.is_file():
                self.sizes[name] = entry.stat().st_size
            elif entry.is_dir() and entry.resolve() not in above:
                self._folders.append(name)
                self._walk(entry, name + "/", above | {entry.resolve()})
            elif linked:
                self.sizes[name] = 0

    def load(self, name: str) -> bytes:
        return (self.paths[0] / name).read_bytes()

    def write(self, target: Path, rewrites: Mapping[str, Rewrite]) -> None:
        for folder in ("", *self._folders):
            (target / folder).mkdir()
        for name in self.sizes:
            _copy(self.paths[0] / name, target / name, rewrites.get(name))


class OneFile:
    def __init__(self, path: Path) -> None:
        self.paths = [path]
        self.sizes = {path.name: path.stat().st_size}

    def load(self, name: str) -> bytes:
        return self.paths[0].read_bytes()

    def write(self, target: Path, rewrites: Mapping[str, Rewrite]) -> None:
        _copy(self.paths[0], target, rewrites.get(self.paths[0].name))
