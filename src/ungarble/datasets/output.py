"""The guard that every output passes.

An output never touches an input, replaces nothing unasked, and appears whole or not at all.
"""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ungarble._core import InputError, PathLike
from ungarble.datasets.staging import publish, scratch_for

Written = Callable[[Path], Collection[str]]
"""Given a folder, the files in it that an earlier run of the same job wrote."""

LITTER = frozenset({".DS_Store", "Thumbs.db", "desktop.ini"})  # that file browsers leave behind


@dataclass(frozen=True)
class Output:
    """A path that has passed the guard, with the files that go beside it."""

    path: Path
    beside: Sequence[Path]
    _written: Written | None
    _found: Sequence[object]  # what lay at each of these paths when they were claimed

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """Yield a scratch path to write to, and move it into place if all goes well.

        The files `beside` the output are written under their own names next to the scratch path.
        They move first, so that an output that exists is complete.
        """
        paths = [*self.beside, self.path]
        with scratch_for(self.path) as scratch:
            yield scratch / self.path.name
            for path, found in zip(paths, self._found, strict=True):
                if _identity(path) not in (found, None):
                    happened = "changed" if found else "appeared"
                    raise InputError(f"{path} {happened} while this job ran: nothing was written")
            if self._written:
                _check_ours(self.path, self._written)
            publish(scratch, paths)


def claim(
    out: PathLike,
    protected: Iterable[Path] = (),
    *,
    overwrite: bool,
    folder: Written | None = None,
    beside: Sequence[Path] = (),
) -> Output:
    """Check an output before the work for it starts.

    Args:
        out: The file to write, or with `folder`, the folder.
        protected: The job's inputs, with the places that their links lead to.
        overwrite: Allow a file, an empty folder or an earlier output to be replaced.
        folder: How to tell an earlier output.
        beside: Further files in the same folder, which belong to the output.
    """
    path, protected = Path(out), list(protected)
    if re.match(r"\w{2,}:/", str(path)):  # `Path` has dropped the second slash
        raise InputError("an output must be a local path, and not a URL")
    for each in (path, *beside):
        check_apart(each, protected, "the input")
        if _within(Path.cwd(), _real(each)):
            raise InputError(f"the output {each} would replace the working folder: name a new one")
        if each.name == "..":
            raise InputError(f"the output {each} must end in its own name, and not in '..'")
        _check_replaceable(each, folder if each is path else None, overwrite)
    _check_writable(path)
    return Output(path, beside, folder, [_identity(each) for each in (*beside, path)])


def check_apart(out: Path, others: Iterable[Path], role: str) -> None:
    """Refuse an output that is, contains or lies inside one of the `others`, through links too."""
    places = {_real(out), _unfollowed(out)}  # replacing a link removes the link itself
    for other in others:
        if _real(out) == _real(other) or _is_same(out, other):
            raise InputError(f"the output {out} is {role} {other}")
        steps = {_real(other), *map(_unfollowed, (other, *other.absolute().parents))}
        for place in places:
            if any(_within(step, place) for step in steps):
                raise InputError(f"the output {out} contains {role} {other}")
            if _within(place, _real(other)):
                raise InputError(f"the output {out} lies inside {role} {other}")


def _check_replaceable(path: Path, folder: Written | None, overwrite: bool) -> None:
    if path.exists():
        if not (path.is_file() or path.is_dir()) or _is_stream(path):
            raise InputError(f"{path} is a special file, which is never replaced")
        if path.is_dir() != bool(folder):
            found, wanted = ("file", "folder") if folder else ("folder", "file")
            raise InputError(f"{path} is a {found}, and the output is a {wanted}")
        if folder:
            _check_ours(path, folder)
    if os.path.lexists(path) and not overwrite:
        raise InputError(f"{path} exists already: pass --overwrite to replace it")


def _is_stream(path: Path) -> bool:
    """Such as /dev/stdout, which leads to an ordinary file if the shell has redirected it."""
    return path.is_symlink() and _unfollowed(path).parts[1] in ("dev", "proc")


def _check_ours(folder: Path, written: Written) -> None:
    if not folder.is_dir():
        return
    ours = frozenset(written(folder))
    for name in files_below(folder):
        if name not in ours and Path(name).name not in LITTER:
            raise InputError(
                f"{folder} exists, and is no untouched output of this command: replacing it would "
                f"lose {name}. Name a new folder"
            )


def files_below(folder: Path, prefix: str = "") -> Iterator[str]:
    """All that a folder holds but its subfolders, by path. Links are not followed."""
    with os.scandir(folder / prefix) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from files_below(folder, f"{prefix}{entry.name}/")
            else:
                yield prefix + entry.name


def _check_writable(path: Path) -> None:
    nearest = next(step for step in path.absolute().parents if os.path.lexists(step))
    if not nearest.is_dir():
        raise InputError(f"{path} cannot be written: {nearest} is no folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{path} cannot be written: there is no permission to write in {nearest}")


def _identity(path: Path) -> tuple[int, ...] | None:
    """What lies at a path. A folder's contents are checked on their own."""
    if not os.path.lexists(path):
        return None
    stat = path.lstat()
    return (stat.st_ino,) if path.is_dir() else (stat.st_ino, stat.st_size, stat.st_mtime_ns)


def _real(path: Path) -> Path:
    """Unlike `Path.resolve`, this accepts links that form a loop."""
    return Path(os.path.realpath(path))


def _unfollowed(path: Path) -> Path:
    """Where the last step of a path lies, even if that step is a link."""
    return _real(path.parent) / path.name if path.is_symlink() else _real(path)


def _is_same(first: Path, second: Path) -> bool:
    return first.exists() and second.exists() and first.samefile(second)


def _within(inner: Path, outer: Path) -> bool:
    """By name or by identity, for a disk may ignore letter case."""
    if inner.is_relative_to(outer):
        return True
    if outer.is_symlink() or not outer.exists():
        return False
    return any(_is_same(step, outer) for step in (inner, *inner.parents))
