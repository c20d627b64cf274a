"""Run seeded jobs on every core."""

import multiprocessing
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from training import checkpoints
from ungarble._threads import cores

Result = TypeVar("Result")
_jobs: list[Callable[[Any], Any]] = []  # forked processes inherit it, with all that it refers to


def on_all_cores(job: Callable[[Any], Result], items: Iterable[Any]) -> Iterator[Result]:
    """Yield each item's result, in order. Within a stage, a result that was kept is reused."""
    _jobs[:] = [job]
    stem = checkpoints.name_file(job)
    tasks = [(item, stem and stem.with_name(f"{stem.name} {item}")) for item in items]
    with threadpool_limits(1), multiprocessing.get_context("fork").Pool(cores()) as pool:
        for result, (_, path) in zip(pool.imap(_run, tasks), tasks, strict=True):
            yield checkpoints.load(path, mapped=True) if path else result
    _jobs.clear()


def _run(task: tuple[Any, Path | None]) -> Any:
    item, path = task
    if not path:
        return _jobs[0](item)
    if not path.exists():
        checkpoints.save(_jobs[0](item), path)
    return None
