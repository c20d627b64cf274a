"""Other packages add faults and containers through entry points."""

from functools import cache
from importlib.metadata import entry_points
from typing import Any

from ungarble._core import InputError

FAULTS, CONTAINERS = "ungarble.faults", "ungarble.containers"


@cache
def plugins(group: str) -> dict[str, Any]:
    """What the entry points of a group refer to, by their names, in alphabetical order."""
    loaded = {}
    for entry in sorted(entry_points(group=group), key=lambda entry: entry.name):
        try:
            loaded[entry.name] = entry.load()
        except Exception as error:  # another package's code may raise anything
            raise InputError(f"the plugin {entry.value} cannot be loaded: {error}") from error
    return loaded
