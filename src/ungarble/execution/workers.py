"""Where the map steps of a scan run: on this machine's cores, or on a cluster."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from multiprocessing import resource_tracker
from typing import TypeVar

import loky

from ungarble._core import Array, Progress
from ungarble._threads import cores, in_background, in_order, threaded
from ungarble.datasets import Batch, Source, chunked, readable

WORTH_PROCESSES = 10_000  # image files
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}

Result = TypeVar("Result")
Chunk = range | Array
Step = Callable[[Source, Chunk], Result]
"""A plain function of one chunk of a source, which can be sent to another process."""


class Workers:
    """This machine's cores. Results come in order, so they do not depend on who worked."""

    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self._pools: dict[Source, loky.ProcessPoolExecutor] = {}

    def close(self) -> None:
        for pool in self._pools.values():
            pool.shutdown(kill_workers=True)

    def map(
        self, step: Step[Result], source: Source, chunks: Sequence[Chunk], title: str
    ) -> Iterator[Result]:
        total, done = sum(map(len, chunks)), 0
        self.progress(title, 0, total)
        for result, chunk in zip(self._results(step, source, chunks), chunks, strict=True):
            yield result
            self.progress(title, done := done + len(chunk), total)

    def _results(
        self, step: Step[Result], source: Source, chunks: Sequence[Chunk]
    ) -> Iterator[Result]:
        if not _worth_processes(source):
            return threaded(partial(step, source), chunks)
        if source not in self._pools:
            self._pools[source] = pool = loky.ProcessPoolExecutor(
                cores(), initializer=_adopt, initargs=(source, os.getpid()), env=ONE_THREAD
            )
            in_background(partial(_start, pool)).result()
        return in_order(partial(self._pools[source].submit, _run, step), chunks, 2 * cores())


def _start(pool: loky.ProcessPoolExecutor) -> None:
    """Start the processes, which inherit this thread's deafness to Ctrl-C.

    One that died of it while it was being handed the source would block the sender for ever.
    """
    if os.name == "posix":
        resource_tracker.ensure_running()  # first, since starting it unblocks the signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    pool.submit(int)


def _worth_processes(source: Source) -> bool:
    """Small files keep threads waiting for the interpreter's lock. Processes are slow to start."""
    many = source.encoded and len(source.names) >= WORTH_PROCESSES
    return many and cores() > 1 and not multiprocessing.current_process().daemon


_adopted: list[Source] = []  # in a worker process, the source that it reads


def _adopt(source: Source, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the scan to answer
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    _adopted.append(source)


def _end_with(parent: int) -> None:
    """A scan that is killed cannot stop its workers, which would wait for it forever."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _run(step: Step[Result], chunk: Chunk) -> Result:
    return step(_adopted[0], chunk)


def gather(source: Source, indices: Array) -> list[Batch]:
    """Read a sample that fits in memory, on this machine's cores."""
    parts = threaded(lambda chunk: list(readable(source, chunk)), chunked(source, indices))
    return [batch for part in parts for batch in part]
