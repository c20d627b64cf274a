"""Outputs never touch an input, and appear whole or not at all."""

import errno
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ungarble._core import InputError


def check_output(
    out: Path, inputs: Iterable[Path], *, overwrite: bool, folder: bool = False
) -> None:
    """Refuse an output that would harm an input, or replace something unasked."""
    if re.match(r"\w{2,}:/", str(out)):  # `Path` has dropped the second slash
        raise InputError("an output must be a local path, and not a URL")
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
    prefix = f".ungarble-{zlib.crc32(os.fsencode(out.name)):08x}-"
    abandoned = list(out.parent.glob(f"{prefix}*"))
    scratch = Path(tempfile.mkdtemp(prefix=prefix, dir=out.parent))
    new, old = scratch / "new", scratch / "old"
    try:
        # What a killed run left is moved before it is deleted. Were that run alive after all,
        # it would fail, and could not publish half of its work.
        for path in abandoned:
            with suppress(OSError):
                shutil.rmtree(path.rename(scratch / path.name))
        new.mkdir()
        old.mkdir()
        yield new / out.name
        _publish([*beside, out], new, old)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise OSError(
                error.errno, f"{os.strerror(error.errno)}; nothing was written", out
            ) from None
        raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _publish(paths: Sequence[Path], new: Path, old: Path) -> None:
    """Retire the old outputs, and bring in the new. An interruption puts everything back."""
    moves = [(path, old / path.name) for path in reversed(paths)]
    moves += [(new / path.name, path) for path in paths]
    moves = [move for move in moves if os.path.lexists(move[0])]
    try:
        for origin, target in moves:
            origin.rename(target)
    except BaseException:
        for origin, target in reversed(moves):
            if os.path.lexists(target) and not os.path.lexists(origin):
                target.rename(origin)
        raise
