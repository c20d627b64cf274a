"""An output is built in a hidden folder beside its place, and then moved there."""

import errno
import os
import stat
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ungarble.datasets import janitor

FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def scratch_for(out: Path) -> Iterator[Path]:
    """Yield an empty folder that stands for the one that `out` lies in, and remove it afterwards.

    An error in there is told by the path that the user knows.
    """
    place = out.absolute().parent
    place.mkdir(parents=True, exist_ok=True)
    prefix = f".ungarble-{zlib.crc32(os.fsencode(out.name)):08x}-"
    abandoned = list(place.glob(f"{prefix}*"))
    try:
        with tempfile.TemporaryDirectory("", prefix, place, ignore_cleanup_errors=True) as scratch:
            janitor.watch(scratch)
            # What a killed run left is moved in here to be deleted. Were that run alive after
            # all, it would fail, and could not publish half of its work.
            for path in abandoned:
                with suppress(OSError):
                    path.rename(Path(scratch, path.name))
            (new := Path(scratch, "new")).mkdir()
            yield new
        janitor.forget(scratch)  # not after an error, which may have cut the removal short
    except OSError as error:
        names = (str(name) for name in (error.filename, error.filename2))
        hidden = next((name for name in names if prefix in name), "")
        if not error.errno or not (hidden or error.errno in FULL):
            raise
        below = Path(hidden.partition(prefix)[2]).parts[2:]
        shown = out.parent.joinpath(*below) if below and error.errno not in FULL else out
        cause = f"{os.strerror(error.errno)}; nothing was written"
        raise OSError(error.errno, cause, str(shown)) from None


def publish(new: Path, paths: Sequence[Path]) -> None:
    """Retire what lies at `paths`, and bring in their namesakes from the scratch folder `new`.

    An interruption puts everything back.
    """
    (old := new.with_name("old")).mkdir()
    moves = [(path, old / path.name) for path in reversed(paths)]
    moves += [(new / path.name, path) for path in paths]
    moves = [move for move in moves if os.path.lexists(move[0])]
    try:
        for origin, target in moves:
            _move(origin, target)
    except BaseException:
        for origin, target in reversed(moves):
            if os.path.lexists(target) and not os.path.lexists(origin):
                _move(target, origin)
        raise


def _move(origin: Path, target: Path) -> None:
    """A read-only folder cannot move to another parent, so it is writable for that moment."""
    mode = origin.lstat().st_mode
    locked = stat.S_ISDIR(mode) and not mode & stat.S_IWUSR
    if locked:
        origin.chmod(mode | stat.S_IWUSR)
    origin.rename(target)
    if locked:
        target.chmod(mode)
