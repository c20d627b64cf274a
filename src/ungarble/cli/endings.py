"""How every command ends: its exit status, its error message, Ctrl-C and SIGTERM."""

import atexit
import io
import json
import os
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Sequence
from typing import Any, NoReturn

import typer
from typer.core import TyperGroup

from ungarble._display import LANGUAGE

FAILED, INTERRUPTED, PIPE_CLOSED = 2, 130, 141
SIGNALLED = 128  # a shell adds this to the number of the signal that ended a process
GRACE = 2.0  # seconds that a job gets to clear up after a signal


class Terminated(BaseException):
    """SIGTERM arrived. Like `KeyboardInterrupt`, it passes every `except Exception`."""


class Commands(TyperGroup):
    """The status 1 is an answer about the data, so no failure may end in it."""

    def main(self, args: Sequence[str] | None = None, *more: Any, **options: Any) -> NoReturn:
        words = sys.argv[1:] if args is None else list(args)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # a name may be in any script
        options["standalone_mode"] = False
        language = LANGUAGE.set("Shell")
        try:
            status = super().main(words, *more, **options)
        except (KeyboardInterrupt, typer.Abort):
            status = INTERRUPTED
        except Terminated:
            status = SIGNALLED + signal.SIGTERM
        except SystemExit:  # as Typer and Rich answer a pipe whose reader has left
            status = PIPE_CLOSED
        except Exception as error:
            status, message = FAILED, _told(error)
            if "--json" in words:
                typer.echo(json.dumps({"error": message}))
        LANGUAGE.reset(language)
        sys.exit(int(status or 0))


def _told(error: Exception) -> str:
    """Tell of a failure on standard error, and return its message."""
    if hasattr(error, "show") and hasattr(error, "format_message"):  # bad usage
        error.show()
        return str(error.format_message())
    from ungarble._core import InputError, printable

    if isinstance(error, OSError) and error.strerror:
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    elif isinstance(error, MemoryError):
        message = "there is not enough memory"
    elif isinstance(error, InputError | OSError):
        message = str(error)
    else:
        traceback.print_exception(error)
        message = f"it crashed, which is a bug ({type(error).__name__}: {error})"
    typer.echo(f"ungarble: {printable(message)}", err=True)
    return message


def _terminate(*_: object) -> NoReturn:
    """Unwind the job. A second SIGTERM, as `timeout` sends, must not cut the clearing up short."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise Terminated


def end_soon_after_signal(*, interrupt: bool) -> None:
    """End the process shortly after SIGTERM, or with `interrupt` Ctrl-C, whatever its threads do.

    A compiled loop cannot be interrupted, and a library may swallow `KeyboardInterrupt`. So a
    thread of its own hears of the signal, through the socket that Python writes its number to.
    """
    if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, _terminate)
    endings = {signal.SIGTERM, signal.SIGINT} if interrupt else {signal.SIGTERM}
    listener, bell = socket.socketpair()
    bell.setblocking(False)
    signal.set_wakeup_fd(bell.detach(), warn_on_full_buffer=False)

    def watch() -> None:
        while (number := listener.recv(1)[0]) not in endings:
            pass
        time.sleep(GRACE)
        clearing = threading.Thread(target=atexit._run_exitfuncs, daemon=True)
        clearing.start()  # which deletes temporary files
        clearing.join(GRACE)
        os._exit(SIGNALLED + number)

    threading.Thread(target=watch, daemon=True).start()
