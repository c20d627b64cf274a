"""Import the modules of `faults/` and `views/`, so that a new one needs no list to be kept.

This module is an entry point too, so that a saved transform which one of them defines will load.
"""

import pkgutil
from importlib import import_module

from ungarble.diagnosis import faults, views

MODULES = [
    import_module(f"{package.__name__}.{module.name}")
    for package in (faults, views)
    for module in pkgutil.iter_modules(package.__path__)
    if not module.name.startswith("_")
]
