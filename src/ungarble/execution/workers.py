"""Where the map steps of a scan run: on this machine's cores, or on a cluster."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from multiprocessing import resource_tracker
from typing import TypeVar

import loky
import numpy as np

from ungarble._core import Array, Progress
from ungarble._threads import cores, in_background, threaded, threads_for
from ungarble.datasets import Batch, Source, chunked, readable
from ungarble.datasets.parts import Part

WORTH_PROCESSES = 5_000  # image files
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}

Result = TypeVar("Result")
Chunk = range | Array
Step = Callable[[Source, Chunk], Result]
"""A plain function of one chunk of a source, which can be sent to another process."""
Job = Callable[[Source, "Workers"], Result]
"""The same for a whole source, with workers for its steps."""


class Workers:
    """This machine's cores. Results come in order, so they do not depend on who worked."""

    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self._crews: dict[Source, _Crew] = {}
        _keep_freed_memory()

    def close(self) -> None:
        """Let go of all that is held for the sources so far."""
        while self._crews:
            self._crews.popitem()[1].close()

    def map(
        self,
        step: Step[Result],
        source: Source,
        chunks: Sequence[Chunk],
        title: str,
        samples: int = 0,
    ) -> Iterator[Result]:
        """Each chunk's result. A step that holds many `samples` at once gets fewer threads."""
        total, done = sum(map(len, chunks)), 0
        self.progress(title, 0, total)
        for result, chunk in zip(self._results(step, source, chunks, samples), chunks, strict=True):
            yield result
            self.progress(title, done := done + len(chunk), total)

    def map_parts(
        self, job: Job[Result], source: Source, runs: Sequence[range]
    ) -> Iterator[Result]:
        """The result of a whole job for each part of a source, one part after another."""
        progress = self.progress
        try:
            for number, run in enumerate(runs, 1):
                self.progress = partial(_of_part, progress, f"Part {number:,} of {len(runs):,}")
                yield job(Part(source, run), self)
                self.close()
        finally:
            self.progress = progress

    def map_here(
        self, step: Step[Result], source: Source, chunks: Sequence[Chunk]
    ) -> Iterator[Result]:
        """For a step that is mostly Python, which only this machine's processes can share."""
        if crew := self._crews.get(source):
            return crew.map(step, chunks)
        return map(partial(step, source), chunks)

    def _results(
        self, step: Step[Result], source: Source, chunks: Sequence[Chunk], samples: int
    ) -> Iterator[Result]:
        if not _worth_processes(source):
            return threaded(partial(step, source), chunks, threads_for(samples))
        if source not in self._crews:
            self._crews[source] = _Crew(source)
        return self._crews[source].map(step, chunks)


def _of_part(progress: Progress, part: str, step: str, done: int, total: int) -> None:
    progress(f"{part}: {step}", done, total)


class _Crew:
    """This process, and another for each further core. Until those are ready it works alone."""

    def __init__(self, source: Source) -> None:
        self._source, self._others = source, max(cores() - 1, 1)
        self._pool = loky.ProcessPoolExecutor(
            self._others, initializer=_adopt, initargs=(source, os.getpid()), env=ONE_THREAD
        )
        self._started = in_background(partial(_start, self._pool))
        self._busy_here = threading.Lock()

    def close(self) -> None:
        self._started.exception()
        self._pool.shutdown(kill_workers=True)

    def map(self, step: Step[Result], chunks: Sequence[Chunk]) -> Iterator[Result]:
        def run(chunk: Chunk) -> Result:
            while not self._busy_here.acquire(timeout=0 if self._is_ready else 0.02):
                if self._is_ready:
                    return self._pool.submit(_run, step, chunk).result()
            try:
                return step(self._source, chunk)
            finally:
                self._busy_here.release()

        # Of a long job each process gets a chunk ahead, so that it never waits for the next.
        ahead = len(chunks) > 8 * cores()
        return threaded(run, chunks, 1 + self._others * (1 + ahead))

    @property
    def _is_ready(self) -> bool:
        return self._started.done() and self._started.result().done()


def _start(pool: loky.ProcessPoolExecutor) -> "Future[int]":
    """Start the processes, which inherit this thread's deafness to Ctrl-C.

    One that died of it while it was being handed the source would block the sender for ever.
    """
    if os.name == "posix":
        resource_tracker.ensure_running()  # first, since starting it unblocks the signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    return pool.submit(int)


def _keep_freed_memory() -> None:
    """Once it has freed a block this large, glibc reuses smaller ones instead of giving them back.

    Otherwise the pages of every batch are mapped anew, which is a tenth of a scan's time.
    """
    np.empty(30 << 20, np.uint8)


def _worth_processes(source: Source) -> bool:
    """Small files keep threads waiting for the interpreter's lock. Processes are slow to start."""
    many = source.encoded and len(source.names) >= WORTH_PROCESSES
    return many and cores() > 1 and not multiprocessing.current_process().daemon


_adopted: list[Source] = []  # in a worker process, the source that it reads


def _adopt(source: Source, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the scan to answer
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    _adopted.append(source)
    _keep_freed_memory()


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
