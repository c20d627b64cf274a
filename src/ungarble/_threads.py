"""Work on every core. Decoders and compiled loops release the interpreter's lock, so threads do."""

import itertools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

WORTH_THREADS = 200_000  # samples

Item = TypeVar("Item")
Result = TypeVar("Result")


def cores() -> int:
    """Those that this process may use, which a container or `taskset` may make fewer."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(
    submit: Callable[[Item], "Future[Result]"], items: Iterable[Item], ahead: int
) -> Iterator[Result]:
    """Each item's result. Only so many are under way at once, so that memory stays flat."""
    futures = map(submit, items)
    running = deque(itertools.islice(futures, ahead))
    try:
        while running:
            result = running.popleft().result()
            running.extend(itertools.islice(futures, 1))
            yield result
    finally:
        for future in running:
            future.cancel()


def threaded(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, on every core."""
    with ThreadPoolExecutor(cores()) as pool:
        yield from in_order(lambda item: pool.submit(function, item), items, 2 * cores())


def map_large(
    function: Callable[[Item], Result], items: Iterable[Item], samples: int
) -> Iterator[Result]:
    """The function's result for each item, on every core if it handles so many samples."""
    return (map if samples < WORTH_THREADS else threaded)(function, items)
