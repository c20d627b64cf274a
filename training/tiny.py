"""Tiny mode, in which a benchmark or a training stage runs in seconds on stand-in data.

It shows that the code still runs. Its figures and its models mean nothing. `--tiny` turns it on,
`training.data` then hands out stand-ins, and the code shrinks its own work with `scaled` and `few`.
Call those two where the value is used: at import time the mode is still off.
"""

import itertools
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

Value = TypeVar("Value")
_scratch: Path | None = None  # forked processes inherit it


@contextmanager
def mode(on: bool = True) -> Iterator[None]:
    """Turn tiny mode on or off for a block."""
    global _scratch
    before = _scratch
    with tempfile.TemporaryDirectory() as folder:
        _scratch = Path(folder) if on else None
        try:
            yield
        finally:
            _scratch = before


def scratch() -> Path | None:
    """Return the temporary folder for everything that a tiny run writes, or None in a full run."""
    return _scratch


def scaled(full: Value, tiny: Value) -> Value:
    """Choose between the setting for a full run and that for a tiny one."""
    return tiny if _scratch else full


def few(items: Iterable[Value], count: int = 1) -> list[Value]:
    """List all the items in a full run, and the first `count` in a tiny one."""
    return list(itertools.islice(items, scaled(None, count)))
