"""Run seeded jobs on every core."""

import multiprocessing
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from ungarble._threads import cores

Result = TypeVar("Result")
_jobs: list[Callable[[Any], Any]] = []  # forked processes inherit it, with all that it refers to


def on_all_cores(job: Callable[[Any], Result], items: Iterable[Any]) -> Iterator[Result]:
    """Each item's result, in order."""
    _jobs[:] = [job]
    with threadpool_limits(1), multiprocessing.get_context("fork").Pool(cores()) as pool:
        yield from pool.imap(_run, items)
    _jobs.clear()


def _run(item: Any) -> Any:
    return _jobs[0](item)
