"""Import a compiled kernel module, in the variant that suits this processor.

`meson.build` compiles every `_*_kernels.py` for the oldest processor of the platform. On x86-64 it
compiles those that gain from wider vectors a second time, for AVX2. Both give the same results.
"""

from functools import cache
from importlib import import_module
from importlib.machinery import ExtensionFileLoader
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import numpy as np


def load_kernels(name: str) -> ModuleType:
    """Import the fastest variant of the kernel module with this full name."""
    for variant in (f"{name}_avx2", name) if detect_avx2() else (name,):
        spec = find_spec(variant)
        if spec and isinstance(spec.loader, ExtensionFileLoader):
            return import_module(variant)
    raise ImportError(
        f"{name} has not been compiled, so ungarble cannot run from this source folder: "
        "install it with `pip install .`, or see CONTRIBUTING.md for an editable install"
    )


@cache
def detect_avx2() -> bool:
    """Ask NumPy whether this processor and its operating system support AVX2."""
    extensions: Any = np.show_config("dicts")["SIMD Extensions"]
    features = {*extensions.get("baseline", ()), *extensions.get("found", ())}
    return "X86_V3" in features or {"AVX2", "FMA3"} <= features  # named X86_V3 since NumPy 2.4
