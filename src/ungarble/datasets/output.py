"""Outputs never touch an input, and appear whole or not at all."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ungarble._core import InputError


def check_output(
    out: Path, inputs: Iterable[Path], *, overwrite: bool, folder: bool = False
) -> None:
    """Refuse an output that would harm an input, or replace something unasked."""
    # Replacing a link removes the link itself, so both of its ends matter.
    places = {out.resolve(), _unfollowed(out)}
    for given in inputs:
        if out.exists() and given.exists() and out.samefile(given):
            raise InputError(f"the output {out} is the input {given}")
        for place in places:
            for held in {given.resolve(), *map(_unfollowed, (given, *given.absolute().parents))}:
                if _within(held, place):
                    raise InputError(f"the output {out} contains the input {given}")
            if _within(place, given.resolve()):
                raise InputError(f"the output {out} lies inside the input {given}")
    if _within(Path.cwd(), out.resolve()):
        raise InputError(f"the output {out} would replace the working folder: name a new one")
    if out.exists() or out.is_symlink():
        if not overwrite:
            raise InputError(f"{out} exists already: pass --overwrite to replace it")
        if out.exists() and out.is_dir() != folder:
            found, wanted = ("file", "folder") if folder else ("folder", "file")
            raise InputError(f"{out} is a {found}, and the output is a {wanted}")


def _unfollowed(path: Path) -> Path:
    """Where the last step of a path lies, even if that step is a link."""
    return path.parent.resolve() / path.name if path.is_symlink() else path.resolve()


def _within(inner: Path, outer: Path) -> bool:
    """By name or by identity, for a disk may ignore letter case."""
    if inner.is_relative_to(outer):
        return True
    if outer.is_symlink() or not outer.exists():
        return False
    return any(step.exists() and step.samefile(outer) for step in (inner, *inner.parents))


@contextmanager
def staged(out: Path, beside: Sequence[Path] = ()) -> Iterator[Path]:
    """Yield a scratch path to write to, and move it to `out` if all goes well.

    The files `beside` it are written under their own names next to the scratch path. They go
    first, so that an output that exists is complete.
    """
    out = out.absolute()
    out.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".ungarble-", dir=out.parent))
    try:
        (scratch / "new").mkdir()
        (scratch / "old").mkdir()
        yield scratch / "new" / out.name
        for path in (*beside, out):
            new = scratch / "new" / path.name
            if path.is_dir() or (new.is_dir() != path.is_dir() and path.is_symlink()):
                path.rename(scratch / "old" / path.name)
            if new.exists():
                new.replace(path)
            else:
                path.unlink(missing_ok=True)
    finally:
        shutil.rmtree(scratch)
