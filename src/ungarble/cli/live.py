"""The line that shows on a terminal's standard error that a command is at work.

A thread draws it, so it also moves during imports and steps that report nothing. That thread
imports nothing, and a command that ends within `DELAY` draws nothing.
"""

import atexit
import itertools
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from typing import Any, TextIO, cast

DELAY, INTERVAL = 0.5, 0.1  # seconds before the first drawing, and between drawings
BAR = 24  # characters
UNICODE, ASCII = ("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏", "━", "╌"), ("|/-\\", "#", ".")  # spinner, done, to do


class LiveLine:
    """The current step, or between steps the `title`, with a spinner and the time so far."""

    def __init__(self, title: str, stream: TextIO) -> None:
        self._title, self._stream, self._started = title, stream, time.monotonic()
        self._step = (title, 0, 1)
        self._lock, self._ended = threading.RLock(), threading.Event()
        self._drawn = 0  # characters
        self._taken = False  # by a message whose line has not ended yet

    def progress(self, step: str, done: int, total: int) -> None:
        """The library's callback. A step of one unit is one of unknown length, and has no bar."""
        self._step = (step, done, total) if done < total else (self._title, 0, 1)

    @contextmanager
    def shown(self) -> Iterator[None]:
        """Keep the line up to date, if the stream is a terminal, and clear it afterwards."""
        if not (self._stream and self._stream.isatty()):
            yield
            return
        atexit.register(self.end)  # Ctrl-C may end the process from another thread
        threading.Thread(target=self._animate, daemon=True).start()
        try:
            with redirect_stderr(cast(TextIO, _Messages(self, self._stream))):
                yield
        finally:
            self.end()
            atexit.unregister(self.end)

    @contextmanager
    def cleared(self) -> Iterator[None]:
        """Make way for other output."""
        with self._lock:
            if self._drawn:
                self._put(" " * (self._drawn + len("^C")), "\r")
                self._drawn = 0
            yield

    def interject(self, text: str) -> int:
        """Write a warning or the like. The line returns below it."""
        with self.cleared():
            self._taken = not text.endswith("\n") if text else self._taken
            return self._stream.write(text)

    def end(self) -> None:
        """Clear the line for good."""
        with self.cleared():
            self._ended.set()

    def _animate(self) -> None:
        spinner, *bar = UNICODE if self._stream.encoding.lower().startswith("utf") else ASCII
        self._ended.wait(DELAY)
        for frame in itertools.cycle(spinner):
            with self._lock:
                if self._ended.is_set():
                    return
                if not self._taken:
                    text = f"{frame} {self._words(*bar)}".ljust(self._drawn)
                    self._drawn = self._put(text)
            self._ended.wait(INTERVAL)

    def _words(self, full: str, empty: str) -> str:
        step, done, total = self._step
        minutes, seconds = divmod(int(time.monotonic() - self._started), 60)
        words = f"{minutes}:{seconds:02} {step}"
        if total <= 1:
            return words
        return f"{words} {done:,}/{total:,} {(full * (BAR * done // total)).ljust(BAR, empty)}"

    def _put(self, text: str, end: str = "") -> int:
        """Write over the line, and return the length. A line that wrapped could not be cleared."""
        with suppress(OSError):  # a terminal that has gone must not end the job
            text = text[: (os.get_terminal_size(self._stream.fileno()).columns or 80) - 1]
            self._stream.write(f"\r{text}{end}")
            self._stream.flush()
        return len(text)


class _Messages:
    """Standard error, while a line is live on it."""

    def __init__(self, line: LiveLine, stream: TextIO) -> None:
        self.write, self._stream = line.interject, stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
