"""Run a map step over a source, a chunk at a time, on every core.

Decoders and compiled loops release the interpreter's lock, so threads are enough.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from ungarble._core import Progress
from ungarble.datasets import Source

WORTH_THREADS = 200_000

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_large(
    function: Callable[[Item], Result], items: Iterable[Item], samples: int
) -> list[Result]:
    """The function's result for each item, on every core if it handles so many samples."""
    if samples < WORTH_THREADS:
        return list(map(function, items))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(function, items))


def map_chunks(
    function: Callable[[Source, Sequence[int]], Result],
    source: Source,
    chunks: Sequence[Sequence[int]],
    progress: Progress,
    step: str,
) -> Iterator[Result]:
    """The function's result for each chunk, in order."""
    workers, total, done = os.cpu_count() or 1, sum(map(len, chunks)), 0
    progress(step, 0, total)
    with ThreadPoolExecutor(workers) as pool:
        running: deque[Future[Result]] = deque()
        for position, chunk in enumerate(chunks):
            ahead = chunks[position + len(running) : position + workers + 1]
            running.extend(pool.submit(function, source, each) for each in ahead)
            yield running.popleft().result()
            done += len(chunk)
            progress(step, done, total)
