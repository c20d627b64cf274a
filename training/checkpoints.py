"""Keep the work of a stage as it goes, so that it resumes after a stop.

A stage's parallel jobs are each kept when they end, and a network after each epoch. Every file is
named after the stage's inputs and the code that made it, so stale work is never reused. Outside a
stage, nothing is kept.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from training import fingerprints

LARGE = 20_000_000  # bytes
_open: list[tuple[Path, str]] = []  # the folder, and the checksum of the inputs. Forks inherit it


@contextmanager
def keeping(folder: Path, inputs: str) -> Iterator[None]:
    """Keep work in a folder during a block. If that succeeds, drop the files it did not use."""
    folder.mkdir(parents=True, exist_ok=True)
    (started := folder / "started").touch()
    _open.append((folder, inputs))
    try:
        yield
    finally:
        _open.pop()
    for path in folder.iterdir():
        if path.stat().st_mtime < started.stat().st_mtime:
            path.unlink()


def name_file(function: Callable[..., Any], *details: object) -> Path | None:
    """Name the file for one result of a function, or return None outside a stage."""
    if not _open:
        return None
    (folder, inputs), function = (
        _open[-1],
        function.func if isinstance(function, partial) else function,
    )
    code = fingerprints.digest_files(fingerprints.find_training_code([function.__module__]))
    return folder / fingerprints.digest([inputs, code, function.__qualname__, *details])


def save(value: object, path: Path) -> None:
    """Write a value whole or not at all."""
    joblib.dump(value, unfinished := path.with_suffix(".part"))
    unfinished.replace(path)


def load(path: Path, mapped: bool = False) -> Any:
    """Read a value. The arrays of a large one may be `mapped`, and not copied into memory."""
    path.touch()
    return joblib.load(path, mmap_mode="c" if mapped and path.stat().st_size > LARGE else None)


def resume(
    function: Callable[..., Any], epochs: int, *parts: Any, key: object = ""
) -> Iterator[int]:
    """Yield the numbers of the epochs that are still to run, and keep the state after each.

    Args:
        function: The one that trains.
        epochs: How many there are in all.
        parts: Whatever an epoch changes: modules, optimisers and schedules of torch, generators
            and arrays of NumPy, lists and dictionaries. They are restored in place.
        key: Tells apart several trainings by one function.
    """
    import torch

    done, path = 0, name_file(function, epochs, key)
    if path and path.exists():
        done, random, states = load(path)
        torch.set_rng_state(random)
        for part, state in zip(parts, states, strict=True):
            _restore(part, state)
    for epoch in range(done, epochs):
        yield epoch
        if path:
            save((epoch + 1, torch.get_rng_state(), [*map(_capture, parts)]), path)


def _capture(part: Any) -> Any:
    if isinstance(part, np.random.Generator):
        return part.bit_generator.state
    return part.state_dict() if hasattr(part, "state_dict") else part


def _restore(part: Any, state: Any) -> None:
    if isinstance(part, np.random.Generator):
        part.bit_generator.state = state
    elif isinstance(part, dict):
        part.update(state)
    elif isinstance(part, list | np.ndarray):
        part[:] = state
    else:
        part.load_state_dict(state)
