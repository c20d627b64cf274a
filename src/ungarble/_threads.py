"""Work on every core. Decoders and kernels release the interpreter's lock, so threads do."""

import itertools
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import loky

WORTH_THREADS = 200_000  # samples
AT_ONCE = 80_000_000  # samples that threads may work on together, for the sake of memory

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def cores() -> int:
    """Those that this process may use, which `taskset` or a container's quota may make fewer."""
    return loky.cpu_count()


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


def threaded(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int = 0
) -> Generator[Result, None, None]:
    """Like `map`, on every core. An error or Ctrl-C does not wait for the work under way."""
    pool = ThreadPoolExecutor(threads := threads or cores())
    try:
        yield from in_order(lambda item: pool.submit(function, item), items, 2 * threads)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def in_background(function: Callable[[], Result]) -> "Future[Result]":
    """Run on a thread that Ctrl-C does not reach, and that does not keep the process alive."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(function())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def map_large(
    function: Callable[[Item], Result], items: Iterable[Item], samples: int
) -> Iterator[Result]:
    """The function's result for each item, on threads if each has so many samples as to gain."""
    if samples < WORTH_THREADS or threads_for(samples) < 2:
        return map(function, items)
    return threaded(function, items, threads_for(samples))


def threads_for(samples: int) -> int:
    """How many may work at once, if each holds so many samples."""
    return max(min(cores(), AT_ONCE // max(samples, 1)), 1)
