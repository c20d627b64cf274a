"""Run a map step over a source, a chunk at a time, on every core.

Decoders and compiled loops release the interpreter's lock, so threads are enough.
"""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from ungarble._core import Progress
from ungarble.datasets import Source

Result = TypeVar("Result")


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
