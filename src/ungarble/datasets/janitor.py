"""Remove temporary files and folders after this process has ended, however it ends.

A library must leave signals to its host program, and SIGKILL cannot be handled at all. So a small
second process is told of each temporary path through a pipe. When the pipe closes, it removes the
paths that it has not been told to forget. It runs this file, which imports nothing of the package.
"""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

# The shell leaves it running in the background, deaf to the signals that end a job. It is then no
# child of this process, so it survives when a worker is killed along with its children.
DETACH = ["/bin/sh", "-c", 'trap "" TERM INT HUP; exec 3<&0; "$@" <&3 &', "sh"]


def watch(path: str) -> None:
    """Have a file or folder removed when this process ends."""
    _send(b"+", path)


def forget(path: str) -> None:
    """Withdraw a path that this process has removed itself."""
    _send(b"-", path)


def _send(sign: bytes, path: str) -> None:
    line = sign + os.fsencode(Path(path).absolute()).hex().encode() + b"\n"
    with suppress(OSError):  # without the second process, all that is lost is the clearing up
        if (process := _start()) and process.stdin:
            process.stdin.write(line)


@cache
def _start() -> "subprocess.Popen[bytes] | None":
    """Start the second process, in a session of its own so that signals to a group miss it."""
    if not sys.executable or getattr(sys, "frozen", False):  # there is no interpreter to run
        return None
    command, posix = [sys.executable, "-I", "-S", __file__], os.name == "posix"
    process = subprocess.Popen(
        [*DETACH, *command] if posix else command,
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    )
    if posix:
        process.wait()  # for the shell
    return process


def _serve() -> None:
    """Collect paths until the pipe closes, and then remove them."""
    paths: set[bytes] = set()
    for line in sys.stdin.buffer:
        if line.endswith(b"\n"):  # a line that was cut short would name another path
            (paths.add if line.startswith(b"+") else paths.discard)(line[1:-1])
    for code in paths:
        path = Path(os.fsdecode(bytes.fromhex(code.decode())))
        shutil.rmtree(path, ignore_errors=True)
        with suppress(OSError):
            path.unlink()


if __name__ == "__main__":
    _serve()
