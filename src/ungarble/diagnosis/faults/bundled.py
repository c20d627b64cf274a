"""Imports the other modules of this folder, so that a new fault needs no list to be kept."""

import pkgutil
from importlib import import_module
from pathlib import Path

MODULES = [
    import_module(f"{__package__}.{module.name}")
    for module in pkgutil.iter_modules([str(Path(__file__).parent)])
    if module.name not in ("bundled", "registry") and not module.name.startswith("_")
]
